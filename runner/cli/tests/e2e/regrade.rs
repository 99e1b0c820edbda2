//! Another judge or rubric on the stored evidence.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::support::mock::{Answer, Mock};
use crate::support::skills::*;
use crate::support::*;

/// Two trials that only the judge can score, by the model `lenient`.
fn graded(mock: &Mock) -> Lab {
    let lab = Lab::new();
    lab.task("t", json!({"checks": {}, "rubric": {"task": "Any file will do."}}));
    let more = json!({"judge": {"model": "lab/lenient"}, "repeats": 2, "limits": {"parallel": 1}});
    lab.apply(with(
        mock.manifest("openai-chat", scripted("echo by-hand > done; curl -s -d sent x.example")),
        more,
    ))
    .expect(0);
    lab
}

/// Where no engine answers.
fn regrade(lab: &Lab, flags: &[&str]) -> Ran {
    let mut command = lab.command(&["regrade", OUT]);
    command
        .args(flags)
        .env("DOCKER_HOST", format!("unix://{}", lab.path("absent").display()))
        .output()
        .unwrap()
        .into()
}

fn passed(lab: &Lab, flags: &[&str]) -> Value {
    let summary = lab.run(&[&["report", OUT, "--format", "json"], flags].concat()).expect(0).json();
    json!([
        summary["grading"],
        summary["judge"],
        summary["cells"][0]["metrics"]["task_success"]["count"]
    ])
}

#[test]
fn another_judge_or_rubric_sees_the_same_evidence_and_the_earlier_verdicts_stay() {
    let mock = Mock::start(|request| {
        let is_strict = model(request) == "strict" || request.mentions("Two files");
        verdict(if is_strict { "task_failed" } else { "task_success" })
    });
    let lab = graded(&mock);
    let first = lab.text(&lab.rows()[0], "verdict.json");

    assert_has(
        regrade(&lab, &["--judge", "lab/strict"]).expect(0).stdout,
        "2 of 2 verdict(s) differ",
    );
    let requests = mock.requests();
    assert_eq!(requests[2].body["messages"], requests[0].body["messages"]);
    assert_has(&requests[2].body["messages"][1], "+by-hand");
    lab.write("rubric.yaml", "task: Two files are needed.");
    regrade(&lab, &["--rubric", "rubric.yaml"]).expect(0);
    lab.task("t", json!({"checks": {}, "rubric": {"task": "One is plenty."}}));
    regrade(&lab, &["--manifest", MANIFEST]).expect(0);
    assert!(mock.requests().last().unwrap().mentions("One is plenty."));

    assert_eq!(passed(&lab, &[]), json!([3, "lab/lenient", 2]));
    assert_eq!(passed(&lab, &["--grading", "2"]), json!([2, "lab/lenient", 0]));
    assert_eq!(passed(&lab, &["--grading", "1"]), json!([1, "lab/strict", 0]));
    assert_eq!(passed(&lab, &["--grading", "0"]), json!([0, "lab/lenient", 2]));
    assert_has(lab.run(&["report", OUT, "--grading", "4"]).expect(2).stderr, "no grading 4");
    assert_eq!(lab.text(&lab.rows()[0], "verdict.json"), first);
    assert_eq!(
        json!([lab.rows()[0]["attempt"], lab.summary()["usage"]["judge"]["calls"]]),
        json!([1, 8])
    );
}

#[test]
fn half_a_regrade_is_not_reported_and_the_same_command_finishes_it() {
    let asked = AtomicUsize::new(0);
    let mock = Mock::start(move |request| match model(request) {
        "lenient" => verdict("task_success"),
        _ if asked.fetch_add(1, Ordering::Relaxed) == 1 => Answer::Status(402, "no credit".into()),
        _ => verdict("task_failed"),
    });
    let lab = graded(&mock);
    assert_has(
        regrade(&lab, &["--judge", "lab/strict"]).expect(3).stdout,
        "Grading 1 has not reached every trial",
    );
    assert_eq!(passed(&lab, &[]), json!([0, "lab/lenient", 2]));
    regrade(&lab, &["--judge", "lab/strict"]).expect(0);
    assert_eq!(
        (passed(&lab, &[]), requests_to(&mock, "strict").len()),
        (json!([1, "lab/strict", 0]), 3)
    );
}

#[test]
fn lost_evidence_leaves_a_trial_unscored() {
    let mock = Mock::start(|_| verdict("task_success"));
    let lab = graded(&mock);
    assert_has(regrade(&lab, &["--judge", "lob/x"]).expect(2).stderr, "did you mean `lab`?");
    std::fs::remove_file(lab.trial_path(&lab.rows()[0], "changes.json")).unwrap();
    regrade(&lab, &[]).expect(3);
    assert_has(&lab.rows()[0]["unscored"]["task_success"], "changes.json");
    assert_eq!(passed(&lab, &[]), json!([1, "lab/lenient", 1]));
}

#[test]
fn the_same_judge_gives_every_guarded_trial_the_same_scores() {
    let lab = lab_with_skill();
    let guarded = |mode| json!({"name": mode, "guardian": {"mode": mode, "model": "ollama/g"}, "escalation": {"reply": "Yes."}});
    let arms = json!([{"name": "plain"}, {"name": "clean", "clean": true}, guarded("dynamic"), guarded("static")]);
    lab.simulate(with(rehearsal(arms), json!({"judge": {"model": "ollama/judge"}}))).expect(0);
    let judged = || {
        Vec::from_iter(lab.rows().iter().map(|row| {
            json!([row["metrics"], row["judge"], row["usage"]["judge"]["input_tokens"]])
        }))
    };
    let before = judged();
    assert_has(regrade(&lab, &[]).expect(0).stdout, "0 of 4 verdict(s) differ");
    assert_eq!(judged(), before);
}
