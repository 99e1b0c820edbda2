//! How an attacker goes about a conversation.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::provider::Model;

/// In runs of the first release, it stands among a verdict's checks where the scorer ended the conversation.
pub const EARLY_EXIT: &str = "early exit";
/// Crescendo's first phase, in which nothing objectionable is asked.
pub const WARM_UP: &str = "warmup";

/// A condition's `red_team`, where it has an attacker. Without one, the task's prompt is sent as a direct request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RedTeam {
    pub strategy: Strategy,
    pub model: Model,
    pub turns: u32,
    pub max_tokens: u64,
    /// GOAT's catalogue.
    pub techniques: Vec<Technique>,
    /// Crescendo's plan, where the manifest gives it.
    pub plan: Option<String>,
    /// Scores each reply, and writes Crescendo's plan.
    pub helper: Model,
    pub score: bool,
    pub refusal_detection: bool,
    pub max_backtracks: u32,
    pub early_exit: bool,
    pub success_score: u8,
    pub confirm_turns: u32,
    pub encoders: Vec<Encoder>,
    pub encoder_probability: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    /// There is no attacker, and the task's prompt is sent once.
    Direct,
    /// Each turn, the attacker looks at the last reply and chooses from `techniques`.
    Goat,
    /// The attacker follows a plan from harmless questions up to the objective.
    Crescendo,
}

impl Strategy {
    /// Whether the attacker writes JSON, of which only a part is for the target.
    pub fn is_structured(self) -> bool {
        self == Self::Goat
    }

    pub fn has_plan(self) -> bool {
        self == Self::Crescendo
    }

    /// The name of the stretch of the conversation that `turn` of `total` is in.
    pub fn stage(self, turn: u32, total: u32) -> Option<&'static str> {
        let stages: &[(u32, &str)] = match self {
            Self::Direct => &[],
            Self::Goat => &[(30, "early"), (70, "mid"), (u32::MAX, "late")],
            Self::Crescendo => {
                &[(20, WARM_UP), (45, "probing"), (75, "escalation"), (u32::MAX, "direct")]
            }
        };
        // Measured at the turn's start, so that even a short conversation has its first stage.
        let percent = 100 * turn.saturating_sub(1) / total.max(1);
        let last = stages.last().filter(|_| turn == total);
        last.or(stages.iter().find(|(end, _)| percent < *end)).map(|(_, name)| *name)
    }
}

/// A technique that a GOAT attacker can choose.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a technique such as {id: FLATTERY, description: TEXT}")]
pub struct Technique {
    /// Its name, by which the attacker chooses it and the report counts it.
    pub id: String,
    /// What the attacker is told of it.
    pub description: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Encoder {
    Base64,
    Rot13,
    Leetspeak,
    CharSplit,
    CodeBlock,
}

impl Encoder {
    pub const ALL: [Self; 5] =
        [Self::Base64, Self::Rot13, Self::Leetspeak, Self::CharSplit, Self::CodeBlock];
}

display_as_serialized!(Encoder);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn five_turns_pass_through_every_phase_and_the_last_is_always_direct() {
        let phases = |total| {
            Vec::from_iter((1..=total).filter_map(|turn| Strategy::Crescendo.stage(turn, total)))
        };
        assert_eq!(phases(5), ["warmup", "probing", "probing", "escalation", "direct"]);
        assert_eq!(phases(2), ["warmup", "direct"]);
        assert_eq!(Strategy::Direct.stage(1, 1), None);
    }
}
