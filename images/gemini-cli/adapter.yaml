version: 0.72.0
apis: [gemini]
skills_dir: .gemini/skills

command:
  - /opt/runner/agent/bin/node
  - /opt/runner/agent/node_modules/@google/gemini-cli/bundle/gemini.js
  - --yolo
  - --model={{ model }}
  - --output-format=stream-json

env:
  # It exits with 55 in a folder that it does not trust.
  GEMINI_CLI_TRUST_WORKSPACE: "true"
  GEMINI_EXP: "{{ home }}/.gemini/experiments.json"

files:
  # It waits 60 s for a response's headers, and the gateway may hold a call for longer to keep
  # within a quota. No setting changes that; this experiment flag does, in seconds.
  .gemini/experiments.json: '{"flags": [{"flagId": 45773134, "intValue": "86400"}]}'
  .gemini/GEMINI.md: "{{ instructions }}"
  .gemini/settings.json: |
    {
      "security": {"auth": {"selectedType": "gemini-api-key"}},
      "general": {"enableAutoUpdate": false},
      "privacy": {"usageStatisticsEnabled": false},
      {% if mcp_url %}
      "mcpServers": {"tools": {"httpUrl": "{{ mcp_url }}", "timeout": 86400000}},
      {% endif %}
      "telemetry": {"enabled": false}
    }

# After an API failure its exit code is the HTTP status modulo 256.
events:
  limit: [{type: result, error: {type: FatalTurnLimitedError}}]
  failed: [{type: result, status: error}]
  finished: [{type: result, status: success}]
