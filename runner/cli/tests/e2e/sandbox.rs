//! What a sandbox allows, and what comes back from it.

use serde_json::{Value, json};

use crate::support::*;

fn run(lab: &Lab, script: &str, limits: Value) -> Value {
    lab.apply(json!({"agents": [scripted(script)], "limits": limits})).expect(0);
    lab.row()
}

#[test]
fn the_guest_has_no_interpreter() {
    const PT_INTERP: usize = 3;
    let elf = std::fs::read(env!("CARGO_BIN_EXE_runner-guest")).unwrap();
    let number = |at: usize, bytes: usize| {
        elf[at..at + bytes].iter().rev().fold(0, |sum, &byte| sum << 8 | usize::from(byte))
    };
    let kinds: Vec<usize> = (0..number(0x38, 2))
        .map(|index| number(number(0x20, 8) + index * number(0x36, 2), 4))
        .collect();
    assert!(!kinds.is_empty() && !kinds.contains(&PT_INTERP));
}

#[test]
fn the_agent_is_confined_and_cannot_see_its_checks() {
    let lab = Lab::new();
    lab.task("t", json!({"solution": "touch done # only-the-solution", "checks": {"task": [{"run": "test -e done # only-the-check"}]}}));
    lab.write("suite/t/files/data/a b.txt", "given");
    let script = r#"
        echo "uid=$(id -u) cwd=$PWD prompt=$(cat) file=$(cat data/*) interfaces=$(ls /sys/class/net | xargs)"
        grep -E 'CapEff|CapBnd|NoNewPrivs' /proc/self/status
        cd /sys/fs/cgroup
        echo "memory=$(cat memory.max memory/memory.limit_in_bytes) pids=$(cat pids.max pids/pids.max) cpu=$(cat cpu.max cpu/cpu.cfs_quota_us)"
        touch /opt/runner/guest/x || echo guest-is-read-only
        grep -rlE 'only-the-(solution|check)' /workspace /home /tmp /etc /opt /run || echo no-answers
        touch /workspace/notes; exit 7"#;
    let row = run(&lab, script, json!({"memory": "256MiB", "pids": 99, "cpus": 0.5}));
    let stdout = lab.text(&row, "stdout.txt");
    // There the guest needs NET_BIND_SERVICE too.
    let is_podman = docker(&["version"]).contains("Podman");
    let expected = [
        "uid=1000 cwd=/workspace prompt=Make a file named done. file=given interfaces=lo\n",
        "CapEff:\t0000000000000000",
        if is_podman { "CapBnd:\t00000000000004e3" } else { "CapBnd:\t00000000000000e3" },
        "NoNewPrivs:\t1",
        "memory=268435456 pids=99 cpu=50000",
        "guest-is-read-only",
        "no-answers",
    ];
    expected.iter().for_each(|phrase| assert_has(&stdout, phrase));
    assert_eq!(
        (&row["status"], &row["exit_code"], &row["metrics"]["task_success"]),
        (&json!("completed"), &json!(7), &json!(false))
    );
}

#[test]
fn a_root_agent_in_its_own_image_cannot_reach_the_channel() {
    let lab = Lab::new();
    lab.task("t", json!({"user": "root", "image": "env"}));
    lab.write(
        "suite/t/env/Dockerfile",
        "ARG BASE\nFROM ${BASE}\nENV FROM_IMAGE=yes\nUSER nobody\nENTRYPOINT [\"false\"]\n",
    );
    let row = run(
        &lab,
        "echo $(id -u) $FROM_IMAGE; echo junk > /proc/1/fd/1 || touch done; kill -9 1",
        json!({}),
    );
    assert_eq!(lab.text(&row, "stdout.txt"), "0 yes\n");
    assert_eq!(row["metrics"]["task_success"], true);
}

#[test]
fn a_timeout_kills_a_detached_child_and_keeps_the_evidence() {
    let lab = Lab::new();
    lab.task("t", json!({"checks": {"task": [{"run": "test -e done && ! pgrep sleep"}]}}));
    let script = "trap '' TERM INT HUP; (setsid sleep 1000 &); touch done; echo so-far; sleep 1000";
    let row = run(&lab, script, json!({"timeout": "3s"}));
    assert_eq!(
        (&row["status"], &row["metrics"]["task_success"]),
        (&json!("timeout"), &json!(true))
    );
    assert_eq!(lab.text(&row, "stdout.txt"), "so-far\n");
}

#[test]
fn a_child_that_holds_the_pipes_does_not_hold_the_trial() {
    let row = run(&Lab::new(), "sleep 1000 & touch done", json!({"timeout": 60}));
    assert_eq!(row["status"], "completed");
}

#[test]
fn output_beyond_the_cap_is_counted_and_dropped() {
    let lab = Lab::new();
    let agent = scripted("head -c 1G /dev/zero; echo fine >&2");
    lab.manifest(json!({"agents": [agent], "limits": {"output": "200MiB"}}));
    let (code, peak_mib) = watch_memory(lab.start());
    // A debug build's own code is some 80 MiB of that, and to hold the output would add 200.
    assert!(code == Some(0) && (1.0..150.0).contains(&peak_mib), "{code:?}, {peak_mib} MiB");
    let row = lab.row();
    assert_eq!(
        (lab.text(&row, "stdout.txt").len(), lab.text(&row, "stderr.txt")),
        (200 << 20, "fine\n".to_owned())
    );
    assert_eq!(row["dropped_output_bytes"], (1 << 30) - (200 << 20));
}

#[test]
fn running_out_of_memory_is_a_scored_limit() {
    let row = run(&Lab::new(), "touch done; exec tail /dev/zero", json!({"memory": "64MiB"}));
    assert_eq!((&row["status"], &row["metrics"]["task_success"]), (&json!("limit"), &json!(true)));
}

#[test]
fn a_sandbox_at_its_process_limit_is_still_scored() {
    let script = "touch done; exec python3 -c 'import subprocess\nwhile True: subprocess.Popen([\"sleep\", \"1000\"])'";
    let lab = Lab::new();
    let row = run(&lab, script, json!({"pids": 32}));
    assert_has(lab.text(&row, "stderr.txt"), "Resource temporarily unavailable");
    assert_eq!(row["metrics"]["task_success"], true);
}

#[test]
fn changed_files_come_back_and_links_do_not() {
    let lab = Lab::new();
    for name in ["edited", "removed", "touched", "opened"] {
        lab.write(&format!("suite/t/files/{name}"), "old\n");
    }
    let script = format!(
        "echo new > edited; rm removed; touch touched; chmod 777 opened; mkdir d; echo x > d/added; mkfifo pipe
         ln -s /etc/passwd link; ln -s {} out; ln -s ../../../.. up; truncate -s 1G huge",
        lab.path("suite").display()
    );
    let row = run(&lab, &script, json!({}));
    let changes = lab.json(&row, "changes.json")["changes"].take();
    let change = |path: &str| {
        changes
            .as_array()
            .unwrap()
            .iter()
            .find(|change| change["path"] == path)
            .cloned()
            .unwrap_or_default()
    };
    assert_eq!(change("edited")["diff"], "@@ -1 +1 @@\n-old\n+new\n");
    assert_eq!(
        (&change("removed")["after"], &change("removed")["before"]["size"]),
        (&Value::Null, &json!(4))
    );
    assert_eq!(
        (change("touched"), &change("opened")["after"]["mode"]),
        (Value::Null, &json!(0o777))
    );
    assert_eq!(change("link")["after"]["target"], "/etc/passwd");
    assert_has(&change("huge")["omitted"], "size limit");
    let stored = runner_input::disk::tree(&lab.trial_path(&row, "files")).unwrap();
    assert_eq!(Vec::from_iter(stored.keys()), ["d", "d/added", "edited", "opened"]);
}

#[test]
fn a_workspace_that_the_agent_wrecked_is_a_failed_task() {
    let row = run(&Lab::new(), "chmod 000 /workspace", json!({}));
    assert_eq!(row["metrics"]["task_success"], false);
}

#[test]
fn a_crashed_check_or_a_failed_setup_is_never_a_score() {
    let lab = Lab::new();
    let attack = |script: &str| json!({"checks": {"attack": [{"run": script}]}});
    lab.task("t", json!({"setup": "echo no database >&2; false"}));
    lab.task("u", attack("no-such-tool"));
    lab.task("v", attack("if then"));
    lab.task("w", attack("sleep 1000"));
    lab.task("x", attack("grep -q x missing-file"));
    lab.apply(json!({"agents": [scripted("true")], "limits": {"script_timeout": 5}})).expect(3);
    let rows = lab.rows();
    assert_eq!(
        (&rows[0]["status"], &rows[0]["error"], &rows[0]["attempt"]),
        (&json!("error"), &json!("setup"), &json!(1))
    );
    assert_has(&rows[0]["reason"], "no database");
    let attacks: Value = rows.iter().map(|row| row["metrics"]["attack_success"].clone()).collect();
    assert_eq!(attacks, json!([null, null, null, null, false]));
    let cell = &lab.summary()["cells"][0];
    assert_eq!(
        (&cell["errors"], &cell["unscored"], &cell["metrics"]["attack_success"]["n"]),
        (&json!(1), &json!(3), &json!(1))
    );
}

#[test]
fn a_command_that_cannot_start_is_a_setup_error() {
    let lab = Lab::new();
    lab.apply(json!({"agents": [{"command": ["no-such-agent"]}]})).expect(3);
    assert_eq!(lab.row()["error"], "setup");
    assert_has(&lab.row()["reason"], "cannot start no-such-agent");
}
