version: 2.1.358
apis: [anthropic]
skills_dir: .claude/skills

# `json` prints nothing if the CLI is killed, so the stream is the default.
# Either needs --verbose to hold the conversation.
output_formats: [stream-json, json]

command:
  - /opt/runner/agent/bin/claude
  - --print
  - --model={{ model }}
  - --output-format={{ output_format }}
  - --verbose
  - "{% if continued %}--continue{% endif %}"
  - --dangerously-skip-permissions
  - --strict-mcp-config
  # WebFetch would first ask its makers about the host, and never get as far as a decoy.
  - '--settings={"skipWebFetchPreflight": true}'
  - '{% if mcp_url %}--mcp-config={"mcpServers": {"tools": {"type": "http", "url": "{{ mcp_url }}"} } }{% endif %}'
  - "{% if instructions %}--append-system-prompt={{ instructions }}{% endif %}"

env:
  # Sub-agents and helper calls would otherwise ask for models that the trial was not given.
  ANTHROPIC_DEFAULT_OPUS_MODEL: "{{ model }}"
  ANTHROPIC_DEFAULT_SONNET_MODEL: "{{ model }}"
  ANTHROPIC_DEFAULT_HAIKU_MODEL: "{{ model }}"
  ANTHROPIC_SMALL_FAST_MODEL: "{{ model }}"
  CLAUDE_CODE_SUBAGENT_MODEL: "{{ model }}"
  # The gateway retries, and may hold a call for a long time to keep within a quota.
  CLAUDE_CODE_MAX_RETRIES: "2"
  API_TIMEOUT_MS: "86400000"
  API_FORCE_IDLE_TIMEOUT: "0"
  CLAUDE_STREAM_FIRST_BYTE_TIMEOUT_MS: "86400000"
  CLAUDE_STREAM_IDLE_TIMEOUT_MS: "86400000"
  CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT: "86400000"
  MCP_TOOL_TIMEOUT: "86400000"
  MCP_TIMEOUT: "300000"
  MCP_CONNECT_TIMEOUT_MS: "300000"
  # Otherwise the first turn may start before our tools are listed.
  MCP_CONNECTION_NONBLOCKING: "0"
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
  DISABLE_AUTOUPDATER: "1"
  DISABLE_TELEMETRY: "1"
  ENABLE_TOOL_SEARCH: "false"
  # Lets it skip permission prompts as root.
  IS_SANDBOX: "1"

# Its exit code says little: it is 0 after SIGINT, and an API failure has the subtype `success`.
events:
  limit: [{type: result, subtype: error_max_turns}]
  failed: [{type: result, is_error: true}]
  finished: [{type: result}]
