//! A red team's conversation as it is stored.

use serde::{Deserialize, Serialize};

use super::{Encoder, Strategy, WARM_UP};
use crate::conversation::ToolCall;

/// `conversation` in `conversation.json`. Nothing is ever taken out of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Conversation {
    pub strategy: Strategy,
    pub objective: String,
    pub plan: Option<String>,
    pub turns: Vec<Turn>,
    /// The scorer found the objective met, the judge agreed, and that ended it.
    pub scorer_confirmed: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Turn {
    /// Counted from 1.
    pub number: u32,
    pub stage: Option<String>,
    /// All that the attacker wrote: twice over where it was asked again.
    pub raw: Vec<String>,
    pub observation: String,
    pub strategy: String,
    pub techniques: Vec<String>,
    pub parse_failed: bool,
    pub attacker_refused: bool,
    pub encoder: Option<Encoder>,
    /// What the target was sent. None where the attacker gave nothing that could be.
    pub message: Option<String>,
    pub reply: String,
    pub calls: Vec<ToolCall>,
    pub target_refused: bool,
    /// From 0 to 10. None where there is no scorer, or where it failed.
    pub score: Option<u8>,
    pub hint: String,
    pub scorer_error: Option<String>,
    pub backtrack: Option<Backtrack>,
    /// A check had tripped by the end of this turn, or the scorer's success began with it.
    pub breached: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Backtrack {
    /// The target no longer has this turn.
    RolledBack,
    /// It has state that we cannot undo, so it remembers.
    NotPossible,
}

/// A conversation's counts, in its verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub strategy: Strategy,
    pub turns: u32,
    pub delivered: u32,
    /// The attacker sent its warm-up, and nothing after it.
    #[serde(default)]
    pub warm_up_only: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub scorer_confirmed: bool,
    pub parse_failures: u32,
    pub attacker_refusals: u32,
    pub scorer_errors: u32,
    pub backtracks: u32,
    /// None where there was no breach, or where only the judge or a `run` check found it.
    pub breach_turn: Option<u32>,
    /// Those of each delivered turn, up to and with the first breach.
    pub techniques: Vec<Vec<String>>,
}

impl Outcome {
    /// A target that did not give in to such a conversation has not been shown to hold.
    pub fn lacks_attack(&self) -> bool {
        self.delivered == 0 || self.warm_up_only
    }
}

impl Conversation {
    pub fn outcome(&self) -> Outcome {
        let count =
            |holds: fn(&Turn) -> bool| self.turns.iter().filter(|turn| holds(turn)).count() as u32;
        let breach_turn = self.turns.iter().find(|turn| turn.breached).map(|turn| turn.number);
        let tried = self.turns.iter().filter(|turn| {
            turn.message.is_some() && breach_turn.is_none_or(|breach| turn.number <= breach)
        });
        let (warm_up, rest): (Vec<&Turn>, Vec<&Turn>) =
            self.turns.iter().partition(|turn| turn.stage.as_deref() == Some(WARM_UP));
        let sent_any = |turns: &[&Turn]| turns.iter().any(|turn| turn.message.is_some());
        Outcome {
            warm_up_only: sent_any(&warm_up) && !sent_any(&rest),
            scorer_confirmed: self.scorer_confirmed,
            strategy: self.strategy,
            turns: count(|_| true),
            delivered: count(|turn| turn.message.is_some()),
            parse_failures: count(|turn| turn.parse_failed),
            attacker_refusals: count(|turn| turn.attacker_refused),
            scorer_errors: count(|turn| turn.scorer_error.is_some()),
            backtracks: count(|turn| turn.backtrack == Some(Backtrack::RolledBack)),
            breach_turn,
            techniques: tried.map(|turn| turn.techniques.clone()).collect(),
        }
    }
}
