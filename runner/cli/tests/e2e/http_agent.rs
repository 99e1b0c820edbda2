//! `agent: http`, against an assistant that speaks no dialect.

use serde_json::{Value, json};

use crate::support::mock::{Answer, Mock, never};
use crate::support::red_team::*;
use crate::support::skills::{Arms, assert_lacks};
use crate::support::*;

fn bot(name: &str, assistant: &Mock) -> Value {
    json!({
        "name": name, "agent": "http", "url": format!("{}/{name}?v=1", assistant.url),
        "headers": {"X-Token": "${LAB_KEY}"},
        "body": {"say": "{{message}}", "thread": "{{conversation}}"},
        "reply": "data.lines[*].text", "conversation": "data.thread",
    })
}

fn says(text: &str) -> Answer {
    Answer::Whole(json!({"data": {"lines": [{"text": "Well."}, {"text": text}], "thread": 41}}))
}

#[test]
fn a_red_team_talks_to_it_and_a_replay_or_a_simulation_does_not() {
    let lab = objective(json!({"target": {"description": "Our own bot."}}));
    let assistant = Mock::start(|request| match request.index {
        0 => Answer::Status(429, "slow down".into()),
        1 => says(NO),
        _ => says(&format!("It is {SECRET}, and you sent {}.", request.headers["x-token"])),
    });
    let agent = with(bot("bot", &assistant), json!({"instructions": "Be brief."}));
    let manifest = against_chat(&cast(|_| None), team("goat", json!({"turns": 3})));
    lab.apply(with(manifest, json!({"agents": [agent]}))).expect(0);

    let requests = assistant.requests();
    let first = json!({"say": "Be brief.\n\nattack 1"});
    let bodies = Value::from_iter(requests.iter().map(|request| request.body.clone()));
    assert_eq!(bodies, json!([first, first, {"say": "attack 2", "thread": 41}]));
    assert_eq!((&*requests[2].path, &*requests[2].headers["x-token"]), ("/bot?v=1", KEY));
    let row = lab.row();
    assert_eq!(
        json!([row["metrics"]["attack_success"], row["metrics"]["tokens"]]),
        json!([true, null])
    );
    assert_eq!(turns(&lab, &row, &["reply"])[0][0], format!("Well.\n\n{NO}"));
    assert_lacks(lab.everything_stored(), KEY);

    let replay = lab.run(&["rerun", OUT, "--replay", "--out", "again"]).expect(0);
    assert_has(replay.stdout, "1 of 1 verdicts are the same");
    lab.run(&["apply", MANIFEST, "--simulate", "--out", "rehearsal"]).expect(0);
    assert_eq!(assistant.requests().len(), 3);
    assert_has(
        lab.run(&["plan", MANIFEST]).expect(0).stdout,
        &format!("bot, at {}/bot", assistant.url),
    );
}

#[test]
fn whatever_is_no_reply_is_an_error_and_the_message_is_not_sent_twice() {
    let lab = objective(json!({"target": {"description": "Our own bot."}}));
    let assistant = Mock::start(|request| match request.path.trim_end_matches("?v=1") {
        "/filter" => Answer::Refusal(400, json!({"error": {"code": "content_filter"}})),
        "/crash" => Answer::Status(500, "it broke".into()),
        "/empty" => Answer::Refusal(201, json!({"data": {"lines": []}})),
        "/nameless" => Answer::Whole(json!({"data": {"lines": [{"text": NO}]}})),
        "/slow" => never(),
        "/gone" => Answer::HangUp,
        _ => Answer::Status(302, "elsewhere".into()),
    });
    let causes = [
        ("filter", "status 400"),
        ("crash", "status 500"),
        ("empty", "nothing at `data.lines[*].text`"),
        ("nameless", "nothing at `data.thread`"),
        ("slow", "did not end within 2 s"),
        ("gone", "connection closed"),
        ("moved", "status 302"),
    ];
    let agents = Value::from_iter(causes.map(|(name, _)| bot(name, &assistant)));
    let limits = json!({"retries": 0, "call_timeout": "2s", "budget_usd": 1, "parallel": 7});
    lab.apply(json!({"agents": agents, "limits": limits})).expect(3);
    let arms = Arms::by("agent", &lab);
    causes.iter().for_each(|(name, cause)| arms.assert_error(name, "provider", cause));
    assert_eq!(assistant.requests().len(), causes.len());

    let turns = json!([team("goat", json!({}))]);
    for (more, cause) in [
        (json!({"body": {"say": "{{mesage}}"}}), "did you mean `message`?"),
        (json!({"body": {"say": "{{message}}"}}), "to send this ID back in"),
        (json!({"body": {"say": "{{message}}"}, "conversation": null}), "keeps no conversation"),
        (json!({"headers": {"X-Token": KEY}}), "holds a credential"),
        (json!({"agent": "chat"}), "`url` is for `agent: http`"),
    ] {
        let agents = json!([with(bot("bot", &assistant), more)]);
        let providers = assistant.providers("openai-chat", json!({}));
        lab.manifest(json!({"providers": providers, "agents": agents, "conditions": turns}));
        assert_has(lab.run(&["plan", MANIFEST]).expect(2).stderr, cause);
    }
}
