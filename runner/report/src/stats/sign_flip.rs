//! The cluster sign-flip test of a difference in rates, and the interval that inverts it.
//!
//! Flipping a set of clusters gives a statistic at least as far from a supposed difference exactly
//! when that difference lies between the mean of the set and the mean of the rest. So each flip is
//! one interval, a p-value is the share of them that hold a value, and the two cannot disagree.

use super::{ALPHA, Paired, Seeded, TAIL, tidy};

/// Up to this many clusters that differ, every flip is tried and the p-value is exact.
const EXACT: usize = 15;
/// Clusters are flipped this many at a time, from a table of their sums.
const GROUP: usize = 5;

/// One cluster's matched tasks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Differences {
    pub sum: f64,
    pub tasks: usize,
}

impl Differences {
    fn plus(self, other: Self) -> Self {
        Self { sum: self.sum + other.sum, tasks: self.tasks + other.tasks }
    }

    fn mean(self) -> f64 {
        self.sum / self.tasks as f64
    }
}

/// None with no clusters. Each difference is between -1 and 1.
pub fn sign_flip(clusters: &[Differences], seed: u64) -> Option<Paired> {
    let total = clusters.iter().copied().reduce(Differences::plus)?;
    let (mut lows, mut highs) = flips(clusters, total, seed);
    let holding_zero =
        lows.iter().zip(&highs).filter(|&(&low, &high)| low < 1e-11 && high > -1e-11).count();
    let p = holding_zero as f64 / lows.len() as f64;
    let beyond = (ALPHA * lows.len() as f64) as usize;
    let low = tidy(*lows.select_nth_unstable_by(beyond, f64::total_cmp).1);
    let high = tidy(*highs.select_nth_unstable_by(beyond, |a, b| b.total_cmp(a)).1);

    // Where nearly all clusters agree, flipping shows no spread. But this share of unseen ones could still differ.
    let (difference, unseen) = (tidy(total.mean()), 1.0 - TAIL.powf(1.0 / clusters.len() as f64));
    let (floor, ceiling) =
        (difference - unseen * (1.0 + difference), difference + unseen * (1.0 - difference));
    let low = if low > 0.0 && floor <= 0.0 { low } else { low.min(floor) };
    let high = if high < 0.0 && ceiling >= 0.0 { high } else { high.max(ceiling) };
    Some(Paired { difference, interval: Some((low, high)), p })
}

/// The ends of each flip's interval.
fn flips(clusters: &[Differences], total: Differences, seed: u64) -> (Vec<f64>, Vec<f64>) {
    let mut clusters = clusters.to_vec();
    clusters.sort_by_key(|cluster| tidy(cluster.sum) == 0.0);
    let subsets = |group: &[Differences]| -> [Differences; 1 << GROUP] {
        let chosen =
            |bits: usize| group.iter().enumerate().filter(move |(index, _)| bits >> index & 1 == 1);
        std::array::from_fn(|bits| {
            chosen(bits).fold(Differences::default(), |sum, (_, &one)| sum.plus(one))
        })
    };
    let tables: Vec<_> = clusters.chunks(GROUP).map(subsets).collect();
    let mut random = Seeded(seed);
    // The first clusters go through every pattern and the rest are drawn. The first flip is none at all.
    let flip = |pattern: usize| {
        let mut flipped = Differences::default();
        let (mut bits, mut left) = (pattern as u64, EXACT);
        for table in tables.iter().filter(|_| pattern > 0) {
            if left < GROUP {
                (bits, left) = (random.bits(), 64);
            }
            flipped = flipped.plus(table[bits as usize % (1 << GROUP)]);
            (bits, left) = (bits >> GROUP, left - GROUP);
        }
        if flipped.tasks == 0 || flipped.tasks == total.tasks {
            return (-1.0, 1.0);
        }
        let rest = Differences { sum: total.sum - flipped.sum, tasks: total.tasks - flipped.tasks };
        (flipped.mean().min(rest.mean()), flipped.mean().max(rest.mean()))
    };
    (0..1 << clusters.len().min(EXACT)).map(flip).unzip()
}
