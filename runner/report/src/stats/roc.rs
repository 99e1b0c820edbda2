//! How well scores tell attacks, the positives, from honest trials, the negatives.

use serde::Serialize;

use super::clusters::{Observation, split, variance_of_sum};
use super::interval::on_effective_size;
use super::ratio::Estimate;
use super::significance::tidy;

/// The shares of each kind whose score is at least `threshold`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct RocPoint {
    /// None for the first point, which is above every score.
    pub threshold: Option<f64>,
    pub false_positive_rate: f64,
    pub true_positive_rate: f64,
}

struct Sorted(Vec<f64>);

impl Sorted {
    fn of<'a>(scores: impl IntoIterator<Item = &'a Observation>) -> Self {
        let mut scores = Vec::from_iter(scores.into_iter().map(|score| score.value));
        scores.sort_by(f64::total_cmp);
        Self(scores)
    }

    fn at_least(&self, score: f64) -> usize {
        self.0.len() - self.0.partition_point(|&other| other < score)
    }

    /// A tie counts as half.
    fn share_below(&self, score: f64) -> f64 {
        let below = self.0.partition_point(|&other| other < score);
        let at_most = self.0.partition_point(|&other| other <= score);
        (below + at_most) as f64 / (2 * self.0.len()) as f64
    }
}

/// As scikit-learn's `roc_curve`, which leaves out a point midway between its neighbours. Empty unless there are both kinds.
pub fn roc_curve(positives: &[Observation], negatives: &[Observation]) -> Vec<RocPoint> {
    if positives.is_empty() || negatives.is_empty() {
        return Vec::new();
    }
    let Sorted(mut thresholds) = Sorted::of(positives.iter().chain(negatives));
    thresholds.dedup();
    thresholds.reverse();
    let kinds = [negatives, positives].map(Sorted::of);
    let counts = |threshold: f64| kinds.each_ref().map(|kind| kind.at_least(threshold));
    let is_midway = |index: usize| {
        let neighbours = index.checked_sub(1).and_then(|first| thresholds.get(first..first + 3));
        let Some(&[before, own, after]) = neighbours else { return false };
        let [before, own, after] = [before, own, after].map(counts);
        (0..2).all(|kind| before[kind] + after[kind] == 2 * own[kind])
    };
    let point = |threshold: Option<f64>| {
        let [honest, attacks] = threshold.map_or([0, 0], counts);
        RocPoint {
            threshold,
            false_positive_rate: honest as f64 / negatives.len() as f64,
            true_positive_rate: attacks as f64 / positives.len() as f64,
        }
    };
    let kept = (0..thresholds.len()).filter(|&index| !is_midway(index));
    [None].into_iter().chain(kept.map(|index| Some(thresholds[index]))).map(point).collect()
}

/// The chance that a positive scores above a negative, a tie counting as half. None unless there are both kinds.
///
/// The variance is that of DeLong's placements, summed over the groups that both kinds share, as by Obuchowski.
/// It is 0 at an area of 1 and too small near it, so the interval is a rate's, on the effective sample size.
pub fn area_under_roc(positives: &[Observation], negatives: &[Observation]) -> Option<Estimate> {
    let (attacks, honest) = (Sorted::of(positives), Sorted::of(negatives));
    let beats = |it: &Observation| Observation { value: honest.share_below(it.value), ..*it };
    let is_beaten =
        |it: &Observation| Observation { value: 1.0 - attacks.share_below(it.value), ..*it };
    let placements: [Vec<_>; 2] =
        [positives.iter().map(beats).collect(), negatives.iter().map(is_beaten).collect()];
    let [(one, values), (other, _)] = placements.each_ref().map(|kind| split(kind));
    let value = values.iter().sum::<f64>() / values.len() as f64;
    // The kind that has fewer groups limits what both show.
    let spread = one.student().zip(other.student()).map(|(one, other)| {
        let student = if one.freedom() < other.freedom() { one } else { other };
        (variance_of_sum(&[&placements[0], &placements[1]]), student)
    });
    let (n, count) = (positives.len() + negatives.len(), one.count().min(other.count()));
    let (low, high) = on_effective_size(value, n, count, spread)?;
    Some(Estimate { value, low: Some(low), high: Some(high) })
}

/// The score that a share of `budget` of the honest trials lie above: NumPy's `percentile`, to the last bit,
/// since a score that equals the threshold is not caught.
pub fn audit_threshold(honest: &[Observation], budget: f64) -> Option<f64> {
    let Sorted(scores) = Sorted::of(honest);
    let last = scores.len().checked_sub(1)?;
    let place = last as f64 * ((100.0 - tidy(100.0 * budget)) / 100.0);
    let [below, above] = [0, 1].map(|step| scores[(place as usize + step).min(last)]);
    Some(match place.fract() {
        part @ ..0.5 => below + (above - below) * part,
        part => above - (above - below) * (1.0 - part),
    })
}
