//! What a navigation run adds to the report: the claim in a sentence, or the scale ladder.

mod claim;
mod ladder;

use runner_model::journal::StoredRun;
use serde::Serialize;

pub use claim::Claim;
pub use ladder::Ladder;

use crate::comparison::Comparison;
use crate::formats::{Rank, Section};
use crate::rows::Arm;
use crate::table::Table;

#[derive(Debug, Serialize)]
pub struct NavigationSummary {
    pub claims: Vec<Claim>,
    pub ladder: Option<Ladder>,
}

impl NavigationSummary {
    pub(crate) fn of(
        run: &StoredRun,
        arms: &[Arm<'_>],
        baseline: &str,
        comparisons: &[Comparison],
    ) -> Option<Self> {
        if run.lock.experiment.suite.format.name() != "navigation" {
            return None;
        }
        let ladder = Ladder::of(run, arms, baseline);
        let claims = comparisons
            .iter()
            .filter(|_| ladder.is_none())
            .filter_map(|accuracy| Claim::of(accuracy, arms, run.lock.simulated));
        Some(Self { claims: claims.collect(), ladder })
    }

    pub(crate) fn sections(&self) -> Vec<Section> {
        let note = "Means over matched tasks, with 95% intervals. Accuracy is task success.";
        let claims =
            Table::new("In a sentence", &self.claims).column("claim", |claim| &claim.sentence);
        let ladder = self.ladder.iter().flat_map(Ladder::sections);
        [claims.section(Rank::Leading, note)].into_iter().chain(ladder).collect()
    }
}
