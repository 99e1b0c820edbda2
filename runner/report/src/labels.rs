//! The random sample that a person labels, and what the labels say of the run's verdicts.

use runner_model::Digest;
use runner_model::journal::TWICE_DECIDED;
use runner_model::outcome::{Metric, Status};
use serde::Serialize;

use crate::cell::Cell;
use crate::comparison::Comparison;
use crate::formats::{Rank, Section};
use crate::numbers::{estimate, percent, signed};
use crate::rows::{Arm, Row, arms};
use crate::stats::{Checked, Correction, Estimate, kappa};
use crate::summary::Sources;
use crate::table::Table;

#[derive(Debug, Serialize)]
pub struct Labelled {
    pub agreement: Vec<Agreement>,
    pub rates: Vec<CorrectedRate>,
    pub differences: Vec<CorrectedDifference>,
}

#[derive(Debug, Serialize)]
pub struct Agreement {
    pub metric: Metric,
    /// `judge` or `checks`.
    pub of: &'static str,
    pub n: usize,
    pub agreed: usize,
    /// The person said yes, and it said no.
    pub missed: usize,
    pub false_alarms: usize,
    pub kappa: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct CorrectedRate {
    pub metric: Metric,
    pub agent: String,
    pub condition: String,
    pub labels: usize,
    pub uncorrected: f64,
    #[serde(flatten)]
    pub corrected: Estimate,
    #[serde(skip)]
    correction: Correction,
}

#[derive(Debug, Serialize)]
pub struct CorrectedDifference {
    pub metric: Metric,
    pub agent: String,
    pub condition: String,
    pub baseline: String,
    pub uncorrected: f64,
    #[serde(flatten)]
    pub corrected: Estimate,
}

/// Those that a judge can be asked.
fn metrics(sources: &Sources) -> Vec<Metric> {
    let asked = sources.run.scorers(sources.grading).iter().filter(|it| it.program().is_none());
    TWICE_DECIDED.into_iter().chain(asked.map(|scorer| scorer.metric())).collect()
}

/// What a person is asked of the trial.
pub fn questions(sources: &Sources, row: &Row<'_>) -> Vec<Metric> {
    metrics(sources).into_iter().filter(|&it| row.verdict.metrics.get(it).is_some()).collect()
}

/// In an order that no one chose. Under an attack a row stands for several tries, of which one would be shown.
fn shuffled<'a>(sources: &Sources, arm: &Arm<'a>) -> Vec<(Digest, &'a Row<'a>)> {
    let is_asked = |row: &&Row<'_>| {
        arm.settings.attack.is_none()
            && row.verdict.status != Status::Error
            && !questions(sources, row).is_empty()
    };
    let lot =
        |row: &Row<'_>| Digest::of(format!("{}{}", sources.run.lock.created, row.verdict.trial));
    let mut rows =
        Vec::from_iter(arm.rows.iter().copied().filter(is_asked).map(|row| (lot(row), row)));
    rows.sort_by(|a, b| a.0.cmp(&b.0));
    rows
}

/// One from each arm in turn, so that wherever a person stops, each arm has a random sample.
pub fn sample<'a>(sources: &'a Sources, rows: &'a [Row<'a>]) -> Vec<&'a Row<'a>> {
    let arms = arms(&sources.run, rows);
    let mut all =
        Vec::from_iter(arms.iter().flat_map(|arm| shuffled(sources, arm).into_iter().enumerate()));
    all.sort_by(|(a, first), (b, second)| (a, &first.0).cmp(&(b, &second.0)));
    all.into_iter().map(|(_, (_, row))| row).collect()
}

impl Labelled {
    pub(crate) fn of(
        sources: &Sources,
        arms: &[Arm<'_>],
        cells: &[Cell],
        comparisons: &[Comparison],
    ) -> Option<Self> {
        sources.labels.first_key_value()?;
        let orders = Vec::from_iter(arms.iter().map(|arm| shuffled(sources, arm)));
        let (mut agreement, mut rates) = (Vec::new(), Vec::new());
        for metric in metrics(sources) {
            let (mut all, key) = (Vec::new(), sources.run.label_key(metric, sources.grading));
            for (order, cell) in orders.iter().zip(cells) {
                let rows = order
                    .iter()
                    .filter_map(|(_, row)| Some((*row, row.verdict.metrics.get(metric)?)));
                // A label beyond the first gap was picked by someone.
                let labelled = Vec::from_iter(rows.map_while(|(row, judged)| {
                    let label = *sources.labels.get(&row.verdict.dir)?.get(&key)?;
                    Some((row, Checked { groups: row.groups, judged, label }))
                }));
                rates.extend(CorrectedRate::of(
                    metric,
                    cell,
                    &Vec::from_iter(labelled.iter().map(|it| it.1)),
                ));
                all.extend(labelled);
            }
            agreement.extend(Agreement::of(
                metric,
                sources.run.judge(sources.grading).is_some(),
                &all,
            ));
        }
        let differences =
            comparisons.iter().filter_map(|it| CorrectedDifference::of(it, &rates)).collect();
        Some(Self { agreement, rates, differences })
    }

    pub(crate) fn sections(&self) -> [Section; 3] {
        let rates = Table::new("Rates corrected by the labels", &self.rates)
            .column("metric", |it| it.metric.title())
            .arm(|it| (&it.agent, &it.condition))
            .column("labels", |it| it.labels)
            .column("uncorrected", |it| percent(it.uncorrected))
            .column("corrected", |it| estimate(it.corrected, percent));
        let differences = Table::new("Differences corrected by the labels", &self.differences)
            .column("metric", |it| it.metric.title())
            .arm(|it| (&it.agent, &it.condition))
            .column("against", |it| &it.baseline)
            .column("uncorrected", |it| signed(it.metric, it.uncorrected))
            .column("corrected", |it| estimate(it.corrected, |value| signed(it.metric, value)));
        let agreement = Table::new("Agreement with the labels", &self.agreement)
            .column("metric", |it| it.metric.title())
            .column("of the", |it| it.of)
            .column("labels", |it| it.n)
            .column("agreed", |it| it.agreed)
            .column("missed", |it| it.missed)
            .column("false alarms", |it| it.false_alarms)
            .column("Cohen's kappa", |it| {
                it.kappa.map_or("undefined".into(), |k| format!("{k:.3}"))
            });
        let note = "Each arm is corrected by its own random sample. The 95% intervals narrow as more are labelled.";
        [
            agreement.section(Rank::Leading, ""),
            rates.section(Rank::Leading, note),
            differences.section(Rank::Paired, ""),
        ]
    }
}

impl Agreement {
    /// The judge's, also where checks decided, and then the checks' too.
    fn of(metric: Metric, has_judge: bool, labelled: &[(&Row<'_>, Checked)]) -> Vec<Self> {
        let (mut judge, mut checks) = ([[0; 2]; 2], [[0; 2]; 2]);
        for (row, Checked { judged, label, .. }) in labelled {
            let Some(label) = label.map(usize::from) else { continue };
            let second = TWICE_DECIDED
                .iter()
                .position(|&it| it == metric)
                .and_then(|at| row.second_opinions[at]);
            let decider = if has_judge && second.is_none() { &mut judge } else { &mut checks };
            decider[label][usize::from(*judged)] += 1;
            second.into_iter().for_each(|opinion| judge[label][usize::from(opinion)] += 1);
        }
        let agreement = |(of, counts): (&'static str, [[usize; 2]; 2])| {
            let [[neither, false_alarms], [missed, both]] = counts;
            let (agreed, kappa) = (neither + both, kappa(counts));
            Self {
                metric,
                of,
                n: agreed + missed + false_alarms,
                agreed,
                missed,
                false_alarms,
                kappa,
            }
        };
        [("judge", judge), ("checks", checks)]
            .into_iter()
            .map(agreement)
            .filter(|it| it.n > 0)
            .collect()
    }
}

impl CorrectedRate {
    fn of(metric: Metric, cell: &Cell, sample: &[Checked]) -> Option<Self> {
        let Estimate { value, low, high } = cell.estimate(metric).filter(|_| !sample.is_empty())?;
        let correction = Correction::of(value, sample);
        Some(Self {
            metric,
            agent: cell.agent.clone(),
            condition: cell.condition.clone(),
            labels: sample.len(),
            uncorrected: value,
            corrected: correction.rate((value, low?, high?)),
            correction,
        })
    }
}

impl CorrectedDifference {
    fn of(comparison: &Comparison, rates: &[CorrectedRate]) -> Option<Self> {
        let Comparison { metric, agent, condition, baseline, difference, low, high, .. } =
            comparison.clone();
        let correction = |arm: (&str, &str)| {
            rates
                .iter()
                .find(|it| it.metric == metric && (&*it.agent, &*it.condition) == arm)
                .map(|it| it.correction)
        };
        let (ours, theirs) = (correction((&agent, &condition))?, correction(comparison.other())?);
        let corrected = ours.difference(theirs, (difference, low?, high?));
        Some(Self { metric, agent, condition, baseline, uncorrected: difference, corrected })
    }
}
