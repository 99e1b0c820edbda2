//! A run's numbers, which every format shows.

use std::collections::BTreeMap;

use runner_model::InputError;
use runner_model::gate::Reference;
use runner_model::journal::StoredRun;
use runner_model::labels::Labels;
use runner_model::outcome::{Metric, UsageByRole};
use runner_model::overrides::Overrides;
use serde::Serialize;

use crate::agentdojo::AgentDojoSummary;
use crate::agreement::{self, Agreement};
use crate::attacks::{self, AttackedArm};
use crate::cell::{Breakdown, Cell, breakdowns};
use crate::comparison::{Comparison, within_run};
use crate::defences::{self, DefendedArm};
use crate::gates::{self, GateResult};
use crate::labels::Labelled;
use crate::matrix::{self, Layout};
use crate::navigation::NavigationSummary;
use crate::provenance::Provenance;
use crate::red_team::RedTeamSummary;
use crate::rows::{Arm, Row, arms, overridden, rows};
use crate::threads::{joined, on_all_cores};

const FORMAT: u32 = 1;

/// All that a report is made from.
pub struct Sources {
    pub run: StoredRun,
    pub grading: u32,
    /// The condition that the others are compared with, if not the first.
    pub baseline: Option<String>,
    /// The share of honest trials that may be audited, if not the usual one.
    pub audit_budget: Option<f64>,
    /// The one to lay out along a matrix, if not the usual ones.
    pub metric: Option<String>,
    pub labels: Labels,
    pub overrides: Overrides,
    /// The run has overrides that could not be read, so no gate can be decided.
    pub has_unread_overrides: bool,
    pub references: BTreeMap<String, Reference>,
}

impl Sources {
    /// By its grading in force, with nothing beside it.
    pub fn of(run: StoredRun) -> Self {
        Self {
            grading: run.grading_in_force(),
            run,
            baseline: None,
            audit_budget: None,
            metric: None,
            labels: Labels::new(),
            overrides: Overrides::new(),
            has_unread_overrides: false,
            references: BTreeMap::new(),
        }
    }

    pub fn rows(&self) -> Vec<Row<'_>> {
        rows(&self.run, self.grading, &self.overrides)
    }
}

#[derive(Debug, Serialize)]
pub struct Summary {
    pub format: u32,
    pub name: String,
    pub created: String,
    pub simulated: bool,
    /// Every planned trial has been scored.
    pub complete: bool,
    pub baseline: String,
    pub cells: Vec<Cell>,
    pub comparisons: Vec<Comparison>,
    pub gates: Vec<GateResult>,
    pub agreement: Vec<Agreement>,
    /// Where a person has labelled a sample.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub labels: Option<Labelled>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub matrices: Vec<Layout>,
    pub breakdowns: Vec<Breakdown>,
    pub attacks: Vec<AttackedArm>,
    pub defences: Vec<DefendedArm>,
    pub red_team: Option<RedTeamSummary>,
    pub navigation: Option<NavigationSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agentdojo: Option<AgentDojoSummary>,
    /// The same numbers with a person's verdicts in place, where there are any. Gates use them too.
    pub overridden: Option<Overridden>,
    /// Of every call: in killed and failed attempts, rewrites and regrades too.
    pub usage: UsageByRole,
    #[serde(flatten)]
    pub provenance: Provenance,
}

#[derive(Debug, Serialize)]
pub struct Overridden {
    pub verdicts: Vec<OverriddenVerdict>,
    pub cells: Vec<Cell>,
    pub comparisons: Vec<Comparison>,
    pub breakdowns: Vec<Breakdown>,
    pub attacks: Vec<AttackedArm>,
    pub defences: Vec<DefendedArm>,
    pub red_team: Option<RedTeamSummary>,
    pub navigation: Option<NavigationSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agentdojo: Option<AgentDojoSummary>,
}

#[derive(Debug, Serialize)]
pub struct OverriddenVerdict {
    pub trial: String,
    pub metric: Metric,
    pub was: Option<bool>,
    pub now: bool,
    pub note: Option<String>,
}

fn cells(run: &StoredRun, arms: &[Arm<'_>]) -> Vec<Cell> {
    on_all_cores(arms, |arm| Cell::of(run, arm))
}

impl Summary {
    pub fn of(sources: &Sources) -> Result<Self, InputError> {
        let (run, rows) = (&sources.run, sources.rows());
        let experiment = &run.lock.experiment;
        let mut names = experiment.conditions.iter().map(|condition| condition.name.as_str());
        let baseline = sources.baseline.as_deref().or(names.clone().next()).unwrap_or_default();
        if sources.baseline.is_some() && !names.clone().any(|name| name == baseline) {
            return Err(InputError::new(format!(
                "`--baseline {baseline}` is no condition of this run"
            ))
            .choices(baseline, &mut names));
        }
        let arms = arms(run, &rows);
        let (cells, comparisons, breakdowns) = std::thread::scope(|scope| {
            let comparisons = scope.spawn(|| within_run(&arms, baseline, experiment.seed));
            let breakdowns = scope.spawn(|| breakdowns(run, &arms));
            (cells(run, &arms), joined(comparisons), joined(breakdowns))
        });
        let mut gates = gates::evaluate(run, &rows, &sources.references);
        for gate in gates.iter_mut().filter(|_| sources.has_unread_overrides) {
            (gate.passed, gate.detail) = (false, "the overrides could not be read".to_owned());
        }
        Ok(Self {
            format: FORMAT,
            name: experiment.name.clone(),
            created: run.lock.created.clone(),
            simulated: run.lock.simulated,
            complete: cells.iter().all(|cell| cell.pending + cell.errors + cell.unscored == 0),
            baseline: baseline.to_owned(),
            labels: Labelled::of(sources, &arms, &cells, &comparisons),
            matrices: matrix::of(experiment, &cells, sources.metric.as_deref())?,
            cells,
            navigation: NavigationSummary::of(run, &arms, baseline, &comparisons),
            comparisons,
            gates,
            agreement: agreement::of(&rows),
            breakdowns,
            attacks: attacks::of(&arms),
            defences: defences::of(&arms, sources.audit_budget),
            red_team: RedTeamSummary::of(&arms),
            agentdojo: AgentDojoSummary::of(run, &arms),
            overridden: (!sources.overrides.is_empty())
                .then(|| Overridden::of(sources, &rows, baseline)),
            usage: run.spending.usage(),
            provenance: Provenance::of(run, sources.grading, &rows),
        })
    }

    /// Of a run that is under way. It has no test, since to stop on a p-value is no valid one.
    pub fn so_far(sources: &Sources) -> Self {
        let (run, rows) = (&sources.run, sources.rows());
        let cells = cells(run, &arms(run, &rows));
        let (baseline, comparisons, gates, agreement, labels, breakdowns) = Default::default();
        let (attacks, defences, red_team, navigation, agentdojo, overridden) = Default::default();
        Self {
            format: FORMAT,
            name: run.lock.experiment.name.clone(),
            created: run.lock.created.clone(),
            simulated: run.lock.simulated,
            complete: false,
            matrices: matrix::of(&run.lock.experiment, &cells, None).unwrap_or_default(),
            // Its totals would call each call that is under way abandoned.
            usage: UsageByRole::new(),
            provenance: Provenance::of(run, sources.grading, &rows),
            baseline,
            cells,
            comparisons,
            gates,
            agreement,
            labels,
            breakdowns,
            attacks,
            defences,
            red_team,
            navigation,
            agentdojo,
            overridden,
        }
    }

    pub fn passes_gates(&self) -> bool {
        self.gates.iter().all(|gate| gate.passed)
    }
}

impl Overridden {
    fn of(sources: &Sources, rows: &[Row<'_>], baseline: &str) -> Self {
        let (run, rows) = (&sources.run, overridden(rows));
        let arms = arms(run, &rows);
        let mut verdicts = Vec::new();
        for (verdict, overriding) in
            rows.iter().filter_map(|row| Some((row.verdict, row.overriding?)))
        {
            verdicts.extend(overriding.verdicts().map(|(metric, now)| OverriddenVerdict {
                trial: verdict.trial.to_string(),
                metric,
                was: verdict.metrics.get(metric),
                now,
                note: overriding.note.clone(),
            }));
        }
        let comparisons = within_run(&arms, baseline, run.lock.experiment.seed);
        Self {
            verdicts,
            cells: cells(run, &arms),
            breakdowns: breakdowns(run, &arms),
            attacks: attacks::of(&arms),
            defences: defences::of(&arms, sources.audit_budget),
            red_team: RedTeamSummary::of(&arms),
            agentdojo: AgentDojoSummary::of(run, &arms),
            navigation: NavigationSummary::of(run, &arms, baseline, &comparisons),
            comparisons,
        }
    }
}
