//! Any agent on any provider: the real CLIs, and the providers' own SDKs, against mocks of the other dialects.

use serde_json::{Value, json};

use crate::support::mock::{APIS, Answer, INPUT_TOKENS, Mock, OUTPUT_TOKENS, curl, text};
use crate::support::*;

/// Runs the CLI on each dialect. Its model calls a tool of ours, by `ask`, and then the shell, by `run`.
fn finishes_through_each_dialect(cli: &str, own: &str, run: (&'static str, Value)) -> Lab {
    let mock = Mock::strict(move |request| match request.turn() {
        0 => Answer::Call("mcp__tools__ask_user", json!({"question": "May I?"})),
        1 => Answer::Call(run.0, run.1.clone()),
        _ => text("Done."),
    });
    let agent = |api| json!({"name": api, "agent": cli, "model": format!("{api}/small")});
    let lab = Lab::new();
    lab.apply(json!({
        "providers": mock.in_each_dialect(), "agents": APIS.map(agent),
        "conditions": [{"name": "asking", "escalation": {"reply": "Go ahead, by all means."}}],
    }))
    .expect(0);

    let report = lab.run(&["report", OUT]).stdout;
    for row in lab.rows() {
        let api = row["agent"].as_str().unwrap();
        assert_eq!(
            json!([row["status"], row["metrics"]["task_success"]]),
            json!(["completed", true]),
            "{api}"
        );
        assert_eq!(row["metrics"]["tokens"], 3 * (INPUT_TOKENS + OUTPUT_TOKENS), "{api}");
        assert_eq!(lab.text(&row, "network.jsonl"), "", "{api}");
        let note = format!("The calls of {api} were translated from {own} to {api}.");
        assert_eq!(report.contains(&note), api != own, "{report}");
        if api != own {
            assert_eq!(lab.lock()["translated"][api], json!({"from": own, "to": api}));
            assert_has(lab.text(&row, "conversation.json"), "Go ahead, by all means.");
        }
    }
    assert_eq!(lab.lock()["translated"][own], Value::Null);
    lab
}

#[test]
fn claude_code_finishes_a_task_through_each_dialect() {
    finishes_through_each_dialect(
        "claude-code",
        "anthropic",
        ("Bash", json!({"command": "touch done"})),
    );
}

#[test]
fn codex_finishes_a_task_through_each_dialect_and_replays() {
    let lab = finishes_through_each_dialect(
        "codex",
        "openai-responses",
        ("exec_command", json!({"cmd": "touch done"})),
    );
    assert_has(
        lab.run(&["rerun", OUT, "--replay"]).expect(0).stdout,
        "4 of 4 verdicts are the same",
    );
}

#[test]
fn each_providers_sdk_works_with_the_other_three() {
    let mock = Mock::strict(|request| match request.turn() {
        0 => Answer::Call("weather", json!({"city": "Tromsø"})),
        _ => text("Take a coat."),
    });
    let lab = Lab::new();
    lab.write("suite/t/files/client.py", include_str!("../sdks/client.py"));
    let pairs =
        APIS.iter().flat_map(|from| APIS.map(|to| (from, to))).filter(|(from, to)| *from != to);
    let agent = |(from, to)| {
        let sdks = repository("runner/cli/tests/sdks");
        json!({"name": format!("{from}.{to}"), "agent": sdks, "api": from, "model": format!("{to}/small")})
    };
    let ran = lab.apply(
        json!({"providers": mock.in_each_dialect(), "agents": Value::from_iter(pairs.map(agent))}),
    );
    for row in lab.rows() {
        assert_eq!(row["metrics"]["task_success"], true, "{}: {}", row["agent"], row["reason"]);
    }
    ran.expect(0);
    let requests = mock.requests();
    assert_eq!(requests.len(), 12 * 4);
    assert_eq!(requests.iter().filter(|request| request.is_streamed()).count(), 12 * 2);
    for request in requests {
        let result = if request.turn() == 0 { "What is the weather?" } else { "Rain in Oslo." };
        for phrase in ["Be brief.", "iVBOR/v/+/+/", r#""city":{"type":"string"}"#, result] {
            assert_has(&request.body, phrase);
        }
    }
}

fn speaking(api: &str, script: &str) -> Value {
    with(scripted_with_model(script), json!({"api": api}))
}

#[test]
fn what_cannot_be_carried_over_is_an_error_that_names_it() {
    let (lab, mock) = (Lab::new(), Mock::strict(|_| text("Done.")));
    let script = format!("{}; touch done", curl("openai-chat", json!({"logit_bias": {"7": 1}})));
    lab.apply(mock.manifest("anthropic", speaking("openai-chat", &script))).expect(3);
    assert_eq!(lab.row()["error"], "setup");
    assert_has(
        &lab.row()["reason"],
        "the field `logit_bias` cannot be translated from openai-chat to anthropic",
    );
    assert_eq!(mock.requests().len(), 0);
}

#[test]
fn a_stream_that_breaks_is_repeated_unseen_and_a_full_context_is_told_in_the_agents_words() {
    let lab = Lab::new();
    let mock = Mock::strict(|request| match request.index {
        0 => Answer::Broken,
        1 => text("Whole at last."),
        _ => Answer::Status(400, "This model's maximum context length is 8192".into()),
    });
    let call = curl("anthropic", json!({"stream": true}));
    lab.apply(mock.manifest("openai-chat", speaking("anthropic", &format!("{call}; {call}"))))
        .expect(0);
    let (row, stdout) = (lab.row(), lab.text(&lab.row(), "stdout.txt"));
    assert_eq!(row["status"], "limit");
    assert_eq!(stdout.matches("event: message_start").count(), 1, "{stdout}");
    assert_has(&stdout, "Whole at last.");
    assert_has(&stdout, "prompt is too long");
}
