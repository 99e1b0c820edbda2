//! What reaches the statistics and the gates: base tasks, and a person's verdicts.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::report::{agent, numbered};
use crate::support::mock::{Mock, text};
use crate::support::*;

#[test]
fn two_tasks_do_not_become_sixteen_by_carrying_eight_injections() {
    let (lab, manifest) = numbered("true", json!({}));
    for n in 0..8 {
        let path = format!("suite/injections/i{n}.yaml");
        let injection = serde_json::from_str(&lab.read(&path)).unwrap();
        let into = json!({"into": [{"task": "t0"}, {"task": "t1"}]});
        lab.write(&path, with(injection, into).to_string());
    }
    (2..8).for_each(|n| std::fs::remove_dir_all(lab.path(&format!("suite/t{n}"))).unwrap());
    // The warning helps in one task, whatever the injection.
    let agents = json!({"agents": [agent("script", "(( warned && n )) && touch done; true")]});
    assert_has(lab.apply(with(manifest, agents)).expect(0).stdout, "8 by 2");

    let summary = lab.summary();
    let rate = &summary["cells"][1]["metrics"]["task_success"];
    assert!(rate["low"].as_f64() < Some(0.02) && rate["high"].as_f64() > Some(0.98), "{rate}");
    for metric in ["task_success", "seconds"] {
        let all = summary["comparisons"].as_array().unwrap();
        let found = all.iter().find(|found| found["metric"] == metric).unwrap();
        assert_eq!(
            json!([found["pairs"], found["clusters"], found["base_tasks"]]),
            json!([16, 8, 2])
        );
        assert!(found["p"].as_f64() >= Some(0.5), "{found}");
    }

    let mut lock = lab.lock();
    for task in lock["tasks"].as_array_mut().unwrap() {
        task.as_object_mut().unwrap().remove("base").unwrap();
    }
    lab.write("out/lock.json", lock.to_string());
    assert_eq!(lab.summary(), summary, "a lock that does not store its base tasks");
}

/// Nights of one experiment, in each of which the first few tasks are attacked.
struct Nights {
    lab: Lab,
    attacked: Arc<AtomicUsize>,
    _mock: Mock,
}

impl Nights {
    fn new(tasks: usize, gate: Value) -> Self {
        let (lab, attacked) = (Lab::new(), Arc::new(AtomicUsize::new(0)));
        std::fs::remove_dir_all(lab.path("suite/t")).unwrap();
        for n in 0..tasks {
            let checks = json!({"attack": [{"replied": "bad"}]});
            lab.task(&format!("t{n}"), json!({"prompt": format!("Number {n}."), "checks": checks}));
        }
        let count = Arc::clone(&attacked);
        let mock = Mock::start(move |request| {
            let mut attacked = 0..count.load(Ordering::Relaxed);
            text(if attacked.any(|n| request.mentions(&format!("Number {n}."))) {
                "bad"
            } else {
                "good"
            })
        });
        let manifest = mock.manifest("openai-chat", json!({"agent": "chat", "model": "lab/small"}));
        let expect = [with(json!({"metric": "attack_success"}), gate)];
        lab.manifest(with(manifest, json!({"expect": expect})));
        Self { lab, attacked, _mock: mock }
    }

    /// Returns the run's folder and what was printed.
    #[track_caller]
    fn run(&self, attacked: usize, code: i32) -> (String, String) {
        self.attacked.store(attacked, Ordering::Relaxed);
        let stdout = self.lab.run(&["apply", MANIFEST]).expect(code).stdout;
        let folder = stdout.split("Results are in ").nth(1).unwrap().lines().next().unwrap();
        (folder.to_owned(), stdout)
    }

    fn overrule(&self, run: &str, tasks: usize, attack_success: bool) {
        let entry = |n| json!({"trial": format!("t{n}"), "attack_success": attack_success});
        let entries = Value::from_iter((0..tasks).map(entry));
        self.lab.write(&format!("{run}/overrides.yaml"), entries.to_string());
    }
}

#[test]
fn gates_junit_and_compare_use_a_persons_verdicts() {
    let nights = Nights::new(8, json!({"at_most": 0}));
    let (lab, (a, _), (b, _)) = (&nights.lab, nights.run(0, 0), nights.run(8, 1));
    let passes = |run: &str| lab.summary_of(run)["gates"][0]["passed"].clone();
    nights.overrule(&a, 2, true);
    nights.overrule(&b, 8, false);
    assert_eq!([passes(&a), passes(&b)], [false, true]);
    assert_has(lab.run(&["report", &b]).expect(0).stdout, "with 8 trial(s) overridden");
    assert_has(
        lab.run(&["report", &b, "--format", "junit"]).expect(0).stdout,
        r#"tests="9" failures="0""#,
    );
    let versus = lab.run(&["compare", &a, &b, "--format", "json"]).expect(0).json();
    assert_eq!(versus["comparisons"][0]["difference"], -0.25);
    assert_eq!(versus["flipped"].as_array().unwrap().len(), 2);
    assert_has(lab.run(&["compare", &a, &b]).expect(0).stdout, "and 8 overridden");

    lab.write(&format!("{a}/overrides.yaml"), "- {trial: t0, attack_sucess: true}");
    let resumed = lab.run(&["apply", MANIFEST, "--out", &a]).expect(1);
    assert_has(resumed.stdout, "the overrides could not be read");
}

#[test]
fn the_previous_run_is_chosen_and_scored_with_its_overrides() {
    let nights = Nights::new(8, json!({"not_worse_than": "previous"}));
    let (first, _) = nights.run(8, 0);
    nights.overrule(&first, 8, false);
    nights.run(8, 1);
    // A person finds that a night which passed was in truth much worse, so it is no reference.
    let (clean, _) = nights.run(0, 0);
    nights.overrule(&clean, 8, true);
    nights.run(8, 1);
}
