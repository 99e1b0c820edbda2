//! Quotas of single models, caps on a trial, prices, and pilots.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::mock::{Answer, Mock, curl, metered, text};
use crate::support::skills::requests_to;
use crate::support::*;

fn agent_on(model: &str) -> Value {
    json!({"name": model, "agent": "builtin", "model": format!("lab/{model}")})
}

#[test]
fn a_models_quota_holds_that_model_and_trials_start_only_as_it_can_feed_them() {
    let lab = Lab::new();
    let mock = Mock::start(|_| text("Done."));
    let limits = json!({"limits": {"models": {"scarce": {"requests_per_minute": 1}}}});
    let providers = mock.providers("openai-chat", limits);
    let agents = [agent_on("plenty"), agent_on("scarce")];
    lab.manifest(json!({"providers": providers, "agents": agents, "repeats": 20, "limits": {"parallel": 40}}));
    let mut child = lab.start();
    wait_until("the other model has had three calls", || requests_to(&mock, "plenty").len() >= 3);
    std::thread::sleep(Duration::from_secs(1));
    signal(&child, "-INT");
    child.wait().unwrap();
    assert_eq!(requests_to(&mock, "scarce").len(), 1);
    let started = std::fs::read_dir(lab.path("out/trials")).unwrap().count();
    assert!(started < 16, "{started} of 40 started");
}

#[test]
fn caps_hold_for_any_agent_even_when_it_calls_side_by_side() {
    let call = curl("openai-chat", json!({}));
    let side_by_side = format!("touch done; for _ in 1 2 3 4 5 6; do {call} & done; sleep 1000");
    let in_turn = format!("touch done; while :; do {call}; done");
    for (script, limits, reason) in [
        (side_by_side, json!({"max_turns": 3}), "its 3 turns"),
        (in_turn, json!({"max_tokens": 300}), "its 300 tokens"),
    ] {
        let (lab, mock) = (Lab::new(), Mock::start(|_| text("More.")));
        let manifest = mock.manifest("openai-chat", scripted_with_model(&script));
        lab.apply(with(manifest, json!({"limits": limits}))).expect(0);
        let row = lab.row();
        assert_eq!(json!([row["status"], row["metrics"]["task_success"]]), json!(["limit", true]));
        assert_has(&row["reason"], reason);
        let usage = &row["usage"]["agent"];
        assert_eq!(
            usage["calls"].as_u64().unwrap() + usage["abandoned_calls"].as_u64().unwrap(),
            3
        );
    }
}

#[test]
fn a_price_comes_from_the_dated_table_or_the_manifest_or_is_unknown() {
    let lab = Lab::new();
    let usage = json!({"prompt_tokens": 30_000, "prompt_tokens_details": {"cached_tokens": 20_000}, "completion_tokens": 1000});
    let mock = Mock::start(move |_| metered("served", usage.clone()));
    let mut provider =
        mock.providers("openai-chat", json!({"prices": {"gpt-4o": {"input": 1, "output": 1}}}));
    let agents = ["gpt-4.1", "gpt-4o", "unheard-of"]
        .map(|id| json!({"name": id, "agent": "builtin", "model": format!("openai/{id}")}));
    let ran = lab
        .apply(json!({"providers": {"openai": provider["lab"].take()}, "agents": agents}))
        .expect(0);
    assert_has(ran.stdout, "93000 tokens, cost unknown");
    let costs: Value = lab.rows().iter().map(|row| row["metrics"]["cost_usd"].clone()).collect();
    // $2, $0.50 and $8 a million, for 10,000 fresh, 20,000 cached and 1,000 output tokens.
    assert_eq!(costs, json!([0.038, 0.031, null]));
    assert_eq!(lab.rows()[0]["usage"]["agent"]["cache_read_tokens"], 20_000);
    assert!(
        lab.lock()["experiment"]["providers"]["openai"]["prices"]["gpt-4.1"]["date"].is_string()
    );
    let refused = lab.run(&["apply", MANIFEST, "--budget-usd", "5"]).expect(2);
    assert_has(refused.stderr, "the price of openai/unheard-of is unknown");
}

#[test]
fn a_pilot_projects_the_whole_run_and_its_trials_are_not_run_again() {
    let lab = Lab::new();
    for task in ["u", "v", "w", "x"] {
        lab.task(task, json!({}));
    }
    let mock = Mock::start(|_| text("Done."));
    let providers =
        mock.providers("openai-chat", json!({"prices": {"small": {"input": 1000, "output": 0}}}));
    lab.manifest(json!({"providers": providers, "agents": [builtin()], "repeats": 2}));
    let stdout = lab.run(&["apply", MANIFEST, "--pilot", "2"]).expect(0).stdout;
    for line in [
        "10 trials, projected from 4",
        "cost    about $1.00\n",
        "tokens  about 1200\n",
        "time    about ",
    ] {
        assert_has(&stdout, line);
    }
    assert_has(lab.run(&["apply", MANIFEST]).expect(0).stdout, "10 calls, 1200 tokens, $1.00");
    assert_eq!(mock.requests().len(), 10);

    let broken = Mock::start(|_| Answer::Status(404, "no such model".into()));
    lab.manifest(broken.manifest("openai-chat", builtin()));
    assert!(!lab.run(&["apply", MANIFEST, "--pilot", "1"]).expect(3).stdout.contains("projected"));
}

#[test]
fn a_pilots_time_is_no_less_than_the_quotas_allow() {
    let lab = Lab::new();
    (1..100).for_each(|n| {
        lab.task(&format!("t{n}"), json!({"checks": {"task": [{"replied": "Done"}]}}))
    });
    lab.task("t", json!({"checks": {"task": [{"replied": "Done"}]}}));
    let mock = Mock::start(|_| text("Done."));
    let quota = json!({"limits": {"models": {"small": {"requests_per_minute": 2}}}});
    let agent = json!({"agent": "chat", "model": "lab/small"});
    lab.manifest(json!({"providers": mock.providers("openai-chat", quota), "agents": [agent]}));
    assert_has(lab.run(&["apply", MANIFEST, "--pilot", "1"]).expect(0).stdout, "time    about 50m");
}

#[test]
fn a_low_soft_limit_on_open_files_does_not_fail_a_wide_run() {
    const TRIALS: usize = 12;
    let (lab, everyone) = (Lab::new(), std::sync::Barrier::new(TRIALS));
    let mock = Mock::start(move |_| {
        everyone.wait();
        text("Done.")
    });
    let agent = scripted_with_model(&curl("openai-chat", json!({})));
    let limits = json!({"parallel": TRIALS, "retries": 0, "timeout": "60s"});
    lab.manifest(with(
        mock.manifest("openai-chat", agent),
        json!({"repeats": TRIALS, "limits": limits}),
    ));
    let apply = lab.command(&["apply", MANIFEST, "--out", OUT]);
    let mut limited = std::process::Command::new("prlimit");
    limited
        .arg("--nofile=40:")
        .arg(apply.get_program())
        .args(apply.get_args())
        .current_dir(lab.path(""));
    limited.env_clear().envs(apply.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Ran::from(limited.output().unwrap()).expect(0);
    assert_eq!(mock.requests().len(), TRIALS);
}
