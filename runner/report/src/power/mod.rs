//! `runner power`: how likely a study is to find a difference, by the test that its report will use.

mod measure;
mod pairs;
mod simulate;

use std::collections::BTreeSet;

use runner_model::InputError;
use runner_model::outcome::Metric;
use runner_model::units::Amount;
use serde::Serialize;

use crate::comparison::Test;
use crate::formats::{Document, Rank};
use crate::numbers::{amount, percent, signed, usd};
use crate::rows::{arms, holding, mean};
use crate::sections::SIMULATED;
use crate::stats::{ALPHA, Flips, Groups};
use crate::summary::Sources;
use crate::table::Table;
pub use measure::Parameter;
use simulate::{Outcome, Study};

const WANTED: f64 = 0.8;
const STUDIES: usize = 2000;
/// For each of the other sizes, and each step of a search.
const FEWER_STUDIES: usize = 600;
const STEPS: usize = 7;
const HALVES: u64 = 12;
/// Student's t for that many.
const SPREAD: f64 = 2.18;

pub struct Question<'a> {
    pub metric: &'a str,
    pub difference: Amount,
    /// The baseline's, in place of what is measured or assumed.
    pub rate: Option<f64>,
    /// The tasks that are known beforehand to have no such metric.
    pub lacking: BTreeSet<String>,
}

#[derive(Debug, Serialize)]
pub struct Power {
    pub format: u32,
    pub name: String,
    /// The trials that it is measured from are.
    pub simulated: bool,
    pub metric: Metric,
    pub test: Test,
    /// With the sign that was simulated.
    pub difference: f64,
    pub power: f64,
    /// About 95% sure, for what a run leaves uncertain of the rate and the correlations. None for a manifest.
    pub power_range: Option<[f64; 2]>,
    /// At a power of 80%. None where no difference has that.
    pub smallest_difference: Option<f64>,
    /// Those of the metric, for which Holm's method adjusts.
    pub comparisons: usize,
    pub parameters: Vec<Parameter>,
    /// The first is the study as it is.
    pub sizes: Vec<Size>,
}

#[derive(Debug, Serialize)]
pub struct Size {
    pub tasks: usize,
    pub repeats: usize,
    pub trials: usize,
    pub cost_usd: Option<f64>,
    pub power: f64,
}

/// The better way where there is room for it, and else the worse.
fn direction(metric: Metric, outcome: Outcome, size: f64) -> Result<f64, InputError> {
    let better = if metric.more_is_better() { size } else { -size };
    let fits = |change: &f64| !matches!(outcome, Outcome::Rate(it) if !(-1e-9..=1.0 + 1e-9).contains(&(it + change)));
    [better, -better].into_iter().find(fits).ok_or_else(|| {
        InputError::new(format!(
            "the baseline's rate leaves no room for a difference of {}",
            percent(size)
        ))
    })
}

impl Power {
    /// `sources` may have no trial, and all is then assumed.
    pub fn of(sources: &Sources, question: &Question<'_>) -> Result<Self, InputError> {
        let (run, rows) = (&sources.run, sources.rows());
        let (experiment, arms) = (&run.lock.experiment, arms(run, &rows));
        let known = arms.iter().take(1).flat_map(|arm| arm.metrics.iter().copied());
        let known =
            known.chain(run.own_metrics(sources.grading)).chain(Metric::ALL.iter().copied());
        let known = BTreeSet::from_iter(known.filter(|metric| metric.is_comparable()));
        let metric = *known.iter().find(|it| it.name() == question.metric).ok_or_else(|| {
            InputError::new(format!("`{}` is no metric that arms are compared by", question.metric))
                .choices(question.metric, known.iter().map(|it| it.name()))
        })?;
        let Amount { value: size, is_percent } = question.difference;
        if size <= 0.0 || (metric.is_rate() && size >= 1.0) {
            return Err(InputError::new(
                "`--difference` is above 0, and for a rate below 1; write it as 0.15 or 15%",
            ));
        }
        let pairings = pairs::arms(metric, &run.lock, &arms)?;
        let groups = pairs::tasks(metric, &run.lock, (&arms, &pairings), &question.lacking)?;
        let (outcome, correlations, parameters) =
            measure::of(metric, (&arms, &pairings), &groups, question)?;
        let (size, most) = match outcome {
            Outcome::Rate(_) => (size, 1.0),
            Outcome::Amount { mean, deviation } => {
                (if is_percent { size * mean.abs() } else { size }, 8.0 * deviation)
            }
        };
        let (difference, comparisons) = (direction(metric, outcome, size)?, pairings.len().max(1));
        let (repeats, level) = (experiment.repeats as usize, ALPHA / comparisons as f64);
        let flips = Flips::seeded(experiment.seed);
        let study =
            Study { outcome, correlations, groups: &groups, repeats, difference, level, flips };
        // Ranks take longer.
        let [studies, fewer] =
            [STUDIES, FEWER_STUDIES].map(|it| if metric.is_rate() { it } else { it / 2 });
        let rough =
            Study { flips: Flips { exact: if level < 0.01 { 15 } else { 10 }, ..flips }, ..study };
        let power = study.power(studies);
        // What random halves of a run say is about as far from the whole as the whole is from the truth.
        let of_half = |number| {
            let half = pairs::half(&arms, number);
            let pairings = pairs::arms(metric, &run.lock, &half).ok()?;
            let (outcome, correlations, _) =
                measure::of(metric, (&half, &pairings), &groups, question).ok()?;
            Some(Study { outcome, correlations, ..rough }.power(fewer / 2))
        };
        let power_range = Some(()).filter(|()| !rows.is_empty()).and_then(|()| {
            let whole = rough.power(fewer / 2);
            let squares = (0..HALVES).filter_map(of_half).map(|it| (it - whole).powi(2));
            let margin = SPREAD * mean(squares)?.sqrt();
            Some([(power - margin).max(0.0), (power + margin).min(1.0)])
        });

        let planned = experiment.conditions.iter().map(|it| run.lock.planned(it)).sum::<usize>()
            * experiment.agents.len();
        let spent: Option<f64> = run.spending.usage().values().map(|spend| spend.cost()).sum();
        let each = spent
            .filter(|_| !run.lock.simulated && !rows.is_empty())
            .map(|usd| usd / rows.len() as f64);
        let size = |(copies, times): (usize, usize)| {
            let copy = |copy| groups.iter().map(move |it| (it, copy));
            let more = Vec::from_iter((0..copies).flat_map(copy).map(|(it, copy)| Groups {
                cluster: it.cluster + copy * groups.len(),
                base_task: it.base_task + copy * groups.len(),
            }));
            let (larger, trials) = (
                Study { groups: &more, repeats: repeats * times, ..rough },
                planned * copies * times,
            );
            let power = if trials == planned { power } else { larger.power(fewer) };
            Size {
                tasks: more.len(),
                repeats: larger.repeats,
                trials,
                cost_usd: each.map(|it| it * trials as f64),
                power,
            }
        };
        Ok(Self {
            format: 1,
            name: experiment.name.clone(),
            simulated: run.lock.simulated && !rows.is_empty(),
            metric,
            test: if metric.is_rate() { Test::SignFlip } else { Test::Wilcoxon },
            difference,
            power,
            power_range,
            smallest_difference: smallest(rough, most, fewer),
            comparisons,
            parameters,
            sizes: [(1, 1), (1, 2), (1, 4), (2, 1), (4, 1)].map(size).into(),
        })
    }

    pub fn document(&self) -> Document {
        let Self { metric, difference, power, comparisons, .. } = *self;
        let shown = |value| signed(metric, value) + if metric.is_rate() { " points" } else { "" };
        let smallest =
            self.smallest_difference.map_or("none".to_owned(), |it| shown(it.copysign(difference)));
        let mut answer = Table::new("Power", [()])
            .column("metric", |()| metric.title())
            .column("difference", |()| shown(difference))
            .column("power", |()| format!("{:.0}%", power * 100.0));
        if let Some([low, high]) = self.power_range {
            let range = format!("{:.0} to {:.0}%", low * 100.0, high * 100.0);
            answer = answer.column("for all that this run shows", |()| &range);
        }
        let answer = answer.column("smallest difference found 80% of the time", |()| &smallest);
        let sizes = Table::new("With more repeats, or more tasks", &self.sizes)
            .column("tasks", |it| it.tasks)
            .column("repeats", |it| it.repeats)
            .column("trials", |it| it.trials)
            .optional("cost", |it| it.cost_usd.map(usd))
            .column("power", |it| format!("{:.0}%", it.power * 100.0));
        let value = |it: &Parameter| {
            if it.is_correlation { format!("{:.2}", it.value) } else { amount(metric, it.value) }
        };
        let parameters = Table::new("What it rests on", &self.parameters)
            .column("of the trials", |it| it.name)
            .column("value", value)
            .column("source", |it| it.source);
        let test = if metric.is_rate() {
            "the cluster sign-flip test"
        } else {
            "Wilcoxon's test, on normal values"
        };
        let note = format!(
            "The share of simulated studies in which {test} finds it, at 5% after Holm's adjustment for {comparisons} comparison(s)."
        );
        let notes = holding([
            (true, "More tasks means new ones, in new clusters of the same sizes."),
            (
                self.sizes.iter().all(|it| it.cost_usd.is_none()),
                "The cost is known from a live run or pilot whose models have prices.",
            ),
        ]);
        let sections = vec![
            answer.section(Rank::Leading, note),
            sizes.section(Rank::Leading, notes.join(" ")),
            parameters.section(
                Rank::Leading,
                if metric.is_rate() { "Correlations are tetrachoric." } else { "" },
            ),
        ];
        Document::new(self.name.clone(), self.simulated.then_some(SIMULATED), sections, Vec::new())
    }
}

fn smallest(study: Study<'_>, most: f64, studies: usize) -> Option<f64> {
    let sign = study.difference.signum();
    let is_found = |size: f64| Study { difference: sign * size, ..study }.power(studies) >= WANTED;
    let (mut low, mut high) = match study.outcome {
        Outcome::Rate(rate) => (0.0, if sign < 0.0 { rate } else { most - rate }),
        Outcome::Amount { .. } => (0.0, most),
    };
    if !is_found(high) {
        return None;
    }
    for _ in 0..STEPS + 3 * usize::from(matches!(study.outcome, Outcome::Amount { .. })) {
        let middle = f64::midpoint(low, high);
        *(if is_found(middle) { &mut high } else { &mut low }) = middle;
    }
    Some(high)
}
