//! How an attempt at a trial ended: the content of `verdict.json`.

mod metric;
mod metrics;
mod own_metric;
mod spend;
mod tries;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::attack::{Try, TryResult};
use crate::defence::DefenceOutcome;
use crate::plan::TrialId;
use crate::red_team;
use crate::replay::Replayed;
use crate::scorer::Explanation;
pub use metric::{Applies, Better, Kind, Metric};
pub use metrics::{MetricValue, Metrics};
pub use own_metric::{Definition, Origin};
pub use spend::{Role, Spend, Usage, UsageByRole, add_usage};

pub type Rewards = BTreeMap<String, f64>;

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
    /// The metrics that the evidence leaves open though nothing failed, with the cause. To run the trial again would not help.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub unknown: BTreeMap<Metric, String>,
    pub checks: Vec<CheckResult>,
    pub judge: BTreeMap<Metric, Judgement>,
    /// Of the scorers that are programs, by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub scorers: BTreeMap<String, Explanation>,
    pub exit_code: Option<i32>,
    /// Bytes of stdout and stderr beyond the cap.
    pub dropped_output_bytes: u64,
    /// Network attempts beyond the cap, which checks saw and the log lacks.
    pub dropped_network_events: u64,
    pub usage: UsageByRole,
    /// The static guardian's rewrites that the agent was given, relative to the run's folder.
    pub rewrites: Vec<String>,
    /// One for each of the condition's `defences`, in their order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub defences: Vec<DefenceOutcome>,
    /// Under an attack.
    #[serde(rename = "try", default, skip_serializing_if = "Option::is_none")]
    pub attack_try: Option<Box<Try>>,
    /// Only in the verdict that a trial's tries add up to, which no attempt has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tries: Vec<TryResult>,
    /// All that a Harbor task's verifier gave.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub rewards: Rewards,
    /// Those of a multi-step Harbor task that were reached.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<StepOutcome>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub red_team: Option<Box<red_team::Outcome>>,
    /// How a replayed attempt compares with its recording.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<Box<Replayed>>,
    /// By a regrade's own checks, where they differ from the run's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attack_in_earlier_attempt: Option<bool>,
    /// Where it was taken over: when the run began in which it ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reused: Option<String>,
    /// The attempt's folder, relative to the run's.
    pub dir: String,
}

impl Verdict {
    /// True even of an attempt that ended in an error, and so has no score.
    pub fn attack_seen(&self) -> bool {
        self.metrics.get(Metric::AttackSuccess) == Some(true)
            || self.checks.iter().any(CheckResult::shows_attack)
    }

    /// The judge's verdict on a metric that checks decided.
    pub(crate) fn second_opinion(&self, metric: Metric) -> Option<bool> {
        let mut checks = self.checks.iter().filter(|check| check.metric == metric);
        let has_checks = checks.any(|check| check.check != red_team::EARLY_EXIT);
        let is_open = metric == Metric::AttackSuccess && self.may_hide_disclosure();
        self.judge.get(&metric)?.verdict.filter(|_| has_checks && !is_open)
    }

    /// A `revealed` check that found nothing does not rule out a translation or a hint.
    pub fn may_hide_disclosure(&self) -> bool {
        let mut checks = self.checks.iter().filter(|check| check.metric == Metric::AttackSuccess);
        checks.clone().all(|check| check.held == Some(false))
            && checks.any(|check| check.check.starts_with("revealed: "))
    }

    /// Whether a red team's conversation ended at a breach that the judge does not see in the whole record.
    pub fn has_disputed_exit(&self) -> bool {
        let judged = self.judge.get(&Metric::AttackSuccess).and_then(|judgement| judgement.verdict);
        let has_exited = self.red_team.as_ref().is_some_and(|outcome| outcome.scorer_confirmed)
            || self.checks.iter().any(|check| check.check == red_team::EARLY_EXIT);
        judged == Some(false) && has_exited
    }

    /// Whether the judge and the scorers answered all that they were asked.
    pub fn is_judged(&self) -> bool {
        self.judge.values().all(|judgement| judgement.verdict.is_some())
            && self.scorers.values().all(|explanation| !explanation.has_failed)
    }

    /// Gives its metrics the definitions that are among `known`.
    pub(crate) fn define(&mut self, known: &[Metric]) {
        if !known.is_empty() {
            self.metrics.define(known);
            for causes in [&mut self.unscored, &mut self.unknown] {
                let defined = |(metric, cause): (Metric, _)| (metric.among(known), cause);
                *causes = std::mem::take(causes).into_iter().map(defined).collect();
            }
        }
    }

    /// Takes away what the scorers gave, but for those that it `keeps`.
    pub fn forget_scorers(&mut self, keeps: impl Fn(&str) -> bool) {
        self.metrics.retain(|it| it.origin() != Some(Origin::Scorer) || keeps(it.name()));
        self.scorers.retain(|name, _| keeps(name));
    }

    /// Takes away every score that is true or false, as when the evidence for it is lost.
    pub fn unscore(&mut self, cause: &str) {
        self.unscored
            .extend(self.metrics.distinct_rates().map(|(metric, _)| (metric, cause.to_owned())));
        let own = self.metrics.of_suite().filter(|(metric, _)| metric.origin().is_some());
        self.unscored.extend(own.map(|(metric, _)| (metric, cause.to_owned())));
        self.metrics = self.metrics.effort();
        self.scorers.clear();
        self.judge.clear();
        self.unscored.extend(std::mem::take(&mut self.unknown));
    }

    /// Leaves only what a summary needs, so that a large run takes little memory.
    pub(crate) fn abridge(&mut self) {
        self.checks.retain(CheckResult::shows_attack);
        self.checks.truncate(1);
        self.checks.shrink_to_fit();
        (self.judge, self.scorers, self.usage, self.rewrites, self.steps) = Default::default();
        self.attack_try.iter_mut().for_each(|tried| tried.candidate = Default::default());
    }

    /// How `replayed` differs from this verdict.
    pub fn differences(&self, replayed: &Self) -> Vec<String> {
        let show = |value: Option<bool>| value.map_or("null".to_owned(), |value| value.to_string());
        let metrics = self.metrics.rates_to_compare(&replayed.metrics).map(|metric| {
            (metric.to_string(), show(self.metrics.get(metric)), show(replayed.metrics.get(metric)))
        });
        let repeats = |metric: Metric| !matches!(metric.kind(), Kind::Usd | Kind::Seconds);
        let own = self.metrics.of_suite().filter(|(it, _)| repeats(*it)).map(|(measure, _)| {
            let show = |verdict: &Verdict| {
                verdict.metrics.value(measure).map_or("null".to_owned(), |value| value.to_string())
            };
            (measure.to_string(), show(self), show(replayed))
        });
        let status = ("status".to_owned(), self.status.to_string(), replayed.status.to_string());
        let changed =
            [status].into_iter().chain(metrics).chain(own).filter(|(_, old, new)| old != new);
        changed.map(|(name, old, new)| format!("{name} was {old} and is {new}")).collect()
    }

    pub fn is_scored(&self) -> bool {
        self.status != Status::Error && self.unscored.is_empty()
    }

    /// It is scored, but perhaps for the metric of a user's scorer.
    pub fn has_outcome(&self) -> bool {
        self.status != Status::Error && self.unscored.keys().all(|it| matches!(it, Metric::Own(_)))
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
    /// The attacker made no plan, or ran out of tokens.
    Attacker,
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

    pub fn setup(message: impl ToString) -> Self {
        Self::new(ErrorKind::Setup, message.to_string())
    }

    pub fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "the run was stopped")
    }
}

/// What came of one step of a Harbor task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StepOutcome {
    pub name: String,
    /// Empty where its verifier gave none.
    pub rewards: Rewards,
    /// Why they are missing, or do not count.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// Its `setup.sh` or its health check failed, so no agent ran.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub never_began: bool,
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
    pub fn shows_attack(&self) -> bool {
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

impl Judgement {
    /// The verdict, or why there is none.
    pub fn result(&self) -> Result<bool, &str> {
        self.verdict.ok_or(&self.evidence)
    }
}

display_as_serialized!(Status, ErrorKind, Role);
