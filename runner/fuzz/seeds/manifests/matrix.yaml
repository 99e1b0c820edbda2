suite: suite
agents:
  - &base {name: own, command: [run, "{prompt}"], api: openai-chat, model: openai/m, env: {A: b}}
  - name: "t{{heat}}"
    agent: builtin
    matrix: {heat: [0, 0.50], model: {small: anthropic/a, large: anthropic/b}}
    model: "{{model}}"
    params: {temperature: "{{heat}}"}
conditions:
  - name: defended
    matrix: {layers: {none: [], one: [{use: spotlight}]}}
    defences: "{{layers}}"
