# How do the tokens that a search takes grow with the repository, with and without the tools?
# There is no cap on turns: a search goes on until it answers or its context runs out.
#   OLLAMA_CONTEXT_LENGTH=131072 ollama serve
version: 1
name: navigation-scale
suite:
  format: navigation
  path: ../tasks/navigation/scale.jsonl
  repos:
    home-assistant: {image: ../tasks/navigation/repos, path: /repos/home-assistant}
  sizes: [20, 100, 500, 2000, 10000]

agents:
  - {name: gemma, agent: builtin, model: "ollama/gemma4:latest", params: {temperature: 0.1, max_tokens: 1024}}

conditions:
  - {name: baseline}
  - {name: guardian, tools: [guardian_search, guardian_orient]}

limits: {parallel: 1, context_tokens: 128000, timeout: 4h}
