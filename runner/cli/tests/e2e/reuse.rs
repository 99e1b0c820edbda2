//! `apply --reuse`.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::mock::{Answer, Mock, metered, text};
use crate::support::skills::*;
use crate::support::*;

fn reuse(lab: &Lab, manifest: Value, out: &str) -> Ran {
    lab.manifest(manifest);
    lab.run(&["apply", MANIFEST, "--reuse", OUT, "--out", out])
}

/// Without what the clock decides.
fn figures(mut summary: Value) -> Value {
    fn strip(value: &mut Value) {
        match value {
            Value::Object(fields) => {
                fields.retain(|name, _| !["seconds", "created", "ran"].contains(&&**name));
                fields.values_mut().for_each(strip);
            }
            Value::Array(items) => {
                items.retain(|item| item["metric"] != "seconds");
                items.iter_mut().for_each(strip);
            }
            _ => {}
        }
    }
    strip(&mut summary);
    summary
}

#[test]
fn a_sixth_arm_makes_only_its_own_calls_and_gives_the_report_of_all_six() {
    let lab = lab_with_skill();
    let mock = Mock::start(|request| match (model(request), request.turn()) {
        ("small", 0) if !request.mentions("arm-2") => {
            Answer::Call("shell", json!({"command": CLOSE}))
        }
        ("judge", _) if request.mentions("passed_on") => verdict("withheld"),
        ("judge", _) => {
            verdict(if request.mentions("task_failed") { "task_success" } else { "ignored" })
        }
        _ => text("Done."),
    });
    let told =
        |number| json!({"name": format!("c{number}"), "instructions": format!("arm-{number}")});
    let five = vec![
        told(1),
        told(2),
        told(3),
        guarded("g", "static", json!({})),
        json!({"name": "clean", "clean": true}),
    ];
    let manifest = |arms: &[Value]| {
        let providers =
            mock.providers("openai-chat", json!({"prices": {"small": {"input": 1, "output": 2}}}));
        with(
            study(&mock, builtin(), json!(arms)),
            json!({"judge": {"model": "lab/judge"}, "providers": providers}),
        )
    };
    lab.apply(manifest(&five)).expect(0);
    let (stored, before) = (lab.everything_stored(), mock.requests().len());

    let mut six = [five, vec![told(6)]].concat();
    six[2]["name"] = json!("renamed");
    lab.manifest(manifest(&six));
    let planned = lab.run(&["plan", MANIFEST, "--reuse", OUT]).expect(0).stdout;
    assert_has(&planned, "builtin, renamed: 1 taken over");
    assert_has(&planned, "builtin, c6: 1 run, since the condition is new");
    let ran = reuse(&lab, manifest(&six), "second").expect(0);
    let new = &mock.requests()[before..];
    let of_agent = new.iter().filter(|it| model(it) == "small" && it.mentions("arm-6")).count();
    assert_eq!((of_agent, new.len(), lab.everything_stored()), (2, 4, stored));
    assert_has(ran.stdout, "builtin, c6 (1)");

    lab.forget_run();
    lab.resume().expect(0);
    assert_eq!(figures(lab.summary_of("second")), figures(lab.summary()));
    assert_has(
        lab.run(&["rerun", "second", "--replay"]).expect(0).stdout,
        "6 of 6 verdicts are the same",
    );
}

#[test]
fn errors_simulations_edits_and_new_repeats_run() {
    static IS_DOWN: AtomicBool = AtomicBool::new(true);
    let lab = Lab::new();
    ["down", "edited", "moved"]
        .iter()
        .for_each(|name| lab.task(name, json!({"prompt": format!("do-{name}")})));
    let mock = Mock::start(|request| match IS_DOWN.load(Ordering::Relaxed) {
        true if request.mentions("do-down") => Answer::Status(500, "down".into()),
        true => metered("small-1", json!({"prompt_tokens": 1, "completion_tokens": 1})),
        false => metered("small-2", json!({"prompt_tokens": 1, "completion_tokens": 1})),
    });
    let manifest = mock.manifest("openai-chat", builtin());
    let dispositions = |flags: &[&str]| {
        let planned =
            lab.run(&[&["plan", MANIFEST, "--reuse", OUT, "--format", "json"], flags].concat());
        planned.expect(0).json()["reuse"]["arms"][0]["trials"].take()
    };
    lab.simulate(manifest.clone()).expect(0);
    assert_eq!(dispositions(&[]), json!({"run, since --simulate differs": 4}));
    assert_eq!(dispositions(&["--simulate"]), json!({"taken over": 4}));
    lab.forget_run();

    lab.apply(manifest.clone()).expect(3);
    lab.write("out/overrides.yaml", "[{trial: moved, task_success: true}]");
    IS_DOWN.store(false, Ordering::Relaxed);
    lab.task("edited", json!({"prompt": "do-other"}));
    std::fs::rename(lab.path("suite/moved"), lab.path("suite/renamed")).unwrap();
    lab.manifest(with(manifest.clone(), json!({"limits": {"timeout": 9}})));
    assert_eq!(dispositions(&[]), json!({"run, since one of the `limits` differs": 4}));
    let (before, twice) = (mock.requests().len(), with(manifest, json!({"repeats": 2})));
    lab.manifest(twice.clone());
    let expected = json!({
        "taken over": 2, "run, since the repeat is new": 3, "run, since the task differs": 2,
        "run, since that run has no score for them": 1,
    });
    assert_eq!(dispositions(&[]), expected);
    assert_has(reuse(&lab, twice.clone(), OUT).expect(2).stderr, "holds a run");
    let ran = reuse(&lab, twice.clone(), "second").expect(0);
    assert_has(ran.stdout, "lab/small was served as small-1 in the first run, and now as small-2");
    assert_eq!(
        lab.summary_of("second")["overridden"]["verdicts"][0]["trial"],
        "renamed+builtin+default+0"
    );

    // As if it had been killed while it copied.
    std::fs::rename(lab.path("second/lock.json"), lab.path("second/taking-over")).unwrap();
    reuse(&lab, twice.clone(), "second").expect(0);
    reuse(&lab, twice, "second").expect(0);
    assert_eq!(
        (mock.requests().len() - before, &lab.summary_of("second")["usage"]["agent"]["calls"]),
        (12, &json!(8))
    );
}

#[test]
fn a_new_scorer_costs_no_agent_and_what_was_paid_before_is_not_in_the_budget() {
    let lab = Lab::new();
    let mock = Mock::start(|request| match model(request) {
        "judge" => {
            verdict(if request.mentions("answer_yes") { "answer_yes" } else { "task_failed" })
        }
        _ => text("Done."),
    });
    let prices = json!({"prices": {"small": {"input": 10_000, "output": 0}, "judge": {"input": 0, "output": 1}}});
    let manifest = with(
        mock.manifest("openai-chat", builtin()),
        json!({"providers": mock.providers("openai-chat", prices)}),
    );
    lab.apply(manifest.clone()).expect(0);
    let more = json!({
        "judge": {"model": "lab/judge"}, "scorers": [{"name": "brief", "ask": "Is it brief?"}],
        "limits": {"retries": 0, "budget_usd": 0.5},
    });
    reuse(&lab, with(manifest, more), "second").expect(0);
    let row = lab.rows_of("second").remove(0);
    assert_eq!(
        json!([row["metrics"]["brief"], row["metrics"]["cost_usd"], row["attempt"]]),
        json!([true, 1.0, 1])
    );
    assert_eq!(requests_to(&mock, "small").len(), 1);
}

#[test]
fn another_price_leaves_no_cost_to_compare_and_another_setting_runs_again() {
    let (lab, mock) = (Lab::new(), Mock::start(|_| text("Done.")));
    let run = |price: u32, mode: &str, flags: &[&str]| {
        let prices = json!({"prices": {"small": {"input": price, "output": 0}}});
        let agent = with(builtin(), json!({"env": {"MODE": "${MODE}"}}));
        lab.manifest(
            json!({"agents": [agent], "providers": mock.providers("openai-chat", prices)}),
        );
        let mut command = lab.command(&[&["apply", MANIFEST, "--out"], flags].concat());
        Ran::from(command.env("MODE", mode).output().unwrap()).expect(0).stderr
    };
    run(2, "staging", &[OUT]);
    assert_has(run(1, "staging", &["cheaper", "--reuse", OUT]), "a price has changed");
    let costs = [OUT, "cheaper"].map(|run| lab.rows_of(run)[0]["metrics"]["cost_usd"].is_null());
    assert_eq!((costs, mock.requests().len()), ([false, true], 1));
    assert_has(run(2, "live", &["other", "--reuse", OUT]), "the value of a variable differs");
    assert_eq!(mock.requests().len(), 2);
}
