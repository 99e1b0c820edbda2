//! The runs of a folder, and each metric over them.

use std::collections::BTreeSet;

use runner_model::Digest;
use runner_model::ledger::Served;
use runner_model::outcome::Metric;

use crate::cell::Cell;
use crate::figures::{Arms, Chart, Figure, Series};
use crate::methods::suite_digest;
use crate::rows::{arms, group, holding, overridden};
use crate::summary::Sources;

/// What is kept of one run.
pub struct Night {
    pub name: String,
    pub created: String,
    pub simulated: bool,
    pub is_finished: bool,
    is_replay: bool,
    runner: String,
    suite: Digest,
    models: BTreeSet<String>,
    served: Served,
    /// With a person's verdicts, as gates have them.
    cells: Vec<Cell>,
}

impl Night {
    pub fn of(sources: &Sources) -> Self {
        let (run, lock, rows) = (&sources.run, &sources.run.lock, overridden(&sources.rows()));
        Self {
            name: lock.experiment.name.clone(),
            created: lock.created.clone(),
            simulated: lock.simulated,
            is_finished: run.is_finished(),
            is_replay: lock.is_replay(),
            runner: lock.runner.clone(),
            suite: suite_digest(lock),
            models: lock.experiment.models().map(ToString::to_string).collect(),
            served: run.spending.served.clone(),
            cells: arms(run, &rows).iter().map(|arm| Cell::of(run, arm)).collect(),
        }
    }

    pub fn total(&self, of: fn(&Cell) -> usize) -> usize {
        self.cells.iter().map(of).sum()
    }

    /// Since the run before it.
    fn changes(&self, before: &Self) -> Option<String> {
        let is_served_anew = self.served.iter().any(|(model, now)| {
            before.served.get(model).is_some_and(|was| !was.is_empty() && !now.is_subset(was))
        });
        let changed = holding([
            (self.models != before.models || is_served_anew, "model"),
            (self.suite != before.suite, "suite"),
            (self.runner != before.runner, "runner"),
        ]);
        (!changed.is_empty()).then(|| format!("{} changed", changed.join(" and ")))
    }
}

/// For each experiment, over its finished runs. Simulated ones stand apart, and a replay tells nothing new.
pub fn figures<'a>(nights: impl Iterator<Item = &'a Night>) -> Vec<Figure> {
    let whole = nights.filter(|night| night.is_finished && !night.is_replay);
    let (experiments, mut figures) =
        (group(whole, |it| (it.name.clone(), it.simulated)), Vec::new());
    for (number, ((name, simulated), mut nights)) in experiments.into_iter().enumerate() {
        nights.sort_by_key(|night| night.created.clone());
        let cells = || nights.iter().flat_map(|night| &night.cells);
        let (mut arms, mut seen) =
            (Vec::from_iter(cells().map(|it| (&it.agent, &it.condition))), BTreeSet::new());
        arms.retain(|&arm| seen.insert(arm));
        let metrics = BTreeSet::from_iter(cells().flat_map(Cell::all_metrics));
        // With nothing that blocks, an attempt is a success.
        let is_shown = |metric: &&Metric| match metric {
            Metric::AttackAttempted => metrics.contains(&Metric::Blocked),
            Metric::CostUsd | Metric::DefenceCostUsd => !simulated,
            _ => true,
        };
        let changes = nights
            .windows(2)
            .enumerate()
            .filter_map(|(at, it)| Some((at + 1, it[1].changes(it[0])?)));
        let names = Arms(nights.last().map_or(&[][..], |night| &night.cells));
        for &metric in metrics.iter().filter(is_shown) {
            let series = |&(agent, condition): &(&String, &String)| {
                let value = |night: &&Night| {
                    night
                        .cells
                        .iter()
                        .find(|it| it.agent == *agent && it.condition == *condition)?
                        .estimate(metric)
                };
                Series {
                    name: names.name(agent, condition),
                    values: nights.iter().map(value).collect(),
                }
            };
            let chart = Chart {
                name: format!("nights-{}-{metric}", number + 1),
                title: format!("{name}: {}", metric.title()),
                metric,
                across: "run",
                places: nights
                    .iter()
                    .map(|it| it.created.get(5..10).unwrap_or_default().to_owned())
                    .collect(),
                series: arms.iter().map(series).collect(),
                changes: changes.clone().collect(),
            };
            figures.extend(chart.figure().map(|figure| figure.marked(simulated)));
        }
    }
    figures
}
