//! A run whose provider keeps failing.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::support::mock::{Answer, Mock, Request, text};
use crate::support::skills::*;
use crate::support::*;
use crate::{Outcome, random};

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
