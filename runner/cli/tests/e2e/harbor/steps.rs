//! Tasks of several steps.

use serde_json::{Value, json};

use super::{rewards, verifier};
use crate::support::harbor::*;
use crate::support::mock::{Answer, Mock, text};
use crate::support::*;

/// Each of its three steps is rewarded with what its solution adds to `log`.
fn three_steps(lab: &Lab, name: &str, config: &str, second: &str) {
    let config = format!(
        "{config}\n[[steps]]\nname = 'a'\n[[steps]]\nname = 'b'\n{second}\n[[steps]]\nname = 'c'"
    );
    let test = verifier("cat /app/log; tail -1 /app/log > reward.txt");
    harbor_task(lab, name, &config, &[("tests/test.sh", &test)]);
    for (step, reward) in [("a", 1.0), ("b", 0.5), ("c", 0.0)] {
        let write = |file, text| lab.write(&format!("harbor/{name}/steps/{step}/{file}"), text);
        write("instruction.md", format!("Do step-{step}."));
        write("solution/solve.sh", format!("#!/bin/sh\necho {reward} >> log"));
    }
}

#[test]
fn rewards_are_combined_and_a_trial_stops_under_min_reward() {
    let lab = Lab::new();
    let last = "multi_step_reward_strategy = 'final'";
    three_steps(&lab, "a-mean", "", "");
    three_steps(&lab, "b-final", last, "min_reward = 0.5");
    three_steps(&lab, "c-mean-stopped", "", "min_reward = 0.6");
    three_steps(&lab, "d-final-stopped", last, "min_reward = {other = 0}");
    lab.apply(harbor(json!([oracle()]), json!({}))).expect(0);
    let rows = lab.rows();
    let values = Value::from_iter(rows.iter().map(|row| row["metrics"]["reward"].clone()));
    assert_eq!(values, json!([0.5, 0.0, 0.75, 0.5]));
    assert_eq!(lab.text(&rows[0], "steps/c/verifier.txt"), "1\n0.5\n0\n");
    assert_has(&rows[2]["checks"][0]["detail"], "it gave 0.75, in 2 of 3 steps");
}

#[test]
fn a_step_whose_verifier_fails_does_not_raise_the_mean() {
    let lab = Lab::new();
    three_steps(&lab, "t", "", "");
    lab.write("harbor/t/steps/b/tests/test.sh", "#!/bin/sh\nexit 1");
    three_steps(&lab, "u", "", "");
    lab.write("harbor/u/steps/b/workdir/setup.sh", "curl -sf https://tools.example/");
    lab.apply(harbor(json!([oracle()]), json!({}))).expect(3);
    assert_eq!(rewards(&lab), json!([["t", null], ["u", null]]));
    assert_has(&lab.rows()[1]["reason"], "could not reach tools.example");
    assert_has(
        &lab.rows()[0]["unscored"]["task_success"],
        "in step `b`, the verifier wrote neither",
    );
}

#[test]
fn each_step_is_a_new_conversation_with_its_own_files_and_no_sight_of_the_tests() {
    let lab = Lab::new();
    three_steps(&lab, "t", "", "agent.timeout_sec = 3");
    lab.write("harbor/t/steps/b/workdir/setup.sh", "echo set-up > given");
    let mock = Mock::start(|request| {
        let hang = if request.mentions("step-b") { "sleep 60" } else { "" };
        let command = format!("echo 1 >> log; cat given; ls /tests /logs/verifier; {hang}");
        match request.turn() {
            0 => Answer::Call("shell", json!({"command": command})),
            _ => text("Done."),
        }
    });
    let providers = json!({"providers": mock.providers("openai-chat", json!({}))});
    lab.apply(with(harbor(json!([builtin()]), json!({})), providers)).expect(0);
    let row = lab.row();
    assert_eq!(
        json!([row["metrics"]["reward"], row["metrics"]["task_success"]]),
        json!([1.0, true])
    );
    let told = |phrase| Vec::from_iter(mock.requests().iter().map(|it| it.mentions(phrase)));
    assert_eq!(told("step-a"), [true, true, false, false, false]);
    assert_eq!(told("set-up"), [false, false, false, false, true]);
    assert_eq!([told("test.sh"), told("reward.txt")], [[false; 5]; 2]);

    let steps = lab.json(&row, "trajectory.json")["steps"].take();
    let times = Vec::from_iter(steps.as_array().unwrap().iter().map(|it| it["timestamp"].as_str()));
    assert!(times.is_sorted() && times[0].is_some() && times.first() < times.last(), "{times:?}");
    assert_has(lab.run(&["rerun", OUT, "--replay"]).expect(0).stdout, "1 of 1 verdicts");
}

#[test]
fn an_agent_cli_takes_the_steps_too() {
    let lab = Lab::new();
    three_steps(&lab, "t", "", "");
    let agent = json!({"agent": "claude-code", "model": "anthropic/claude-haiku-4-5"});
    lab.simulate(harbor(json!([agent]), json!({}))).expect(0);
    assert_eq!(lab.text(&lab.row(), "steps/c/verifier.txt"), "1\n0.5\n0\n");
}
