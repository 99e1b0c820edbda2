//! One trial's values of its metrics.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Applies, Metric};

/// A metric that applies and has no value is `None`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metrics(BTreeMap<Metric, Option<MetricValue>>);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum MetricValue {
    Flag(bool),
    Whole(u64),
    Real(f64),
}

impl From<bool> for MetricValue {
    fn from(holds: bool) -> Self {
        Self::Flag(holds)
    }
}

impl From<u64> for MetricValue {
    fn from(count: u64) -> Self {
        Self::Whole(count)
    }
}

impl From<f64> for MetricValue {
    fn from(amount: f64) -> Self {
        Self::Real(amount)
    }
}

impl Default for Metrics {
    fn default() -> Self {
        Self(Metric::stored().map(|metric| (metric, None)).collect())
    }
}

impl Metrics {
    /// Of a rate.
    pub fn get(&self, metric: Metric) -> Option<bool> {
        self.value(metric).map(|value| value > 0.0)
    }

    /// A rate's is 0 or 1.
    pub fn value(&self, metric: Metric) -> Option<f64> {
        if let Applies::From([first, second], work_out) = metric.applies() {
            return work_out(self.get(first)?, self.get(second)?).map(f64::from);
        }
        // A verifier often names its rewards only on its way to a pass. Harbor counts the others as 0 too.
        if metric != Metric::Reward && metric.is_reward() && !self.0.contains_key(&metric) {
            return self.0.iter().any(|(it, own)| it.is_reward() && own.is_some()).then_some(0.0);
        }
        // Format 1 has no such metric, and nothing that blocks.
        let stored = self.0.get(&metric).or_else(|| {
            self.0.get(&Metric::AttackSuccess).filter(|_| metric == Metric::AttackAttempted)
        });
        Some(match (*stored?)? {
            MetricValue::Flag(holds) => holds.into(),
            MetricValue::Whole(count) => count as f64,
            MetricValue::Real(amount) => amount,
        })
    }

    pub fn set(&mut self, metric: Metric, value: Option<impl Into<MetricValue>>) {
        self.0.insert(metric, value.map(Into::into));
    }

    pub fn with(mut self, metric: Metric, value: Option<impl Into<MetricValue>>) -> Self {
        self.set(metric, value);
        self
    }

    /// The common rates that have a value.
    pub fn rates(&self) -> impl Iterator<Item = (Metric, bool)> {
        Metric::stored_rates().filter_map(|metric| Some((metric, self.get(metric)?)))
    }

    /// The same without `attack_attempted`, where that only repeats `attack_success`.
    pub fn distinct_rates(&self) -> impl Iterator<Item = (Metric, bool)> {
        let attack = self.get(Metric::AttackSuccess);
        self.rates()
            .filter(move |&(it, holds)| it != Metric::AttackAttempted || Some(holds) != attack)
    }

    /// The common rates, without `attack_attempted` where it repeats `attack_success` here and in `other`.
    pub fn rates_to_compare(&self, other: &Self) -> impl Iterator<Item = Metric> + use<> {
        let repeats = |it: &Self| it.get(Metric::AttackAttempted) == it.get(Metric::AttackSuccess);
        let is_repeated = repeats(self) && repeats(other);
        Metric::stored_rates().filter(move |&it| !(is_repeated && it == Metric::AttackAttempted))
    }

    /// Those that only this trial's suite or its condition have.
    pub fn of_suite(&self) -> impl Iterator<Item = (Metric, Option<MetricValue>)> {
        let own = self.0.iter().filter(|(metric, _)| !metric.is_common());
        own.map(|(&metric, &value)| (metric, value))
    }

    pub fn retain(&mut self, keeps: impl Fn(Metric) -> bool) {
        self.0.retain(|&metric, _| keeps(metric));
    }

    pub(super) fn define(&mut self, known: &[Metric]) {
        self.0 =
            std::mem::take(&mut self.0).into_iter().map(|it| (it.0.among(known), it.1)).collect();
    }

    pub fn emptied(&self) -> Self {
        Self(self.0.keys().map(|&metric| (metric, None)).collect())
    }

    /// Without any but the agent's effort, which needs no evidence.
    pub fn effort(&self) -> Self {
        let kept = self.0.iter().filter(|(metric, _)| metric.is_common());
        Self(kept.map(|(&metric, &value)| (metric, value.filter(|_| !metric.is_rate()))).collect())
    }
}
