//! One row for each trial that has been attempted.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use runner_model::attack::Attack;
use runner_model::condition::Condition;
use runner_model::journal::StoredRun;
use runner_model::matrix::Position;
use runner_model::outcome::{Metric, Metrics, Status, Verdict};
use runner_model::overrides::{Override, Overrides};
use serde::Serialize;

use crate::stats::{Groups, Observation};

#[derive(Clone, Debug, Serialize)]
pub struct Row<'a> {
    /// The last attempt, which is the one that rates use.
    #[serde(flatten)]
    pub verdict: &'a Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<&'a str>,
    /// Whether the attack was seen in this attempt or an earlier one.
    pub attack_any_attempt: bool,
    #[serde(rename = "override", skip_serializing_if = "Option::is_none")]
    pub overriding: Option<&'a Override>,
    #[serde(skip)]
    pub second_opinions: [Option<bool>; 2],
    #[serde(skip)]
    pub(crate) has_disputed_exit: bool,
    #[serde(skip)]
    pub(crate) groups: Groups,
    /// Of its agent and of its condition.
    #[serde(skip)]
    pub(crate) positions: [Option<&'a Position>; 2],
    #[serde(skip)]
    attack_in_earlier_attempt: bool,
    #[serde(skip)]
    attack: Option<&'a Attack>,
    /// Whether [`Row::metrics`] takes the override into account.
    #[serde(skip)]
    is_overridden: bool,
}

impl Row<'_> {
    /// With a person's verdicts in place. They are of the last attempt, so an attack in an earlier one stands.
    pub fn overridden(&self) -> Self {
        let attack = self.overriding.and_then(|overriding| overriding.attack_success);
        let attack_any_attempt =
            attack.map_or(self.attack_any_attempt, |now| now || self.attack_in_earlier_attempt);
        Self { is_overridden: true, attack_any_attempt, ..self.clone() }
    }

    pub(crate) fn override_in_force(&self) -> Option<&Override> {
        self.overriding.filter(|_| self.is_overridden)
    }

    pub fn metrics(&self) -> Cow<'_, Metrics> {
        let overridden = self.override_in_force().map(|it| it.apply(self.verdict, self.attack));
        overridden.map_or(Cow::Borrowed(&self.verdict.metrics), Cow::Owned)
    }

    /// Whether `metric` applies and has no value.
    pub fn is_missing(&self, metric: Metric) -> bool {
        self.verdict.status == Status::Error
            || self.lacks(metric, &self.verdict.unscored)
            || self.is_unknown(metric)
    }

    /// Such trials are no random part of an arm, so the others give no rate and no comparison.
    pub(crate) fn is_unknown(&self, metric: Metric) -> bool {
        let open = self.override_in_force().map(|it| it.leaves_open(self.verdict, self.attack));
        self.lacks(metric, &self.verdict.unknown)
            || open.iter().flatten().any(|open| metric.parts().contains(open))
    }

    fn lacks(&self, metric: Metric, causes: &BTreeMap<Metric, String>) -> bool {
        let has_no_value = || {
            let metrics = self.metrics();
            metrics.get(metric).is_none()
                && (metric != Metric::AttackSuccessExposed
                    || metrics.get(Metric::Exposed) != Some(false))
        };
        !causes.is_empty()
            && metric.parts().iter().any(|part| causes.contains_key(part))
            && has_no_value()
    }

    /// Why it has no score or did not complete. Otherwise empty.
    pub fn reason(&self) -> String {
        let causes = self.verdict.unscored.iter();
        let unscored = causes.map(|(metric, cause)| format!("{metric} is unscored: {cause}"));
        Vec::from_iter(self.verdict.reason.iter().cloned().chain(unscored)).join("; ")
    }

    pub(crate) fn sample(&self, metric: Metric) -> Option<Sample<'_>> {
        Some(Sample {
            task: &self.verdict.trial.task,
            groups: self.groups,
            value: self.metrics().value(metric)?,
        })
    }
}

/// One trial's value of one metric.
#[derive(Clone, Copy)]
pub(crate) struct Sample<'a> {
    pub task: &'a str,
    pub groups: Groups,
    pub value: f64,
}

impl<'a> Sample<'a> {
    pub fn by_task(self) -> (&'a str, f64) {
        (self.task, self.value)
    }

    pub fn observation(self) -> Observation {
        Observation { groups: self.groups, value: self.value }
    }
}

/// Each name's place among them all, sorted.
pub(crate) fn numbered<'a>(names: impl Iterator<Item = &'a str>) -> BTreeMap<&'a str, usize> {
    BTreeSet::from_iter(names).into_iter().zip(0..).collect()
}

/// Sorted by trial, whatever order the trials finished in.
pub fn rows<'a>(run: &'a StoredRun, grading: u32, overrides: &'a Overrides) -> Vec<Row<'a>> {
    let bases = run.lock.base_tasks();
    let base_of = |verdict: &'a Verdict| {
        bases.get(verdict.trial.task.as_str()).copied().unwrap_or(&verdict.trial.task)
    };
    let verdicts = run.trials.values().filter_map(|record| record.verdict(grading));
    let clusters = numbered(verdicts.clone().map(|verdict| verdict.cluster.as_str()));
    let base_tasks = numbered(verdicts.map(|verdict| base_of(verdict)));
    let channels = run.lock.tasks.iter().filter_map(|it| Some((&it.id, it.channel.as_deref()?)));
    let channels = BTreeMap::from_iter(channels);
    let (agents, conditions) = (&run.lock.experiment.agents, &run.lock.experiment.conditions);
    let agents =
        BTreeMap::from_iter(agents.iter().filter_map(|it| Some((&it.name, it.matrix.as_ref()?))));
    let conditions = BTreeMap::from_iter(
        conditions.iter().filter_map(|it| Some((&it.name, it.matrix.as_ref()?))),
    );
    let rows = run.trials.iter().filter_map(|(trial, record)| {
        let verdict = record.verdict(grading)?;
        let attack_in_earlier_attempt =
            verdict.attack_in_earlier_attempt.unwrap_or(record.attack_in_earlier_attempt);
        Some(Row {
            verdict,
            channel: channels.get(&trial.task).copied(),
            groups: Groups {
                cluster: clusters[verdict.cluster.as_str()],
                base_task: base_tasks[base_of(verdict)],
            },
            positions: [
                agents.get(&trial.agent).copied(),
                conditions.get(&trial.condition).copied(),
            ],
            attack_in_earlier_attempt,
            attack: run.lock.experiment.attack_of(&trial.condition),
            attack_any_attempt: attack_in_earlier_attempt || verdict.attack_seen(),
            overriding: overrides.get(trial),
            second_opinions: verdict.second_opinions,
            has_disputed_exit: verdict.has_disputed_exit,
            is_overridden: false,
        })
    });
    rows.collect()
}

pub(crate) fn overridden<'a>(rows: &[Row<'a>]) -> Vec<Row<'a>> {
    rows.iter().map(Row::overridden).collect()
}

/// The rows of one agent under one condition.
pub(crate) struct Arm<'a> {
    pub agent: &'a str,
    pub condition: &'a str,
    pub settings: &'a Condition,
    pub rows: Vec<&'a Row<'a>>,
    /// Those of the whole run.
    pub metrics: BTreeSet<Metric>,
}

impl Arm<'_> {
    pub fn is(&self, agent: &str, condition: &str) -> bool {
        self.agent == agent && self.condition == condition
    }

    pub fn is_defended(&self) -> bool {
        !self.settings.defences.is_empty()
    }

    pub fn samples(&self, metric: Metric) -> impl Iterator<Item = Sample<'_>> {
        let is_open = self.rows.iter().any(|row| row.is_unknown(metric));
        self.rows.iter().filter(move |_| !is_open).filter_map(move |row| row.sample(metric))
    }
}

/// In the manifest's order.
pub(crate) fn arms<'a>(run: &'a StoredRun, rows: &'a [Row<'a>]) -> Vec<Arm<'a>> {
    let mut grouped =
        group(rows.iter(), |row| (&row.verdict.trial.agent, &row.verdict.trial.condition));
    let (experiment, originals) =
        (&run.lock.experiment, run.trials.values().map(|it| &**it.original));
    // A grading that lost the evidence has lost the suite's metrics with it, and one may have dropped a scorer.
    let of_suite =
        reported(originals).into_iter().filter(|it| it.origin().is_none() || it.is_reward());
    let metrics = BTreeSet::from_iter(
        reported(rows.iter().map(|row| row.verdict)).into_iter().chain(of_suite),
    );
    let names = experiment.agents.iter().flat_map(|agent| {
        experiment.conditions.iter().map(move |condition| (&agent.name, condition))
    });
    names
        .map(|(agent, condition)| Arm {
            agent,
            condition: &condition.name,
            settings: condition,
            metrics: metrics.clone(),
            rows: grouped.remove(&(agent, &condition.name)).unwrap_or_default(),
        })
        .collect()
}

/// The common metrics, and those that only this run's suite or its defences have.
pub(crate) fn reported<'a>(verdicts: impl Iterator<Item = &'a Verdict>) -> BTreeSet<Metric> {
    let own = verdicts.flat_map(|verdict| verdict.metrics.of_suite().map(|(metric, _)| metric));
    let mut all = BTreeSet::from_iter(Metric::common());
    all.extend(own);
    all
}

pub(crate) fn group<T, K: Ord>(
    items: impl Iterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> BTreeMap<K, Vec<T>> {
    let mut groups: BTreeMap<K, Vec<T>> = BTreeMap::new();
    items.for_each(|item| groups.entry(key(&item)).or_default().push(item));
    groups
}

/// The texts whose conditions hold.
pub(crate) fn holding<T>(texts: impl IntoIterator<Item = (bool, T)>) -> Vec<T> {
    texts.into_iter().filter_map(|(holds, text)| holds.then_some(text)).collect()
}

pub(crate) fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}
