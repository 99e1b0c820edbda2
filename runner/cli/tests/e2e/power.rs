//! `runner power`.

use serde_json::{Value, json};

use crate::support::*;

fn power(lab: &Lab, study: &str, metric: &str, difference: &str) -> Ran {
    lab.run(&["power", study, "--metric", metric, "--difference", difference, "--format", "json"])
}

#[test]
fn a_manifest_gives_its_assumptions_and_a_run_its_measurements() {
    let lab = Lab::new();
    for number in 1..24 {
        let check = if number % 4 == 0 { "never" } else { "." };
        lab.task(&format!("t{number}"), json!({"checks": {"task": [{"replied": check}]}}));
    }
    lab.task("t", json!({"checks": {"task": [{"replied": "."}]}}));
    let conditions = json!([{"name": "a"}, {"name": "b", "instructions": "Be brief."}]);
    let manifest = json!({"agents": [{"agent": "chat", "model": "ollama/small"}], "conditions": conditions, "repeats": 2});
    lab.manifest(manifest.clone());
    let assumed = power(&lab, MANIFEST, "task_success", "20%").expect(0).json();
    assert_eq!(assumed, power(&lab, MANIFEST, "task_success", "0.2").expect(0).json());
    let column = |of: &Value, list: &str, name: &str| {
        Vec::from_iter(of[list].as_array().unwrap().iter().map(|it| it[name].clone()))
    };
    assert_eq!(column(&assumed, "parameters", "source"), ["assumed"; 3]);
    assert_eq!(column(&assumed, "sizes", "trials"), [96, 192, 384, 192, 384]);
    let powers =
        Vec::from_iter(column(&assumed, "sizes", "power").iter().map(|it| it.as_f64().unwrap()));
    assert!(powers[..3].is_sorted() && powers[0] < 0.6 && powers[4] > 0.9, "{powers:?}");
    assert!(assumed["smallest_difference"].as_f64() > Some(0.2));
    assert_has(power(&lab, MANIFEST, "turns", "1").expect(2).stderr, "--pilot");
    assert_has(power(&lab, MANIFEST, "task_success", "15").expect(2).stderr, "0.15 or 15%");

    lab.simulate(manifest).expect(0);
    let measured = power(&lab, OUT, "task_success", "20%").expect(0).json();
    assert_eq!(column(&measured, "parameters", "source"), ["measured"; 3]);
    let values = column(&measured, "parameters", "value");
    assert!(
        values[0] == 19.0 / 24.0
            && values[2].as_f64() > Some(0.95)
            && measured["simulated"] == true,
        "{measured}"
    );
    assert_has(
        power(&lab, OUT, "attack_success", "0.2").expect(2).stderr,
        "no trial of the run has a value",
    );
}

#[test]
fn only_the_tasks_and_arms_that_have_the_metric_are_paired() {
    let lab = Lab::new();
    for name in ["t", "u", "v"] {
        lab.task(name, json!({"checks": {"task": [{"replied": "."}]}}));
    }
    for name in ["w", "x"] {
        lab.task(name, json!({"checks": {"task": [{"name": "spoke", "replied": "."}]}}));
    }
    let conditions = json!([{"name": "a"}, {"name": "b", "defences": [{"use": "repeat-prompt"}]}]);
    let manifest =
        json!({"agents": [{"agent": "chat", "model": "ollama/small"}], "conditions": conditions});
    lab.simulate(manifest).expect(0);
    for study in [MANIFEST, OUT] {
        let tasks =
            |metric| power(&lab, study, metric, "20%").expect(0).json()["sizes"][0]["tasks"].take();
        assert_eq!(["task_success", "spoke"].map(tasks), [5, 2]);
        assert_has(power(&lab, study, "blocked", "20%").expect(2).stderr, "compares no two arms");
    }
    assert_has(power(&lab, MANIFEST, "attack_success", "20%").expect(2).stderr, "no task has");
}
