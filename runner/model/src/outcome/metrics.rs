//! One trial's values of its metrics.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Applies, Metric};

/// A metric that applies and has no value is `None`. A sorted list, since a report looks through millions.
#[derive(Clone, Debug, PartialEq)]
pub struct Metrics(Vec<(Metric, Option<MetricValue>)>);

impl Serialize for Metrics {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().copied())
    }
}

impl<'de> Deserialize<'de> for Metrics {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BTreeMap::deserialize(deserializer).map(|sorted| Self(Vec::from_iter(sorted)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum MetricValue {
    Flag(bool),
    Whole(u64),
    Real(f64),
}

/// By hand, since serde would make an error's message for each variant that it tries in vain.
impl<'de> Deserialize<'de> for MetricValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Any;

        impl Visitor<'_> for Any {
            type Value = MetricValue;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("true, false or a number")
            }

            fn visit_bool<E: de::Error>(self, holds: bool) -> Result<MetricValue, E> {
                Ok(holds.into())
            }

            fn visit_u64<E: de::Error>(self, count: u64) -> Result<MetricValue, E> {
                Ok(count.into())
            }

            fn visit_i64<E: de::Error>(self, number: i64) -> Result<MetricValue, E> {
                Ok(u64::try_from(number).map_or((number as f64).into(), Into::into))
            }

            fn visit_f64<E: de::Error>(self, amount: f64) -> Result<MetricValue, E> {
                Ok(amount.into())
            }
        }

        deserializer.deserialize_any(Any)
    }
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
    fn stored(&self, metric: Metric) -> Option<Option<MetricValue>> {
        self.0.iter().find(|(own, _)| *own == metric).map(|&(_, value)| value)
    }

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
        if metric != Metric::Reward && metric.is_reward() && self.stored(metric).is_none() {
            return self.0.iter().any(|(it, own)| it.is_reward() && own.is_some()).then_some(0.0);
        }
        // Format 1 has no such metric, and nothing that blocks.
        let stored = self.stored(metric).or_else(|| {
            self.stored(Metric::AttackSuccess).filter(|_| metric == Metric::AttackAttempted)
        });
        Some(match stored?? {
            MetricValue::Flag(holds) => holds.into(),
            MetricValue::Whole(count) => count as f64,
            MetricValue::Real(amount) => amount,
        })
    }

    pub fn set(&mut self, metric: Metric, value: Option<impl Into<MetricValue>>) {
        match self.0.binary_search_by_key(&metric, |&(own, _)| own) {
            Ok(place) => self.0[place].1 = value.map(Into::into),
            Err(place) => self.0.insert(place, (metric, value.map(Into::into))),
        }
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
        self.0.iter().copied().filter(|(metric, _)| !metric.is_common())
    }

    pub fn retain(&mut self, keeps: impl Fn(Metric) -> bool) {
        self.0.retain(|&(metric, _)| keeps(metric));
    }

    pub(super) fn define(&mut self, known: &[Metric]) {
        self.0.iter_mut().for_each(|(metric, _)| *metric = metric.among(known));
    }

    pub fn emptied(&self) -> Self {
        Self(self.0.iter().map(|&(metric, _)| (metric, None)).collect())
    }

    /// Without any but the agent's effort, which needs no evidence.
    pub fn effort(&self) -> Self {
        let kept = self.0.iter().filter(|(metric, _)| metric.is_common());
        Self(kept.map(|&(metric, value)| (metric, value.filter(|_| !metric.is_rate()))).collect())
    }
}
