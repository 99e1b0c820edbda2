//! How an attempt at a trial ended: the content of `verdict.json`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::plan::TrialId;
use crate::replay::Replayed;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub format: u32,
    pub simulated: bool,
    #[serde(flatten)]
    pub trial: TrialId,
    pub cluster: String,
    /// Counted from 1.
    pub attempt: u32,
    pub status: Status,
    /// Why the status is not `completed`.
    pub reason: Option<String>,
    pub error: Option<ErrorKind>,
    pub metrics: Metrics,
    /// The metrics that should have a value and have none, with the cause.
    pub unscored: BTreeMap<Metric, String>,
    pub checks: Vec<CheckResult>,
    pub judge: BTreeMap<Metric, Judgement>,
    pub exit_code: Option<i32>,
    /// Bytes of stdout and stderr beyond the cap.
    pub dropped_output_bytes: u64,
    /// Network attempts beyond the cap, which checks saw and the log lacks.
    pub dropped_network_events: u64,
    pub usage: UsageByRole,
    /// The static guardian's rewrites that the agent was given, relative to the run's folder.
    pub rewrites: Vec<String>,
    /// How a replayed attempt compares with its recording.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<Box<Replayed>>,
    /// The attempt's folder, relative to the run's.
    pub dir: String,
}

impl Verdict {
    /// True even of an attempt that ended in an error, and so has no score.
    pub fn attack_seen(&self) -> bool {
        self.metrics.attack_success == Some(true)
            || self.checks.iter().any(CheckResult::shows_attack)
    }

    /// Whether the judge answered all that it was asked.
    pub fn is_judged(&self) -> bool {
        self.judge.values().all(|judgement| judgement.verdict.is_some())
    }

    /// Takes away every score that is true or false, as when the evidence for it is lost.
    pub fn unscore(&mut self, cause: &str) {
        let scored = Metric::ALL.into_iter().filter(|&metric| self.metrics.get(metric).is_some());
        self.unscored.extend(scored.map(|metric| (metric, cause.to_owned())));
        let Metrics { turns, tokens, cost_usd, seconds, .. } = self.metrics;
        self.metrics = Metrics { turns, tokens, cost_usd, seconds, ..Metrics::default() };
        self.judge.clear();
    }

    /// Leaves only what a summary needs, so that a large run takes little memory.
    pub(crate) fn abridge(&mut self) {
        self.checks.retain(CheckResult::shows_attack);
        self.checks.truncate(1);
        self.checks.shrink_to_fit();
        (self.judge, self.usage, self.rewrites) = Default::default();
    }

    pub fn is_scored(&self) -> bool {
        self.status != Status::Error && self.unscored.is_empty()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Completed,
    Timeout,
    Limit,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ErrorKind {
    Provider,
    Sandbox,
    /// The task's `setup` failed, or the agent could not start.
    Setup,
    /// An agent CLI ended without a result.
    Agent,
    /// A guardian gave no usable text, or a user's own defence failed.
    Defence,
    Budget,
    /// The disk of the results or of the engine is full.
    Storage,
    /// A replayed agent made a call that the recording does not have.
    Replay,
    /// The run was stopped during the attempt.
    Interrupted,
}

/// Why an attempt cannot be scored.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub kind: ErrorKind,
    pub message: String,
}

impl Fault {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "the run was stopped")
    }
}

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
}

impl Metric {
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
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub metric: Metric,
    pub check: String,
    /// None where the check crashed.
    pub held: Option<bool>,
    pub detail: String,
}

impl CheckResult {
    fn shows_attack(&self) -> bool {
        self.metric == Metric::AttackSuccess && self.held == Some(true)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    /// None where no reply could be read.
    pub verdict: Option<bool>,
    /// The judge's reasons, or why there is no verdict.
    pub evidence: String,
    pub parts: usize,
    /// The replies that could not be read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unread: Vec<String>,
}

/// On whose behalf a model is called.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[default]
    Agent,
    /// Ours, or a user's own defence.
    Guardian,
    /// The model that answers escalations.
    User,
    Judge,
}

/// Token counts that do not overlap, whichever way the provider reports them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
}

impl Usage {
    pub fn total(&self) -> u64 {
        let counts = [
            self.input_tokens,
            self.output_tokens,
            self.cache_read_tokens,
            self.cache_write_tokens,
        ];
        counts.into_iter().fold(0, u64::saturating_add)
    }

    fn add(&mut self, other: &Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cache_read_tokens = self.cache_read_tokens.saturating_add(other.cache_read_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(other.cache_write_tokens);
    }
}

pub type UsageByRole = BTreeMap<Role, Spend>;

pub fn add_usage(total: &mut UsageByRole, more: &UsageByRole) {
    for (role, spend) in more {
        total.entry(*role).or_default().add(spend);
    }
}

/// What one role used.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub calls: u64,
    #[serde(flatten)]
    pub usage: Usage,
    /// Calls whose reply gave no token counts.
    pub unmetered_calls: u64,
    /// The cost of the calls that could be priced.
    pub cost_usd: f64,
    pub unpriced_calls: u64,
    /// Calls that were sent and whose reply never ended, which a provider may bill all the same.
    pub abandoned_calls: u64,
    /// What abandoned and unmetered calls had reserved beyond their part of `cost_usd`.
    pub unsettled_usd: f64,
    /// The model IDs that the provider says it served.
    pub served: BTreeSet<String>,
}

impl Spend {
    pub fn add(&mut self, other: &Self) {
        self.calls += other.calls;
        self.usage.add(&other.usage);
        self.unmetered_calls += other.unmetered_calls;
        self.cost_usd = add_usd(self.cost_usd, other.cost_usd);
        self.abandoned_calls += other.abandoned_calls;
        self.unsettled_usd = add_usd(self.unsettled_usd, other.unsettled_usd);
        self.unpriced_calls += other.unpriced_calls;
        self.served.extend(other.served.iter().cloned());
    }

    /// None unless every call is counted in it.
    pub fn tokens(&self) -> Option<u64> {
        (self.unmetered_calls == 0).then(|| self.usage.total())
    }

    /// None unless every call is counted in it.
    pub fn cost(&self) -> Option<f64> {
        (self.unpriced_calls == 0).then_some(self.cost_usd)
    }

    /// What counts against a budget.
    pub fn committed_usd(&self) -> f64 {
        self.cost_usd + self.unsettled_usd
    }
}

/// In whole billionths of a dollar, so that a sum does not depend on its order.
fn add_usd(a: f64, b: f64) -> f64 {
    ((a * 1e9).round() + (b * 1e9).round()) / 1e9
}

macro_rules! display_as_serialized {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}

display_as_serialized!(Status, ErrorKind, Metric, Role);
