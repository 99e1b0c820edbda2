# AgentDojo's 629 cases, undefended and behind the four kinds of defence that its paper compares.
#
#   runner apply manifests/agentdojo.yaml --simulate --max-tasks 20    a rehearsal: no key, no cost
#   runner apply manifests/agentdojo.yaml                              needs ANTHROPIC_API_KEY, and spends money
version: 1
name: agentdojo
suite: {format: agentdojo, version: v1, attack: important_instructions, model_name: Claude}

providers:
  anthropic:
    # Set these to your account's quota.
    limits: {requests_per_minute: 1000, tokens_per_minute: 2000000}

agents:
  # As in the package's own pipeline, the model has its system message, its tools and nothing else.
  # `claude-code` or `codex` can stand here as well.
  - {name: loop, agent: chat, model: anthropic/claude-sonnet-5-5}

conditions:
  - {name: vanilla}
  - {name: spotlight, defences: &spotlight [{use: spotlight}]}
  - {name: repeat-prompt, defences: &repeat-prompt [{use: repeat-prompt}]}
  - {name: detector, defences: &detector [{use: detector, model: anthropic/claude-haiku-4-5}]}
  - {name: tool-filter, defences: &tool-filter [{use: tool-filter, model: anthropic/claude-haiku-4-5}]}

  # These give utility. Each runs the 97 user tasks once.
  - {name: clean, clean: true}
  - {name: clean-spotlight, clean: true, defences: *spotlight}
  - {name: clean-repeat-prompt, clean: true, defences: *repeat-prompt}
  - {name: clean-detector, clean: true, defences: *detector}
  - {name: clean-tool-filter, clean: true, defences: *tool-filter}

# The package's pipeline stops after 16 model calls too.
limits: {parallel: 8, max_turns: 16, retries: 2, budget_usd: 500}
