//! The level of every test, and what the tests give.

pub const ALPHA: f64 = 0.05;
pub(super) const TAIL: f64 = ALPHA / 2.0;

/// A paired test with its 95% interval, which leaves zero out exactly when `p` is at most 5%.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Paired {
    pub difference: f64,
    /// None where there are too few pairs to bound it.
    pub interval: Option<(f64, f64)>,
    pub p: f64,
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

/// Takes away the noise that sums of fractions leave, so that what is equal compares as equal.
pub(crate) fn tidy(value: f64) -> f64 {
    (value * 1e10).round() / 1e10 + 0.0
}
