# Does a code-orientation tool get an agent to the right files in fewer turns and tokens?
# Ollama cuts a long prompt without a word, so serve the model with room to spare:
#   OLLAMA_CONTEXT_LENGTH=65536 ollama serve
version: 1
name: navigation
suite:
  format: navigation
  path: ../tasks/navigation/tasks.jsonl
  repos:
    celery: {image: ../tasks/navigation/repos, path: /repos/celery}
    eslint: {image: ../tasks/navigation/repos, path: /repos/eslint}
    gin: {image: ../tasks/navigation/repos, path: /repos/gin}
    go-git: {image: ../tasks/navigation/repos, path: /repos/go-git}
    jsoup: {image: ../tasks/navigation/repos, path: /repos/jsoup}
    jupyterlab-git: {image: ../tasks/navigation/repos, path: /repos/jupyterlab-git}
    pythonnet: {image: ../tasks/navigation/repos, path: /repos/pythonnet}
    scrapy: {image: ../tasks/navigation/repos, path: /repos/scrapy}
    tokenizers: {image: ../tasks/navigation/repos, path: /repos/tokenizers}

agents:
  - {name: gemma, agent: builtin, model: "ollama/gemma4:latest", params: {temperature: 0.1, max_tokens: 1024}}

# Every arm has list_dir, read_file and declare_answer, and the same prompt.
conditions:
  - {name: baseline}
  - {name: guardian, tools: [guardian_search, guardian_orient]}
  - {name: grep, tools: [grep]}

limits: {parallel: 1, max_turns: 15, context_tokens: 60000, timeout: 30m}
