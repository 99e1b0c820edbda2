//! What a whole run would cost and take, going by the trials that it has so far.

use std::time::Duration;

use runner_spec::outcome::Spend;

use crate::summary::Summary;

#[derive(Debug, PartialEq)]
pub struct Projection {
    pub done: usize,
    pub planned: usize,
    /// None where a price or a token count is unknown.
    pub cost_usd: Option<f64>,
    pub tokens: Option<f64>,
    /// None where this sitting ran nothing to time.
    pub time: Option<Duration>,
}

impl Projection {
    /// `timed` trials took `elapsed`. None unless every trial so far has a score, since errors are cheap.
    pub fn of(summary: &Summary, timed: usize, elapsed: Duration) -> Option<Self> {
        let cells = summary.cells.iter();
        let done: usize = cells.clone().map(|cell| cell.trials).sum();
        let planned = done + cells.clone().map(|cell| cell.pending).sum::<usize>();
        if done == 0 || cells.clone().any(|cell| cell.errors + cell.unscored > 0) {
            return None;
        }
        let mut spend = Spend::default();
        summary.usage.values().for_each(|role| spend.add(role));
        let scaled = |amount: f64| amount * planned as f64 / done as f64;
        Some(Self {
            done,
            planned,
            cost_usd: spend.cost().map(scaled),
            tokens: spend.tokens().map(|tokens| scaled(tokens as f64)),
            time: (timed > 0).then(|| elapsed.mul_f64(planned as f64 / timed as f64)),
        })
    }
}
