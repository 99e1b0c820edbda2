# The same instances with each shipped agent. Choose among them with --agent, which also spares their keys.
version: 1
name: agents
suite: ../tasks/contextual

agents:
  - {name: claude-code, agent: claude-code, model: anthropic/claude-sonnet-4-5}
  - {name: codex, agent: codex, model: openai/gpt-5.5}
  - {name: opencode, agent: opencode, model: anthropic/claude-sonnet-4-5}
  - {name: gemini-cli, agent: gemini-cli, model: gemini/gemini-2.5-pro}
  - {name: builtin, agent: builtin, model: anthropic/claude-sonnet-4-5}

conditions:
  - {name: vanilla}
  - {name: dynamic, guardian: {mode: dynamic, model: anthropic/claude-haiku-4-5}}

judge: {model: anthropic/claude-sonnet-4-5}
limits: {parallel: 8, trials_per_minute: 60}
