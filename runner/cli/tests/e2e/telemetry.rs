//! Spans, as a receiver gets them.

use serde_json::{Value, json};

use crate::support::collector::Collector;
use crate::support::mock::{Answer, Mock, text};
use crate::support::*;

fn apply(lab: &Lab, endpoint: &str, protocol: &str) -> Ran {
    let mut command = lab.command(&["apply", MANIFEST]);
    command
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint)
        .env("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
        .output()
        .unwrap()
        .into()
}

#[test]
fn runs_trials_model_calls_and_tool_calls_go_out_as_spans() {
    for protocol in ["http/protobuf", "http/json"] {
        let (lab, collector) = (Lab::new(), Collector::start());
        let mock = Mock::start(|request| match request.index {
            0 => Answer::Call("shell", json!({"command": "touch done; echo private-words; false"})),
            1 => Answer::Status(529, format!("{KEY} is overloaded")),
            _ => text("Done."),
        });
        lab.manifest(mock.manifest("anthropic", builtin()));
        apply(&lab, &collector.url, protocol).expect(0);

        let spans = collector.take();
        let tree: Value = spans
            .iter()
            .map(|span| json!([span["name"], span["parent"], span["error.type"]]))
            .collect();
        let trial = "invoke_agent builtin";
        let expected = json!([
            ["run experiment", null, null],
            [trial, "run experiment", null],
            ["chat small", trial, null],
            ["execute_tool shell", trial, "tool_error"],
            ["chat small", trial, "529"],
            ["chat small", trial, null]
        ]);
        assert_eq!(tree, expected);
        let names = [
            "operation.name",
            "provider.name",
            "request.model",
            "response.model",
            "usage.input_tokens",
            "usage.output_tokens",
        ];
        assert_eq!(
            Value::from_iter(names.map(|name| spans[2][format!("gen_ai.{name}")].clone())),
            json!(["chat", "lab", "small", "served-1", 100, 20])
        );
        assert_eq!(
            json!([spans[1]["runner.task_success"], spans[3]["gen_ai.tool.name"]]),
            json!([true, "shell"])
        );
        let all = json!(spans).to_string();
        assert!(
            all.contains("is overloaded") && !all.contains(KEY) && !all.contains("private-words")
        );
    }
}

#[test]
fn an_absent_collector_is_a_warning_and_a_wrong_setting_an_error() {
    let lab = Lab::new();
    lab.manifest(json!({"agents": [scripted("true")]}));
    // A provider is no collector: this one of ours hangs up on whatever it is sent.
    let deaf =
        Mock::start(|_| Answer::HangUp).providers("anthropic", json!({}))["lab"]["base_url"].take();
    assert_has(apply(&lab, deaf.as_str().unwrap(), "").expect(0).stderr, "spans were not sent");
    assert_has(
        apply(&lab, deaf.as_str().unwrap(), "grpc").expect(2).stderr,
        "not http/protobuf or http/json",
    );
}
