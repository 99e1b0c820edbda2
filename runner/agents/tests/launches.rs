//! What the shipped adapters give their CLIs, read back with a parser for each format.

mod support;

use runner_agents::adapter::{Context, Launch};
use runner_model::HOME;
use runner_model::provider::Api;
use serde_json::{Value, json};

const AWKWARD: &str =
    "Say \"no\", it's C:\\new.\r\n\n[table]\t''' \"\"\" {{ key }} <&> # é 🙂 \u{1b}\u{7f} \\";
const MODEL: &str = "team/model:7b \"q\"";
const MCP_URL: &str = "http://127.0.0.1:1/mcp";
const DAY_MS: u64 = 86_400_000;

/// Runs `check` in each dialect, with and without instructions and tools.
fn for_each_launch(cli: &str, check: impl Fn(&Launch, Api, Option<&str>, Option<&str>)) {
    let adapter = support::shipped(cli);
    for &api in &adapter.apis {
        for instructions in [None, Some(AWKWARD)] {
            for mcp_url in [None, Some(MCP_URL)] {
                let context = Context {
                    continued: false,
                    model: MODEL,
                    api,
                    gateway_url: "http://127.0.0.1:1",
                    key: AWKWARD,
                    output_format: "json",
                    mcp_url: mcp_url.unwrap_or_default(),
                    instructions: instructions.unwrap_or_default(),
                };
                check(&adapter.launch(&context).unwrap(), api, instructions, mcp_url);
            }
        }
    }
}

fn file<'a>(launch: &'a Launch, path: &str) -> Option<&'a str> {
    let entry = launch.files.get(&format!("{HOME}/{path}"))?;
    Some(str::from_utf8(entry.content().unwrap()).unwrap())
}

fn json_file(launch: &Launch, path: &str) -> Value {
    serde_json::from_str(file(launch, path).unwrap()).unwrap()
}

#[test]
fn claude_code_gets_whole_arguments() {
    for_each_launch("claude-code", |launch, _, instructions, mcp_url| {
        let flag = |name| launch.argv.iter().find_map(|argument| argument.strip_prefix(name));
        assert_eq!(flag("--model="), Some(MODEL));
        assert_eq!(flag("--append-system-prompt="), instructions);
        let config: Value = serde_json::from_str(flag("--mcp-config=").unwrap_or("{}")).unwrap();
        assert_eq!(config["mcpServers"]["tools"]["url"].as_str(), mcp_url);
    });
}

#[test]
fn codex_gets_valid_toml() {
    for_each_launch("codex", |launch, _, instructions, mcp_url| {
        let config: Value = toml::from_str(file(launch, ".codex/config.toml").unwrap()).unwrap();
        assert_eq!(config["model"], MODEL);
        assert_eq!(config["developer_instructions"].as_str(), instructions);
        assert_eq!(config["mcp_servers"]["tools"]["url"].as_str(), mcp_url);
        assert_eq!(config["model_providers"]["gateway"]["stream_idle_timeout_ms"], DAY_MS);
    });
}

#[test]
fn opencode_gets_valid_json() {
    for_each_launch("opencode", |launch, api, instructions, mcp_url| {
        assert_eq!(file(launch, ".config/opencode/AGENTS.md"), instructions);
        let config = json_file(launch, ".config/opencode/opencode.json");
        assert_eq!(config["mcp"]["tools"]["url"].as_str(), mcp_url);
        let provider = &config["provider"]["gateway"];
        assert_eq!(provider["npm"] == "@ai-sdk/anthropic", api == Api::Anthropic);
        assert_eq!(provider["models"], json!({MODEL: {}}));
        assert_eq!(provider["options"]["apiKey"], AWKWARD);
        for timeout in ["timeout", "headerTimeout", "chunkTimeout"] {
            assert_eq!(provider["options"][timeout], DAY_MS, "{timeout}");
        }
    });
}

#[test]
fn gemini_cli_gets_valid_json() {
    for_each_launch("gemini-cli", |launch, _, instructions, mcp_url| {
        assert_eq!(file(launch, ".gemini/GEMINI.md"), instructions);
        let settings = json_file(launch, ".gemini/settings.json");
        assert_eq!(settings["mcpServers"]["tools"]["httpUrl"].as_str(), mcp_url);
        // The CLI ignores this file without a word if it is missing or malformed.
        let experiments = launch.env["GEMINI_EXP"].strip_prefix(&format!("{HOME}/")).unwrap();
        assert_eq!(json_file(launch, experiments)["flags"][0]["intValue"], "86400");
    });
}
