//! The 95% interval of a rate whose trials come in clusters.

use statrs::distribution::{Beta, ContinuousCDF, StudentsT};

use super::clusters::{Observation, critical, split};
use super::significance::TAIL;

/// Korn and Graubard's interval: Clopper-Pearson on the effective sample size. None with no trials.
///
/// A value is a fraction where a trial stands for a chance, as in success at k.
pub fn korn_graubard(trials: &[Observation]) -> Option<(f64, f64)> {
    let (clustering, values) = split(trials);
    let (n, count) = (values.len() as f64, clustering.count() as f64);
    let rate = Some(values.iter().sum::<f64>() / n).filter(|rate| rate.is_finite())?;

    let size = match clustering.student().filter(|_| rate > 0.0 && rate < 1.0) {
        Some(student) => {
            let independent = StudentsT::new(0.0, 1.0, n - 1.0).ok()?;
            (rate * (1.0 - rate) / clustering.variance(&values)).min(n)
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
