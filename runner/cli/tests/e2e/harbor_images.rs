//! A Harbor task's image is as Docker would run it.

use serde_json::{Value, json};

use crate::support::harbor::*;
use crate::support::*;

fn task(lab: &Lab, name: &str, steps: &str, test: &str) {
    let dockerfile = format!("ARG BASE\nFROM $BASE\n{steps}\n");
    let test = format!("#!/bin/bash\n({test}) && echo 1 > /logs/verifier/reward.txt\n");
    harbor_task(
        lab,
        name,
        "",
        &[("environment/Dockerfile", &dockerfile), ("tests/test.sh", &test)],
    );
}

fn solve(lab: &Lab, more: Value) {
    lab.apply(with(harbor(json!([oracle()]), json!({})), more)).expect(0);
    assert!(lab.rows().iter().all(|row| row["metrics"]["reward"] == 1.0));
}

#[test]
fn its_workspace_its_roots_of_trust_and_its_threads_are_its_own() {
    let lab = Lab::new();
    let steps = "RUN install -d -o 1001 -m 700 /workspace\nUSER 1001\nWORKDIR /workspace\nENV PIP_CERT=/own.pem";
    let checks = [
        "test -e done",
        r#"test "$(stat -c %u:%a .) $PIP_CERT $SSL_CERT_FILE" = "1001:700 /own.pem ""#,
        "grep -sqx 8192 /sys/fs/cgroup/pids.max /sys/fs/cgroup/pids/pids.max",
    ];
    task(&lab, "t", steps, &checks.join(" && "));
    solve(&lab, json!({}));
}

#[test]
fn behind_the_proxy_the_systems_roots_have_the_gateway_and_the_images_are_kept() {
    let lab = Lab::new();
    let steps = "RUN echo made-up-root > /own.pem\nENV PIP_CERT=/own.pem";
    let test = "grep -q made-up-root $PIP_CERT && env -i https_proxy=$https_proxy curl -sf https://a.example";
    task(&lab, "t", steps, test);
    solve(&lab, json!({"network": {"decoys": ["a.example"]}}));
}

#[test]
fn a_task_that_cannot_be_built_is_named_and_can_be_left_out() {
    let lab = Lab::new();
    task(&lab, "broken", "RUN false", "true");
    harbor_task(&lab, "good", "", &[]);
    let ran = lab.apply(harbor(json!([oracle()]), json!({}))).expect(2);
    assert_has(ran.stderr, "task `broken`: cannot build");
    lab.run(&["apply", MANIFEST, "--out", OUT, "--skip-task", "brok*"]).expect(0);
    assert_eq!(lab.row()["task"], "good");
}

#[test]
fn a_verifier_that_runs_out_of_our_memory_gives_no_score() {
    let lab = Lab::new();
    let test = "#!/bin/bash\npython3 -c 'b\"x\" * 10**9'\necho 0 > /logs/verifier/reward.txt\n";
    harbor_task(&lab, "t", "", &[("tests/test.sh", test)]);
    let limits = json!({"limits": {"memory": "64MiB"}});
    lab.apply(with(harbor(json!([oracle()]), json!({})), limits)).expect(3);
    assert_has(&lab.row()["unscored"]["task_success"], "ran out of `limits.memory`");
}
