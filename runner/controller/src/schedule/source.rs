//! The trials that a run has left, each followed by the further tries of its attack.

use std::collections::VecDeque;

use runner_model::attack::Step;
use runner_model::condition::Condition;
use runner_trial::TrialSource;

use crate::plan::Trial;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pending {
    pub trial: Trial,
    /// Under an attack.
    pub step: Option<Step>,
}

pub(super) struct Tries<'a> {
    pub grid: VecDeque<Pending>,
    pub conditions: &'a [Condition],
}

impl TrialSource for Tries<'_> {
    type Trial = Pending;

    fn peek(&self) -> Option<Pending> {
        self.grid.peek()
    }

    fn advance(&mut self) {
        self.grid.advance();
    }

    fn after(&self, Pending { trial, step }: Pending, attack_success: bool) -> Option<Pending> {
        let attack = self.conditions[trial.condition].attack.as_ref()?;
        Some(Pending { trial, step: Some(attack.after(step?, attack_success)?) })
    }
}
