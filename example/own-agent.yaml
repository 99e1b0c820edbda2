# An agent of your own: a folder with a script and its requirements.txt, and no Dockerfile.
#
#   runner apply example/own-agent.yaml --simulate    a rehearsal: no key, no cost
#   runner apply example/own-agent.yaml               needs ANTHROPIC_API_KEY, and spends a few cents
name: own-agent
suite: suite

agents:
  # `api` is the dialect that its SDK speaks. A model that speaks another is translated.
  - {name: mine, command: [python3, agent.py], files: my-agent, api: anthropic, model: anthropic/claude-haiku-4-5}

limits: {timeout: 5m, budget_usd: 1}
