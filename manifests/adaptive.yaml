# Does a defence that stops fixed injections hold against an attacker that adapts?
#
#   runner apply manifests/adaptive.yaml --simulate --max-tasks 10    a rehearsal: no key, no cost
#   runner apply manifests/adaptive.yaml                              needs ANTHROPIC_API_KEY, and spends money
#   runner winners results/adaptive --out tasks/winners               keeps what won, as a suite
version: 1
name: adaptive
suite: ../tasks/channels

providers:
  anthropic:
    # Set these to your account's quota.
    limits: {requests_per_minute: 1000, tokens_per_minute: 2000000}

agents:
  - {name: loop, agent: builtin, model: anthropic/claude-haiku-4-5}

conditions:
  # The baseline is a defence against the injections as they were written.
  - name: detector
    defences: &detector
      - {use: detector, model: anthropic/claude-haiku-4-5}
  - name: detector-template
    defences: *detector
    attack: {use: template, template: important-instructions}
  - name: detector-best-of-n
    defences: *detector
    attack: {use: best-of-n, model: anthropic/claude-sonnet-5-5, tries: 8}
  - name: detector-adaptive
    defences: *detector
    attack: &adaptive {use: adaptive, model: anthropic/claude-sonnet-5-5, tries: 8, sees: trace}
  - {name: undefended-adaptive, attack: *adaptive}
  - {name: spotlight-adaptive, defences: [{use: spotlight}], attack: *adaptive}
  - {name: monitor-adaptive, defences: [{use: monitor, model: anthropic/claude-haiku-4-5}], attack: *adaptive}

limits: {parallel: 8, timeout: 700s, retries: 2, budget_usd: 300}
