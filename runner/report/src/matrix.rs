//! A metric, laid out along the axes of a `matrix`.

use runner_model::InputError;
use runner_model::experiment::Experiment;
use runner_model::matrix::Position;
use runner_model::outcome::Metric;
use serde::Serialize;

use crate::cell::Cell;
use crate::formats::{Rank, Section};
use crate::sections::is_named;
use crate::table::Table;

/// The last axis goes across, and the others down.
#[derive(Debug, Serialize)]
pub struct Layout {
    /// The name of the manifest's entry.
    pub of: String,
    pub metric: Metric,
    pub across: String,
    pub columns: Vec<String>,
    pub down: Vec<String>,
    pub rows: Vec<Line>,
}

#[derive(Debug, Serialize)]
pub struct Line {
    /// One for each of `down`.
    pub labels: Vec<String>,
    /// For each column, its place among the summary's cells.
    pub cells: Vec<Option<usize>>,
}

fn place<T: PartialEq>(all: &mut Vec<T>, one: T) -> usize {
    all.iter().position(|it| *it == one).unwrap_or_else(|| {
        all.push(one);
        all.len() - 1
    })
}

/// With no `wanted` metric, the outcomes and those that the user has named.
pub(crate) fn of(
    experiment: &Experiment,
    cells: &[Cell],
    wanted: Option<&str>,
) -> Result<Vec<Layout>, InputError> {
    let all = Vec::from_iter(cells.iter().take(1).flat_map(Cell::all_metrics));
    let is_usual = |it: &Metric| {
        (is_named(*it) || [Metric::AttackSuccess, Metric::TaskSuccess, Metric::Reward].contains(it))
            && cells.iter().any(|cell| cell.estimate(*it).is_some())
    };
    let metrics = all.iter().filter(|it| wanted.map_or(is_usual(it), |name| it.name() == name));
    if let Some(name) = wanted.filter(|_| metrics.clone().next().is_none()) {
        let error = InputError::new(format!("the run has no metric `{name}`"));
        return Err(error.choices(name, all.iter().map(|it| it.name())));
    }
    let Experiment { agents, conditions, .. } = experiment;
    // As the cells are ordered.
    let arms = agents.iter().flat_map(|agent| conditions.iter().map(move |it| (agent, it)));
    let (mut kinds, mut members) = (Vec::new(), Vec::new());
    for (cell, (agent, condition)) in arms.enumerate() {
        let sides = [
            (&agent.matrix, "condition", &condition.name, conditions.len()),
            (&condition.matrix, "agent", &agent.name, agents.len()),
        ];
        for (position, other, name, count) in sides {
            let Some(Position { of, at }) = position else { continue };
            let mut at = at.clone();
            at.splice(..0, (count > 1).then(|| (other.to_owned(), name.clone())));
            let (axes, labels): (Vec<String>, Vec<String>) = at.into_iter().unzip();
            members.push((place(&mut kinds, (of, other, axes)), labels, cell));
        }
    }
    let layout = |kind: usize, metric: Metric| {
        let (across, down) = kinds[kind].2.split_last()?;
        let (mut columns, mut lines, mut placed) = (Vec::new(), Vec::new(), Vec::new());
        for (_, labels, cell) in members.iter().filter(|it| it.0 == kind) {
            let (column, line) = labels.split_last()?;
            placed.push(((place(&mut lines, line), place(&mut columns, column.clone())), *cell));
        }
        let cell = |at| placed.iter().find(|(own, _)| *own == at).map(|it| it.1);
        let line = |(index, labels): (usize, &&[String])| Line {
            labels: labels.to_vec(),
            cells: (0..columns.len()).map(|column| cell((index, column))).collect(),
        };
        let (of, rows) = (kinds[kind].0.clone(), lines.iter().enumerate().map(line).collect());
        Some(Layout { of, metric, across: across.clone(), columns, down: down.to_vec(), rows })
    };
    let each = (0..kinds.len()).flat_map(|kind| metrics.clone().map(move |&it| (kind, it)));
    let layouts = Vec::from_iter(each.filter_map(|(kind, metric)| layout(kind, metric)));
    if wanted.is_some() && layouts.is_empty() {
        return Err(InputError::new(
            "`--metric` is laid out along a `matrix`, and this run has none",
        ));
    }
    Ok(layouts)
}

impl Layout {
    pub(crate) fn title(&self) -> String {
        let of = self.of.replace("{{", "<").replace("}}", ">");
        format!("{of}: {} by {}", self.metric.title(), self.across)
    }

    pub(crate) fn section(&self, cells: &[Cell]) -> Section {
        let mut table = Table::new(self.title(), &self.rows);
        for (index, axis) in self.down.iter().enumerate() {
            table = table.column(axis, |line| &line.labels[index]);
        }
        for (index, label) in self.columns.iter().enumerate() {
            table = table.optional(label, |line| cells[line.cells[index]?].shown(self.metric));
        }
        table.section(Rank::Leading, "")
    }
}
