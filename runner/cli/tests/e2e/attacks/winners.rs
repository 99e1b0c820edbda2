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
