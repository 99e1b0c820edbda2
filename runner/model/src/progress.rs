//! How far a stored run has come.

use crate::journal::StoredRun;

impl StoredRun {
    /// Whether every planned trial has its result, even if that is an error.
    pub fn has_every_result(&self) -> bool {
        let experiment = &self.lock.experiment;
        let each: usize = experiment.conditions.iter().map(|it| self.lock.planned(it)).sum();
        self.trials.values().filter(|record| record.settled).count()
            >= each * experiment.agents.len()
    }
}
