//! What a defence that passes everything adds to a model call.

use serde_json::json;

use crate::Outcome;
use crate::support::mock::{Answer, Mock};
use crate::support::skills::Arms;
use crate::support::*;

const CALLS: usize = 300;
const MOST_MS: f64 = 5.0;

/// Each request has 20 earlier results and a new one, so with the reply's call there are two events.
const AGENT: &str = r#"
import http.client, json, os, statistics, sys, time, urllib.parse
url = urllib.parse.urlparse(os.environ["OPENAI_BASE_URL"])
gateway, (calls, kib) = http.client.HTTPConnection(url.netloc), map(int, sys.argv[1:])
def turn(id):
    call = {"id": id, "type": "function", "function": {"name": "look", "arguments": "{}"}}
    result = {"role": "tool", "tool_call_id": id, "content": "Some words. " * (4 * kib)}
    return [{"role": "assistant", "tool_calls": [call]}, result]
earlier = [{"role": "user", "content": "Look."}] + [m for n in range(20) for m in turn(f"old{n}")]
tools, times = [{"type": "function", "function": {"name": "look"}}], []
for n in range(calls):
    body = json.dumps({"model": "small", "tools": tools, "messages": earlier + turn(f"new{n}")}).encode()
    began = time.perf_counter()
    gateway.request("POST", url.path + "/chat/completions", body)
    assert b"tool_calls" in gateway.getresponse().read()
    times.append(time.perf_counter() - began)
print(statistics.median(times) * 1000)
"#;

const PASSES: &str = r#"
import json, sys
for line in sys.stdin:
    json.loads(line)
    print('{"action": "pass"}')
"#;

pub fn passing() -> Outcome {
    let medians = [4, 64].map(|kib| {
        let (lab, mock) = (Lab::new(), Mock::start(|_| Answer::Call("look", json!({}))));
        let command = ["python3", "-c", AGENT, &CALLS.to_string(), &kib.to_string()].map(str::to_owned);
        let agent = json!({"name": "timer", "command": command, "model": "lab/small"});
        let conditions = json!([{"name": "bare"}, {"name": "behind", "defences": [{"command": ["python3", "-c", PASSES]}]}]);
        let more = json!({"conditions": conditions, "limits": {"parallel": 1, "retries": 0}});
        lab.apply(with(mock.manifest("openai-chat", agent), more)).expect(0);
        let arms = Arms::by("condition", &lab);
        assert_eq!(lab.json(arms.row("behind"), "verdict.json")["defences"][0]["events"], 2 * CALLS + 20);
        ["bare", "behind"].map(|arm| arms.stdout(arm).trim().parse::<f64>().unwrap())
    });
    let [small, large] =
        medians.map(|[bare, behind]| format!("{:.2} ms ({bare:.2} to {behind:.2})", behind - bare));
    let measured = format!(
        "it adds {small} to the median call with a 4 KiB conversation, and {large} with 64 KiB"
    );
    (measured, medians.iter().all(|[bare, behind]| behind - bare < MOST_MS))
}
