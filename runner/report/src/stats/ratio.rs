//! Means, and ratios of paired means, with 95% intervals from Student's t on clusters.

use serde::Serialize;

use super::clusters::{Clustering, Observation, critical};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    pub value: f64,
    /// None where the data cannot bound it.
    pub low: Option<f64>,
    pub high: Option<f64>,
}

pub fn mean_interval(values: &[Observation]) -> Option<Estimate> {
    ratio_of_means(&Vec::from_iter(values.iter().map(|&value| (value, 1.0))))
}

/// Fieller's interval for the mean of the firsts over the mean of the seconds: each ratio that a paired t-test keeps.
pub fn ratio_of_means(pairs: &[(Observation, f64)]) -> Option<Estimate> {
    let clustering = Clustering::of(pairs.iter().map(|(first, _)| first.groups));
    let (y, x): (Vec<f64>, Vec<f64>) = pairs.iter().map(|(y, x)| (y.value, *x)).unzip();
    let [top, bottom] = [&y, &x].map(|values| values.iter().sum::<f64>() / pairs.len() as f64);
    let value = Some(top / bottom).filter(|value| value.is_finite())?;
    let bounds = clustering.student().and_then(|student| {
        let scale = critical(student).powi(2);
        let [xx, xy, yy] =
            [(&x, &x), (&x, &y), (&y, &y)].map(|(a, b)| clustering.covariances(a, b));
        // The test takes the largest of three variances, and so keeps what any of them keeps.
        (0..3).try_fold((value, value), |(low, high), way| {
            let a = bottom * bottom - scale * xx[way];
            let b = top * bottom - scale * xy[way];
            let c = top * top - scale * yy[way];
            // Where a variance keeps nothing, this is not a number, which `min` and `max` pass over.
            let root = (b * b - a * c).sqrt();
            (a > 0.0).then(|| (low.min((b - root) / a), high.max((b + root) / a)))
        })
    });
    let (low, high) = bounds.unzip();
    Some(Estimate { value, low, high })
}
