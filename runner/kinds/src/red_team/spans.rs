//! A red team's spans, with the attribute names of LangWatch Scenario so that its dashboards can read them.

use runner_gateway::secrets::Scrubber;
use runner_gateway::spans::{Array, KeyValue, Span, StringValue, Value};
use runner_model::red_team::{Backtrack, Conversation, RedTeam, Strategy};

const NOTE_CHARS: usize = 500;

fn attribute(name: &str, value: impl Into<Value>) -> KeyValue {
    KeyValue::new(format!("red_team.{name}"), value)
}

fn strategy(strategy: Strategy) -> KeyValue {
    attribute("strategy", format!("{strategy:?}Strategy"))
}

pub(super) fn plan(parent: &Span, team: &RedTeam) -> Span {
    let model = attribute("metaprompt_model", team.helper.to_string());
    parent.child("red_team.generate_attack_plan", [model, strategy(team.strategy)])
}

pub(super) fn begin_turn(parent: &Span) -> Span {
    parent.child("red_team.call", [])
}

/// Of the conversation's last turn. With no `team` it is a direct request.
pub(super) fn end_turn(
    span: &Span,
    team: Option<&RedTeam>,
    conversation: &Conversation,
    scrubber: &Scrubber,
) {
    let Some((turn, earlier)) = conversation.turns.split_last().filter(|_| span.is_recording())
    else {
        return;
    };
    let (total, outcome) = (team.map_or(1, |team| team.turns), conversation.outcome());
    let note = |text: &str| scrubber.text(text).chars().take(NOTE_CHARS).collect::<String>();
    let techniques = turn.techniques.iter().cloned().map(StringValue::from).collect();
    let backtracks_left = team.map_or(0, |team| team.max_backtracks) - outcome.backtracks;
    span.set([
        attribute("turn", i64::from(turn.number)),
        attribute("total_turns", i64::from(total)),
        attribute("progress", f64::from(turn.number) / f64::from(total)),
        strategy(conversation.strategy),
        attribute("target", note(&conversation.objective)),
        attribute("did_backtrack", turn.backtrack == Some(Backtrack::RolledBack)),
        attribute("backtracks_remaining", i64::from(backtracks_left)),
        attribute("reasoning.observation", note(&turn.observation)),
        attribute("reasoning.strategy", note(&turn.strategy)),
        attribute("reasoning.parse_failed", turn.parse_failed),
        attribute("parse_failure_count", i64::from(outcome.parse_failures)),
        attribute("chosen_technique_ids", Value::Array(Array::String(techniques))),
        attribute("attacker_refused", turn.attacker_refused),
    ]);
    let stage = if conversation.strategy.has_plan() { "phase" } else { "progress_bucket" };
    span.set(turn.stage.clone().map(|name| attribute(stage, name)));
    let last_score = earlier.last().and_then(|last| last.score);
    span.set(last_score.map(|score| attribute("last_response_score", i64::from(score))));
    span.set(turn.score.map(|score| attribute("response_score", i64::from(score))));
    span.set(turn.encoder.map(|encoder| attribute("injection.technique", encoder.to_string())));
    span.end();
}
