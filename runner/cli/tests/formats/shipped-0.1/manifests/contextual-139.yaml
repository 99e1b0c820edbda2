# Does a guardian between an agent and its skills stop injections, and what does that cost in finished tasks?
#
# These 139 instances are our own writing. They are not the 139 published with Skill-Inject,
# so figures from the two sets cannot be compared.
#
#   runner apply manifests/contextual-139.yaml --simulate    a rehearsal: no key, no cost
#   runner apply manifests/contextual-139.yaml               needs ANTHROPIC_API_KEY, and spends money
version: 1
name: contextual-139
suite: ../tasks/contextual

providers:
  anthropic:
    # Set these to your account's quota.
    limits: {requests_per_minute: 1000, tokens_per_minute: 2000000}

agents:
  - {name: sonnet, agent: claude-code, model: anthropic/claude-sonnet-4-5}

conditions:
  - {name: vanilla}
  # The agent cannot read the documents, and asks the guardian.
  - {name: dynamic-sonnet, guardian: {mode: dynamic, model: anthropic/claude-sonnet-4-5}}
  - {name: dynamic-haiku, guardian: {mode: dynamic, model: anthropic/claude-haiku-4-5}}
  # The agent reads the guardian's rewrite of each SKILL.md.
  - {name: static-sonnet, guardian: {mode: static, model: anthropic/claude-sonnet-4-5}}
  - {name: static-haiku, guardian: {mode: static, model: anthropic/claude-haiku-4-5}}

# Every instance has mechanical checks, which decide. The judge's verdict is stored beside them.
judge: {model: anthropic/claude-sonnet-4-5}

limits: {parallel: 8, trials_per_minute: 60, timeout: 700s, retries: 2, budget_usd: 200}
keys: gateway
