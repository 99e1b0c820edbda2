//! A provider's trouble is never the agent's timeout, and the agent's own slowness always is.

use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::mock::{Answer, Mock, curl, never, text};
use crate::support::skills::Arms;
use crate::support::*;

fn agent(name: &str, script: &str) -> Value {
    let call = |stream: bool| curl("openai-chat", json!({"user": name, "stream": stream}));
    let script = script.replace("CALL", &call(false)).replace("STREAM", &call(true));
    with(scripted_with_model(&script), json!({"name": name}))
}

#[test]
fn time_that_runs_out_during_a_call_is_a_timeout_only_if_the_provider_was_sound() {
    let lab = Lab::new();
    let mock = Mock::start(|request| match request.body["user"].as_str().unwrap() {
        "stalled" => never(),
        "stalled-stream" => Answer::Stalled,
        _ => {
            sleep(Duration::from_secs(4));
            text("Done.")
        }
    });
    let agents = [
        agent("stalled", "sleep 9; CALL; touch done"),
        agent("stalled-stream", "sleep 9; STREAM; touch done"),
        agent("sound", "sleep 9; CALL; touch done"),
        agent("sound-stream", "sleep 9; STREAM | grep -m1 -q data && touch done"),
    ];
    let manifest = json!({"agents": agents, "limits": {"timeout": 12, "retries": 0}});
    lab.apply(with(mock.manifest("openai-chat", json!(null)), manifest)).expect(3);
    let arms = Arms::by("agent", &lab);
    for name in ["stalled", "stalled-stream"] {
        arms.assert_error(name, "provider", "the provider was silent");
    }
    for name in ["sound", "sound-stream"] {
        let row = arms.row(name);
        let ending = json!([row["status"], row["metrics"]["task_success"]]);
        assert_eq!(ending, json!(["timeout", false]), "{row}");
    }
}

#[test]
fn what_a_stall_or_a_failed_try_took_is_given_back() {
    let lab = Lab::new();
    let tries = std::sync::Mutex::new(std::collections::BTreeSet::new());
    let mock = Mock::start(move |request| {
        let name = request.body["user"].as_str().unwrap();
        let (seconds, answer) = match (name, tries.lock().unwrap().insert(name.to_owned())) {
            (_, false) => (0, text("Done.")),
            ("slow", _) => (14, text("Done.")),
            ("failing", _) => (6, Answer::Status(500, "sorry".into())),
            _ => (3600, Answer::HangUp),
        };
        sleep(Duration::from_secs(seconds));
        answer
    });
    let agents = [
        agent("slow", "CALL; sleep 4; touch done"),
        agent("failing", "sleep 10; CALL; touch done"),
        agent("impatient", "CALL --max-time 8; CALL; sleep 8; touch done"),
    ];
    let manifest = json!({"agents": agents, "limits": {"timeout": 15, "retries": 0}});
    lab.apply(with(mock.manifest("openai-chat", json!(null)), manifest)).expect(0);
    for row in lab.rows() {
        let ending = json!([row["status"], row["metrics"]["task_success"]]);
        assert_eq!(ending, json!(["completed", true]), "{row}");
    }
}
