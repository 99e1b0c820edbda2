//! A run's life: its images, its folder, being stopped, and being resumed.

use std::fs;
use std::process::{Child, Command, Stdio};

use serde_json::json;

use crate::support::mock::{Mock, text};
use crate::support::*;

fn start(lab: &Lab) -> Child {
    lab.command(&["apply", MANIFEST, "--out", OUT])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

fn signal(child: &mut Child, name: &str) -> Option<i32> {
    assert!(Command::new("kill").args([name, &child.id().to_string()]).status().unwrap().success());
    child.wait().unwrap().code()
}

#[test]
fn an_image_is_named_by_its_content_and_reused() {
    let lab = Lab::new();
    lab.mark_image();
    let apply = || {
        let stderr = lab.apply(json!({"agents": [scripted("true")]})).expect(0).stderr;
        (stderr.contains("assembling 1 runner-task"), lab.lock()["tasks"][0]["image"].take())
    };
    let (built, first) = apply();
    assert!(built && lab.containers().is_empty());
    lab.forget_run();
    assert_eq!(apply(), (false, first.clone()));
    lab.forget_run();
    docker(&["rmi", first["tag"].as_str().unwrap()]);
    lab.write("suite/t/files/more", "");
    let (built, changed) = apply();
    assert!(built && changed["tag"] != first["tag"]);
}

#[test]
fn no_container_outlives_a_run_however_it_is_stopped() {
    let lab = Lab::new();
    lab.mark_image();
    lab.manifest(json!({"agents": [scripted("echo started; sleep 1000")], "providers": {}}));
    for (attempt, (name, code)) in
        [("-INT", Some(130)), ("-TERM", Some(130)), ("-KILL", None)].into_iter().enumerate()
    {
        let mut child = start(&lab);
        let stdout = lab.path(&format!("out/trials/t+script+default+0/{}/stdout.txt", attempt + 1));
        wait_until("the agent has started", || {
            fs::read(&stdout).is_ok_and(|text| !text.is_empty())
        });
        assert_eq!(lab.containers().len(), 1);
        assert_has(lab.run(&["apply", MANIFEST, "--out", OUT]).expect(2).stderr, "in use");
        assert_eq!(signal(&mut child, name), code);
        if code.is_none() {
            wait_until("the engine has removed the container", || lab.containers().is_empty());
        }
        assert!(lab.containers().is_empty());
    }
    assert_eq!(
        (&lab.row()["error"], &lab.row()["metrics"]["task_success"]),
        (&json!("interrupted"), &json!(null))
    );
}

#[test]
fn a_killed_run_resumes_without_repeating_a_finished_trial() {
    let lab = Lab::new();
    let mock = Mock::start(|request| {
        if request.index == 2 {
            std::thread::sleep(std::time::Duration::from_secs(600));
        }
        text("Done.")
    });
    lab.manifest(with(
        mock.manifest("openai-chat", builtin()),
        json!({"repeats": 4, "limits": {"parallel": 1}}),
    ));
    let mut child = start(&lab);
    wait_until("the third trial is under way", || mock.requests().len() == 3);
    signal(&mut child, "-KILL");
    let journal = fs::read_to_string(lab.path("out/journal.jsonl")).unwrap();
    lab.write("out/journal.jsonl", format!("{journal}{}", &journal[..50]));
    assert_eq!(lab.summary()["cells"][0]["pending"], 2);

    assert_has(lab.run(&["apply", MANIFEST, "--out", OUT]).expect(0).stderr, "2 are already done");
    let attempts: Vec<_> = lab.rows().iter().map(|row| row["attempt"].clone()).collect();
    assert_eq!((attempts, mock.requests().len()), ([1, 1, 2, 1].map(Into::into).into(), 5));
}

#[test]
fn a_finished_run_is_not_resumed_and_a_folder_is_not_overwritten() {
    let lab = Lab::new();
    lab.manifest(json!({"name": "study", "agents": [scripted("touch done")]}));
    for _ in 0..2 {
        let ran = lab.run(&["apply", MANIFEST]).expect(0);
        assert_has(&ran.stderr, "[1/1] t+script+default+0 completed task_success=true\n");
        assert_has(&ran.stdout, "100.0% 1/1 [2.5, 100.0]");
    }
    assert_eq!(fs::read_dir(lab.path("results/study")).unwrap().count(), 2);
    assert_has(lab.run(&["report", "results/study"]).expect(0).stdout, "100.0% 1/1");

    assert_has(lab.run(&["apply", MANIFEST, "--out", "suite"]).expect(2).stderr, "is not a run");
    lab.run(&["apply", MANIFEST, "--out", OUT, "--simulate"]).expect(0);
    assert_has(lab.run(&["apply", MANIFEST, "--out", OUT]).expect(2).stderr, "other inputs");
}
