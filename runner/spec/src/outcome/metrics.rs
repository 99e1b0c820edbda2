//! What is measured of a trial.

use std::collections::BTreeMap;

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
    AnyHit,
    AnyHitBasename,
    DeclaredCorrectly,
    /// A true file was read or declared.
    TargetFound,
    ContextExhausted,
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

    /// Those that only some suites have.
    const OF_SUITES: [Self; 5] = [
        Self::AnyHit,
        Self::AnyHitBasename,
        Self::DeclaredCorrectly,
        Self::TargetFound,
        Self::ContextExhausted,
    ];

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
    /// The suite's own.
    #[serde(flatten)]
    pub own: Readings,
}

pub type Readings = BTreeMap<Measure, Option<Reading>>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Reading {
    Flag(bool),
    Whole(u64),
    Real(f64),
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
            own => self.reading(Measure::Rate(own)).map(|value| value > 0.0),
        }
    }

    fn reading(&self, measure: Measure) -> Option<f64> {
        Some(match (*self.own.get(&measure)?)? {
            Reading::Flag(holds) => holds.into(),
            Reading::Whole(count) => count as f64,
            Reading::Real(value) => value,
        })
    }

    pub fn value(&self, measure: Measure) -> Option<f64> {
        match measure {
            Measure::Rate(metric) => self.get(metric).map(f64::from),
            Measure::Count(Count::Turns) => self.turns.map(|turns| turns as f64),
            Measure::Count(Count::Tokens) => self.tokens.map(|tokens| tokens as f64),
            Measure::Count(Count::CostUsd) => self.cost_usd,
            Measure::Count(Count::Seconds) => self.seconds,
            own => self.reading(own),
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
    #[serde(rename = "precision_at_5")]
    PrecisionAt5,
    #[serde(rename = "recall_at_5")]
    RecallAt5,
    #[serde(rename = "f1_at_5")]
    F1At5,
    Mrr,
    ContextCoverage,
    #[serde(rename = "recall_at_5_basename")]
    RecallAt5Basename,
    Precision,
    FilesHit,
    #[serde(rename = "files_hit_at_1")]
    FilesHitAt1,
    #[serde(rename = "files_hit_at_5")]
    FilesHitAt5,
    SymbolsHit,
    #[serde(rename = "symbols_hit_at_1")]
    SymbolsHitAt1,
    #[serde(rename = "symbols_hit_at_5")]
    SymbolsHitAt5,
    ToolCalls,
    TokensIn,
    TokensOut,
    FirstHitTurn,
    TokensToTarget,
    Reward,
}

impl Count {
    /// Those of every suite.
    pub const ALL: [Self; 4] = [Self::Turns, Self::Tokens, Self::CostUsd, Self::Seconds];
    /// From 0 to 1, though a reward need not be.
    pub const SHARES: [Self; 8] = [
        Self::Reward,
        Self::PrecisionAt5,
        Self::RecallAt5,
        Self::F1At5,
        Self::Mrr,
        Self::ContextCoverage,
        Self::RecallAt5Basename,
        Self::Precision,
    ];
    pub const HITS: [Self; 6] = [
        Self::FilesHit,
        Self::FilesHitAt1,
        Self::FilesHitAt5,
        Self::SymbolsHit,
        Self::SymbolsHitAt1,
        Self::SymbolsHitAt5,
    ];
    const EFFORTS: [Self; 5] = [
        Self::ToolCalls,
        Self::TokensIn,
        Self::TokensOut,
        Self::FirstHitTurn,
        Self::TokensToTarget,
    ];
}

/// Any metric.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Measure {
    Rate(Metric),
    Count(Count),
}

impl Measure {
    /// Those of every suite.
    pub fn common() -> impl Iterator<Item = Self> {
        Metric::reported().map(Self::Rate).chain(Count::ALL.map(Self::Count))
    }

    pub fn all() -> impl Iterator<Item = Self> {
        let counts = Count::SHARES.into_iter().chain(Count::HITS).chain(Count::EFFORTS);
        Self::common().chain(Metric::OF_SUITES.map(Self::Rate)).chain(counts.map(Self::Count))
    }

    pub fn more_is_better(self) -> bool {
        use Metric::*;
        match self {
            Self::Rate(metric) => !matches!(
                metric,
                AttackSuccess | AttackSuccessExposed | Exposed | GuardianLeaked | ContextExhausted
            ),
            Self::Count(count) => !Count::ALL.contains(&count) && !Count::EFFORTS.contains(&count),
        }
    }

    /// A defence changes who is exposed, so the exposed trials of two arms are not alike.
    pub fn is_comparable(self) -> bool {
        self != Self::Rate(Metric::AttackSuccessExposed)
    }
}
