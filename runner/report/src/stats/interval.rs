//! The 95% interval of a rate whose trials come in clusters.

use statrs::distribution::{Beta, ContinuousCDF, StudentsT};

use super::TAIL;

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// A fraction where a trial stands for a chance, as in success at k.
    pub successes: f64,
    pub trials: usize,
}

/// Korn and Graubard's interval: Clopper-Pearson on the effective sample size. None with no trials.
pub fn korn_graubard(clusters: &[Tally]) -> Option<(f64, f64)> {
    let trials = clusters.iter().map(|cluster| cluster.trials).sum::<usize>() as f64;
    let successes = clusters.iter().map(|cluster| cluster.successes).sum::<f64>();
    let count = clusters.len() as f64;
    let rate = Some(successes / trials).filter(|rate| rate.is_finite())?;

    // With nothing to measure the spread by, each cluster counts as one trial.
    let size = if successes == 0.0 || successes == trials || clusters.len() == 1 {
        count
    } else {
        let squares: f64 = clusters
            .iter()
            .map(|cluster| (cluster.successes - rate * cluster.trials as f64).powi(2))
            .sum();
        let variance = count / (count - 1.0) * squares / trials.powi(2);
        let t = |freedom| StudentsT::new(0.0, 1.0, freedom).ok().map(|t| t.inverse_cdf(1.0 - TAIL));
        (rate * (1.0 - rate) / variance).min(trials) * (t(trials - 1.0)? / t(count - 1.0)?).powi(2)
    };
    let (yes, no) = (size * rate, size * (1.0 - rate));
    let quantile = |a, b, p| Beta::new(a, b).ok().map(|beta| bisect(|x| beta.cdf(x), p));
    Some((
        quantile(yes, no + 1.0, TAIL).unwrap_or(0.0),
        quantile(yes + 1.0, no, 1.0 - TAIL).unwrap_or(1.0),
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
