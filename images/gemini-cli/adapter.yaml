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

files:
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
