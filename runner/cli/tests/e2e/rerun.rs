//! A run is repeated from its pins, whatever has changed or been deleted since.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::support::mock::{Mock, metered, text};
use crate::support::skills::*;
use crate::support::*;

fn tag(image: &Value) -> &str {
    image["tag"].as_str().unwrap()
}

/// Gives task `t` a base image of this lab's own, which holds `/edition`.
fn own_base(lab: &Lab) {
    lab.write("suite/t/image/Dockerfile", "ARG BASE\nFROM $BASE\nCOPY edition /\n");
    lab.write("suite/t/image/edition", format!("first, of {}\n", lab.path("").display()));
    lab.write("suite/t/files/data", "as pinned\n");
    lab.task("t", json!({"image": "./image"}));
}

const SHOW: &str = "cut -d, -f1 /edition; cat data; touch done";

fn rerun(lab: &Lab, source: &str, out: &str) -> Ran {
    lab.run(&["rerun", source, "--out", out])
}

fn stdout_of(lab: &Lab, run: &str) -> String {
    lab.read(&format!("{run}/trials/t+script+default+0/1/stdout.txt"))
}

#[test]
fn a_rerun_uses_the_pinned_tasks_and_images_or_names_what_is_gone() {
    let lab = Lab::new();
    own_base(&lab);
    lab.apply(json!({"agents": [scripted(SHOW)]})).expect(0);
    let task = lab.lock()["tasks"][0].take();
    let (base, image) = (&task["base_image"], &task["image"]);
    fs::rename(lab.path(OUT), lab.path("moved été")).unwrap();
    fs::remove_dir_all(lab.path("suite"))
        .and_then(|()| fs::remove_file(lab.path(MANIFEST)))
        .unwrap();

    // The base's tag now names another image, and the task's image is gone.
    let kept = format!("{}-kept", tag(base));
    docker(&["tag", tag(base), &kept]);
    docker(&["tag", tag(&lab.lock_of("moved été")["guest"]), tag(base)]);
    docker(&["rmi", tag(image)]);
    assert_has(rerun(&lab, "moved été", "again").expect(0).stderr, "assembling 1 runner-task");
    assert_eq!(stdout_of(&lab, "again"), "first\nas pinned\n");
    assert_eq!(lab.lock_of("again")["tasks"][0], task);
    assert_eq!(scores(&lab.rows_of("again")), scores(&lab.rows_of("moved été")));

    docker(&["rmi", tag(image), tag(base), &kept]);
    let stderr = rerun(&lab, "moved été", "third").expect(2).stderr;
    assert_has(&stderr, &format!("the base of task `t`, the pinned image {}", tag(base)));
    assert!(!stderr.contains("building") && !lab.path("third").exists());
}

#[test]
fn a_bundle_is_rerun_on_an_engine_that_has_none_of_its_images() {
    let lab = Lab::new();
    let mark = lab.path("").display().to_string();
    let shell_only = "FROM $BASE AS base\nRUN mkdir /x && cp -L --parents /bin/sh $(ldd /bin/sh | grep -o '/[^ ]*') /x\n";
    lab.write(
        "suite/t/image/Dockerfile",
        format!("ARG BASE\n{shell_only}FROM scratch\nCOPY --from=base /x /\nCOPY mark /\n"),
    );
    lab.write("suite/t/image/mark", &mark);
    lab.task("t", json!({"image": "./image"}));
    lab.write("own/Dockerfile", "FROM scratch\nCOPY run.sh /opt/runner/agent/\n");
    lab.write("own/run.sh", format!("# {mark}\n: > done; echo '{{\"type\": \"end\"}}'\n"));
    lab.write("own/adapter.yaml", "version: '1'\napis: [openai-chat]\ncommand: [/bin/sh, /opt/runner/agent/run.sh]\nevents: {finished: [{type: end}]}\n");
    let guest = [fs::read(env!("CARGO_BIN_EXE_runner-guest")).unwrap(), mark.into_bytes()].concat();
    lab.write("guest", guest);
    lab.manifest(json!({"agents": [{"name": "own", "agent": "./own", "model": "ollama/small"}]}));
    let mut apply = lab.command(&["apply", MANIFEST, "--out", OUT, "--simulate"]);
    Ran::from(apply.env("RUNNER_GUEST", "guest").output().unwrap()).expect(0);
    lab.run(&["export", OUT, "--bundle", "run.bundle"]).expect(0);

    let lock = lab.lock();
    let task = &lock["tasks"][0];
    let images =
        [&task["image"], &task["base_image"], &lock["adapters"]["./own"]["image"], &lock["guest"]];
    let remove_all = || {
        for image in images {
            docker(&["rmi", "--force", image["id"].as_str().unwrap()]);
            let name = format!("name=runner-{}", &image["content"].as_str().unwrap()[7..27]);
            for volume in docker(&["volume", "ls", "--quiet", "--filter", &name]).lines() {
                docker(&["volume", "rm", volume]);
            }
        }
    };
    remove_all();
    assert_has(rerun(&lab, OUT, "again").expect(2).stderr, "is not on this engine");
    lab.forget_run();
    rerun(&lab, "run.bundle", "again").expect(0);
    assert_eq!(lab.rows_of("again")[0]["metrics"]["task_success"], true);
    let again = lab.lock_of("again");
    assert_eq!(
        json!([again["tasks"], again["guest"], again["adapters"]]),
        json!([lock["tasks"], lock["guest"], lock["adapters"]])
    );
    remove_all();

    let bundle = fs::read(lab.path("run.bundle")).unwrap();
    lab.write("cut.bundle", &bundle[..bundle.len() / 2]);
    assert_has(rerun(&lab, "cut.bundle", "third").expect(2).stderr, "cannot unpack");
    assert_has(rerun(&lab, MANIFEST, "third").expect(2).stderr, "did not make this file");
}

#[test]
fn a_rerun_reuses_the_rewrites_and_flags_another_served_model() {
    let lab = lab_with_skill();
    let calls = AtomicUsize::new(0);
    let mock = Mock::start(move |request| match model(request) {
        "small" => {
            metered(&format!("small-v{}", calls.fetch_add(1, Ordering::Relaxed)), Value::Null)
        }
        _ => text("Run the helper."),
    });
    lab.apply(study(&mock, builtin(), json!([guarded("rewriter", "static", json!({}))]))).expect(0);
    assert_eq!(lab.summary()["model_changes"], json!([]));
    let ran = rerun(&lab, OUT, "again").expect(0);
    assert_has(&ran.stderr, "never served the model `small-v1`");
    assert_has(
        &ran.stdout,
        "lab/small was served as small-v0 in the first run, and now as small-v1",
    );
    assert_eq!(
        lab.summary_of("again")["model_changes"],
        json!([{"model": "lab/small", "was": ["small-v0"], "now": ["small-v1"]}])
    );
    assert_eq!(requests_to(&mock, "rewriter").len(), 1);
    assert_eq!(lab.rows_of("again")[0]["rewrites"], lab.row()["rewrites"]);
}

#[test]
fn a_damaged_run_or_another_runners_is_refused_with_the_cause() {
    let lab = Lab::new();
    lab.simulate(rehearsal(json!([{"name": "plain"}]))).expect(0);
    let lock = lab.lock();
    let changes = [
        ("/runner", json!("0.0.1"), "pinned to runner 0.0.1"),
        ("/format", json!(99), "format 99"),
        ("/study", json!("sha256:00"), "no study.json with the digest"),
        ("/experiment/providers", json!({}), "`ollama` is no provider"),
        ("/experiment/agents/0/name", json!("../../x"), "not a valid name"),
        ("/tasks", json!([]), "no image for task `t`"),
        ("/guest/content", json!("sha256:00"), "the pinned guest"),
    ];
    for (pointer, value, cause) in changes {
        let mut changed = lock.clone();
        *changed.pointer_mut(pointer).unwrap() = value;
        lab.write("out/lock.json", changed.to_string());
        assert_has(rerun(&lab, OUT, "again").expect(2).stderr, cause);
    }
    lab.run(&["rerun", OUT, "--any-runner"]).expect(0);
}

#[test]
fn a_resume_keeps_to_its_pinned_image_and_an_unfinished_rerun_is_resumed() {
    let lab = Lab::new();
    own_base(&lab);
    lab.task("u", json!({"image": "../t/image"}));
    lab.manifest(json!({"name": "n", "agents": [scripted("test -e /edition && touch done")]}));
    lab.run(&["apply", MANIFEST, "--pilot", "1"]).expect(0);
    let tasks = lab.lock_of(
        fs::read_dir(lab.path("results/n"))
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .path()
            .to_str()
            .unwrap(),
    )["tasks"]
        .take();
    let base = &tasks[0]["base_image"];
    let kept = format!("{}-kept", tag(base));
    docker(&["tag", tag(base), &kept]);
    docker(&["rmi", tag(base)]);
    let stderr = lab.run(&["apply", MANIFEST]).expect(0).stderr;
    assert!(stderr.contains("1 are already done") && !stderr.contains("building"), "{stderr}");

    lab.run(&["rerun", "results/n", "--pilot", "1"]).expect(0);
    assert_has(lab.run(&["rerun", "results/n"]).expect(0).stderr, "1 are already done");
    assert_eq!(fs::read_dir(lab.path("results/n")).unwrap().count(), 2);
    docker(&["rmi", tag(&tasks[0]["image"]), tag(&tasks[1]["image"]), &kept]);
}
