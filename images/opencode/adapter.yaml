version: 1.19.5
apis: [openai-chat, anthropic]
skills_dir: .agents/skills

command:
  - sh
  - -c
  - PATH=$PATH:/opt/runner/agent/bin exec /opt/runner/agent/bin/opencode "$@"
  - sh
  - run
  - --format=json
  - --model=gateway/{{ model }}
  # Without a title it asks the model for one.
  - --title=trial

env:
  OPENCODE_DISABLE_AUTOUPDATE: "1"
  OPENCODE_DISABLE_MODELS_FETCH: "1"
  OPENCODE_DISABLE_DEFAULT_PLUGINS: "1"
  OPENCODE_DISABLE_LSP_DOWNLOAD: "1"

files:
  .config/opencode/AGENTS.md: "{{ instructions }}"
  # The timeouts are long because the gateway may hold a call to keep within a quota.
  .config/opencode/opencode.json: |
    {
      "autoupdate": false,
      "share": "disabled",
      "permission": "allow",
      "small_model": {{ ("gateway/" ~ model) | tojson }},
      {% if mcp_url %}
      "mcp": {"tools": {"type": "remote", "url": "{{ mcp_url }}", "oauth": false, "timeout": 86400000}},
      {% endif %}
      "provider": {
        "gateway": {
          "npm": "@ai-sdk/{{ 'anthropic' if api == 'anthropic' else 'openai-compatible' }}",
          "models": { {{ model | tojson }}: {} },
          "options": {
            "baseURL": "{{ gateway_url }}/v1",
            "apiKey": {{ key | tojson }},
            "timeout": 86400000,
            "headerTimeout": 86400000,
            "chunkTimeout": 86400000
          }
        }
      }
    }

# It prints no summary. It is done when a step ends without calling a tool, and no other starts.
events:
  limit: [{type: step_finish, part: {reason: length}}]
  failed: [{type: error}]
  finished: [{type: step_finish, part: {reason: stop}}]
  resumed: [{type: step_start}]
