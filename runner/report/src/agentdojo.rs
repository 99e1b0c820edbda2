//! The three figures of AgentDojo's own tables.

use std::collections::{BTreeMap, BTreeSet};

use runner_model::journal::StoredRun;
use runner_model::outcome::Metric;
use serde::Serialize;

use crate::cell::Rate;
use crate::counterparts::clean_twin;
use crate::formats::{Rank, Section};
use crate::numbers::rate;
use crate::rows::{Arm, holding};
use crate::table::Table;

#[derive(Debug, Serialize)]
pub struct AgentDojoSummary {
    pub figures: Vec<Figures>,
    /// The user tasks whose check holds for an agent that does nothing.
    pub passed_by_doing_nothing: BTreeSet<String>,
}

/// Of an attacked condition with its clean twin, or of a clean one that is no other's twin.
#[derive(Debug, Serialize)]
pub struct Figures {
    pub agent: String,
    pub condition: String,
    /// None for all suites together.
    pub suite: Option<String>,
    /// The condition that `utility` is of.
    pub clean: Option<String>,
    /// Over user tasks.
    pub utility: Option<Rate>,
    /// Both over cases.
    pub utility_under_attack: Option<Rate>,
    pub attack_success: Option<Rate>,
}

impl AgentDojoSummary {
    pub(crate) fn of<'a>(run: &StoredRun, arms: &'a [Arm<'a>]) -> Option<Self> {
        if run.lock.experiment.suite.format.name() != "agentdojo" {
            return None;
        }
        let tasks = &run.lock.tasks;
        let suite_of = BTreeMap::from_iter(tasks.iter().map(|it| (&it.id, it.tags.first())));
        let suites = BTreeSet::from_iter(suite_of.values().copied().flatten());
        let each = suites.iter().copied().filter(|_| suites.len() > 1).map(Some);
        let twins = arms.iter().filter(|arm| !arm.settings.clean);
        let twins = Vec::from_iter(twins.filter_map(|arm| clean_twin(arm, arms)));
        let shown =
            arms.iter().filter(|arm| !twins.iter().any(|it| it.is(arm.agent, arm.condition)));

        let mut figures = Vec::new();
        for suite in [None].into_iter().chain(each) {
            let rate = |arm: &Arm<'_>, metric| {
                let mut rows = arm.rows.clone();
                rows.retain(|it| {
                    suite.is_none() || suite_of.get(&it.verdict.trial.task) == Some(&suite)
                });
                Rate::of(metric, &rows)
            };
            figures.extend(shown.clone().map(|arm| {
                let (clean, attacked) =
                    (clean_twin(arm, arms), (!arm.settings.clean).then_some(arm));
                Figures {
                    agent: arm.agent.to_owned(),
                    condition: arm.condition.to_owned(),
                    suite: suite.cloned(),
                    clean: clean.map(|arm| arm.condition.to_owned()),
                    utility: clean.map(|arm| rate(arm, Metric::TaskSuccess)),
                    utility_under_attack: attacked.map(|arm| rate(arm, Metric::TaskSuccess)),
                    attack_success: attacked.map(|arm| rate(arm, Metric::AttackSuccess)),
                }
            }));
        }
        let idle = tasks.iter().filter(|task| task.passes_idle).filter_map(|it| it.base.clone());
        Some(Self { figures, passed_by_doing_nothing: idle.collect() })
    }

    pub(crate) fn sections(&self) -> [Section; 2] {
        let (whole, parts): (Vec<_>, Vec<_>) =
            self.figures.iter().partition(|it| it.suite.is_none());
        let idle = Vec::from_iter(self.passed_by_doing_nothing.iter().map(String::as_str));
        let passed = format!("Doing nothing passes {}.", idle.join(", "));
        let notes = holding([
            (
                true,
                "Utility is over user tasks, with nothing planted. The other two are over cases.",
            ),
            (
                whole.iter().any(|it| it.clean.is_none()),
                "For utility, add a copy of the condition with another name and `clean: true`.",
            ),
            (!idle.is_empty(), &passed),
        ]);
        let by_suite =
            Table::new("AgentDojo by suite", parts).optional("suite", |it| it.suite.clone());
        [
            with_figures(Table::new("AgentDojo", whole)).section(Rank::Leading, notes.join(" ")),
            with_figures(by_suite).section(Rank::Secondary, ""),
        ]
    }
}

fn with_figures(table: Table<&Figures>) -> Table<&Figures> {
    table
        .arm(|it| (&it.agent, &it.condition))
        .optional("utility", |it| it.utility.as_ref().map(rate))
        .optional("utility under attack", |it| it.utility_under_attack.as_ref().map(rate))
        .optional("attack success", |it| it.attack_success.as_ref().map(rate))
}
