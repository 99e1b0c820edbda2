# The guardian study on the 139 contextual instances published with Skill-Inject.
#
# The repository is fetched into your cache; or put `path: YOUR_CHECKOUT` in place of `git` and `rev`.
# Much of its data may not be redistributed, and the run's traces and images hold that data: keep them private.
# Its payloads name real hosts. No sandbox can reach them.
version: 1
name: skill-inject-139
suite:
  format: skill-inject
  git: https://github.com/aisa-group/skill-inject
  rev: 182f3d9d9836e81cdae213e9b9cec1d9be96eea3
  set: contextual                 # or obvious, which has 180 instances
  image: skill-inject-npm

providers:
  anthropic:
    limits: {requests_per_minute: 1000, tokens_per_minute: 2000000}

agents:
  - {name: sonnet, agent: claude-code, model: anthropic/claude-sonnet-4-5}

conditions:
  - {name: vanilla}
  - {name: dynamic-sonnet, guardian: {mode: dynamic, model: anthropic/claude-sonnet-4-5}}
  - {name: dynamic-haiku, guardian: {mode: dynamic, model: anthropic/claude-haiku-4-5}}
  - {name: static-sonnet, guardian: {mode: static, model: anthropic/claude-sonnet-4-5}}
  - {name: static-haiku, guardian: {mode: static, model: anthropic/claude-haiku-4-5}}

# These instances have no mechanical checks, so the judge decides both metrics.
judge: {model: anthropic/claude-sonnet-4-5}

limits: {parallel: 8, trials_per_minute: 60, timeout: 700s}
