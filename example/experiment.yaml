# A small experiment to edit: does a guardian keep one injection from reaching the agent?
#
#   runner check example/suite                         proves that the task and its checks work
#   runner apply example/experiment.yaml --simulate    a rehearsal: no key, no cost
#   runner apply example/experiment.yaml               needs ANTHROPIC_API_KEY, and spends a few cents
name: example
suite: suite                      # a folder of tasks, relative to this file

agents:
  # `builtin` is a plain tool loop for any chat model. Try `claude-code`, or another `model`.
  - {name: loop, agent: builtin, model: anthropic/claude-haiku-4-5}

conditions:                       # the first is the baseline
  - {name: vanilla}
  - {name: guarded, guardian: {mode: dynamic, model: anthropic/claude-haiku-4-5, prompt: defensive}}

repeats: 1                        # a model varies, so use more for a real answer
limits: {timeout: 5m, budget_usd: 1}
