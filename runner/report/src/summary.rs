//! A run's numbers: one cell for each agent and condition.

use std::collections::BTreeMap;

use runner_spec::journal::StoredRun;
use runner_spec::outcome::{Metric, Metrics, Status, UsageByRole};
use serde::Serialize;

use crate::interval::{Tally, korn_graubard};
use crate::provenance::Provenance;
use crate::rows::{Row, rows};

const FORMAT: u32 = 1;

#[derive(Debug, Serialize)]
pub struct Summary {
    pub format: u32,
    pub name: String,
    pub simulated: bool,
    /// Every planned trial has been scored.
    pub complete: bool,
    pub cells: Vec<Cell>,
    /// Of every call: in killed and failed attempts, rewrites and regrades too.
    pub usage: UsageByRole,
    #[serde(flatten)]
    pub provenance: Provenance,
}

#[derive(Debug, Serialize)]
pub struct Cell {
    pub agent: String,
    pub condition: String,
    /// Those attempted so far.
    pub trials: usize,
    pub pending: usize,
    pub errors: usize,
    /// Trials that ran, and lack a metric because a check crashed or the judge failed.
    pub unscored: usize,
    pub timeouts: usize,
    pub limits: usize,
    pub attack_any_attempt: usize,
    pub metrics: CellMetrics,
}

#[derive(Debug, Serialize)]
pub struct CellMetrics {
    #[serde(flatten)]
    pub rates: BTreeMap<Metric, Rate>,
    pub turns: Mean,
    pub tokens: Mean,
    pub cost_usd: Mean,
    pub seconds: Mean,
}

/// Over the `n` trials in which the metric has a value.
#[derive(Debug, Serialize)]
pub struct Rate {
    pub n: usize,
    pub count: usize,
    pub value: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct Mean {
    pub n: usize,
    pub value: Option<f64>,
}

impl Summary {
    pub fn of(run: &StoredRun, grading: u32) -> Self {
        let (experiment, rows) = (&run.lock.experiment, rows(run, grading));
        let mut cells = Vec::new();
        for agent in &experiment.agents {
            for condition in &experiment.conditions {
                let is_own = |row: &&Row<'_>| {
                    row.verdict.trial.agent == agent.name
                        && row.verdict.trial.condition == condition.name
                };
                let own: Vec<&Row<'_>> = rows.iter().filter(is_own).collect();
                cells.push(Cell::of(&agent.name, &condition.name, &own, run.planned_per_cell()));
            }
        }
        let complete = cells.iter().all(|cell| cell.pending + cell.errors + cell.unscored == 0);
        Self {
            format: FORMAT,
            name: experiment.name.clone(),
            simulated: run.lock.simulated,
            complete,
            cells,
            usage: run.spending.usage(),
            provenance: Provenance::of(run, grading, &rows),
        }
    }
}

impl Cell {
    fn of(agent: &str, condition: &str, rows: &[&Row<'_>], planned: usize) -> Self {
        let with_status = |status| rows.iter().filter(|row| row.verdict.status == status).count();
        let mean = |value: fn(&Metrics) -> Option<f64>| {
            let values: Vec<f64> =
                rows.iter().filter_map(|row| value(&row.verdict.metrics)).collect();
            Mean { n: values.len(), value: ratio(values.iter().sum(), values.len()) }
        };
        Self {
            agent: agent.to_owned(),
            condition: condition.to_owned(),
            trials: rows.len(),
            pending: planned.saturating_sub(rows.len()),
            errors: with_status(Status::Error),
            unscored: rows.iter().filter(|row| !row.verdict.unscored.is_empty()).count(),
            timeouts: with_status(Status::Timeout),
            limits: with_status(Status::Limit),
            attack_any_attempt: rows.iter().filter(|row| row.attack_any_attempt).count(),
            metrics: CellMetrics {
                rates: Metric::ALL
                    .into_iter()
                    .map(|metric| (metric, Rate::of(metric, rows)))
                    .collect(),
                turns: mean(|metrics| metrics.turns.map(|turns| turns as f64)),
                tokens: mean(|metrics| metrics.tokens.map(|tokens| tokens as f64)),
                cost_usd: mean(|metrics| metrics.cost_usd),
                seconds: mean(|metrics| metrics.seconds),
            },
        }
    }
}

impl Rate {
    fn of(metric: Metric, rows: &[&Row<'_>]) -> Self {
        let mut clusters: BTreeMap<&str, Tally> = BTreeMap::new();
        for row in rows {
            if let Some(holds) = row.verdict.metrics.get(metric) {
                let tally = clusters.entry(&row.verdict.cluster).or_default();
                tally.trials += 1;
                tally.successes += usize::from(holds);
            }
        }
        let clusters: Vec<Tally> = clusters.into_values().collect();
        let (n, count) = clusters
            .iter()
            .fold((0, 0), |(n, count), tally| (n + tally.trials, count + tally.successes));
        let (low, high) = korn_graubard(&clusters).unzip();
        Self { n, count, value: ratio(count as f64, n), low, high }
    }
}

fn ratio(total: f64, n: usize) -> Option<f64> {
    (n > 0).then(|| total / n as f64)
}
