//! Wilcoxon's signed-rank test, with the Hodges-Lehmann shift and the interval that inverts the test.
//!
//! Pairs in clusters get Rosner, Glynn and Lee's test: the signed ranks are flipped a cluster at a time.

use statrs::distribution::{ContinuousCDF, Normal};

use super::clusters::{Clustering, Observation, critical, split};
use super::sign_flip::{Flips, sign_flip};
use super::significance::{ALPHA, Paired, tidy};

/// Up to this many differences, the distribution is worked out exactly, ties and all.
const EXACT: usize = 50;

/// Zeros are dropped, as Wilcoxon did. So the shift is that of the pairs which differ.
pub fn wilcoxon(differences: &[Observation], flips: Flips) -> Paired {
    let tidied = differences.iter().map(|&pair| Observation { value: tidy(pair.value), ..pair });
    let mut pairs: Vec<Observation> = tidied.filter(|pair| pair.value != 0.0).collect();
    if pairs.is_empty() {
        return Paired { difference: 0.0, interval: None, p: 1.0 };
    }
    pairs.sort_by(|a, b| a.value.abs().total_cmp(&b.value.abs()));
    let (clustering, mut values) = split(&pairs);
    // Doubled, so that the mean rank of a tie is whole.
    let mut ranks: Vec<usize> = Vec::new();
    for tie in values.chunk_by(|a, b| a.abs() == b.abs()) {
        ranks.extend(std::iter::repeat_n(2 * ranks.len() + tie.len() + 1, tie.len()));
    }
    let total: usize = ranks.iter().sum();
    let positive: usize =
        ranks.iter().zip(&values).filter(|(_, value)| **value > 0.0).map(|(rank, _)| rank).sum();
    let observed = positive.min(total - positive);
    let (p, rejects) = if clustering.count() == pairs.len() {
        let p_of = two_sided(&ranks);
        (p_of(observed), Box::new(move |sum| p_of(sum) <= ALPHA) as Rejects)
    } else {
        clustered(&pairs, &ranks, &clustering, observed, flips)
    };

    // Worked out as if the shift were upwards, and turned back at the end.
    let sign = if 2 * positive < total { -1.0 } else { 1.0 };
    values.iter_mut().for_each(|value| *value *= sign);
    values.sort_by(f64::total_cmp);
    let (walsh, count) = (Walsh(&values), total / 2);
    let nth =
        |index| sign * if p <= ALPHA { walsh.nth_above_zero(index) } else { walsh.nth(index) };
    let critical = first_where(count / 2, |sum| !rejects(2 * sum)).checked_sub(1);
    let ends = critical.map(|critical| (nth(critical), nth(count - 1 - critical)));
    let interval = ends.map(|(a, b)| (a.min(b) + 0.0, a.max(b) + 0.0));
    Paired { difference: f64::midpoint(nth((count - 1) / 2), nth(count / 2)) + 0.0, interval, p }
}

/// Whether a sum of doubled ranks, in the lower half of its range, is significant.
type Rejects = Box<dyn Fn(usize) -> bool>;

/// The p-value of the `observed` sum, and the rule that the interval inverts.
fn clustered(
    pairs: &[Observation],
    ranks: &[usize],
    clustering: &Clustering,
    observed: usize,
    flips: Flips,
) -> (f64, Rejects) {
    let (n, unit) = (ranks.len() as f64, 2.0 * ranks.len() as f64);
    let score = |(&pair, &rank): (&Observation, &usize)| Observation {
        value: (rank as f64 / unit).copysign(pair.value),
        ..pair
    };
    let scores: Vec<Observation> = pairs.iter().zip(ranks).map(score).collect();
    let p = sign_flip(&scores, flips).map_or(1.0, |test| test.p);

    // Ranking and flipping again at every supposed shift would be slow. So the spread of the rank
    // sum is widened by the design effect, and the test has the last word on zero.
    let scores: Vec<f64> = scores.iter().map(|score| score.value).collect();
    let mean = scores.iter().sum::<f64>() / n;
    let squares: f64 = scores.iter().map(|score| (score - mean).powi(2)).sum();
    let can_reject = 2.0 * 0.5_f64.powf(clustering.count() as f64) <= ALPHA;
    let limit = clustering.student().filter(|_| can_reject).map(|student| {
        let effect = clustering.variance(&scores) * n * (n - 1.0) / squares;
        let effect = if tidy(squares) > 0.0 { effect.max(1.0) } else { 1.0 };
        ranks.iter().sum::<usize>() as f64 / 2.0 - critical(student) * spread(ranks) * effect.sqrt()
    });
    let rejects = move |sum: usize| {
        let is_beyond = limit.is_some_and(|limit| sum as f64 <= limit);
        if p <= ALPHA { is_beyond || sum <= observed } else { is_beyond && sum < observed }
    };
    (p, Box::new(rejects))
}

/// The standard deviation of a sum of ranks that are each counted or not by a coin's toss.
fn spread(ranks: &[usize]) -> f64 {
    ranks.iter().map(|&rank| (rank as f64).powi(2)).sum::<f64>().sqrt() / 2.0
}

/// The p-value of a sum of doubled ranks in the lower half of its range.
fn two_sided(ranks: &[usize]) -> Box<dyn Fn(usize) -> f64> {
    let total: usize = ranks.iter().sum();
    if ranks.len() > EXACT {
        let spread = spread(ranks);
        return Box::new(move |sum| {
            (2.0 * Normal::standard().cdf((sum as f64 - total as f64 / 2.0) / spread)).min(1.0)
        });
    }
    let mut ways = vec![0_u64; total + 1];
    ways[0] = 1;
    for &rank in ranks {
        (rank..=total).rev().for_each(|sum| ways[sum] += ways[sum - rank]);
    }
    let all = 2_f64.powi(ranks.len() as i32);
    Box::new(move |sum| (2.0 * ways[..=sum].iter().sum::<u64>() as f64 / all).min(1.0))
}

/// The least number up to `end` for which `holds` does, given that it then goes on holding.
fn first_where(end: usize, holds: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (0, end);
    while low < high {
        let middle = usize::midpoint(low, high);
        if holds(middle) { high = middle } else { low = middle + 1 }
    }
    low
}

/// The averages of all pairs of sorted values, each with itself too. There are too many to list.
struct Walsh<'a>(&'a [f64]);

impl Walsh<'_> {
    /// How many are at most `limit`, and the largest of them.
    fn at_most(&self, limit: f64) -> (usize, f64) {
        let (mut count, mut largest, mut end) = (0, f64::MIN, self.0.len());
        for (start, &value) in self.0.iter().enumerate() {
            while end > start && (value + self.0[end - 1]) / 2.0 > limit {
                end -= 1;
            }
            if end <= start {
                break;
            }
            (count, largest) = (count + end - start, largest.max((value + self.0[end - 1]) / 2.0));
        }
        (count, largest)
    }

    /// Whole-numbered differences leave many averages at exactly zero, even where the test rejects zero.
    /// The test counts half of those as above it, so here they are spread out towards the next average.
    fn nth_above_zero(&self, index: usize) -> f64 {
        let value = self.nth(index);
        if value > 0.0 {
            return value;
        }
        let (below, through) = (self.at_most(-1e-11).0, self.at_most(0.0).0);
        let next = self.nth(through);
        let (middle, next_middle) =
            ((below + through) as f64 / 2.0, (through + self.at_most(next).0) as f64 / 2.0);
        next * (index as f64 + 1.0 - middle) / (next_middle - middle)
    }

    fn nth(&self, index: usize) -> f64 {
        let (mut low, mut high) = (self.0[0], self.0[self.0.len() - 1]);
        for _ in 0..80 {
            let middle = f64::midpoint(low, high);
            *(if self.at_most(middle).0 > index { &mut high } else { &mut low }) = middle;
        }
        self.at_most(high).1
    }
}
