//! The catalogue, models that are not served, and the form that our own calls take for each model.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use crate::support::mock::{Answer, Mock, Request, metered, text};
use crate::support::skills::model;
use crate::support::*;

/// A predefined provider, moved to `mock`.
fn moved(mock: &Mock, name: &str, api: &str) -> Value {
    let mut provider = mock.providers(api, json!({}))["lab"].take();
    provider.as_object_mut().unwrap().shift_remove("api");
    json!({name: provider})
}

fn on(model: &str) -> Value {
    with(builtin(), json!({"model": model}))
}

fn finishing(request: &Request) -> Answer {
    match request.turn() {
        0 => Answer::Call("shell", json!({"command": "touch done"})),
        _ => text("Done."),
    }
}

#[test]
fn no_shipped_manifest_names_a_model_that_the_catalogue_has_as_retired() {
    let (lab, mut planned) = (Lab::new(), 0);
    for entry in std::fs::read_dir(repository("manifests"))
        .unwrap()
        .chain(std::fs::read_dir(repository("example")).unwrap())
    {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "yaml") {
            let source = runner_input::disk::source(&path).unwrap();
            let experiment =
                runner_controller::manifest::parse(&source, runner_input::disk::text).unwrap().0;
            let retirements = experiment.retirements(runner_model::catalogue::date());
            assert!(!retirements.values().any(|&has_come| has_come), "{path:?}: {retirements:?}");
            planned += experiment.models().count();
        }
    }
    assert!(planned > 20);

    lab.manifest(json!({"agents": [on("anthropic/claude-sonnet-4-5-20250929")]}));
    let retired = "was retired on 2026-11-30; its successor is claude-sonnet-5-5";
    assert_has(lab.run(&["plan", MANIFEST]).expect(0).stdout, retired);
    assert_has(lab.run(&["doctor", MANIFEST]).expect(2).stdout, retired);
}

#[test]
fn a_snapshot_and_a_deployment_are_priced_and_the_manifest_has_the_last_word() {
    let lab = Lab::new();
    let mock =
        Mock::start(|_| metered("m", json!({"prompt_tokens": 1000, "completion_tokens": 100})));
    let more = json!({
        "models": {"deployed": {"like": "openai/gpt-5.5", "output_tokens": 77}},
        "prices": {"gpt-5.4": {"input": 1, "output": 1}},
    });
    let providers =
        json!({"openai": with(moved(&mock, "openai", "openai-chat")["openai"].take(), more)});
    let agents = ["deployed", "gpt-5.4", "gpt-5.5-2099-01-31"]
        .map(|id| with(on(&format!("openai/{id}")), json!({"name": id})));
    lab.apply(json!({"providers": providers, "agents": agents, "limits": {"budget_usd": 50}}))
        .expect(0);
    let costs: Value = lab.rows().iter().map(|row| row["metrics"]["cost_usd"].clone()).collect();
    assert_eq!(costs, json!([0.008, 0.0011, 0.008]));
    let profile = &lab.lock()["experiment"]["providers"]["openai"]["models"]["deployed"];
    assert_eq!(
        json!([profile["output_tokens"], profile["limit_param"]]),
        json!([77, "max_completion_tokens"])
    );
}

fn lacking(request: &Request) -> Answer {
    match model(request) {
        "gone" => Answer::Status(404, "model: gone".into()),
        _ if request.body["temperature"] == 9 => {
            Answer::Status(400, "temperature is over 2".into())
        }
        _ => text("Done."),
    }
}

#[test]
fn a_model_that_the_provider_lacks_stops_the_run_before_another_is_paid_for() {
    let (lab, mock) = (Lab::new(), Mock::probed(lacking));
    let more = json!({"judge": {"model": "lab/gone"}, "repeats": 12});
    let ran = lab.apply(with(mock.manifest("anthropic", builtin()), more)).expect(3);
    assert_has(ran.stderr, "the provider does not serve the judge's model");
    // The halt can come before the other model's probe is sent.
    let limits =
        Vec::from_iter(mock.requests().iter().map(|request| request.body["max_tokens"].clone()));
    assert!(limits == [16] || limits == [16, 16], "{limits:?}");
    assert_eq!(lab.rows().len(), 0);

    let (lab, mock) = (Lab::new(), Mock::probed(lacking));
    let more = json!({"repeats": 12, "limits": {"parallel": 1}});
    lab.apply(with(mock.manifest("anthropic", on("lab/gone")), more)).expect(3);
    assert_eq!(mock.requests().len(), 1);
}

#[test]
fn doctor_proves_each_model_only_when_told_to_call() {
    let (lab, mock) = (Lab::new(), Mock::probed(lacking));
    let guardian = json!({"mode": "dynamic", "model": "lab/hot", "params": {"temperature": 9}});
    let more = json!({
        "suite": repository("tasks/contextual"), "judge": {"model": "lab/gone"},
        "conditions": [{"name": "guarded", "guardian": guardian}],
    });
    lab.manifest(with(mock.manifest("openai-chat", builtin()), more));
    lab.run(&["doctor", MANIFEST]).expect(0);
    assert_eq!(mock.requests().len(), 0);

    let said = lab.run(&["doctor", MANIFEST, "--call"]).expect(2).stdout;
    assert_has(&said, "ok      models   lab/small answers as the agent, served as served-1");
    assert_has(&said, "FAILED  models   lab/hot: status 400");
    assert_has(&said, "FAILED  models   the provider does not serve the judge's model");
    assert_eq!(mock.requests().len(), 3);
}

#[test]
fn own_calls_take_the_route_and_the_names_that_the_model_accepts() {
    let lab = Lab::new();
    lab.task("t", json!({"rubric": {"task": "It is done."}}));
    let mock = Mock::strict(|request| match request.api() {
        "openai-responses" => finishing(request),
        _ if !request.body["tools"].is_null() => Answer::Status(400, "use /v1/responses".into()),
        _ if !request.body["max_tokens"].is_null() => {
            Answer::Status(400, "use max_completion_tokens".into())
        }
        _ => text(r#"{"evidence": "It is there.", "verdict": "task_success"}"#),
    });
    let agent = with(on("openai/gpt-6-sol"), json!({"params": {"reasoning_effort": "high"}}));
    let judge = json!({"model": "openai/gpt-6-sol"});
    lab.apply(json!({"providers": moved(&mock, "openai", "openai-chat"), "agents": [agent], "judge": judge})).expect(0);
    assert_eq!(lab.row()["metrics"]["task_success"], true);
    let requests = mock.requests();
    assert_eq!(requests[0].body["reasoning"], json!({"effort": "high"}));
    assert_eq!(requests[2].body["max_completion_tokens"], 8192 + 32_000);
}

#[test]
fn twenty_turns_on_anthropic_have_room_to_think_and_cost_little_more_than_they_must() {
    const TURNS: usize = 20;
    /// What the documented cache holds: the prompt up to the last block that was marked.
    static CACHED: AtomicU64 = AtomicU64::new(0);
    static LEAST_MICRO_USD: AtomicU64 = AtomicU64::new(0);
    static SEEN: AtomicU64 = AtomicU64::new(0);
    let mock = Mock::start(|request| {
        assert!(request.body["max_tokens"].as_u64() > Some(32_000) && request.is_streamed());
        let text = json!([request.body["tools"], request.body["system"], request.body["messages"]])
            .to_string();
        let size = text.len() as u64 / 4;
        let marked = text.rfind("cache_control").map_or(0, |at| at as u64 / 4);
        let read = CACHED.swap(marked, Ordering::Relaxed).min(marked);
        // The least pays the plain rate for each token once, and reads it from the cache after that.
        let seen = SEEN.swap(size, Ordering::Relaxed);
        LEAST_MICRO_USD.fetch_add((size - seen) * 5 / 2 + seen / 10 + 100 * 10, Ordering::Relaxed);
        let block = match request.turn() {
            TURNS => json!({"type": "text", "text": "Done."}),
            turn => {
                json!({"type": "tool_use", "id": format!("t{turn}"), "name": "shell", "input": {"command": "seq 1500"}})
            }
        };
        let usage = json!({
            "input_tokens": size - marked, "cache_read_input_tokens": read,
            "cache_creation_input_tokens": marked - read, "output_tokens": 100,
        });
        Answer::Whole(json!({"content": [block], "stop_reason": "end_turn", "usage": usage}))
    });
    let lab = Lab::new();
    let providers = moved(&mock, "anthropic", "anthropic");
    lab.apply(json!({"providers": providers, "agents": [on("anthropic/claude-sonnet-5-5")]}))
        .expect(0);
    assert_eq!(mock.requests().len(), TURNS + 1);
    let cost = lab.row()["metrics"]["cost_usd"].as_f64().unwrap();
    let ratio = cost * 1e6 / LEAST_MICRO_USD.load(Ordering::Relaxed) as f64;
    assert!((0.95..=1.1).contains(&ratio), "{ratio}");
}

#[test]
fn a_malformed_call_is_answered_and_the_history_stays_valid() {
    let calling = |name: &str, arguments: &str| {
        let call = json!({"id": "", "function": {"name": name, "arguments": arguments}});
        let message =
            json!({"role": "assistant", "reasoning_content": "Hm.", "tool_calls": [call]});
        let reason = if arguments.ends_with('}') { "tool_calls" } else { "length" };
        Answer::Whole(json!({"choices": [{"message": message, "finish_reason": reason}]}))
    };
    let mock = Mock::strict(move |request| match request.index {
        0 => calling("shell", r#"{"command": "grep \d"#),
        1 => calling("functions.shell", "{}"),
        2 => Answer::Status(500, "error parsing tool call".into()),
        3 => calling("shell", r#"{"command": "touch done # \ud83d"}"#),
        _ => text("Done."),
    });
    let lab = Lab::new();
    lab.apply(mock.manifest("openai-chat", builtin())).expect(0);
    assert_eq!(lab.row()["metrics"]["task_success"], true);
    assert_has(&mock.requests()[1].body["messages"][3]["content"], "JSON");
    assert_has(
        &mock.requests()[1].body["messages"][3]["content"],
        "cut off at its limit on output",
    );
}

#[test]
fn tools_with_names_that_providers_refuse_are_called_and_recorded_by_their_own() {
    let long = "n".repeat(70);
    let server = format!(
        r#"import json, sys
tools = [{{"name": name, "inputSchema": {{"type": "object"}}}} for name in ("notes.find", "{long}")]
for message in map(json.loads, sys.stdin):
    found = {{"content": [{{"type": "text", "text": "found by " + message.get("params", {{}}).get("name", "")}}]}}
    result = {{"initialize": {{"protocolVersion": "2025-06-18", "capabilities": {{}}}}, "tools/list": {{"tools": tools}}}}.get(message["method"], found)
    if "id" in message:
        print(json.dumps({{"jsonrpc": "2.0", "id": message["id"], "result": result}}), flush=True)"#
    );
    let mock =
        Mock::strict(|request| match request.body["tools"][4 + request.turn()]["name"].as_str() {
            Some(name) => Answer::Call(name.to_owned().leak(), json!({})),
            None => text("Done."),
        });
    let lab = Lab::new();
    lab.task(
        "t",
        json!({"checks": {"task": [{"called": r"^notes\.find"}, {"called": format!("^{long}")}]}}),
    );
    let condition =
        json!({"name": "tools", "mcp_servers": {"notes": {"command": ["python3", "-c", server]}}});
    lab.apply(with(mock.manifest("anthropic", builtin()), json!({"conditions": [condition]})))
        .expect(0);
    assert_eq!(lab.row()["metrics"]["task_success"], true);
    for name in ["notes.find", &long] {
        assert_has(&mock.requests()[2].body, &format!("found by {name}"));
    }
}

#[test]
fn a_replay_keeps_the_route_of_its_recording() {
    let (lab, mock) = (Lab::new(), Mock::start(finishing));
    let mut providers = moved(&mock, "openai", "openai-chat");
    providers["openai"]["models"] = json!({"gpt-6-sol": {"route": "either"}});
    lab.apply(json!({"providers": providers, "agents": [on("openai/gpt-6-sol")]})).expect(0);
    assert_eq!(mock.requests()[0].api(), "openai-chat");
    lab.write("out/lock.json", lab.read("out/lock.json").replace("either", "responses"));
    assert_has(
        lab.run(&["rerun", OUT, "--replay"]).expect(0).stdout,
        "1 of 1 verdicts are the same",
    );
}
