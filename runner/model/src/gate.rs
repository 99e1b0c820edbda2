//! `expect:` in a manifest: what a run's numbers must meet.

use serde::{Deserialize, Serialize};

use crate::outcome::{Metric, Metrics};
use crate::plan::TrialId;

/// In `not_worse_than`, the latest finished run beside this one.
pub const PREVIOUS: &str = "previous";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    pub metric: Metric,
    /// With none, it holds for each.
    pub agent: Option<String>,
    pub condition: Option<String>,
    pub rule: Rule,
    /// The share of an arm's planned trials that may lack a score.
    pub max_unscored: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    AtMost(f64),
    AtLeast(f64),
    /// A run or a folder of runs, as the manifest wrote it.
    NotWorseThan(String),
}

impl Gate {
    pub fn covers(&self, agent: &str, condition: &str) -> bool {
        self.agent.as_deref().is_none_or(|own| own == agent)
            && self.condition.as_deref().is_none_or(|own| own == condition)
    }
}

/// A file under `references/`: the scores of a run that a gate compares with, so that a report needs no other folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reference {
    pub format: u32,
    /// When that run began. None on the first night, when a folder of runs has no earlier one.
    pub created: Option<String>,
    pub scores: Vec<Score>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Score {
    #[serde(flatten)]
    pub trial: TrialId,
    pub metrics: Metrics,
    pub attack_any_attempt: bool,
}
