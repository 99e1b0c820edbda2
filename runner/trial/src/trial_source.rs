//! Which trial to run, given those that ended.

use std::collections::VecDeque;

pub trait TrialSource {
    type Trial: Copy;

    /// None where there is none for now, or none left.
    fn peek(&self) -> Option<Self::Trial>;

    /// The one that [`TrialSource::peek`] gave has started.
    fn advance(&mut self);

    /// What follows `trial`, which has been scored. It starts once that score is stored, before any new trial.
    fn after(&self, _trial: Self::Trial, _attack_success: bool) -> Option<Self::Trial> {
        None
    }
}

/// The grid, which is known before the first trial starts.
impl<T: Copy> TrialSource for VecDeque<T> {
    type Trial = T;

    fn peek(&self) -> Option<T> {
        self.front().copied()
    }

    fn advance(&mut self) {
        self.pop_front();
    }
}
