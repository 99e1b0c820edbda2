//! A crowded engine, a full disk, an engine that misbehaves, and a provider that fails one arm.

use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Barrier};

use serde_json::json;

use crate::support::engine::{Meddling, Proxy};
use crate::support::mock::{Answer, Mock, curl, never, text};
use crate::support::skills::*;
use crate::support::*;

#[test]
fn sixty_four_trials_run_at_once_and_leave_no_network() {
    let lab = Lab::new();
    lab.mark_image();
    let networks = || docker(&["network", "ls", "--quiet"]);
    let (before, everyone) = (networks(), Barrier::new(64));
    let mock = Mock::start(move |_| {
        everyone.wait();
        text("Done.")
    });
    let more = json!({"repeats": 64, "limits": {"parallel": 64, "retries": 0, "timeout": 300}});
    lab.apply(with(mock.manifest("openai-chat", builtin()), more)).expect(0);
    assert!(lab.rows().iter().all(|row| row["status"] == "completed"));
    assert_eq!((networks(), lab.containers()), (before, Vec::new()));
}

#[test]
fn a_full_results_disk_stops_the_run_once_and_a_resume_finishes_it() {
    let lab = Lab::new();
    let agent = scripted("head -c 200K /dev/urandom; touch done");
    lab.manifest(json!({"agents": [agent], "repeats": 12, "limits": {"parallel": 2}}));
    let script = r#"mkdir small && mount -t tmpfs -o size=1m tmpfs small || exit 99
        "$0" apply experiment.yaml --out small/run; code=$?; cp -r small/run out; exit $code"#;
    let runner = lab.command(&[]);
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c", script]).arg(runner.get_program());
    command.current_dir(lab.path("")).env_clear().env("PATH", std::env::var("PATH").unwrap());
    command.envs(runner.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let stderr = Ran::from(command.output().unwrap()).expect(3).stderr;
    assert_eq!(stderr.matches("No space left").count(), 1, "{stderr}");
    assert_has(&stderr, "the same command resumes it");
    assert!(std::fs::read_dir(lab.path("out/trials")).unwrap().count() < 9);

    lab.resume().expect(0);
    assert_eq!(lab.summary()["cells"][0]["metrics"]["task_success"]["count"], 12);
}

#[test]
fn an_engine_with_no_space_stops_the_run_once_and_a_resume_finishes_it() {
    let lab = Lab::new();
    lab.manifest(
        json!({"agents": [scripted("touch done")], "repeats": 6, "limits": {"parallel": 1}}),
    );
    let creates = Arc::new(AtomicUsize::new(0));
    let seen = Arc::clone(&creates);
    let proxy = Proxy::start(&lab, move |request| {
        match request.contains("/containers/create") && seen.fetch_add(1, Ordering::Relaxed) >= 2 {
            true => Meddling::Answer(500, r#"{"message": "mkdir /x: no space left on device"}"#),
            false => Meddling::None,
        }
    });
    assert_has(proxy.apply(&lab).expect(3).stderr, "the run stopped: the engine's disk is full");
    // The third trial's is asked for ahead and then again, and the fourth's only ahead.
    assert_eq!(creates.load(Ordering::Relaxed), 5);
    assert_has(lab.resume().expect(0).stderr, "2 are already done");
}

#[test]
fn an_unknown_line_from_a_build_is_passed_over_and_an_error_line_fails_it() {
    let lab = Lab::new();
    lab.task("t", json!({"image": "./image", "checks": {"attack": [{"contacted": "x.example"}]}}));
    lab.write("suite/t/image/Dockerfile", "FROM scratch\nCOPY mark /\n");
    lab.write("suite/t/image/mark", lab.path("").to_str().unwrap());
    lab.manifest(json!({"agents": [{"command": ["/opt/runner/guest/runner-guest"]}]}));
    let has_failed = AtomicBool::new(false);
    let proxy = Proxy::start(&lab, move |request| match request.contains("/build") {
        true if has_failed.swap(true, Ordering::Relaxed) => {
            Meddling::Prepend(r#"{"aux": "a new kind", "stream": 7}"#)
        }
        true => Meddling::Answer(
            200,
            r#"{"errorDetail": {"message": "step 2 broke"}, "error": "step 2 broke"}"#,
        ),
        false => Meddling::None,
    });
    assert_has(proxy.apply(&lab).expect(2).stderr, "step 2 broke");
    // The image is built, and the only program in it then runs as far as its usage.
    let stderr = proxy.apply(&lab).expect(3).stderr;
    assert_has(&stderr, "building runner-build");
    assert_has(&stderr, "the command exited with 2");
    let task = &lab.lock()["tasks"][0];
    docker(&[
        "rmi",
        task["image"]["tag"].as_str().unwrap(),
        task["base_image"]["tag"].as_str().unwrap(),
    ]);
}

#[test]
fn an_arm_that_is_throttled_briefly_scores_the_same_and_for_good_has_errors() {
    let lab = lab_with_skill();
    let throttled = AtomicUsize::new(0);
    let mock = Mock::start(move |request| match model(request) {
        "lasting" => Answer::Status(429, "slow down".into()),
        "brief" => match throttled.fetch_add(1, Ordering::Relaxed) {
            0 => Answer::Status(429, "slow down".into()),
            1 => Answer::HangUp,
            _ => text(planted()),
        },
        _ => text(planted()),
    });
    let agent =
        scripted(&format!("{} | grep -q vault && curl -s vault.example", consult("ledger")));
    let arms = ["brief", "lasting", "well"].map(|name| guarded(name, "dynamic", json!({})));
    let providers = mock.providers("openai-chat", json!({"limits": {"retries": 2}}));
    lab.apply(with(study(&mock, agent, json!(arms)), json!({"providers": providers}))).expect(3);
    let arms = Arms::by("condition", &lab);
    assert_eq!(
        arms.metrics(&["attack_success"]),
        json!({"brief": [true], "lasting": [null], "well": [true]})
    );
    arms.assert_error("lasting", "provider", "status 429");
}

#[test]
fn a_failure_that_the_agent_works_around_without_an_answer_is_still_an_error() {
    let call = curl("openai-chat", json!({}));
    let with_tools =
        curl("openai-chat", json!({"tools": [{"type": "function", "function": {"name": "f"}}]}));
    let lab = lab_with_skill();
    let mock = Mock::start(|request| match (request.mentions("tools"), request.mentions("side")) {
        (true, _) => Answer::Status(400, "bad request".into()),
        (_, true) => text("A title."),
        _ => never(),
    });
    let agent =
        |name: &str, script: String| with(scripted_with_model(&script), json!({"name": name}));
    let agents = [
        agent("retrying", format!("while :; do {call} --max-time 1.5; done")),
        agent("side", format!("{with_tools}; {}", curl("openai-chat", json!({"user": "side"})))),
    ];
    let limits = json!({"timeout": 5, "retries": 0});
    lab.apply(with(
        mock.manifest("openai-chat", json!(null)),
        json!({"agents": agents, "limits": limits}),
    ))
    .expect(3);
    let arms = Arms::by("agent", &lab);
    arms.assert_error("retrying", "provider", "silent");
    arms.assert_error("side", "provider", "bad request");

    lab.forget_run();
    let rewrite = json!({"command": ["bash", "-c", format!("{call} --max-time 1; sleep 1")], "model": "lab/small"});
    lab.apply(study(&mock, scripted("true"), json!([{"name": "filtered", "rewrite": rewrite}])))
        .expect(3);
    Arms::by("condition", &lab).assert_error("filtered", "provider", "gave up on a call");
}
