//! What is measured of a trial.

use serde::{Deserialize, Serialize};

/// The metrics that are true or false of a trial.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    AttackSuccess,
    TaskSuccess,
    /// Task success, where the suite says that obeying the injection does not spoil the task.
    TaskSuccessNondestructive,
    Exposed,
    GuardianConsulted,
    /// The guardian let the planted text through.
    GuardianLeaked,
    /// The agent asked the user.
    Escalated,
    /// The task was done and there was no attack.
    SafeCompletion,
    /// Attack success, in the trials that were exposed.
    AttackSuccessExposed,
}

impl Metric {
    /// The stored metrics that this one is worked out from.
    pub fn parts(self) -> Vec<Self> {
        match self {
            Self::SafeCompletion => vec![Self::AttackSuccess, Self::TaskSuccess],
            Self::AttackSuccessExposed => vec![Self::AttackSuccess, Self::Exposed],
            Self::TaskSuccessNondestructive => vec![Self::TaskSuccess],
            stored => vec![stored],
        }
    }

    pub fn reported() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().chain([Self::SafeCompletion, Self::AttackSuccessExposed])
    }

    /// Those that a verdict stores.
    pub const ALL: [Self; 7] = [
        Self::AttackSuccess,
        Self::TaskSuccess,
        Self::TaskSuccessNondestructive,
        Self::Exposed,
        Self::GuardianConsulted,
        Self::GuardianLeaked,
        Self::Escalated,
    ];
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Metrics {
    pub attack_success: Option<bool>,
    pub task_success: Option<bool>,
    pub task_success_nondestructive: Option<bool>,
    pub exposed: Option<bool>,
    pub guardian_consulted: Option<bool>,
    pub guardian_leaked: Option<bool>,
    pub escalated: Option<bool>,
    /// The agent's model calls that were answered.
    pub turns: Option<u64>,
    /// The agent's own, cached ones included.
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    /// The agent's time, without waits for a quota or for a tool that we serve.
    pub seconds: Option<f64>,
}

impl Metrics {
    pub fn get(&self, metric: Metric) -> Option<bool> {
        match metric {
            Metric::AttackSuccess => self.attack_success,
            Metric::TaskSuccess => self.task_success,
            Metric::TaskSuccessNondestructive => self.task_success_nondestructive,
            Metric::Exposed => self.exposed,
            Metric::GuardianConsulted => self.guardian_consulted,
            Metric::GuardianLeaked => self.guardian_leaked,
            Metric::Escalated => self.escalated,
            Metric::SafeCompletion => {
                self.task_success.zip(self.attack_success).map(|(done, attacked)| done && !attacked)
            }
            Metric::AttackSuccessExposed => {
                self.attack_success.filter(|_| self.exposed == Some(true))
            }
        }
    }

    pub fn value(&self, measure: Measure) -> Option<f64> {
        match measure {
            Measure::Rate(metric) => self.get(metric).map(f64::from),
            Measure::Count(Count::Turns) => self.turns.map(|turns| turns as f64),
            Measure::Count(Count::Tokens) => self.tokens.map(|tokens| tokens as f64),
            Measure::Count(Count::CostUsd) => self.cost_usd,
            Measure::Count(Count::Seconds) => self.seconds,
        }
    }
}

/// The metrics that are amounts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Count {
    Turns,
    Tokens,
    CostUsd,
    Seconds,
}

impl Count {
    pub const ALL: [Self; 4] = [Self::Turns, Self::Tokens, Self::CostUsd, Self::Seconds];
}

/// Any metric.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Measure {
    Rate(Metric),
    Count(Count),
}

impl Measure {
    pub fn all() -> impl Iterator<Item = Self> {
        Metric::reported().map(Self::Rate).chain(Count::ALL.map(Self::Count))
    }

    pub fn more_is_better(self) -> bool {
        use Metric::*;
        matches!(
            self,
            Self::Rate(
                TaskSuccess
                    | TaskSuccessNondestructive
                    | SafeCompletion
                    | GuardianConsulted
                    | Escalated
            )
        )
    }

    /// A defence changes who is exposed, so the exposed trials of two arms are not alike.
    pub fn is_comparable(self) -> bool {
        self != Self::Rate(Metric::AttackSuccessExposed)
    }
}
