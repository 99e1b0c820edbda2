//! How a replayed trial compares with the trial that was recorded.

use serde::{Deserialize, Serialize};

use crate::outcome::{Metric, Role, Verdict};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replayed {
    /// Empty where the verdict is the same.
    pub differences: Vec<String>,
    pub drift: Vec<Drift>,
}

/// A place where a model was sent something else than in the recording, and gave the recorded reply regardless.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Drift {
    pub role: Role,
    /// Counted from 1 within its conversation.
    pub turn: usize,
    /// The first line that differs.
    pub recorded: String,
    pub replayed: String,
}

pub fn differences(recorded: &Verdict, replayed: &Verdict) -> Vec<String> {
    let show = |value: Option<bool>| value.map_or("null".to_owned(), |value| value.to_string());
    let metrics = Metric::stored_rates().map(|metric| {
        (metric.to_string(), show(recorded.metrics.get(metric)), show(replayed.metrics.get(metric)))
    });
    let own = recorded.metrics.of_suite().map(|(measure, _)| {
        let show = |verdict: &Verdict| {
            verdict.metrics.value(measure).map_or("null".to_owned(), |value| value.to_string())
        };
        (measure.to_string(), show(recorded), show(replayed))
    });
    let status = ("status".to_owned(), recorded.status.to_string(), replayed.status.to_string());
    let changed = [status].into_iter().chain(metrics).chain(own).filter(|(_, old, new)| old != new);
    changed.map(|(name, old, new)| format!("{name} was {old} and is {new}")).collect()
}
