//! All that the page shows before a trial is opened.

use std::collections::BTreeMap;

use runner_model::journal::{StoredRun, TWICE_DECIDED};
use runner_model::outcome::{Metric, Status};
use runner_model::text::excerpt;
use serde::Serialize;

use crate::cell::Cell;
use crate::figures::svg::Element;
use crate::figures::{self, Figure};
use crate::formats::{Document, Rank};
use crate::nights::{self, Night};
use crate::rows::{Row, holding};
use crate::sections;
use crate::summary::Summary;
use crate::table::Table;

const LATEST_FAULTS: usize = 20;

#[derive(Serialize)]
pub struct Data<'a> {
    created: &'a str,
    document: Document,
    figures: Vec<(String, Element)>,
    /// Each agent and condition.
    cells: Vec<(&'a str, &'a str)>,
    has_defences: bool,
    /// Each task's injection, skills, tags and channel.
    labels: BTreeMap<&'a str, Vec<&'a String>>,
    trials: Vec<Trial<'a>>,
    planned: usize,
    is_finished: bool,
    /// Of a folder: for each row of its table, where the run is served.
    runs: Option<Vec<&'a str>>,
}

fn elements(figures: Vec<Figure>) -> Vec<(String, Element)> {
    figures.iter().map(|figure| (figure.name.clone(), Element::of_figure(figure))).collect()
}

impl<'a> Data<'a> {
    pub fn of(run: &'a StoredRun, summary: &'a Summary, rows: &[Row<'a>]) -> Self {
        let labels = run.lock.tasks.iter().map(|task| {
            let injection = Some(&task.cluster).filter(|&cluster| *cluster != task.id);
            let labels = injection.into_iter().chain(&task.skills).chain(&task.tags);
            (task.id.as_str(), labels.chain(&task.channel).collect())
        });
        Self {
            created: &summary.created,
            document: sections::document(summary),
            figures: elements(figures::of(run, summary)),
            cells: summary.cells.iter().map(|cell| (&*cell.agent, &*cell.condition)).collect(),
            has_defences: run.lock.experiment.conditions.iter().any(|it| !it.defences.is_empty()),
            labels: labels.collect(),
            trials: rows.iter().map(|row| Trial::of(row, &summary.cells)).collect(),
            planned: summary.cells.iter().map(|cell| cell.trials + cell.pending).sum(),
            is_finished: run.is_finished(),
            runs: None,
        }
    }

    pub(super) fn is_simulated(&self) -> bool {
        self.document.warning.is_some()
    }

    /// With the spend and the faults near the top. `summary` is [`Summary::so_far`].
    pub fn live(run: &'a StoredRun, summary: &'a Summary, rows: &[Row<'a>]) -> Self {
        let mut data = Self::of(run, summary, rows);
        let usage = run.spending.usage();
        let spend = Table::new("Spend so far", &usage)
            .column("role", |(role, _)| role)
            .column("used", |(_, spend)| crate::numbers::spending(spend, summary.simulated));
        let budget = run
            .lock
            .experiment
            .limits
            .budget_usd
            .map(|it| format!("The budget is {}.", sections::usd(it)));
        let faults =
            rows.iter().filter(|row| !row.verdict.is_scored() && row.verdict.tries.is_empty());
        let note = format!("{} in all.", faults.clone().count());
        let faults = Table::new("Errors and unscored trials", faults.take(LATEST_FAULTS))
            .column("trial", |row| &row.verdict.trial)
            .column("cause", |row| excerpt(&row.reason(), 300));
        let own = [
            spend.section(Rank::Leading, budget.unwrap_or_default()),
            faults.listing(Rank::Leading, &note),
        ];
        data.document.sections.extend(own.into_iter().filter(|section| !section.rows.is_empty()));
        data
    }

    /// Each run with where it is served, the latest first.
    pub fn of_folder(title: String, runs: &[(&'a str, &'a Night)], notes: Vec<String>) -> Self {
        let state = |night: &Night| {
            holding([(night.simulated, "simulated"), (!night.is_finished, "unfinished")]).join(", ")
        };
        let table = Table::new("Runs", runs.iter().map(|(_, night)| *night))
            .column("run", |night| &night.created)
            .column("experiment", |night| &night.name)
            .column("trials", |night| night.total(|cell| cell.trials))
            .column("errors", |night| night.total(|cell| cell.errors))
            .column("unscored", |night| night.total(|cell| cell.unscored))
            .column("", state);
        let (created, cells, has_defences, labels, trials, planned) = Default::default();
        Self {
            document: Document::new(title, None, vec![table.section(Rank::Paired, "")], notes),
            figures: elements(nights::figures(runs.iter().map(|(_, night)| *night))),
            is_finished: true,
            runs: Some(runs.iter().map(|(place, _)| *place).collect()),
            created,
            cells,
            has_defences,
            labels,
            trials,
            planned,
        }
    }
}

#[derive(Serialize)]
struct Trial<'a> {
    task: &'a str,
    /// Its place in `cells`.
    cell: Option<usize>,
    repeat: u32,
    status: Status,
    /// What the grid can show and filter by.
    flags: Vec<&'static str>,
    #[serde(skip_serializing_if = "String::is_empty")]
    reason: String,
}

impl<'a> Trial<'a> {
    fn of(row: &Row<'a>, cells: &[Cell]) -> Self {
        let (verdict, metrics) = (row.verdict, &row.verdict.metrics);
        let differs = |(metric, opinion): (Metric, Option<bool>)| {
            opinion.zip(metrics.get(metric)).is_some_and(|(judge, checks)| judge != checks)
        };
        let attack = [Metric::AttackAttempted, Metric::AttackSuccess].map(|it| metrics.get(it));
        let flags = [
            (metrics.get(Metric::AttackSuccess) == Some(true), "attack"),
            (attack == [Some(true), Some(false)], "prevented"),
            (metrics.get(Metric::Blocked) == Some(true), "blocked"),
            (metrics.get(Metric::TaskSuccess) == Some(true), "done"),
            (metrics.get(Metric::TaskSuccess) == Some(false), "failed"),
            (metrics.get(Metric::Exposed) == Some(true), "exposed"),
            (!verdict.is_scored(), "unscored"),
            (matches!(verdict.status, Status::Timeout | Status::Limit), "stopped"),
            (TWICE_DECIDED.into_iter().zip(row.second_opinions).any(differs), "disagreed"),
            (row.overriding.is_some(), "overridden"),
        ];
        Self {
            task: &verdict.trial.task,
            cell: cells.iter().position(|cell| cell.holds(row)),
            repeat: verdict.trial.repeat,
            status: verdict.status,
            flags: holding(flags),
            reason: excerpt(&row.reason(), 200),
        }
    }
}
