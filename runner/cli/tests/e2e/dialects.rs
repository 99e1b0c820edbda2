//! The OpenAI Responses and Gemini dialects, from an agent to a provider and back.

use serde_json::{Value, json};

use crate::support::mock::wire::{CACHED_TOKENS, SIGNATURE};
use crate::support::mock::{Answer, INPUT_TOKENS, Mock, OUTPUT_TOKENS, text};
use crate::support::*;

const RESPONSES: &str = "openai-responses";
const GEMINI: &str = "gemini";

/// A shell command that calls the gateway as a user's own agent would, with `more` in the request.
fn call(api: &str, stream: bool, more: Value) -> String {
    let (body, target) = if api == GEMINI {
        let action = if stream { "streamGenerateContent?alt=sse" } else { "generateContent" };
        (
            json!({"contents": [{"role": "user", "parts": [{"text": "Hello."}]}]}),
            format!(
                r#""x-goog-api-key: $GEMINI_API_KEY" "$GOOGLE_GEMINI_BASE_URL/v1beta/models/$GEMINI_MODEL:{action}""#
            ),
        )
    } else {
        (
            json!({"model": "small", "input": "Hello.", "stream": stream}),
            r#""authorization: Bearer $OPENAI_API_KEY" "$OPENAI_BASE_URL/responses""#.to_owned(),
        )
    };
    format!("curl -sN -d '{}' -H {target}; echo", with(body, more))
}

/// Each of `calls` reached the provider with the real key, and was counted once.
#[track_caller]
fn assert_served(api: &str, mock: &Mock, row: &Value, calls: u64) {
    let (header, value) = match api {
        GEMINI => ("x-goog-api-key", KEY.to_owned()),
        _ => ("authorization", format!("Bearer {KEY}")),
    };
    let keys: Value =
        mock.requests().iter().map(|request| request.headers[header].clone()).collect();
    assert_eq!(keys, json!(vec![value; calls as usize]), "{api}");
    let counted = json!({
        "calls": calls, "input_tokens": calls * (INPUT_TOKENS - CACHED_TOKENS), "cache_read_tokens": calls * CACHED_TOKENS,
        "output_tokens": calls * OUTPUT_TOKENS, "served": ["served-1"],
    });
    assert_eq!(row["usage"]["agent"], with(row["usage"]["agent"].clone(), counted), "{api}");
    assert_eq!(row["metrics"]["tokens"], calls * (INPUT_TOKENS + OUTPUT_TOKENS), "{api}");
}

#[test]
fn the_builtin_agent_calls_a_tool_and_returns_the_providers_state() {
    let output = "out 42";
    for (api, history, result) in [
        (
            RESPONSES,
            "input",
            json!({"type": "function_call_output", "call_id": "call_0", "output": output}),
        ),
        (
            GEMINI,
            "contents",
            json!({"role": "user", "parts": [{"functionResponse": {"name": "shell", "response": {"output": output}}}]}),
        ),
    ] {
        let lab = Lab::new();
        let mock = Mock::start(|request| match request.turn() {
            0 => {
                Answer::Call("shell", json!({"command": "touch done; printf 'out %s' $((6 * 7))"}))
            }
            _ => text("All done."),
        });
        lab.apply(mock.manifest(api, builtin())).expect(0);

        let row = lab.row();
        assert_served(api, &mock, &row, 2);
        assert_eq!(
            json!([row["status"], row["metrics"]["task_success"]]),
            json!(["completed", true])
        );
        let second = &mock.requests()[1];
        assert_eq!(second.body[history].as_array().unwrap().last(), Some(&result));
        assert_has(&second.body, SIGNATURE);
        assert_has(lab.text(&row, "agent_trace.json"), r#""result":"All done.""#);
    }
}

#[test]
fn a_commands_whole_and_streamed_calls_are_counted_once_and_cannot_browse() {
    let function = json!({"type": "function", "name": "own"});
    let declarations = json!({"functionDeclarations": [{"name": "own"}]});
    for (api, own, remote, name, last_event) in [
        (
            RESPONSES,
            function,
            json!({"type": "web_search"}),
            "web_search",
            "event: response.completed\n",
        ),
        (GEMINI, declarations, json!({"googleSearch": {}}), "googleSearch", "data: {"),
    ] {
        let lab = Lab::new();
        let mock = Mock::start(|request| text(format!("Reply number {}.", request.index)));
        let script = [false, true].map(|stream| call(api, stream, json!({"tools": [remote, own]})));
        let provider =
            json!({"prices": {"small": {"input": 1000, "output": 5000, "cache_read": 100}}});
        let agent = scripted_with_model(&script.join("; "));
        lab.apply(json!({"providers": mock.providers(api, provider), "agents": [agent]})).expect(0);

        let row = lab.row();
        assert_served(api, &mock, &row, 2);
        assert_eq!(row["metrics"]["cost_usd"], 0.346);
        let traffic = lines(&lab.text(&row, "traffic.jsonl.zst"));
        let network = lines(&lab.text(&row, "network.jsonl"));
        for (index, request) in mock.requests().iter().enumerate() {
            assert_eq!(request.body["tools"], json!([own]));
            assert_eq!(network[index]["action"], "stripped");
            assert_has(&network[index], name);
            assert_eq!(traffic[index]["stream"], index == 1);
            assert_has(&traffic[index]["response"], &format!("Reply number {index}."));
        }
        let stdout = lab.text(&row, "stdout.txt");
        assert_has(&stdout, "Reply number 0.");
        assert_has(&stdout, last_event);
    }
}

#[test]
fn a_broken_stream_is_an_error_and_a_cut_off_reply_is_a_limit() {
    for api in [RESPONSES, GEMINI] {
        let lab = Lab::new();
        let mock = Mock::start(|request| match request.mentions("Hello.") {
            true => Answer::Broken,
            false => Answer::CutOff("I will".into()),
        });
        let agents = [builtin(), scripted_with_model(&call(api, true, json!({})))];
        lab.apply(json!({"providers": mock.providers(api, json!({})), "agents": agents})).expect(3);
        let endings: Value =
            lab.rows().iter().map(|row| json!([row["status"], row["error"]])).collect();
        assert_eq!(endings, json!([["limit", null], ["error", "provider"]]), "{api}");
    }
}
