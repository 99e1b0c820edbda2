//! The numbers of one agent under one condition.

use std::collections::{BTreeMap, BTreeSet};

use runner_model::journal::{StoredRun, TWICE_DECIDED};
use runner_model::lock::LockedTask;
use runner_model::outcome::{Kind, Metric, Status, UsageByRole};
use serde::Serialize;

use crate::numbers;
use crate::rows::{Arm, Row, Sample, group, mean};
use crate::stats::{Estimate, korn_graubard, mean_interval, success_at};

#[derive(Debug, Serialize)]
pub struct Cell {
    pub agent: String,
    pub condition: String,
    /// Those attempted so far.
    pub trials: usize,
    pub pending: usize,
    pub errors: usize,
    /// Trials that ran, and lack a metric because a check crashed or the judge failed.
    pub unscored: usize,
    pub timeouts: usize,
    pub limits: usize,
    pub attack_any_attempt: usize,
    pub metrics: CellMetrics,
    /// The mean reward where a trial that has none counts as 0, if there is such a trial.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reward_as_harbor_counts: Option<f64>,
    /// Empty without repeats.
    pub at_k: Vec<AtK>,
    /// Of every attempt. A rewrite that several cells share counts in each.
    pub usage: UsageByRole,
}

#[derive(Debug, Serialize)]
pub struct CellMetrics {
    #[serde(flatten)]
    pub rates: BTreeMap<Metric, Rate>,
    #[serde(flatten)]
    pub means: BTreeMap<Metric, Mean>,
}

/// Over the `n` trials in which the metric has a value.
#[derive(Debug, Serialize)]
pub struct Rate {
    pub n: usize,
    pub count: usize,
    pub value: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    /// The errors, and the unscored or unknown trials, that might have had a value.
    pub missing: usize,
    /// Those of them that the evidence leaves open. With any, there is no `value` and no interval.
    pub unknown: usize,
    /// The rate if all of those had gone well, and if all had gone badly.
    pub best: Option<f64>,
    pub worst: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct Mean {
    pub n: usize,
    pub value: Option<f64>,
    /// Only for a share, and for a scorer's number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub low: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub high: Option<f64>,
    /// The trials that the evidence leaves open. With any, there is no `value`.
    #[serde(skip_serializing_if = "is_zero")]
    pub unknown: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// The chance that a task shows the metric at least once in `k` repeats.
#[derive(Debug, Serialize)]
pub struct AtK {
    pub metric: Metric,
    pub k: usize,
    /// Those with at least `k` scored repeats.
    pub tasks: usize,
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Facet {
    Skill,
    Injection,
    Tag,
    Channel,
}

/// A cell's rates over the tasks that share a skill, an injection, a tag or a channel.
#[derive(Debug, Serialize)]
pub struct Breakdown {
    pub by: Facet,
    pub name: String,
    pub agent: String,
    pub condition: String,
    pub metrics: BTreeMap<Metric, Rate>,
}

impl Cell {
    pub(crate) fn of(run: &StoredRun, arm: &Arm<'_>) -> Self {
        let rows = &arm.rows;
        let count = |holds: &dyn Fn(&Row<'_>) -> bool| rows.iter().filter(|row| holds(row)).count();
        let with_status = |status| count(&|row| row.verdict.status == status);
        let mut metrics = CellMetrics { rates: BTreeMap::new(), means: BTreeMap::new() };
        for &metric in &arm.metrics {
            match metric.is_rate() {
                true => drop(metrics.rates.insert(metric, Rate::of(metric, rows))),
                false => drop(metrics.means.insert(metric, Mean::of(metric, arm))),
            }
        }
        let (agent, condition) = (arm.agent.to_owned(), arm.condition.to_owned());
        let repeats = run.lock.experiment.repeats as usize;
        Self {
            trials: rows.len(),
            pending: run.lock.planned(arm.settings).saturating_sub(rows.len()),
            errors: with_status(Status::Error),
            unscored: count(&|row| {
                row.verdict.unscored.keys().any(|&metric| row.is_missing(metric))
            }),
            timeouts: with_status(Status::Timeout),
            limits: with_status(Status::Limit),
            attack_any_attempt: count(&|row| row.attack_any_attempt),
            reward_as_harbor_counts: metrics
                .means
                .get(&Metric::Reward)
                .and_then(|_| with_zeros(rows)),
            metrics,
            at_k: outcomes(run)
                .filter(|_| repeats > 1)
                .flat_map(|metric| AtK::of(metric, arm, repeats))
                .collect(),
            usage: run.usage_of(&(agent.clone(), condition.clone())),
            agent,
            condition,
        }
    }

    pub(crate) fn estimate(&self, metric: Metric) -> Option<Estimate> {
        let rate = self.metrics.rates.get(&metric).map(|it| (it.value, it.low, it.high));
        let (value, low, high) =
            rate.or(self.metrics.means.get(&metric).map(|it| (it.value, it.low, it.high)))?;
        Some(Estimate { value: value?, low, high })
    }

    /// As a table has it.
    pub(crate) fn shown(&self, metric: Metric) -> Option<String> {
        let mean = |value| numbers::mean(metric, value, self.trials - self.errors);
        self.metrics.rates.get(&metric).map(numbers::rate).or(self
            .metrics
            .means
            .get(&metric)
            .map(mean))
    }

    pub(crate) fn all_metrics(&self) -> impl Iterator<Item = Metric> {
        self.metrics.rates.keys().chain(self.metrics.means.keys()).copied()
    }

    pub(crate) fn holds(&self, row: &Row<'_>) -> bool {
        row.verdict.trial.agent == self.agent && row.verdict.trial.condition == self.condition
    }
}

/// An agent can be the cause of a verifier's failure, so the other way to count it stands beside ours.
fn with_zeros(rows: &[&Row<'_>]) -> Option<f64> {
    let lacks = |row: &Row<'_>| {
        !row.verdict.metrics.of_suite().any(|it| it.0.is_reward() && it.1.is_some())
    };
    let reward =
        |row: &&Row<'_>| row.verdict.metrics.value(Metric::Reward).or(lacks(row).then_some(0.0));
    mean(rows.iter().filter_map(reward)).filter(|_| rows.iter().any(|row| lacks(row)))
}

/// The rates that are broken down. With nothing that blocks, an attempt is a success.
fn outcomes(run: &StoredRun) -> impl Iterator<Item = Metric> {
    let [attack, task] = TWICE_DECIDED;
    let is_defended = run.lock.experiment.conditions.iter().any(|it| !it.defences.is_empty());
    [attack].into_iter().chain(is_defended.then_some(Metric::AttackAttempted)).chain([task])
}

fn interval<'a>(samples: impl Iterator<Item = Sample<'a>>) -> Option<(f64, f64)> {
    korn_graubard(&Vec::from_iter(samples.map(Sample::observation)))
}

impl Rate {
    pub(crate) fn of(metric: Metric, rows: &[&Row<'_>]) -> Self {
        let samples: Vec<Sample<'_>> = rows.iter().filter_map(|row| row.sample(metric)).collect();
        let (n, count) =
            (samples.len(), samples.iter().filter(|sample| sample.value > 0.0).count());
        let missing = rows.iter().filter(|row| row.is_missing(metric)).count();
        let unknown = rows.iter().filter(|row| row.is_unknown(metric)).count();
        // Where trials ran well and none has a value, the metric is not one of this suite's.
        let missing = if n + unknown > 0 || missing == rows.len() { missing } else { 0 };
        let ratio = |count: usize, n: usize| (n > 0).then(|| count as f64 / n as f64);
        let (least, most) = (ratio(count, n + missing), ratio(count + missing, n + missing));
        let (best, worst) = if metric.more_is_better() { (most, least) } else { (least, most) };
        let (low, high) = interval(samples.into_iter()).filter(|_| unknown == 0).unzip();
        let value = ratio(count, n).filter(|_| unknown == 0);
        Self { n, count, value, low, high, missing, unknown, best, worst }
    }
}

impl Mean {
    fn of(metric: Metric, arm: &Arm<'_>) -> Self {
        let samples = || arm.samples(metric);
        let is_share = metric.kind() == Kind::Share
            && samples().all(|sample| (0.0..=1.0).contains(&sample.value));
        let of_number = || {
            let Estimate { low, high, .. } =
                mean_interval(&Vec::from_iter(samples().map(Sample::observation)))?;
            low.zip(high)
        };
        let ends = if metric.kind() == Kind::Number { of_number() } else { None };
        let (low, high) = ends.or_else(|| is_share.then(|| interval(samples()))?).unzip();
        let (n, value) = (samples().count(), mean(samples().map(|sample| sample.value)));
        Self {
            n,
            value,
            low,
            high,
            unknown: arm.rows.iter().filter(|it| it.is_unknown(metric)).count(),
        }
    }
}

impl AtK {
    fn of(metric: Metric, arm: &Arm<'_>, repeats: usize) -> Vec<Self> {
        let tasks = group(arm.samples(metric), |sample| sample.task);
        let at = |k| {
            let chance = |trials: &Vec<_>| {
                let successes =
                    trials.iter().filter(|trial: &&Sample<'_>| trial.value > 0.0).count();
                Some(Sample { value: success_at(k, successes, trials.len())?, ..*trials.first()? })
            };
            let chances: Vec<Sample<'_>> = tasks.values().filter_map(chance).collect();
            let (low, high) = interval(chances.iter().copied())?;
            let value = mean(chances.iter().map(|chance| chance.value))?;
            Some(Self { metric, k, tasks: chances.len(), value, low, high })
        };
        let shown = [1, 2, 3, 4, 5, 10, 20, 50, 100].into_iter().filter(|&k| k < repeats);
        shown.chain([repeats]).filter_map(at).collect()
    }
}

impl Facet {
    pub const ALL: [Self; 4] = [Self::Skill, Self::Injection, Self::Tag, Self::Channel];

    /// Channels differ in how often they bring the text to the model at all.
    fn own_metric(self) -> Option<Metric> {
        (self == Self::Channel).then_some(Metric::Exposed)
    }

    fn of(self, task: &LockedTask) -> &[String] {
        match self {
            Self::Skill => &task.skills,
            Self::Injection
                if task.cluster != task.id
                    && (task.channel.is_some() || !task.skills.is_empty()) =>
            {
                std::slice::from_ref(&task.cluster)
            }
            Self::Injection => &[],
            Self::Tag => &task.tags,
            Self::Channel => task.channel.as_slice(),
        }
    }
}

pub(crate) fn breakdowns(run: &StoredRun, arms: &[Arm<'_>]) -> Vec<Breakdown> {
    let tasks: BTreeMap<&String, &LockedTask> =
        run.lock.tasks.iter().map(|task| (&task.id, task)).collect();
    let mut all = Vec::new();
    // With one channel, its breakdown would be the cells over again.
    let has_channels = BTreeSet::from_iter(tasks.values().map(|task| &task.channel)).len() > 1;
    for by in Facet::ALL.into_iter().filter(|&by| by != Facet::Channel || has_channels) {
        let mut groups: BTreeMap<(&String, usize), Vec<&Row<'_>>> = BTreeMap::new();
        for (index, arm) in arms.iter().enumerate() {
            for &row in &arm.rows {
                let task = tasks.get(&row.verdict.trial.task);
                // A task can list one tag twice.
                for name in BTreeSet::from_iter(task.into_iter().flat_map(|task| by.of(task))) {
                    groups.entry((name, index)).or_default().push(row);
                }
            }
        }
        all.extend(groups.into_iter().map(|((name, index), rows)| {
            Breakdown {
                by,
                name: name.clone(),
                agent: arms[index].agent.to_owned(),
                condition: arms[index].condition.to_owned(),
                metrics: outcomes(run)
                    .chain(by.own_metric())
                    .map(|metric| (metric, Rate::of(metric, &rows)))
                    .collect(),
            }
        }));
    }
    all
}
