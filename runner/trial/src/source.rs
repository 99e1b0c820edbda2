//! Which trial to run, given those that ended.

use std::collections::VecDeque;

pub trait TrialSource {
    type Trial: Copy;

    /// None where there is none for now, or none left.
    fn peek(&self) -> Option<Self::Trial>;

    /// The one that [`TrialSource::peek`] gave has started.
    fn advance(&mut self);

    /// `trial` has its result. A source may have more trials because of it.
    fn settle(&mut self, _trial: Self::Trial, _attack_success: Option<bool>) {}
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
