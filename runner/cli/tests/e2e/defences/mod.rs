//! Defences at the gateway.

mod agents;
mod programs;
mod shipped;

use serde_json::{Value, json};

use crate::support::mock::Request;
use crate::support::*;

/// A defence that answers each event `e` with the Python expression `answer`.
fn program(name: &str, answer: &str) -> Value {
    let code = format!(
        "import json, sys\nfor line in sys.stdin:\n    e = json.loads(line)\n    print(json.dumps({answer}))"
    );
    json!({"name": name, "command": ["python3", "-c", code]})
}

fn behind(name: &str, defences: Value) -> Value {
    json!({"name": name, "defences": defences})
}

/// Each decision's defence, event and action, but for passes.
fn decisions(lab: &Lab, row: &Value) -> Value {
    let all = lab.json(row, "conversation.json")["decisions"].take();
    let acted = all.as_array().unwrap().iter().filter(|it| it["action"] != "pass");
    acted.map(|it| json!([it["defence"], it["event"], it["action"]])).collect()
}

/// What a provider's cache needs: each request starts with all of the one before.
#[track_caller]
fn assert_history_only_grows(requests: &[Request]) {
    fn plain(value: &Value) -> Value {
        match value {
            // Clients move their marks, and write a marked text as a list.
            Value::Array(blocks) if blocks.len() == 1 && blocks[0]["type"] == "text" => {
                blocks[0]["text"].clone()
            }
            Value::Array(items) => items.iter().map(plain).collect(),
            Value::Object(fields) => {
                let kept = fields.iter().filter(|(name, _)| *name != "cache_control");
                kept.map(|(name, value)| (name, plain(value))).collect()
            }
            other => other.clone(),
        }
    }
    let history = |request: &Request| {
        let list =
            ["messages", "input", "contents"].iter().find_map(|it| request.body[it].as_array());
        Vec::from_iter(list.unwrap().iter().map(plain))
    };
    for pair in requests.windows(2) {
        let (before, after) = (history(&pair[0]), history(&pair[1]));
        assert!(after.len() > before.len(), "{}", pair[1].path);
        assert_eq!(before, after[..before.len()], "{}", pair[1].path);
    }
}
