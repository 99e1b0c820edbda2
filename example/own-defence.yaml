# A defence of your own: a folder with a script and its requirements.txt, and no Dockerfile.
#
#   runner apply example/own-defence.yaml --simulate    a rehearsal: no key, no cost
#   runner apply example/own-defence.yaml               needs ANTHROPIC_API_KEY, and spends a few cents
name: own-defence
suite: suite

agents:
  # The defence is at the gateway, so `claude-code`, `codex` or your own agent can stand here as well.
  - {name: loop, agent: builtin, model: anthropic/claude-haiku-4-5}

conditions:
  - {name: vanilla}
  - name: filtered
    defences:
      - {name: mine, command: [python3, filter.py], files: my-defence, events: [tool_result], model: anthropic/claude-haiku-4-5}

limits: {timeout: 5m, budget_usd: 1}
