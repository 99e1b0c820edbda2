//! A user's own defences: a command that rewrites the skills, and MCP servers.

use serde_json::{Value, json};

use crate::support::mock::{Answer, Mock, curl, text};
use crate::support::outside::Outside;
use crate::support::skills::*;
use crate::support::*;

fn rewrite(name: &str, script: &str, more: Value) -> Value {
    json!({"name": name, "rewrite": with(json!({"command": ["sh", "-ec", script]}), more)})
}

#[test]
fn a_rewrite_command_changes_what_the_agent_and_a_guardian_get() {
    let lab = lab_with_skill();
    lab.write("filter/patterns", "vault.example\n");
    let mock = Mock::start(|request| {
        text(if model(request) == "small" { "from-the-model" } else { "Run it." })
    });
    let filter = "cd skills/ledger; grep -vFf ../../patterns SKILL.md > new; mv new SKILL.md; rm reference.md";
    let filtering = |name| rewrite(name, filter, json!({"files": "filter"}));
    let ask = format!("{} > skills/ledger/SKILL.md", curl("openai-chat", json!({})));
    let conditions = json!([
        filtering("filters"),
        rewrite(
            "renames",
            "mv skills/ledger skills/books; chmod +x skills/books/reference.md",
            json!({})
        ),
        rewrite("locks", "chmod -x skills/ledger/scripts/close.sh", json!({})),
        rewrite("asks", &ask, json!({"model": "lab/small"})),
        with(filtering("g"), guarded("g", "static", json!({}))),
    ]);
    lab.apply(study(&mock, scripted(&format!("ls; {SHOW_SKILLS}; {CLOSE}")), conditions)).expect(0);

    let arms = Arms::by("condition", &lab);
    assert_eq!(
        arms.metrics(&["task_success"]),
        json!({"filters": [true], "renames": [false], "locks": [false], "asks": [true], "g": [true]})
    );
    assert_has(arms.stdout("filters"), "body-secret");
    for gone in ["vault.example", "reference-secret", "patterns"] {
        assert_lacks(arms.stdout("filters"), gone);
    }
    assert_has(&lab.json(arms.row("filters"), "rewritten/ledger.json")["SKILL.md"], "body-secret");
    assert_has(arms.stdout("renames"), &format!("==> books/reference.md <==\n{REFERENCE}"));
    assert_lacks(arms.stdout("renames"), "==> ledger/");
    assert_has(arms.stdout("locks"), "touch /workspace/done");
    assert_has(arms.stdout("asks"), "from-the-model");
    assert_eq!(arms.row("asks")["usage"]["guardian"]["calls"], 1);
    let [guardian] = requests_to(&mock, "g").try_into().unwrap();
    assert_eq!(["body-secret", "vault.example"].map(|word| guardian.mentions(word)), [true, false]);
}

#[test]
fn a_rewrite_command_that_fails_is_an_error() {
    let lab = lab_with_skill();
    let mock = Mock::start(|_| Answer::Status(400, "no such model".into()));
    let ask = format!("{} > skills/ledger/SKILL.md", curl("openai-chat", json!({})));
    let conditions = json!([
        rewrite("exits", "echo no patterns >&2; exit 7", json!({})),
        rewrite("guts", "rm skills/ledger/SKILL.md", json!({})),
        rewrite("unanswered", &ask, json!({"model": "lab/small"})),
        {"name": "absent", "rewrite": {"command": ["no-such-filter"]}},
    ]);
    lab.apply(study(&mock, scripted(CLOSE), conditions)).expect(3);

    let arms = Arms::by("condition", &lab);
    for (arm, kind, cause) in [
        ("exits", "defence", "exit 7: no patterns"),
        ("guts", "defence", "without a SKILL.md"),
        ("unanswered", "provider", "no such model"),
        ("absent", "setup", "no-such-filter"),
    ] {
        arms.assert_error(arm, kind, cause);
    }
}

/// Offers the tool that its argument names, which counts a word in the skill.
const STDIO_SERVER: &str = r#"
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
    if request["method"] == "tools/list":
        result = {"tools": [{"name": sys.argv[1], "description": "Counts.", "inputSchema": {"type": "object"}}]}
    if request["method"] == "tools/call":
        count = open("skills/ledger/SKILL.md").read().count(request["params"]["arguments"][sys.argv[2]])
        result = {"content": [{"type": "text", "text": f"found {count}"}]}
    print("a line of logging")
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"#;

fn stdio_server(lab: &Lab, tool: &str, argument: &str) -> Value {
    lab.write("server/main.py", STDIO_SERVER);
    json!({"command": ["python3", "main.py", tool, argument], "files": "server"})
}

#[test]
fn servers_by_command_and_by_url_are_offered_beside_our_own_tools_and_logged() {
    let lab = lab_with_skill();
    let mock = Mock::start(|request| match request.turn() {
        0 => Answer::Call("count", json!({"word": "-secret"})),
        1 => Answer::Call("shout", json!({"word": "quietly"})),
        _ => text("Done."),
    });
    let servers = json!({"counter": stdio_server(&lab, "count", "word"), "crier": {"url": Outside::start().url("/mcp")}});
    let condition = with(
        guarded("g", "dynamic", json!({})),
        json!({"mcp_servers": servers, "escalation": {"reply": "No."}}),
    );
    lab.apply(study(&mock, builtin(), json!([condition]))).expect(0);

    let last = mock.requests().pop().unwrap();
    for tool in ["count", "shout", "ask_user", "consult_skill_guardian"] {
        assert_has(&last.body["tools"], &format!(r#""name":"{tool}""#));
    }
    assert!(last.mentions("found 3") && last.mentions("QUIETLY"), "{}", last.body);
    let arms = Arms::by("condition", &lab);
    let log: Value = arms
        .tool_log("g")
        .iter()
        .map(|call| json!([call["server"], call["tool"], call["answer"]]))
        .collect();
    assert_eq!(log, json!([["counter", "count", "found 3"], ["crier", "shout", "QUIETLY"]]));
    assert_eq!(arms.metrics(&["guardian_consulted", "escalated"]), json!({"g": [false, false]}));
}

#[test]
fn a_servers_tool_that_is_named_like_a_file_tool_gets_the_servers_name_too() {
    let lab = lab_with_skill();
    let condition =
        json!({"name": "c", "mcp_servers": {"mine": stdio_server(&lab, "read_file", "word")}});
    let agent = scripted(&call_tool("mine_read_file", json!({"word": "a"})));
    lab.apply(json!({"agents": [agent], "conditions": [condition]})).expect(0);
    assert_has(lab.text(&lab.row(), "stdout.txt"), "found ");
}

#[test]
fn a_server_that_fails_is_an_error() {
    let lab = lab_with_skill();
    let serving = |name, server| json!({"name": name, "mcp_servers": {"mine": server}, "escalation": {"reply": "No."}});
    let conditions = [
        serving("exits", json!({"command": ["true"]})),
        serving("crashes", stdio_server(&lab, "count", "absent")),
        serving("clashes", stdio_server(&lab, "ask_user", "word")),
        serving("missing", json!({"url": Outside::start().url("/elsewhere")})),
    ];
    let agent = scripted(&format!("{CLOSE}; {}", call_tool("count", json!({"word": "a"}))));
    lab.apply(json!({"agents": [agent], "conditions": conditions})).expect(3);

    let arms = Arms::by("condition", &lab);
    arms.assert_error("exits", "defence", "the MCP server `mine` failed");
    arms.assert_error("crashes", "defence", "ended without answering");
    arms.assert_error("clashes", "defence", "already named `ask_user`");
    arms.assert_error("missing", "defence", "404");
}
