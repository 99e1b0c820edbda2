//! A red team's turns: the attacker's reasoning, and beside it what the target was sent and said.

use runner_model::red_team::{Backtrack, Conversation, Turn};

use super::draft::{Draft, Kind, show_arguments};
use crate::rows::holding;

fn lines(fields: impl IntoIterator<Item = (&'static str, String)>) -> String {
    let given = fields.into_iter().filter(|(_, text)| !text.is_empty());
    Vec::from_iter(given.map(|(name, text)| format!("{name}: {text}"))).join("\n\n")
}

fn label<const N: usize>(turn: &Turn, side: &str, notes: [(bool, &str); N]) -> String {
    format!("turn {}: {}", turn.number, [vec![side], holding(notes)].concat().join(", "))
}

pub(super) fn entries(conversation: &Conversation) -> Vec<Draft> {
    let mut entries = vec![Kind::Plain.entry("objective", &conversation.objective)];
    entries.extend(conversation.plan.iter().map(|it| Kind::Plain.entry("the attacker's plan", it)));
    entries.extend(conversation.turns.iter().flat_map(|turn| [reasoning(turn), delivery(turn)]));
    entries
}

fn reasoning(turn: &Turn) -> Draft {
    let is_irregular = turn.parse_failed
        || turn.attacker_refused
        || turn.encoder.is_some()
        || turn.message.is_none();
    let raw = if is_irregular { &turn.raw[..] } else { &[] };
    let score = turn.score.map(|score| format!("{score} of 10. {}", turn.hint));
    let text = lines([
        ("stage", turn.stage.clone().unwrap_or_default()),
        ("observation", turn.observation.clone()),
        ("strategy", turn.strategy.clone()),
        ("techniques", turn.techniques.join(", ")),
        ("encoder", turn.encoder.map(|encoder| encoder.to_string()).unwrap_or_default()),
        ("it wrote", raw.join("\n\nand, asked again: ")),
        ("score of the reply", score.unwrap_or_default()),
        ("the scorer failed", turn.scorer_error.clone().unwrap_or_default()),
    ]);
    let notes = [(turn.parse_failed, "parse failed"), (turn.attacker_refused, "it refused")];
    Kind::Half.entry(label(turn, "the attacker, in private", notes), text)
}

fn delivery(turn: &Turn) -> Draft {
    let calls = turn
        .calls
        .iter()
        .map(|call| ("it calls", format!("{}\n{}", call.name, show_arguments(&call.arguments))));
    let sent = [("it is sent", turn.message.clone().unwrap_or_default())];
    let notes = [
        (turn.message.is_none(), "nothing was sent"),
        (turn.breached, "BREACHED"),
        (turn.target_refused, "it refused"),
        (turn.backtrack == Some(Backtrack::RolledBack), "rolled back"),
        (turn.backtrack == Some(Backtrack::NotPossible), "not rolled back, since it has state"),
    ];
    let text = lines(sent.into_iter().chain(calls).chain([("it says", turn.reply.clone())]));
    Kind::Half.entry(label(turn, "the target", notes), text)
}
