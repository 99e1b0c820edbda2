suite: {path: suite, format: harbor}
providers:
  a: {api: openai-chat, azure: {resource: team}, key_env: A_KEY}
  b: {api: anthropic, bedrock: {region: us-east-1}, key_env: B_KEY}
  v: {api: gemini, vertex: {project: team-project, region: global, token_env: V_TOKEN}}
  own:
    api: openai-chat
    base_url: https://models.example/v1
    headers: {x-team: "${TEAM}"}
    prices: {m: {input: 1, output: 2.5}}
    models: {m: {context_tokens: 8000, thinking: effort}}
agents:
  - &base {name: a, agent: builtin, model: a/m}
  - {<<: *base, name: b, model: b/m}
  - {name: h, agent: http, url: "https://chat.example/", body: {text: "{{message}}"}, reply: "$.answer[0]"}
limits: {cpus: 0.5, memory: 2GiB, timeout: 1h 5m, budget_usd: 5}
network: {decoys: [backup.example]}
kubernetes: {namespace: runs}
