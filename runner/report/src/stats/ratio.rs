//! Means, and ratios of paired means, with 95% intervals from Student's t.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::TAIL;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    pub value: f64,
    /// None where the data cannot bound it.
    pub low: Option<f64>,
    pub high: Option<f64>,
}

pub fn mean_interval(values: &[f64]) -> Option<Estimate> {
    ratio_of_means(&Vec::from_iter(values.iter().map(|&value| (value, 1.0))))
}

/// Fieller's interval for the mean of the firsts over the mean of the seconds: each ratio that a paired t-test keeps.
pub fn ratio_of_means(pairs: &[(f64, f64)]) -> Option<Estimate> {
    let n = pairs.len() as f64;
    let mean = |of: &dyn Fn(f64, f64) -> f64| pairs.iter().map(|&(y, x)| of(y, x)).sum::<f64>() / n;
    let (top, bottom) = (mean(&|y, _| y), mean(&|_, x| x));
    let value = Some(top / bottom).filter(|value| value.is_finite())?;
    let bounds = StudentsT::new(0.0, 1.0, n - 1.0).ok().and_then(|t| {
        let scale = t.inverse_cdf(1.0 - TAIL).powi(2) / (n - 1.0);
        let a = bottom * bottom - scale * mean(&|_, x| (x - bottom).powi(2));
        let b = top * bottom - scale * mean(&|y, x| (y - top) * (x - bottom));
        let c = top * top - scale * mean(&|y, _| (y - top).powi(2));
        let root = (b * b - a * c).max(0.0).sqrt();
        (a > 0.0).then(|| ((b - root) / a, (b + root) / a))
    });
    let (low, high) = bounds.unzip();
    Some(Estimate { value, low, high })
}
