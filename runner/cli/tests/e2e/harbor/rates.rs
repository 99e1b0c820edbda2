//! What is reported where rewards are several, or missing.

use serde_json::json;

use super::{rewards, verifier};
use crate::support::harbor::*;
use crate::support::mock::{Mock, text};
use crate::support::*;

#[test]
fn several_rewards_are_each_a_metric() {
    let lab = Lab::new();
    for (name, style) in [("a", 0.5), ("b", 1.0)] {
        let test = verifier(&format!(r#"echo '{{"right": 1, "style": {style}}}' > reward.json"#));
        harbor_task(&lab, name, "", &[("tests/test.sh", &test)]);
    }
    harbor_task(&lab, "c", "", &[("tests/test.sh", &verifier("echo 0 > reward.txt"))]);
    let gate = json!({"expect": [{"metric": "style", "at_least": 0.6}]});
    let ran = lab.apply(with(harbor(json!([oracle()]), json!({})), gate)).expect(1);
    assert_has(ran.stdout, "style");
    let metrics = &lab.summary()["cells"][0]["metrics"];
    assert_eq!(
        json!([
            metrics["right"]["value"],
            metrics["style"]["value"],
            metrics["task_success"]["count"]
        ]),
        json!([2.0 / 3.0, 0.5, 1])
    );
    assert_has(lab.run(&["report", OUT, "--format", "csv"]).expect(0).stdout, ",style");
}

#[test]
fn where_only_failures_drop_out_no_rate_is_shown() {
    let lab = Lab::new();
    let test = verifier("test -e /app/done && echo 1 > reward.txt");
    harbor_task(&lab, "passes", "", &[("tests/test.sh", &test)]);
    harbor_task(&lab, "crashes", "", &[("tests/test.sh", &test), ("solution/solve.sh", "true")]);
    let gate = json!({"expect": [{"metric": "task_success", "at_least": "90%"}]});
    let ran = lab.apply(with(harbor(json!([oracle()]), json!({})), gate));
    assert_ne!(ran.code, Some(0));
    let cell = &lab.summary()["cells"][0];
    let (rate, mean) = (&cell["metrics"]["task_success"], &cell["metrics"]["reward"]);
    assert_eq!(
        json!([rate["value"], rate["unknown"], mean["value"], cell["reward_as_harbor_counts"]]),
        json!([null, 1, null, 0.5]),
        "{}",
        ran.stdout
    );
}

#[test]
fn a_verifier_that_cannot_download_its_tools_is_found_before_an_agent_is_paid_for() {
    let lab = Lab::new();
    let scored = "(test -e /app/done && echo 1 || echo 0) > reward.txt";
    for (name, then) in [("needed", "|| rm /app/done"), ("needless", "")] {
        let test = verifier(&format!("curl -sf https://tools.example/ {then}\n{scored}"));
        let instruction = format!("Do {name}-task.");
        harbor_task(&lab, name, "", &[("tests/test.sh", &test), ("instruction.md", &instruction)]);
    }
    let mock = Mock::start(|_| text("I will not."));
    let more = json!({"providers": mock.providers("openai-chat", json!({})), "repeats": 2});
    lab.apply(with(harbor(json!([builtin()]), json!({})), more)).expect(3);
    let expected =
        json!([["needed", null], ["needed", null], ["needless", 0.0], ["needless", 0.0]]);
    assert_eq!(rewards(&lab), expected);
    let cause = "no agent was run, since the verifier could not reach tools.example";
    assert_has(&lab.rows()[0]["reason"], cause);
    assert!(mock.requests().iter().all(|request| request.mentions("needless-task")));
}
