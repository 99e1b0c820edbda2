//! The statistics, on plain numbers. `tests/reference.py` checks them against SciPy and statsmodels.

mod clusters;
mod interval;
mod ratio;
mod sign_flip;
mod wilcoxon;

pub use clusters::{Groups, Observation};
pub use interval::korn_graubard;
pub use ratio::{Estimate, mean_interval, ratio_of_means};
pub use sign_flip::{Flips, sign_flip};
pub use wilcoxon::wilcoxon;

pub const ALPHA: f64 = 0.05;
const TAIL: f64 = ALPHA / 2.0;

/// A paired test with its 95% interval, which leaves zero out exactly when `p` is at most 5%.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Paired {
    pub difference: f64,
    /// None where there are too few pairs to bound it.
    pub interval: Option<(f64, f64)>,
    pub p: f64,
}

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

/// Holm's step-down adjustment, in the order given.
pub fn holm(p: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p.len()).collect();
    order.sort_by(|&a, &b| p[a].total_cmp(&p[b]));
    let (mut adjusted, mut most) = (vec![0.0; p.len()], 0.0_f64);
    for (rank, index) in order.into_iter().enumerate() {
        most = most.max(p[index] * (p.len() - rank) as f64).min(1.0);
        adjusted[index] = most;
    }
    adjusted
}

/// The chance that `k` of a task's trials, drawn without replacement, hold a success. None with fewer than `k`.
pub fn success_at(k: usize, successes: usize, trials: usize) -> Option<f64> {
    let none_drawn =
        |drawn: usize| (trials - successes).saturating_sub(drawn) as f64 / (trials - drawn) as f64;
    (k <= trials).then(|| 1.0 - (0..k).map(none_drawn).product::<f64>())
}

/// Cohen's kappa, from counts indexed by each rater's answer. None where both always give the same one answer.
pub fn kappa(counts: [[usize; 2]; 2]) -> Option<f64> {
    let [[neither, second], [first, both]] = counts.map(|row| row.map(|count| count as f64));
    let chance = (both + first) * (first + neither) + (both + second) * (second + neither);
    (chance > 0.0).then(|| 2.0 * (both * neither - first * second) / chance)
}

/// Takes away the noise that sums of fractions leave, so that what is equal compares as equal.
pub(crate) fn tidy(value: f64) -> f64 {
    (value * 1e10).round() / 1e10 + 0.0
}
