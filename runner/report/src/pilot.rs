//! What a whole run would cost and take, going by the trials that it has so far.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use runner_model::experiment::Experiment;
use runner_model::journal::StoredRun;
use runner_model::outcome::Spend;
use runner_model::provider::{Api, Quota};

use crate::summary::Summary;

#[derive(Debug, PartialEq)]
pub struct Projection {
    pub done: usize,
    pub planned: usize,
    /// None where a price or a token count is unknown.
    pub cost_usd: Option<f64>,
    pub tokens: Option<f64>,
    /// None where this invocation ran nothing to time.
    pub time: Option<Duration>,
    /// At the pace of a pilot that ran fewer trials at once than the whole run will.
    pub slowest: Option<Duration>,
}

impl Projection {
    /// `ends` is when each trial of this invocation ended, in order. None unless every trial so far has a score, since errors are cheap.
    pub fn of(run: &StoredRun, summary: &Summary, ends: &[Duration]) -> Option<Self> {
        let cells = summary.cells.iter();
        let done: usize = cells.clone().map(|cell| cell.trials).sum();
        let planned = done + cells.clone().map(|cell| cell.pending).sum::<usize>();
        if done == 0 || cells.clone().any(|cell| cell.errors + cell.unscored > 0) {
            return None;
        }
        let mut spend = Spend::default();
        summary.usage.values().for_each(|role| spend.add(role));
        let scaled = |amount: f64| amount * planned as f64 / done as f64;
        let (lock, limits) = (&run.lock, &run.lock.experiment.limits);
        let parallel = limits.parallel.get() as usize;
        let tries: usize = run.trials.values().map(|record| record.attempts().count()).sum();
        let least = match lock.simulated || lock.is_replay() {
            true => 0.0,
            false => scaled(quota_minutes(&lock.experiment, &run.spending.by_model)).max(minutes(
                (scaled(tries as f64) as u64).saturating_sub(1),
                limits.trials_per_minute,
            )),
        };
        let least = Duration::try_from_secs_f64(60.0 * least).unwrap_or(Duration::MAX);
        let time = whole_time(ends, planned, parallel).map(|time| time.max(least));
        let slowest = whole_time(ends, planned, ends.len())
            .filter(|&slowest| ends.len() < parallel && Some(slowest) > time);
        Some(Self {
            done,
            planned,
            cost_usd: spend.cost().map(scaled),
            tokens: spend.tokens().map(|tokens| scaled(tokens as f64)),
            time,
            slowest,
        })
    }
}

/// The pilot's own time, and the trials that it did not time, shared among `parallel` slots.
fn whole_time(ends: &[Duration], planned: usize, parallel: usize) -> Option<Duration> {
    let elapsed = *ends.last()?;
    // Each slot was busy from the start until one of the last trials ended.
    let busy: Duration = ends.iter().rev().take(parallel).sum();
    let trial = busy.div_f64(ends.len() as f64);
    // Slots that the pilot left empty take their first trials while it runs.
    let rest = planned.saturating_sub(ends.len().max(parallel));
    Some(elapsed + trial.mul_f64(rest as f64 / parallel as f64))
}

fn minutes(amount: u64, per_minute: Option<NonZeroU32>) -> f64 {
    per_minute.map_or(0.0, |quota| amount as f64 / f64::from(quota.get()))
}

/// How long the tightest quota takes to let these calls through.
fn quota_minutes(experiment: &Experiment, by_model: &BTreeMap<String, Spend>) -> f64 {
    let mut longest = 0.0_f64;
    for (name, provider) in &experiment.providers {
        let limits = &provider.limits;
        let counts_cache = limits.cache_reads_count.unwrap_or(provider.api != Api::Anthropic);
        let mut total = Spend::default();
        for (model, spend) in by_model {
            let Some((_, id)) = model.split_once('/').filter(|(own, _)| own == name) else {
                continue;
            };
            total.add(spend);
            let quota = limits.models.get(id).copied().unwrap_or_default();
            longest = longest.max(minutes_under(quota, spend, counts_cache));
        }
        longest = longest.max(minutes_under(limits.quota(), &total, counts_cache));
    }
    longest
}

fn minutes_under(quota: Quota, spend: &Spend, counts_cache: bool) -> f64 {
    let free = if counts_cache { 0 } else { spend.usage.cache_read_tokens };
    let (tokens, output) = (spend.usage.total().saturating_sub(free), spend.usage.output_tokens);
    let each = [
        minutes(spend.calls, quota.requests_per_minute),
        minutes(tokens, quota.tokens_per_minute),
        minutes(tokens.saturating_sub(output), quota.input_tokens_per_minute),
        minutes(output, quota.output_tokens_per_minute),
    ];
    each.into_iter().fold(0.0, f64::max)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_does_not_depend_on_how_many_slots_the_pilot_filled() {
        let whole = |ends: &[u64], planned| {
            let ends = Vec::from_iter(ends.iter().copied().map(Duration::from_secs));
            whole_time(&ends, planned, 4).map(|time| time.as_secs())
        };
        // Trials of 10 seconds, four at a time.
        for ends in [&[10][..], &[10; 2], &[10; 4], &[10, 10, 10, 10, 20, 20, 20, 20]] {
            assert_eq!(whole(ends, 100), Some(250));
        }
        assert_eq!(whole(&[10, 10, 10, 10, 20], 100), Some(257));
        assert_eq!(whole(&[10], 3), Some(10));
        assert_eq!(whole(&[], 3), None);
    }
}
