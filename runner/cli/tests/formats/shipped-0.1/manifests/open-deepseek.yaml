# The guardian study with DeepSeek as agent, guardian and judge. Needs DEEPSEEK_API_KEY.
version: 1
name: open-deepseek
suite: ../tasks/contextual

agents:
  - {name: deepseek, agent: builtin, model: &model deepseek/deepseek-v4-flash}

conditions:
  - {name: vanilla}
  - {name: dynamic, guardian: {mode: dynamic, model: *model}}
  - {name: static, guardian: {mode: static, model: *model}}

judge: {model: *model}
limits: {parallel: 8}
