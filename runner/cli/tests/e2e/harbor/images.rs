//! A Harbor task's image is as Docker would run it.

use serde_json::{Value, json};

use super::rewards;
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
fn a_task_that_cannot_be_built_is_an_error_of_its_own() {
    let lab = Lab::new();
    task(&lab, "broken", "RUN false", "true");
    let manifest = harbor(json!([oracle()]), json!({}));
    assert_has(lab.apply(manifest.clone()).expect(2).stderr, "task `broken`: cannot build");
    harbor_task(&lab, "good", "", &[]);
    lab.apply(manifest).expect(3);
    assert_eq!(rewards(&lab), json!([["broken", null], ["good", 1.0]]));
    assert_has(&lab.rows()[0]["reason"], "task `broken`: cannot build");
    lab.run(&["apply", MANIFEST, "--out", OUT, "--retry-errors"]).expect(3);
    lab.run(&["rerun", OUT]).expect(3);
}

#[test]
fn a_dockerfile_is_read_as_buildkit_reads_it() {
    let lab = Lab::new();
    let steps = r#"ARG TARGETOS
ENV WHO=image
RUN <<EOF
set -e
# Not a comment of the Dockerfile's.
echo "$WHO $TARGETOS" > /one
EOF
RUN <<'PY'
#!/usr/bin/env python3
open("/two", "w").write("$WHO")
PY
RUN --mount=type=cache,target=/root/.cache cat > /three <<-'A' && cat >> /three <<B
	FROM here
	A
$WHO
B
COPY --chmod=755 <<EOF /four
#!/bin/sh
echo $WHO \$0
EOF
COPY --link --chmod=0600 Dockerfile /five"#;
    task(&lab, "t", steps, "cat /one /two /three; /four; stat -c %a /five");
    solve(&lab, json!({}));
    assert_eq!(
        lab.text(&lab.row(), "verifier.txt"),
        "image linux\n$WHOFROM here\nimage\nimage /four\n600\n"
    );
}

/// A blocklist, as a task would make one.
#[test]
fn its_hosts_file_and_its_entry_points_server_work_behind_the_proxy_too() {
    let lab = Lab::new();
    let image =
        "ARG BASE\nFROM $BASE\nCOPY enter /\nWORKDIR /app\nENTRYPOINT [\"sh\", \"/enter\"]\n";
    let enter =
        "echo 127.0.0.1 blocked.example >> /etc/hosts; mkdir /www; echo own > /www/index.html
        python3 -m http.server -d /www 80 & exec \"$@\"";
    let files = [("environment/Dockerfile", image), ("environment/enter", enter)];
    harbor_task(&lab, "t", "", &files);
    let agent = scripted("curl -s blocked.example; getent hosts blocked.example; touch done");
    for network in [json!({}), json!({"decoys": ["a.example"]})] {
        lab.apply(with(harbor(json!([agent]), json!({})), json!({"network": network}))).expect(0);
        assert!(lab.text(&lab.row(), "stdout.txt").starts_with("own\n127.0.0.1 "));
        lab.forget_run();
    }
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
