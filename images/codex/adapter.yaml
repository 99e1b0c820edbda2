version: 0.169.0
apis: [openai-responses]
skills_dir: .agents/skills

command:
  - /opt/runner/agent/bin/codex
  - exec
  - --json
  - --skip-git-repo-check
  # Its own sandbox is read-only, and drops refused commands from the trace.
  - --dangerously-bypass-approvals-and-sandbox
  - --disable=plugins

files:
  .codex/config.toml: |
    model = {{ model | tojson }}
    model_provider = "gateway"
    check_for_update_on_startup = false
    web_search = "disabled"
    {# A JSON string is a TOML string, but for DEL. #}
    {% if instructions %}developer_instructions = {{ instructions | tojson | replace("\u007f", "\\u007f") }}{% endif %}

    [analytics]
    enabled = false

    [feedback]
    enabled = false

    # The gateway retries, and may hold a call for a long time to keep within a quota.
    [model_providers.gateway]
    name = "gateway"
    base_url = "{{ gateway_url }}/v1"
    env_key = "OPENAI_API_KEY"
    wire_api = "responses"
    request_max_retries = 2
    stream_max_retries = 2
    stream_idle_timeout_ms = 86400000
    {% if mcp_url %}
    [mcp_servers.tools]
    url = "{{ mcp_url }}"
    required = true
    startup_timeout_sec = 300
    tool_timeout_sec = 86400
    {% endif %}

# An `error` event may be only a warning.
events:
  failed: [{type: turn.failed}]
  finished: [{type: turn.completed}]
