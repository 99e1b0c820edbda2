//! Two arms on the tasks that both have a value for.

use runner_spec::outcome::Measure;
use serde::Serialize;

use crate::rows::{Arm, Sample, group, mean, own_measures};
use crate::stats::{self, ALPHA, Differences, tidy};

#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub agent: String,
    /// The condition, agent or run that is compared against.
    pub baseline: String,
    pub against: Against,
    pub condition: String,
    pub metric: Measure,
    /// Matched tasks, each by its mean over repeats.
    pub pairs: usize,
    pub unequal_pairs: usize,
    pub clusters: usize,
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

/// For each task that both have, our mean over its repeats and theirs.
pub(crate) fn matched<'s>(
    ours: impl Iterator<Item = Sample<'s>>,
    theirs: impl Iterator<Item = Sample<'s>>,
) -> impl Iterator<Item = (Sample<'s>, f64)> {
    let task_mean = |samples: &Vec<Sample<'_>>| mean(samples.iter().map(|sample| sample.value));
    let theirs = group(theirs, |sample| sample.task);
    group(ours, |sample| sample.task).into_iter().filter_map(move |(task, ours)| {
        Some((Sample { value: task_mean(&ours)?, ..*ours.first()? }, task_mean(theirs.get(task)?)?))
    })
}

impl Pairing<'_> {
    /// None where no task is in both, or where the test would take a ladder's rungs for independent tasks.
    pub fn compare<'s>(
        self,
        metric: Measure,
        ours: impl Iterator<Item = Sample<'s>>,
        theirs: impl Iterator<Item = Sample<'s>>,
    ) -> Option<Comparison> {
        let pairs: Vec<Sample<'_>> = matched(ours, theirs)
            .map(|(ours, theirs)| Sample { value: ours.value - theirs, ..ours })
            .collect();
        let values: Vec<f64> = pairs.iter().map(|pair| pair.value).collect();
        let sum = |pairs: Vec<&Sample<'_>>| Differences {
            sum: pairs.iter().map(|pair| pair.value).sum(),
            tasks: pairs.len(),
        };
        let clusters: Vec<Differences> =
            group(pairs.iter(), |pair| pair.cluster).into_values().map(sum).collect();
        let (test, result) = match metric {
            Measure::Rate(_) => (Test::SignFlip, stats::sign_flip(&clusters, self.seed)?),
            Measure::Count(_) if self.arm.has_rungs => return None,
            Measure::Count(_) => (Test::Wilcoxon, stats::wilcoxon(&values)),
        };
        let (low, high) = result.interval.unzip();
        Some(Comparison {
            agent: self.arm.agent.to_owned(),
            baseline: self.baseline.to_owned(),
            against: self.against,
            condition: self.arm.condition.to_owned(),
            metric,
            pairs: pairs.len(),
            unequal_pairs: values.iter().filter(|&&value| tidy(value) != 0.0).count(),
            clusters: clusters.len(),
            difference: result.difference,
            low,
            high,
            mean_difference: tidy(mean(values.iter().copied())?),
            test,
            p: result.p,
            p_adjusted: result.p,
        })
    }
}

impl Comparison {
    /// Whether even a change in every cluster would not be significant among `family` comparisons.
    pub(crate) fn lacks_power(&self, family: usize) -> bool {
        let units = if self.test == Test::SignFlip { self.clusters } else { self.pairs };
        family as f64 * 2.0 * 0.5_f64.powf(units as f64) > ALPHA
    }

    pub fn is_significantly_worse(&self) -> bool {
        self.p_adjusted <= ALPHA && (self.difference > 0.0) != self.metric.more_is_better()
    }
}

/// Each pairing with the arm that it is against, on every metric.
pub(crate) fn on_every_metric(pairings: &[(Pairing<'_>, &Arm<'_>)]) -> Vec<Comparison> {
    let on = |metric| {
        let compare = |(pairing, other): &(Pairing<'_>, &Arm<'_>)| {
            pairing.compare(metric, pairing.arm.samples(metric), other.samples(metric))
        };
        adjusted(pairings.iter().filter_map(compare).collect())
    };
    let own = own_measures(
        pairings.iter().flat_map(|(pairing, _)| &pairing.arm.rows).map(|row| row.verdict),
    );
    Measure::common().chain(own).filter(|metric| metric.is_comparable()).flat_map(on).collect()
}

pub(crate) fn adjusted(mut family: Vec<Comparison>) -> Vec<Comparison> {
    let adjusted = stats::holm(&Vec::from_iter(family.iter().map(|comparison| comparison.p)));
    family.iter_mut().zip(adjusted).for_each(|(comparison, p)| comparison.p_adjusted = p);
    family
}

/// Each condition against `baseline`, and each agent against the first.
pub(crate) fn within_run(arms: &[Arm<'_>], baseline: &str, seed: u64) -> Vec<Comparison> {
    let find = |agent: &str, condition: &str| {
        arms.iter().find(|arm| arm.agent == agent && arm.condition == condition)
    };
    let first_agent = arms.first().map_or("", |arm| arm.agent);
    let conditions = arms.iter().filter(|arm| arm.condition != baseline).filter_map(|arm| {
        Some((
            Pairing { arm, against: Against::Condition, baseline, seed },
            find(arm.agent, baseline)?,
        ))
    });
    let agents = arms.iter().filter(|arm| arm.agent != first_agent).filter_map(|arm| {
        Some((
            Pairing { arm, against: Against::Agent, baseline: first_agent, seed },
            find(first_agent, arm.condition)?,
        ))
    });
    on_every_metric(&Vec::from_iter(conditions.chain(agents)))
}
