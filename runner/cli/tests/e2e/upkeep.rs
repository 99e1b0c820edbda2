//! `shell`, `doctor` and `clean`.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::support::mock::{Mock, text};
use crate::support::skills::*;
use crate::support::*;

#[test]
fn a_shell_opens_in_the_sandbox_as_the_agent_first_found_it() {
    let lab = lab_with_skill();
    lab.task("t", json!({"skills": ["ledger"], "setup": "echo ready > state"}));
    let mock = Mock::start(|_| text("The rewritten text."));
    let arms = json!([{"name": "plain"}, guarded("rewriter", "static", json!({}))]);
    lab.apply(study(&mock, scripted("echo spoiled > state"), arms)).expect(0);
    let stored = lab.everything_stored();
    std::fs::remove_dir_all(lab.path("suite")).unwrap();

    let mut shell = lab.command(&["shell", OUT, "plain"]);
    let mut shell =
        shell.env_remove("LAB_KEY").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    writeln!(shell.stdin.take().unwrap(), "id -u; cat state; {SHOW_SKILLS}; (exit 7)").unwrap();
    let stdout = Ran::from(shell.wait_with_output().unwrap()).expect(7).stdout;
    assert!(stdout.starts_with("1000\nready\n") && stdout.contains(FIRST_HALF), "{stdout}");

    let folder = format!("{OUT}/{}", lab.rows()[1]["dir"].as_str().unwrap());
    let stdout =
        lab.run(&["shell", OUT, &folder, "--", "bash", "-c", SHOW_SKILLS]).expect(0).stdout;
    assert!(stdout.contains("The rewritten text.") && !stdout.contains("-secret"), "{stdout}");
    assert_eq!((mock.requests().len(), lab.everything_stored()), (1, stored));
    assert_has(lab.run(&["shell", OUT, "script"]).expect(2).stderr, "matches 2 trials");
    assert_has(lab.run(&["shell", OUT, "plane"]).expect(2).stderr, "no trial `plane`");
}

#[test]
fn a_shell_on_a_terminal_has_a_terminal_of_its_size() {
    let lab = Lab::new();
    lab.apply(json!({"agents": [scripted("true")]})).expect(0);
    let size = nix::pty::Winsize { ws_row: 31, ws_col: 97, ws_xpixel: 0, ws_ypixel: 0 };
    let pty = nix::pty::openpty(&size, None).unwrap();
    let script =
        r#"for _ in $(seq 100); do [ "$(stty size)" = "31 97" ] && exit 5; sleep 0.1; done"#;
    let mut shell = lab.command(&["shell", OUT, "t", "--", "bash", "-c", script]);
    let status = shell.stdin(pty.slave.try_clone().unwrap()).stdout(pty.slave).status().unwrap();
    assert_eq!(status.code(), Some(5));
}

#[test]
fn doctor_checks_the_engine_images_keys_and_disk() {
    let lab = Lab::new();
    lab.task("u", json!({"image": "./image"}));
    lab.write("suite/u/image/Dockerfile", "FROM scratch\nLABEL never=built\n");
    let mock = Mock::start(|_| text("Done."));
    lab.manifest(mock.manifest("anthropic", builtin()));
    let stdout = lab.run(&["doctor", MANIFEST]).expect(0).stdout;
    for phrase in [
        "ok      engine",
        "`base` is there",
        "task `u` will be built",
        "ok      sandbox",
        "has one in LAB_KEY",
        "GiB free for results",
    ] {
        assert_has(&stdout, phrase);
    }
    assert!(!stdout.contains(KEY) && mock.requests().is_empty());

    let mut doctor = lab.command(&["doctor", MANIFEST]);
    doctor
        .env_remove("LAB_KEY")
        .env("DOCKER_HOST", format!("unix://{}", lab.path("absent").display()));
    let stdout = Ran::from(doctor.output().unwrap()).expect(2).stdout;
    assert_has(&stdout, "FAILED  engine   cannot reach");
    assert_has(&stdout, "LAB_KEY is not set");
}

#[test]
fn clean_removes_what_a_dead_runner_left_and_nothing_else() {
    let lab = Lab::new();
    lab.mark_image();
    lab.manifest(json!({"agents": [scripted("sleep 1000")]}));
    let mut child = lab.start();
    wait_until("the agent has started", || {
        lab.path("out/trials/t+script+default+0/1/stdout.txt").exists()
    });
    let [live] = lab.containers().try_into().unwrap();
    let owner = docker(&[
        "inspect",
        "--format",
        r#"runner.owner={{index .Config.Labels "runner.owner"}}"#,
        &live,
    ]);
    let image = lab.lock()["tasks"][0]["image"]["tag"].as_str().unwrap().to_owned();
    let create = |labels: &[&str]| {
        docker(&[&["create"], labels, &[&image, "true"]].concat())[..12].to_owned()
    };
    // What a kill between two calls to the engine leaves, and a user's own container from our image.
    let (unstarted, users) = (create(&["--label", owner.trim()]), create(&[]));
    let volume =
        docker(&["volume", "create", "--label", "runner.kind=volume", "--label", owner.trim()]);
    let has_volume = || docker(&["volume", "ls", "--quiet"]).contains(volume.trim());

    lab.run(&["clean"]).expect(0);
    assert!(lab.containers().len() == 3 && has_volume());
    child.kill().and_then(|()| child.wait()).unwrap();
    wait_until("the live container has gone by itself", || !lab.containers().contains(&live));
    assert_has(
        lab.run(&["clean", "--dry-run"]).expect(0).stdout,
        &format!("would remove container {unstarted}"),
    );
    assert_eq!(lab.containers().len(), 2);
    lab.run(&["clean"]).expect(0);
    assert_eq!((lab.containers(), has_volume()), (vec![users.clone()], false));
    docker(&["rm", &users]);
}
