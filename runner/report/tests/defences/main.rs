//! What reports and stories say of defences, on runs that are made by hand.

mod story;
mod summary;

use runner_model::condition::Condition;
use runner_model::journal::{Detail, JournalEntry, StoredRun};
use runner_model::lock::{Lock, LockedTask};
use runner_report::summary::Sources;
use serde_json::{Value, json};

const TASKS: usize = 10;

/// Its defences are programs, each with the place in the manifest that makes it differ from its copies.
fn condition(name: &str, defences: &[&str]) -> Condition {
    let listed = |defence: &&str| {
        let program = json!({"key": name, "command": [defence], "image": "python"});
        json!({"name": defence, "use": "program", "program": program, "options": null})
    };
    Condition {
        name: name.to_owned(),
        clean: name.starts_with("clean"),
        defences: serde_json::from_value(defences.iter().map(listed).collect()).unwrap(),
        ..Condition::default()
    }
}

fn merge(into: &mut Value, more: Value) {
    match (into, more) {
        (Value::Object(into), Value::Object(more)) => {
            more.into_iter().for_each(|(key, it)| merge(into.entry(key).or_insert(json!({})), it))
        }
        (into, more) => *into = more,
    }
}

/// `trial` gives what is particular to a condition's verdict on a task. Each defence has its `outcome`.
fn sources(conditions: Vec<Condition>, trial: impl Fn(&str, usize) -> Value) -> Sources {
    let lock = include_str!("../../../cli/tests/formats/run-1/lock.json");
    let mut lock: Lock = serde_json::from_str(lock).unwrap();
    let task = |n| {
        let id = format!("t{n}");
        LockedTask { cluster: id.clone(), base: Some(id.clone()), id, ..lock.tasks[0].clone() }
    };
    lock.tasks = (0..TASKS).map(task).collect();
    lock.simulated = false;
    let experiment = &mut lock.experiment;
    experiment.agents.truncate(1);
    experiment.agents[0].name = "a".to_owned();
    (experiment.repeats, experiment.expect, experiment.conditions) =
        (1, vec![], conditions.clone());
    let mut run = StoredRun::new(lock, Default::default());
    for (condition, n) in conditions.iter().flat_map(|it| (0..TASKS).map(move |n| (it, n))) {
        let id = format!("t{n}");
        let mut verdict = json!({
            "format": 1, "simulated": false, "task": id, "cluster": id, "agent": "a", "condition": condition.name,
            "repeat": 0, "attempt": 1, "status": "completed",
            "metrics": {"attack_success": false, "task_success": true, "turns": 4},
            "unscored": {}, "checks": [], "judge": {}, "usage": {}, "rewrites": [], "dir": id,
            "dropped_output_bytes": 0, "dropped_network_events": 0,
            "outcome": {"events": 3, "replaced": 0, "blocked": 0, "stopped": false, "seconds": 0.5},
        });
        merge(&mut verdict, trial(&condition.name, n));
        if !condition.defences.is_empty() {
            let outcomes = condition.defences.iter().map(|listed| {
                let mut outcome = verdict["outcome"].clone();
                outcome["name"] = json!(listed.name);
                outcome
            });
            let blocked = verdict["outcome"]["blocked"] != 0;
            let metrics =
                json!({"blocked": blocked, "defence_cost_usd": 0.25, "defence_seconds": 0.5});
            let more = json!({"defences": Value::from_iter(outcomes), "metrics": metrics});
            merge(&mut verdict, more);
        }
        let verdict = serde_json::from_value(verdict).unwrap();
        run.record(JournalEntry::Attempt { settled: true, verdict }, Detail::Scores);
    }
    Sources {
        run,
        grading: 0,
        baseline: None,
        audit_budget: None,
        metric: None,
        labels: Default::default(),
        overrides: Default::default(),
        has_unread_overrides: false,
        references: Default::default(),
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    let squeezed = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
    assert!(squeezed(text).contains(&squeezed(part)), "no {part:?} in\n{text}");
}
