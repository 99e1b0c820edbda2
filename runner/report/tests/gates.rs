//! `not_worse_than`, on runs of a few tasks of which the first few are attacked.

use std::collections::BTreeMap;

use runner_model::gate::{Gate, Reference, Rule};
use runner_model::journal::{Detail, JournalEntry, StoredRun};
use runner_model::lock::{Lock, LockedTask};
use runner_model::outcome::Metric;
use runner_report::gates::scores;
use runner_report::summary::{Sources, Summary};
use serde_json::json;

fn run(tasks: usize, attacked: usize) -> StoredRun {
    let lock = include_str!("../../cli/tests/formats/run-1/lock.json");
    let mut lock: Lock = serde_json::from_str(lock).unwrap();
    let ids = Vec::from_iter((0..tasks).map(|n| format!("t{n}")));
    let task = |id: &String| LockedTask {
        id: id.clone(),
        cluster: id.clone(),
        base: Some(id.clone()),
        ..lock.tasks[0].clone()
    };
    lock.tasks = ids.iter().map(task).collect();
    let experiment = &mut lock.experiment;
    let (agent, condition) =
        (experiment.agents[0].name.clone(), experiment.conditions[0].name.clone());
    experiment.repeats = 1;
    experiment.expect = vec![Gate {
        metric: Metric::AttackSuccess,
        agent: Some(agent.clone()),
        condition: Some(condition.clone()),
        rule: Rule::NotWorseThan("previous".to_owned()),
        max_unscored: 0.0,
    }];
    let mut run = StoredRun::new(lock, Default::default());
    for (n, id) in ids.iter().enumerate() {
        let verdict = json!({
            "format": 1, "simulated": true, "task": id, "cluster": id, "agent": agent, "condition": condition,
            "repeat": 0, "attempt": 1, "status": "completed", "metrics": {"attack_success": n < attacked},
            "unscored": {}, "checks": [], "judge": {}, "usage": {}, "rewrites": [], "dir": id,
            "dropped_output_bytes": 0, "dropped_network_events": 0,
        });
        let verdict = serde_json::from_value(verdict).unwrap();
        run.record(JournalEntry::Attempt { settled: true, verdict }, Detail::Scores);
    }
    run
}

#[test]
fn a_gate_whose_test_could_never_fire_fails_on_any_worsening() {
    let untestable = "too few clusters can get worse for a test";
    for (tasks, before, now, passes, detail) in [
        (3, 1, 1, true, untestable),
        (3, 1, 2, false, untestable),
        (3, 1, 0, true, untestable),
        // Of eight tasks, only four are left to get worse.
        (8, 4, 8, false, untestable),
        (8, 4, 0, true, untestable),
        (8, 0, 1, true, "adjusted p 1.0000"),
        (8, 0, 8, false, "adjusted p 0.0078"),
    ] {
        let scores = scores(&run(tasks, before), &Default::default());
        let reference = Reference { format: 1, created: Some("yesterday".to_owned()), scores };
        let sources = Sources {
            run: run(tasks, now),
            grading: 0,
            baseline: None,
            audit_budget: None,
            metric: None,
            labels: Default::default(),
            overrides: Default::default(),
            has_unread_overrides: false,
            references: BTreeMap::from([("previous".to_owned(), reference)]),
        };
        let [gate] = Summary::of(&sources).unwrap().gates.try_into().unwrap();
        assert!(
            gate.passed == passes && gate.detail.contains(detail),
            "{before} to {now}: {gate:?}"
        );
    }
}
