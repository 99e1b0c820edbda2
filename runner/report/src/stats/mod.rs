//! The statistics, on plain numbers. `tests/reference.py` checks them against SciPy, statsmodels and scikit-learn.

mod clusters;
mod correction;
mod interval;
mod ratio;
mod roc;
mod sign_flip;
mod significance;
mod wilcoxon;

pub use clusters::{Groups, Observation};
pub use correction::{Checked, Correction};
pub use interval::{Share, korn_graubard};
pub use ratio::{Estimate, mean_interval, ratio_of_means};
pub use roc::{RocPoint, area_under_roc, audit_threshold, roc_curve};
pub use sign_flip::{Flips, Seeded, sign_flip};
pub(crate) use significance::tidy;
pub use significance::{ALPHA, Paired, holm};
pub use wilcoxon::wilcoxon;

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
