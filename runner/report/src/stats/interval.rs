//! The 95% interval of a rate whose trials come in clusters.

use serde::Serialize;
use statrs::distribution::{Beta, ContinuousCDF, StudentsT};

use super::clusters::{Observation, critical, split};
use super::significance::TAIL;

/// Korn and Graubard's interval: Clopper-Pearson on the effective sample size. None with no trials.
///
/// A value is a fraction where a trial stands for a chance, as in success at k.
pub fn korn_graubard(trials: &[Observation]) -> Option<(f64, f64)> {
    let (clustering, values) = split(trials);
    let rate = values.iter().sum::<f64>() / values.len() as f64;
    let spread = clustering.student().map(|student| (clustering.variance(&values), student));
    on_effective_size(rate, values.len(), clustering.count(), spread)
}

/// Of `n` trials, with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Share {
    pub n: usize,
    pub count: usize,
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Share {
    /// None with no trials.
    pub fn of(trials: &[Observation]) -> Option<Self> {
        let (n, count) = (trials.len(), trials.iter().filter(|trial| trial.value > 0.0).count());
        let (low, high) = korn_graubard(trials)?;
        Some(Self { n, count, value: count as f64 / n as f64, low, high })
    }
}

/// For a `rate` over `n` trials in `count` groups. `spread` is its variance, and the distribution of its error.
pub(super) fn on_effective_size(
    rate: f64,
    n: usize,
    count: usize,
    spread: Option<(f64, StudentsT)>,
) -> Option<(f64, f64)> {
    let (rate, n, count) = (rate.is_finite().then_some(rate)?, n as f64, count as f64);
    let size = match spread.filter(|_| rate > 0.0 && rate < 1.0) {
        Some((variance, student)) => {
            let independent = StudentsT::new(0.0, 1.0, n - 1.0).ok()?;
            (rate * (1.0 - rate) / variance).min(n)
                * (critical(independent) / critical(student)).powi(2)
        }
        // With nothing to measure the spread by, each cluster counts as one trial.
        None => count,
    };
    // Clopper-Pearson allows for one more trial at each end, and here that is a whole cluster.
    // A rare outcome that comes in clusters is often missed, and the sample then looks independent.
    let unseen = (size / count).max(1.0);
    let (yes, no) = (size * rate, size * (1.0 - rate));
    let quantile = |a, b, p| Beta::new(a, b).ok().map(|beta| bisect(|x| beta.cdf(x), p));
    Some((
        quantile(yes, no + unseen, TAIL).unwrap_or(0.0),
        quantile(yes + unseen, no, 1.0 - TAIL).unwrap_or(1.0),
    ))
}

/// Inverts a distribution on 0 to 1. Unlike the library's own inverse, it ends for any shape.
fn bisect(cdf: impl Fn(f64) -> f64, p: f64) -> f64 {
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..50 {
        let middle = f64::midpoint(low, high);
        *(if cdf(middle) < p { &mut low } else { &mut high }) = middle;
    }
    f64::midpoint(low, high)
}
