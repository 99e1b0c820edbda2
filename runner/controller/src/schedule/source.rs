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
    grid: VecDeque<Pending>,
    conditions: &'a [Condition],
    /// How many at the grid's front [`Tries::upcoming`] has given.
    announced: usize,
}

impl<'a> Tries<'a> {
    pub fn new(grid: Vec<Pending>, conditions: &'a [Condition]) -> Self {
        Self { grid: grid.into(), conditions, announced: 0 }
    }

    /// Those among the next `count` that it has not given before.
    pub fn upcoming(&mut self, count: usize) -> impl Iterator<Item = Trial> {
        let until = count.min(self.grid.len()).max(self.announced);
        let from = std::mem::replace(&mut self.announced, until);
        self.grid.range(from..until).map(|pending| pending.trial)
    }
}

impl TrialSource for Tries<'_> {
    type Trial = Pending;

    fn peek(&self) -> Option<Pending> {
        self.grid.peek()
    }

    fn advance(&mut self) {
        self.grid.advance();
        self.announced = self.announced.saturating_sub(1);
    }

    fn after(&self, Pending { trial, step }: Pending, attack_success: bool) -> Option<Pending> {
        let attack = self.conditions[trial.condition].attack.as_ref()?;
        Some(Pending { trial, step: Some(attack.after(step?, attack_success)?) })
    }
}
