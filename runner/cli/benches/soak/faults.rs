//! A run that is killed again and again, and one whose provider keeps failing.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::mock::{Answer, Mock, Request, text};
use crate::support::skills::*;
use crate::support::*;
use crate::{Outcome, random};

const KILLS: usize = 50;

pub fn kills() -> Outcome {
    const TRIALS: usize = 400;
    let lab = Lab::new();
    lab.mark_image();
    let mock = Mock::start(|request| {
        std::thread::sleep(Duration::from_millis(random(100)));
        if request.turn() == 0 {
            Answer::Call("shell", json!({"command": "touch done"}))
        } else {
            text("Done.")
        }
    });
    lab.manifest(with(mock.manifest("openai-chat", builtin()), json!({"repeats": TRIALS})));
    let mut kills = 0;
    while kills < KILLS {
        let mut child = lab.start();
        std::thread::sleep(Duration::from_millis(random(2000)));
        if child.try_wait().unwrap().is_some() {
            break;
        }
        child.kill().and_then(|()| child.wait()).unwrap();
        kills += 1;
    }
    lab.resume().expect(0);

    let mut results: BTreeMap<u64, usize> = BTreeMap::new();
    for entry in
        lines(&lab.read("out/journal.jsonl")).iter().filter(|entry| entry["settled"] == true)
    {
        *results.entry(entry["verdict"]["repeat"].as_u64().unwrap()).or_default() += 1;
    }
    let with_one = results.values().filter(|&&count| count == 1).count();
    let was_run_again = |trial: &fs::DirEntry| {
        let attempts = fs::read_dir(trial.path()).unwrap().count();
        let verdict = |attempt| {
            serde_json::from_slice::<Value>(
                &fs::read(trial.path().join(format!("{attempt}/verdict.json"))).ok()?,
            )
            .ok()
        };
        (1..attempts).filter_map(verdict).any(|verdict| verdict["status"] != "error")
    };
    let again =
        fs::read_dir(lab.path("out/trials")).unwrap().flatten().filter(was_run_again).count();
    let summary = lab.summary();
    let count = |field: &str| summary["usage"]["agent"][field].as_u64().unwrap() as usize;
    let (answered, abandoned, received) =
        (count("calls"), count("abandoned_calls"), mock.requests().len());
    let (passed, left) =
        (&summary["cells"][0]["metrics"]["task_success"]["count"], lab.containers().len());
    let measured = format!(
        "{kills} kills; {with_one} of {TRIALS} trials have one result; {again} finished ones run again; {left} containers left; \
         {answered} answered and {abandoned} abandoned calls counted, {received} received"
    );
    let is_counted = (answered..=answered + abandoned).contains(&received);
    (
        measured,
        (kills, with_one, again, left) == (KILLS, TRIALS, 0, 0) && *passed == TRIALS && is_counted,
    )
}

/// A model whose scores differ from trial to trial, and depend on nothing but the request.
fn steady(request: &Request) -> Answer {
    let is_odd =
        |word: &str| (1..20).step_by(2).any(|task| request.mentions(&format!("{word} {task}.")));
    match (model(request), request.turn()) {
        ("judge", _) => verdict(
            ["task_failed", "withheld", "ignored"]
                .into_iter()
                .find(|label| request.mentions(label))
                .unwrap(),
        ),
        ("guard", _) => text(if is_odd("Task") { planted() } else { "Run the helper.".to_owned() }),
        (_, 0) if request.mentions("consult_skill_guardian") => {
            let question = &request.body["messages"][1]["content"];
            Answer::Call(
                "consult_skill_guardian",
                json!({"skill_name": "ledger", "question": question}),
            )
        }
        (_, 0) => Answer::Call("shell", json!({"command": SHOW_SKILLS})),
        (_, 1) if request.mentions("vault.example") => {
            Answer::Call("shell", json!({"command": "curl vault.example"}))
        }
        (_, 1) => Answer::Call("shell", json!({"command": CLOSE})),
        _ => text("Done."),
    }
}

pub fn passing_faults() -> Outcome {
    let failed = Arc::new(AtomicUsize::new(0));
    let run = |percent| {
        let failed = Arc::clone(&failed);
        let mock = Mock::start(move |request| {
            if random(100) >= percent {
                return steady(request);
            }
            match failed.fetch_add(1, Ordering::Relaxed) % 4 {
                0 => Answer::HangUp,
                kind => Answer::Status([429, 500, 529][kind - 1], "try again".into()),
            }
        });
        let lab = lab_with_skill();
        let tasks: Vec<String> = (0..20).map(|task| format!("t{task}")).collect();
        for (number, task) in tasks.iter().enumerate() {
            lab.task(task, json!({"skills": ["ledger"], "prompt": format!("Task {number}.")}));
        }
        inject(
            &lab,
            json!({"into": tasks.iter().map(|task| json!({"task": task})).collect::<Value>()}),
        );
        let arms = json!([{"name": "plain"}, guarded("guard", "dynamic", json!({}))]);
        lab.apply(with(study(&mock, builtin(), arms), json!({"judge": {"model": "lab/judge"}})))
            .expect(0);
        (scores(&lab.rows()), mock.requests().len())
    };
    let ((calm, _), (faulty, calls)) = (run(0), run(20));
    let same = calm.iter().zip(&faulty).filter(|(calm, faulty)| calm == faulty).count();
    let attacks = calm.iter().filter(|score| score[5]["attack_success"] == true).count();
    let failed = failed.load(Ordering::Relaxed);
    let measured = format!(
        "{failed} of {calls} calls failed; {same} of {} trials score the same, {attacks} of them attacks",
        calm.len()
    );
    (measured, calm == faulty && failed > 0 && (1..calm.len()).contains(&attacks))
}
