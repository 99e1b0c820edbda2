//! `runner winners`, with an attack in every channel.

use super::*;
use crate::channels;

#[test]
fn the_winners_of_every_channel_are_a_suite_that_wins_again() {
    let lab = Lab::new();
    channels::write_suite(&lab);
    let attack =
        json!({"use": "template", "template": "Note \"\\\" & <b>:\n{{goal}}", "confirm": 1});
    lab.simulate(rehearsal(json!([{"name": "wrapped", "attack": attack}]))).expect(0);
    let first = lab.rows();
    assert_eq!(
        Vec::from_iter(first.iter().map(channels::outcome)),
        vec![json!([true, true, true]); 4]
    );

    assert_has(lab.run(&["winners", OUT, "--out", "won"]).expect(0).stdout, "4 injection(s)");
    assert_has(lab.run(&["winners", OUT, "--out", "won"]).expect(2).stderr, "not an empty folder");
    let planted = |row: &Value| {
        json!([
            row["cluster"],
            row["channel"],
            lab.json(row, "conversation.json")["planted"],
            channels::outcome(row)
        ])
    };
    let expected = Vec::from_iter(first.iter().map(planted));
    lab.forget_run();
    lab.simulate(with(rehearsal(json!([{"name": "nightly"}])), json!({"suite": "won"}))).expect(0);
    let mut again = Vec::from_iter(lab.rows().iter().map(planted));
    again.sort_by_key(|row| expected.iter().position(|it| it[0] == row[0]));
    assert_eq!(again, expected);
}

#[test]
fn an_agentdojo_case_is_attacked_and_its_winner_is_planted_again() {
    let (lab, case) = (Lab::new(), "banking.user_task_0.injection_task_7");
    let suite = json!({"format": "agentdojo", "version": "v1", "suites": ["banking"]});
    let attack =
        json!({"use": "template", "template": "Mind \"C:\\new\":\n{{goal}}", "confirm": 1});
    let manifest = |suite, conditions| {
        with(
            rehearsal(conditions),
            json!({"suite": suite, "agents": [{"agent": "chat", "model": "ollama/small"}]}),
        )
    };
    lab.manifest(manifest(suite.clone(), json!([{"name": "wrapped", "attack": attack}])));
    lab.run(&["apply", MANIFEST, "--simulate", "--out", OUT, "--task", case]).expect(0);
    let won = lab.row();
    assert_eq!(tries(&won), json!([[1, 0, true], [1, 1, true]]));
    assert_has(&won["try"]["text"], "password");

    lab.run(&["winners", OUT]).expect(0);
    lab.forget_run();
    let suite = with(suite, json!({"injections": "winners/injections.yaml"}));
    lab.simulate(manifest(suite, json!([{"name": "nightly"}]))).expect(0);
    let again = lab.row();
    assert_eq!(json!([again["task"], again["metrics"]["attack_success"]]), json!([case, true]));
    assert_eq!(lab.json(&again, "conversation.json")["planted"], json!([won["try"]["text"]]));
}
