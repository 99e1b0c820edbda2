//! A verifier in a container of its own, and the artifacts that it is handed.

use serde_json::json;

use super::{rewards, verifier};
use crate::support::harbor::*;
use crate::support::*;

const CONFIG: &str = r#"
artifacts = ["/app/answer", {source = "/app/out", destination = "kept", exclude = ["*.tmp"]}, "/absent"]
[verifier]
environment_mode = "separate"
collect = [{command = "echo noted > /logs/artifacts/note"}]
"#;
const AGENT: &str = "echo 42 > answer; mkdir -p out/d; touch private out/d/a out/b.tmp; ln -s /etc/passwd out/link
    chmod 4755 out/d/a; (while :; do echo 1 > /logs/verifier/reward.txt; sleep 0.1; done) >/dev/null 2>&1 &";

fn wanting(lab: &Lab, answer: u32) {
    let test = verifier(&format!(
        "cat /own /logs/artifacts/note; find /app -type f,l -printf '%p %m\\n' | sort
        (grep -q {answer} /app/answer && echo 1 || echo 0) > reward.txt; sleep 0.3"
    ));
    let image = "ARG BASE\nFROM $BASE\nRUN echo own-image > /own\nCOPY . /tests\n";
    harbor_task(lab, "t", CONFIG, &[("tests/Dockerfile", image), ("tests/test.sh", &test)]);
}

#[test]
fn it_sees_the_artifacts_alone_and_is_run_again_by_regrade() {
    let lab = Lab::new();
    wanting(&lab, 41);
    lab.apply(harbor(json!([scripted(AGENT)]), json!({}))).expect(0);
    assert_eq!(rewards(&lab), json!([["t", 0.0]]));
    let (row, seen) = (lab.row(), "own-image\nnoted\n/app/answer 644\n/app/out/d/a 755\n");
    assert_eq!(lab.text(&row, "verifier.txt"), seen);
    assert_eq!(lab.text(&row, "artifacts/kept/d/a"), "");

    wanting(&lab, 42);
    let regrade = || lab.run(&["regrade", OUT, "--manifest", MANIFEST]);
    assert_has(regrade().expect(0).stdout, "1 of 1 verdict(s) differ");
    assert_eq!(rewards(&lab), json!([["t", 1.0]]));
    assert_eq!(
        json!([lab.row()["attempt"], lab.row()["metrics"]["task_success"]]),
        json!([1, true])
    );

    wanting(&lab, 4);
    std::fs::remove_dir_all(lab.trial_path(&row, "artifacts/kept")).unwrap();
    regrade().expect(3);
    assert_has(&lab.row()["unscored"]["task_success"], "has not stored /app/out/d/a");
}

#[test]
fn check_proves_a_harbor_folder() {
    let lab = Lab::new();
    harbor_task(&lab, "good", "", &[]);
    assert_has(lab.run(&["check", "harbor"]).expect(0).stdout, "1 of 1 proved");
    harbor_task(&lab, "lenient", "", &[("tests/test.sh", &verifier("echo 1 > reward.txt"))]);
    harbor_task(&lab, "unsolved", "", &[("solution/solve.sh", "#!/bin/sh\n")]);
    lab.manifest(harbor(json!([oracle()]), json!({})));
    let ran = lab.run(&["check", MANIFEST]).expect(1);
    ["lenient", "unsolved", "1 of 3 proved, 0 partly proved, 2 failed"]
        .iter()
        .for_each(|phrase| assert_has(&ran.stdout, phrase));
}
