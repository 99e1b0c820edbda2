//! The plots, as marks on a plane. The page draws them, and so do SVG and TikZ.

mod axes;
mod marks;
mod outcomes;
mod series;
mod studies;
pub mod svg;
pub mod tikz;

use runner_model::journal::StoredRun;

use crate::cell::Cell;
use crate::summary::Summary;
pub use marks::Figure;
pub(crate) use series::{Chart, Series};

/// Names and numbers a run's arms alike in every plot.
#[derive(Clone, Copy)]
pub(crate) struct Arms<'a>(pub &'a [Cell]);

impl Arms<'_> {
    pub fn name(self, agent: &str, condition: &str) -> String {
        match self.0.iter().all(|cell| cell.agent == agent) {
            true => condition.to_owned(),
            false => format!("{agent}, {condition}"),
        }
    }

    fn number(self, agent: &str, condition: &str) -> usize {
        self.0.iter().position(|it| it.agent == agent && it.condition == condition).unwrap_or(0)
    }
}

pub fn of(run: &StoredRun, summary: &Summary) -> Vec<Figure> {
    let arms = Arms(&summary.cells);
    let single = [
        outcomes::trade_off(arms, &run.lock.experiment.conditions),
        studies::tries(arms, &summary.attacks),
        summary.red_team.as_ref().and_then(|it| studies::techniques(arms, &it.techniques)),
        summary.navigation.as_ref().and_then(|it| studies::ladder(arms, it.ladder.as_ref()?)),
        outcomes::differences(arms, &summary.comparisons),
        studies::roc(arms, &summary.defences),
    ];
    let matrices = summary.matrices.iter().enumerate().filter_map(|it| outcomes::matrix(arms, it));
    single.into_iter().flatten().chain(matrices).map(|it| it.marked(summary.simulated)).collect()
}
