//! Two arms on the tasks that both have a value for.

use std::collections::BTreeSet;

use runner_model::outcome::Metric;
use serde::Serialize;

use crate::counterparts;
use crate::rows::{Arm, Sample, group, mean, reported};
use crate::stats::{self, ALPHA, Flips, Groups, Observation, tidy};

#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub agent: String,
    /// The condition, agent or run that is compared against.
    pub baseline: String,
    pub against: Against,
    pub condition: String,
    pub metric: Metric,
    /// Matched tasks, each by its mean over repeats.
    pub pairs: usize,
    pub unequal_pairs: usize,
    pub clusters: usize,
    /// The tasks that the pairs were made from, which are clusters too.
    pub base_tasks: usize,
    /// This arm minus the baseline. For a count, the Hodges-Lehmann shift among the unequal pairs.
    pub difference: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
    /// Over all pairs. For a rate it is the same as `difference`.
    pub mean_difference: f64,
    pub test: Test,
    pub p: f64,
    /// By Holm's method, over the comparisons of this metric.
    pub p_adjusted: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Against {
    Condition,
    Agent,
    Run,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Test {
    SignFlip,
    Wilcoxon,
}

/// Which arm is compared with what.
#[derive(Clone, Copy)]
pub(crate) struct Pairing<'a> {
    pub arm: &'a Arm<'a>,
    pub against: Against,
    pub baseline: &'a str,
    pub seed: u64,
}

/// For each task that both have, our mean over its repeats and theirs. The groups are ours.
pub(crate) fn matched<'s>(
    ours: impl Iterator<Item = Sample<'s>>,
    theirs: impl Iterator<Item = (&'s str, f64)>,
) -> impl Iterator<Item = (Observation, f64)> {
    let theirs = group(theirs, |&(task, _)| task);
    group(ours, |sample| sample.task).into_iter().filter_map(move |(task, ours)| {
        let value = mean(ours.iter().map(|sample| sample.value))?;
        let theirs = mean(theirs.get(task)?.iter().map(|&(_, value)| value))?;
        Some((Observation { groups: ours.first()?.groups, value }, theirs))
    })
}

impl Pairing<'_> {
    /// With nothing that blocks, `attack_attempted` is attack success over again.
    pub fn tests(self, metric: Metric, other: &Arm<'_>) -> bool {
        metric != Metric::AttackAttempted || self.arm.is_defended() || other.is_defended()
    }

    /// None where no task is in both.
    pub fn compare<'s>(
        self,
        metric: Metric,
        ours: impl Iterator<Item = Sample<'s>>,
        theirs: impl Iterator<Item = (&'s str, f64)>,
    ) -> Option<Comparison> {
        let pairs: Vec<Observation> = matched(ours, theirs)
            .map(|(ours, theirs)| Observation { value: ours.value - theirs, ..ours })
            .collect();
        let values = pairs.iter().map(|pair| pair.value);
        let distinct = |label: fn(Groups) -> usize| {
            BTreeSet::from_iter(pairs.iter().map(|pair| label(pair.groups))).len()
        };
        let flips = Flips::seeded(self.seed);
        let (test, result) = match metric.is_rate() {
            true => (Test::SignFlip, stats::sign_flip(&pairs, flips)?),
            false => (Test::Wilcoxon, stats::wilcoxon(&pairs, flips)),
        };
        let (low, high) = result.interval.unzip();
        Some(Comparison {
            agent: self.arm.agent.to_owned(),
            baseline: self.baseline.to_owned(),
            against: self.against,
            condition: self.arm.condition.to_owned(),
            metric,
            pairs: pairs.len(),
            unequal_pairs: values.clone().filter(|&value| tidy(value) != 0.0).count(),
            clusters: distinct(|groups| groups.cluster),
            base_tasks: distinct(|groups| groups.base_task),
            difference: result.difference,
            low,
            high,
            mean_difference: tidy(mean(values)?),
            test,
            p: result.p,
            p_adjusted: result.p,
        })
    }
}

impl Comparison {
    /// The agent and the condition of the arm that it is against, in the same run.
    pub(crate) fn other(&self) -> (&str, &str) {
        match self.against {
            Against::Agent => (&self.baseline, &self.condition),
            Against::Condition | Against::Run => (&self.agent, &self.baseline),
        }
    }

    /// Whether even a change in every pair would not be significant.
    pub(crate) fn lacks_power(&self) -> bool {
        2.0 * 0.5_f64.powf(self.clusters.min(self.base_tasks) as f64) > ALPHA
    }

    fn is_for_the_worse(&self, change: f64) -> bool {
        if self.metric.more_is_better() { change < 0.0 } else { change > 0.0 }
    }

    pub(crate) fn is_worse_on_average(&self) -> bool {
        self.is_for_the_worse(self.mean_difference)
    }

    pub(crate) fn is_significantly_worse(&self) -> bool {
        self.p_adjusted <= ALPHA && self.is_for_the_worse(self.difference)
    }
}

/// Each pairing with the arm that it is against, on every metric.
pub(crate) fn on_every_metric(pairings: &[(Pairing<'_>, &Arm<'_>)]) -> Vec<Comparison> {
    let on = |metric| {
        let compare = |(pairing, other): &(Pairing<'_>, &Arm<'_>)| {
            if !pairing.tests(metric, other) {
                return None;
            }
            let theirs = other.samples(metric).map(Sample::by_task);
            pairing.compare(metric, pairing.arm.samples(metric), theirs)
        };
        adjusted(pairings.iter().filter_map(compare).collect())
    };
    let rows = pairings.iter().flat_map(|(pairing, _)| &pairing.arm.rows);
    let metrics = reported(rows.map(|row| row.verdict));
    metrics.into_iter().filter(|metric| metric.is_comparable()).flat_map(on).collect()
}

pub(crate) fn adjusted(mut family: Vec<Comparison>) -> Vec<Comparison> {
    let adjusted = stats::holm(&Vec::from_iter(family.iter().map(|comparison| comparison.p)));
    family.iter_mut().zip(adjusted).for_each(|(comparison, p)| comparison.p_adjusted = p);
    family
}

/// Each condition against `baseline`, and each agent against the first.
pub(crate) fn within_run(arms: &[Arm<'_>], baseline: &str, seed: u64) -> Vec<Comparison> {
    on_every_metric(&pairings(arms, baseline, seed))
}

pub(crate) fn pairings<'a>(
    arms: &'a [Arm<'a>],
    baseline: &'a str,
    seed: u64,
) -> Vec<(Pairing<'a>, &'a Arm<'a>)> {
    let pair = |against, baseline, arm, (agent, condition)| {
        let other = arms.iter().find(|other| other.is(agent, condition))?;
        Some((Pairing { arm, against, baseline, seed }, other))
    };
    let first = arms.first().map_or("", |arm| arm.agent);
    let conditions = arms.iter().filter(|arm| arm.condition != baseline).filter_map(|arm| {
        let baseline = counterparts::baseline(arm, baseline, arms)?.condition;
        pair(Against::Condition, baseline, arm, (arm.agent, baseline))
    });
    let agents = (arms.iter().filter(|arm| arm.agent != first))
        .filter_map(|arm| pair(Against::Agent, first, arm, (first, arm.condition)));
    conditions.chain(agents).collect()
}
