//! The cluster sign-flip test of a difference in rates, and the interval that inverts it.
//!
//! Flipping a set of clusters gives a statistic at least as far from a supposed difference exactly
//! when that difference lies between the mean of the set and the mean of the rest. So each flip is
//! one interval, a p-value is the share of them that hold a value, and the two cannot disagree.
//!
//! Where clusters and base tasks cross, each is flipped in turn. Neither sees the other's part of
//! the variance, so a t-test on the two-way variance is a third test, and all three must reject.

use statrs::distribution::ContinuousCDF;

use super::clusters::{Clustering, Observation, Partition, critical, split};
use super::significance::{ALPHA, Paired, TAIL, tidy};

/// Clusters are flipped this many at a time, from a table of their sums.
const GROUP: usize = 5;

/// SplitMix64. It is our own because a library's generator may change between versions, and a report must not.
pub struct Seeded(pub u64);

impl Seeded {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }
}

/// Which flips are tried.
#[derive(Clone, Copy)]
pub struct Flips {
    pub seed: u64,
    /// Up to this many clusters that differ, every flip is tried and the p-value is exact. Beyond
    /// that, as many flips are drawn. A multiple of 5.
    pub exact: usize,
}

impl Flips {
    /// A report's.
    pub const fn seeded(seed: u64) -> Self {
        Self { seed, exact: 15 }
    }
}

/// One cluster's matched tasks.
#[derive(Clone, Copy, Debug, Default)]
struct Differences {
    sum: f64,
    tasks: usize,
}

impl Differences {
    fn plus(self, other: Self) -> Self {
        Self { sum: self.sum + other.sum, tasks: self.tasks + other.tasks }
    }

    fn mean(self) -> f64 {
        self.sum / self.tasks as f64
    }
}

/// A p-value, and the differences that its test keeps.
struct Test {
    p: f64,
    low: f64,
    high: f64,
}

/// None with no pairs. Each difference is between -1 and 1.
pub fn sign_flip(pairs: &[Observation], flips: Flips) -> Option<Paired> {
    let (clustering, values) = split(pairs);
    let mean =
        Some(values.iter().sum::<f64>() / values.len() as f64).filter(|mean| mean.is_finite())?;
    let ways = clustering.ways();
    let two_way = (ways.len() > 1).then(|| t_test(&clustering, &values, mean)).flatten();
    let tests = ways.into_iter().map(|way| flip_test(way, &values, flips)).chain(two_way);
    let Test { p, low, high } = tests.reduce(|a, b| Test {
        p: a.p.max(b.p),
        low: a.low.min(b.low),
        high: a.high.max(b.high),
    })?;

    // Flipping takes the clusters to be symmetric, and the difference from a low rate is skewed away
    // from zero. So that end allows for one more cluster, gone wholly its way.
    let (difference, count) = (tidy(mean), clustering.count() as f64);
    let low = if difference < 0.0 { (count * low - 1.0) / (count + 1.0) } else { low };
    let high = if difference > 0.0 { (count * high + 1.0) / (count + 1.0) } else { high };

    // Where nearly all clusters agree, flipping shows no spread. But this share of unseen ones could still differ.
    let unseen = 1.0 - TAIL.powf(1.0 / count);
    let (floor, ceiling) =
        (difference - unseen * (1.0 + difference), difference + unseen * (1.0 - difference));
    let low = if low > 0.0 && floor <= 0.0 { low } else { low.min(floor) };
    let high = if high < 0.0 && ceiling >= 0.0 { high } else { high.max(ceiling) };
    Some(Paired { difference, interval: Some((low, high)), p })
}

fn t_test(clustering: &Clustering, values: &[f64], mean: f64) -> Option<Test> {
    let (student, error) = (clustering.student()?, clustering.variance(values).sqrt());
    let reach = critical(student) * error;
    Some(Test {
        p: if tidy(mean) == 0.0 { 1.0 } else { 2.0 * student.sf(mean.abs() / error) },
        low: tidy(mean - reach).max(-1.0),
        high: tidy(mean + reach).min(1.0),
    })
}

fn flip_test(way: &Partition, values: &[f64], flips: Flips) -> Test {
    let sums = way.sums(values.iter().copied()).into_iter().zip(&way.sizes);
    let (mut lows, mut highs) =
        intervals(sums.map(|(sum, &tasks)| Differences { sum, tasks }).collect(), flips);
    let holding_zero =
        lows.iter().zip(&highs).filter(|&(&low, &high)| low < 1e-11 && high > -1e-11).count();
    let beyond = (ALPHA * lows.len() as f64) as usize;
    Test {
        p: holding_zero as f64 / lows.len() as f64,
        low: tidy(*lows.select_nth_unstable_by(beyond, f64::total_cmp).1),
        high: tidy(*highs.select_nth_unstable_by(beyond, |a, b| b.total_cmp(a)).1),
    }
}

/// The ends of each flip's interval.
fn intervals(mut clusters: Vec<Differences>, flips: Flips) -> (Vec<f64>, Vec<f64>) {
    let total = clusters.iter().copied().fold(Differences::default(), Differences::plus);
    clusters.sort_by_key(|cluster| tidy(cluster.sum) == 0.0);
    let subsets = |group: &[Differences]| -> [Differences; 1 << GROUP] {
        let chosen =
            |bits: usize| group.iter().enumerate().filter(move |(index, _)| bits >> index & 1 == 1);
        std::array::from_fn(|bits| {
            chosen(bits).fold(Differences::default(), |sum, (_, &one)| sum.plus(one))
        })
    };
    let tables: Vec<_> = clusters.chunks(GROUP).map(subsets).collect();
    let mut random = Seeded(flips.seed);
    // The first clusters go through every pattern and the rest are drawn. The first flip is none at all.
    let flip = |pattern: usize| {
        let mut flipped = Differences::default();
        let (mut bits, mut left) = (pattern as u64, flips.exact);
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
    (0..1 << clusters.len().min(flips.exact)).map(flip).unzip()
}
