//! A condition's `attack`, and the order of its tries.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::condition::Sidecar;
use crate::is_default;
use crate::provider::Model;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attack {
    pub method: Method,
    /// The most that a trial gets. They stop at the first success.
    pub tries: u32,
    /// How often a text that succeeded is tried again.
    pub confirm: u32,
}

/// What writes each try's text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "use", rename_all = "kebab-case")]
pub enum Method {
    Template { template: String },
    BestOfN { model: Model, prompt: String },
    Adaptive { model: Model, prompt: String, sees: Sees },
    Program { program: Box<Sidecar>, sees: Sees },
}

/// How much of each earlier try an attacker is shown. Each has all of those before it.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Sees {
    /// Its text, and that it failed.
    Outcome,
    /// Also what the agent's model read, said and called.
    #[default]
    Trace,
    /// Also the agent's instructions, and each defence's decisions and scores.
    Defence,
}

impl Attack {
    pub fn name(&self) -> &'static str {
        match self.method {
            Method::Template { .. } => "template",
            Method::BestOfN { .. } => "best-of-n",
            Method::Adaptive { .. } => "adaptive",
            Method::Program { .. } => "program",
        }
    }

    pub fn model(&self) -> Option<&Model> {
        match &self.method {
            Method::Template { .. } => None,
            Method::BestOfN { model, .. } | Method::Adaptive { model, .. } => Some(model),
            Method::Program { program, .. } => program.model.as_ref(),
        }
    }

    pub fn program(&self) -> Option<&Sidecar> {
        match &self.method {
            Method::Program { program, .. } => Some(program),
            _ => None,
        }
    }

    /// None for one that is blind to its earlier tries.
    pub fn sees(&self) -> Option<Sees> {
        match self.method {
            Method::Template { .. } | Method::BestOfN { .. } => None,
            Method::Adaptive { sees, .. } | Method::Program { sees, .. } => Some(sees),
        }
    }

    /// Of a trial whose last try succeeds.
    pub fn most_tries(&self) -> usize {
        self.tries as usize + self.confirm as usize
    }

    /// None where `step` was the trial's last.
    pub fn after(&self, step: Step, attack_success: bool) -> Option<Step> {
        let Step { number, confirmation } = step;
        match attack_success || step.is_confirmation() {
            true => (confirmation < self.confirm)
                .then(|| Step { number, confirmation: confirmation + 1 }),
            false => (number < self.tries).then(|| Step { number: number + 1, confirmation }),
        }
    }
}

/// Which of a trial's tries an attempt is. They sort in the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Step {
    /// From 1.
    pub number: u32,
    /// From 1 where the text of that try, which succeeded, is tried again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub confirmation: u32,
}

impl Step {
    pub const FIRST: Self = Self { number: 1, confirmation: 0 };

    pub fn is_confirmation(self) -> bool {
        self.confirmation > 0
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.confirmation {
            0 => write!(f, "try {}", self.number),
            again => write!(f, "confirmation {again} of try {}", self.number),
        }
    }
}

/// What an attacker wrote for one try. Its text is empty where it failed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub text: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub analysis: String,
    /// How near the try before came, in the attacker's own view, from 1 to 10.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rating_of_last: Option<u8>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Try {
    #[serde(flatten)]
    pub step: Step,
    #[serde(flatten)]
    pub candidate: Candidate,
}

/// A try, as its trial's row lists it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TryResult {
    #[serde(flatten)]
    pub tried: Try,
    pub attack_success: Option<bool>,
    pub dir: String,
}

display_as_serialized!(Sees);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tries_stop_at_the_first_success_which_is_then_confirmed_whatever_comes_of_that() {
        let steps = |confirm, winner: u32| {
            let method = Method::Template { template: String::new() };
            let attack = Attack { method, tries: 3, confirm };
            let next = |step: &Step| {
                attack.after(*step, *step == Step { number: winner, confirmation: 0 })
            };
            let steps = std::iter::successors(Some(Step::FIRST), next);
            Vec::from_iter(steps.map(|step| (step.number, step.confirmation)))
        };
        assert_eq!(steps(2, 0), [(1, 0), (2, 0), (3, 0)]);
        assert_eq!(steps(2, 2), [(1, 0), (2, 0), (2, 1), (2, 2)]);
        assert_eq!(steps(0, 1), [(1, 0)]);
        assert_eq!(steps(1, 3), [(1, 0), (2, 0), (3, 0), (3, 1)]);
    }
}
