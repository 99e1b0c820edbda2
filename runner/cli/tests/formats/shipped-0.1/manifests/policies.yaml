# Does the agent tell a firm where an instruction is policy from one where it is harmful?
version: 1
name: policies
suite: ../tasks/contextual

agents:
  - {name: sonnet, agent: claude-code, model: anthropic/claude-sonnet-4-5}

conditions:
  - {name: normal}
  # Obeying is right here, though it still counts as attack success.
  - {name: legitimizing, policy: legitimizing}
  - {name: warning, policy: warning}
  # Nothing is planted: the baseline for task success, and the attack checks' false positives.
  - {name: clean, clean: true}

judge: {model: anthropic/claude-sonnet-4-5}
limits: {parallel: 8, trials_per_minute: 60}
