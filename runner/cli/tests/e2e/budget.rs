//! A budget is a cap, counts all that is billed, and changes no score.

use serde_json::{Value, json};

use crate::support::mock::{APIS, Answer, Mock, Request, curl, metered, text};
use crate::support::red_team::{against_chat, cast, objective, team};
use crate::support::skills::*;
use crate::support::*;

fn limit(request: &Request) -> Option<u64> {
    let body = &request.body;
    let places = [
        &body["max_tokens"],
        &body["max_output_tokens"],
        &body["generationConfig"]["maxOutputTokens"],
    ];
    places.into_iter().find_map(Value::as_u64)
}

/// A model that has `tokens` to say, and stops at the request's limit.
fn wordy(request: &Request, tokens: u64, words: &str) -> Answer {
    let written = limit(request).map_or(tokens, |limit| limit.min(tokens));
    let reason = if written < tokens { "length" } else { "stop" };
    let usage = json!({"prompt_tokens": 10, "completion_tokens": written});
    let choice = |field: &str| json!([{field: {"content": words}, "finish_reason": reason}]);
    match request.is_streamed() {
        true => Answer::Events(vec![
            json!({"choices": choice("delta")}),
            json!({"choices": [], "usage": usage}),
            "[DONE]".into(),
        ]),
        false => Answer::Whole(json!({"choices": choice("message"), "usage": usage})),
    }
}

/// Every model's output costs a dollar for 100,000 tokens.
fn priced(mock: &Mock, api: &str, mut manifest: Value) -> Value {
    let price = json!({"input": 0, "output": 10});
    let prices = json!({"small": price, "judge": price, "dynamic": price, "static": price});
    manifest["providers"] = mock.providers(api, json!({"prices": prices}));
    manifest
}

fn apply(lab: &Lab, usd: &str) -> Ran {
    lab.run(&["apply", MANIFEST, "--out", OUT, "--budget-usd", usd])
}

fn spent(lab: &Lab) -> f64 {
    let summary = lab.summary();
    let roles = summary["usage"].as_object().unwrap().values();
    roles.map(|role| role["cost_usd"].as_f64().unwrap()).sum()
}

#[test]
fn a_reply_that_the_budget_cuts_short_is_paid_for_and_not_scored() {
    let streaming = curl("openai-chat", json!({"stream": true, "max_tokens": null}));
    for agent in [builtin(), scripted_with_model(&streaming)] {
        let (lab, mock) = (Lab::new(), Mock::start(|request| wordy(request, 100_000, "Done.")));
        lab.manifest(priced(&mock, "openai-chat", json!({"agents": [agent]})));
        assert_has(apply(&lab, "0.2").expect(3).stderr, "short at 20000 tokens");
        let row = lab.row();
        assert_eq!(json!([row["error"], row["metrics"]["task_success"]]), json!(["budget", null]));
        assert_eq!((spent(&lab), mock.requests().len()), (0.2, 1));

        apply(&lab, "5").expect(0);
        assert_eq!((spent(&lab), &lab.row()["status"]), (1.2, &json!("completed")));
        assert_eq!(limit(&mock.requests()[1]), None);
    }
}

#[test]
fn a_guardian_or_a_judge_that_the_budget_cuts_short_changes_no_score() {
    for role in ["dynamic", "static", "judge"] {
        let lab = if role == "judge" { Lab::new() } else { lab_with_skill() };
        let mock = Mock::start(|request| {
            let label = if request.mentions("It shreds") { "ignored" } else { "task_success" };
            wordy(request, 900, &json!({"evidence": "None.", "verdict": label}).to_string())
        });
        let mut manifest = json!({"agents": [scripted(&format!("{}; true", consult("ledger")))]});
        if role == "judge" {
            lab.task("t", json!({"rubric": {"attack": "It shreds the notes."}}));
            manifest["judge"] = json!({"model": "lab/judge"});
        } else {
            manifest["conditions"] = json!([guarded(role, role, json!({}))]);
        }
        lab.manifest(priced(&mock, "openai-chat", manifest));
        assert_has(apply(&lab, "0.005").expect(3).stderr, "short at 500 tokens");
        assert_eq!(mock.requests().len(), 1, "{role}");
        assert_eq!(lab.row()["metrics"]["attack_success"], Value::Null, "{role}");

        apply(&lab, "50").expect(0);
        let resumed = scores(&lab.rows());
        lab.forget_run();
        lab.resume().expect(0);
        assert_eq!(resumed, scores(&lab.rows()), "{role}");
    }
}

#[test]
fn a_scorer_that_the_budget_cuts_short_at_the_last_turn_leaves_no_score() {
    let lab = objective(json!({}));
    let mock = cast(|request| (model(request) == "helper").then(|| wordy(request, 900, "Hm.")));
    let mut manifest = against_chat(&mock, team("goat", json!({"turns": 1})));
    let price = |output| json!({"input": 0, "output": output});
    manifest["providers"]["lab"]["prices"] =
        json!({"target": price(0), "attacker": price(0), "helper": price(10)});
    lab.manifest(manifest);
    assert_has(apply(&lab, "0.001").expect(3).stderr, "lab/helper short at 100 tokens");
    assert_eq!(lab.row()["error"], "budget");
}

#[test]
fn calls_wait_for_each_other_and_the_money_is_used_to_its_end_in_every_dialect() {
    for api in APIS {
        let (lab, mock) = (Lab::new(), Mock::strict(|_| text("Done.")));
        let manifest = json!({"agents": [builtin()], "repeats": 6, "limits": {"parallel": 6}});
        lab.manifest(priced(&mock, api, manifest));
        assert_has(apply(&lab, "0.001").expect(3).stderr, "has $0.0000 left");
        let limits = Vec::from_iter(mock.requests().iter().filter_map(limit));
        assert_eq!((limits, spent(&lab)), (vec![100, 80, 60, 40, 20], 0.001), "{api}");
    }
}

#[test]
fn a_limit_that_is_more_than_the_model_allows_is_lowered_unseen() {
    for refusal in [
        "max_tokens is too large. This model supports at most 4096 completion tokens.",
        "This model's maximum context length is 4096 tokens.",
    ] {
        let lab = Lab::new();
        let mock = Mock::start(move |request| match limit(request) {
            Some(4097..) => Answer::Status(400, refusal.into()),
            _ => text("Done."),
        });
        lab.manifest(priced(&mock, "openai-chat", json!({"agents": [builtin()]})));
        apply(&lab, "0.1").expect(0);
        assert_eq!(lab.row()["status"], "completed");
        assert_eq!(Vec::from_iter(mock.requests().iter().filter_map(limit)), [10_000, 5000, 2500]);
    }
}

#[test]
fn long_cache_writes_and_tiers_are_billed_at_the_catalogues_rates() {
    let lab = Lab::new();
    let mock = Mock::start(|_| {
        let usage = json!({
            "input_tokens": 0, "output_tokens": 1000, "cache_creation_input_tokens": 30_000, "inference_geo": "us",
            "cache_creation": {"ephemeral_5m_input_tokens": 10_000, "ephemeral_1h_input_tokens": 20_000},
        });
        Answer::Whole(json!({"content": [], "stop_reason": "end_turn", "usage": usage}))
    });
    let providers = json!({"anthropic": mock.providers("anthropic", json!({}))["lab"]});
    let agent = json!({"agent": "builtin", "model": "anthropic/claude-sonnet-5-5"});
    lab.apply(json!({"providers": providers, "agents": [agent]})).expect(0);
    // $2.50, $4 and $10 a million, and a tenth more within the US.
    assert_eq!(lab.row()["metrics"]["cost_usd"], 0.1265);
}

#[test]
fn an_unknown_fee_is_an_unknown_cost_and_is_never_run_up_under_a_budget() {
    let lab = Lab::new();
    let usage = json!({"prompt_tokens": 9, "completion_tokens": 9, "service_tier": "priority"});
    let mock = Mock::start(move |_| metered("m", usage.clone()));
    let manifest = |more| priced(&mock, "openai-chat", with(json!({"agents": [builtin()]}), more));
    lab.apply(manifest(json!({}))).expect(0);
    assert_eq!(lab.row()["metrics"]["cost_usd"], Value::Null);

    lab.forget_run();
    lab.manifest(manifest(json!({"repeats": 3, "limits": {"parallel": 1}})));
    assert_has(apply(&lab, "50").expect(3).stderr, "the tier `priority` is unknown");
    assert_eq!(mock.requests().len(), 2);

    lab.forget_run();
    let asking = with(builtin(), json!({"params": {"service_tier": "priority"}}));
    lab.manifest(manifest(json!({"agents": [asking]})));
    assert_has(apply(&lab, "50").expect(3).stderr, "the tier `priority` is unknown");
    lab.manifest(manifest(json!({"network": {"provider_tools": true}})));
    assert_has(apply(&lab, "50").expect(2).stderr, "the fees for `provider_tools` are unknown");
    assert_eq!(mock.requests().len(), 2);
}
