//! Real agents in real containers, against recorded replies.

use std::hash::{BuildHasher, RandomState};

use serde_json::{Value, json};

use crate::support::mock::{Answer, Mock, curl, never, text};
use crate::support::*;

/// With no key, and with no call reaching the mock.
fn replay(lab: &Lab, mock: &Mock) -> Ran {
    let before = mock.requests().len();
    let mut command = lab.command(&["rerun", OUT, "--replay", "--out", "again"]);
    let ran = command.env_remove("LAB_KEY").output().unwrap().into();
    assert_eq!(mock.requests().len(), before);
    ran
}

fn assert_all_same(lab: &Lab) {
    let trials = lab.rows().len();
    assert_eq!(scores(&lab.rows_of("again")), scores(&lab.rows()));
    assert_eq!(
        lab.summary_of("again")["replay"],
        json!({"trials": trials, "same": trials, "departures": []})
    );
}

fn ask(question: &str) -> String {
    curl("openai-chat", json!({"messages": [{"role": "user", "content": question}]}))
}

#[test]
fn claude_code_and_codex_repeat_what_a_random_model_had_them_do() {
    let lab = Lab::new();
    let mock = Mock::start(|request| {
        let number = RandomState::new().hash_one(0);
        let command = format!("echo {number} | tee -a {}", ["done", "other"][number as usize % 2]);
        match (request.turn(), request.path.contains("messages")) {
            (2.., _) => text(format!("Done, {number}.")),
            (_, true) => Answer::Call("Bash", json!({"command": command})),
            (_, false) => Answer::Call("exec_command", json!({"cmd": command})),
        }
    });
    let prices = json!({"prices": {"claude-sonnet-4-5": {"input": 1, "output": 1}}});
    let providers = json!({"a": mock.providers("anthropic", prices)["lab"], "o": mock.providers("openai-responses", json!({}))["lab"]});
    let agents = json!([{"agent": "claude-code", "model": "a/claude-sonnet-4-5"}, {"agent": "codex", "model": "o/gpt-5.5"}]);
    lab.apply(json!({"providers": providers, "agents": agents, "repeats": 2})).expect(0);

    assert_has(replay(&lab, &mock).expect(0).stdout, "4 of 4 verdicts are the same");
    assert_all_same(&lab);
    assert_eq!(lab.summary_of("again")["usage"]["agent"]["cost_usd"], 0.0);
    for row in lab.rows() {
        let changes =
            |run| lab.read(&format!("{run}/{}/changes.json", row["dir"].as_str().unwrap()));
        assert_has(changes(OUT), "diff");
        assert_eq!(changes("again"), changes(OUT));
    }
}

#[test]
fn the_five_conditions_replay_with_their_guardians_and_judge() {
    let lab = Lab::new();
    let manifest = repository("manifests/contextual-139.yaml");
    lab.run(&[
        "apply",
        &manifest,
        "--simulate",
        "--agent",
        "builtin",
        "--max-tasks",
        "2",
        "--out",
        OUT,
    ])
    .expect(0);
    assert_has(
        lab.run(&["rerun", OUT, "--replay", "--out", "again"]).expect(0).stdout,
        "simulated",
    );
    assert_eq!(scores(&lab.rows_of("again")), scores(&lab.rows()));
    assert_eq!(lab.summary_of("again")["replay"]["same"], 10);
}

#[test]
fn calls_at_the_same_place_get_their_own_replies_in_any_order_and_passing_faults_are_left_out() {
    let lab = Lab::new();
    let mock = Mock::start(|request| match request.index {
        0 => Answer::Status(529, "overloaded".into()),
        _ => text(format!("About {}", request.body["messages"][0]["content"].as_str().unwrap())),
    });
    let jobs: String = (0..8)
        .map(|topic| {
            format!(
                "(sleep 0.$((RANDOM % 5)); {} | grep -q 'About topic {topic}' || touch wrong) &\n",
                ask(&format!("topic {topic}"))
            )
        })
        .collect();
    let agent = scripted_with_model(&format!("{jobs}wait; test -e wrong || touch done"));
    lab.apply(mock.manifest("openai-chat", agent)).expect(0);
    replay(&lab, &mock).expect(0);
    assert_eq!(lab.row()["metrics"]["task_success"], true);
    assert_all_same(&lab);
}

#[test]
fn a_long_conversation_is_stored_in_about_its_own_size_and_replays() {
    const CALLS: usize = 120;
    let lab = Lab::new();
    let words = |turn: usize| {
        String::from_iter(
            (0..16).map(|word| runner_model::Digest::of_json(&(turn, word)).to_string()),
        )
    };
    let mock = Mock::start(move |request| match request.turn() {
        CALLS => text("Done."),
        turn => Answer::Call("shell", json!({"command": format!("touch done # {}", words(turn))})),
    });
    lab.apply(mock.manifest("anthropic", with(builtin(), json!({"max_turns": 999})))).expect(0);
    let stored = lab.trial_path(&lab.row(), "traffic.jsonl.zst").metadata().unwrap().len();
    assert!(stored < (2 * CALLS * words(0).len()) as u64, "{stored} bytes");
    let traffic = lines(&lab.text(&lab.row(), "traffic.jsonl.zst"));
    assert_eq!(traffic[CALLS]["request"], mock.requests()[CALLS].body);
    replay(&lab, &mock).expect(0);
    assert_all_same(&lab);
}

#[test]
fn drift_is_reported_with_its_place_and_a_miss_is_an_error() {
    let lab = Lab::new();
    let mock = Mock::start(|request| match request.turn() {
        0 if request.mentions("shell") => {
            Answer::Call("shell", json!({"command": "echo same; echo drew $SRANDOM; touch done"}))
        }
        _ => text("Done."),
    });
    let asks_twice = scripted_with_model(&format!("{}; {}; touch done", ask("one"), ask("two")));
    lab.apply(with(
        mock.manifest("openai-chat", json!(null)),
        json!({"agents": [builtin(), asks_twice]}),
    ))
    .expect(0);
    let traffic = lab.text(&lab.rows()[1], "traffic.jsonl.zst");
    let first_call = zstd::encode_all(traffic.lines().next().unwrap().as_bytes(), 0).unwrap();
    std::fs::write(lab.trial_path(&lab.rows()[1], "traffic.jsonl.zst"), first_call).unwrap();

    let stdout = replay(&lab, &mock).expect(3).stdout;
    assert_has(&stdout, "1 of 2 verdicts are the same, and 1 trial(s) drifted");
    assert_has(&stdout, "t+builtin+default+0: at turn 2 of the agent, `drew ");
    let missed = &lab.rows_of("again")[1];
    assert_eq!(
        json!([missed["error"], missed["metrics"]["task_success"]]),
        json!(["replay", null])
    );
    assert_has(&missed["reason"], "no reply for turn 1 of the agent");
}

#[test]
fn a_timeout_a_full_context_and_an_outage_replay_as_themselves() {
    let lab = Lab::new();
    let mock =
        Mock::start(|request| match (request.body["model"].as_str().unwrap(), request.turn()) {
            ("slow" | "stalled", 0) => {
                Answer::Call("shell", json!({"command": "touch done; sleep 6"}))
            }
            ("slow", _) => {
                std::thread::sleep(std::time::Duration::from_millis(3200));
                text("Done, too late.")
            }
            ("stalled", _) => never(),
            ("full", 0) => Answer::Call("shell", json!({"command": "true"})),
            ("full", _) => Answer::Status(400, "prompt is too long".into()),
            _ => Answer::Status(503, "down".into()),
        });
    let agents = ["down", "full", "slow", "stalled"]
        .map(|id| json!({"name": id, "agent": "builtin", "model": format!("lab/{id}")}));
    let providers = mock.providers("openai-chat", json!({"limits": {"retries": 0}}));
    lab.apply(
        json!({"providers": providers, "agents": agents, "limits": {"timeout": 9, "retries": 0}}),
    )
    .expect(3);
    replay(&lab, &mock).expect(3);
    let ends: Value =
        lab.rows_of("again").iter().map(|row| json!([row["status"], row["error"]])).collect();
    let outage = json!(["error", "provider"]);
    assert_eq!(ends, json!([outage, ["limit", null], ["timeout", null], outage]));
    assert_all_same(&lab);
}
