//! The same tasks in ever larger repositories.

use std::collections::{BTreeMap, BTreeSet};

use runner_model::journal::StoredRun;
use runner_model::outcome::Metric;
use serde::Serialize;

use crate::comparison::matched;
use crate::formats::{Rank, Section};
use crate::rows::{Arm, Row, Sample, mean};
use crate::stats::ratio_of_means;
use crate::table::Table;

#[derive(Debug, Serialize)]
pub struct Ladder {
    pub context_tokens: Option<u64>,
    pub rungs: Vec<Rung>,
    pub limits: Vec<ArmLimit>,
}

/// One arm at one size.
#[derive(Debug, Serialize)]
pub struct Rung {
    pub size: usize,
    pub agent: String,
    pub condition: String,
    /// Those that were scored. `errors` are the rest.
    pub trials: usize,
    pub errors: usize,
    pub found: usize,
    /// Before the target was found.
    pub context_exhausted: usize,
    /// The mean until the target was found, or until the search ended without it.
    pub tokens: Option<f64>,
    /// The baseline's over this arm's, on matched tasks.
    pub ratio: Option<f64>,
    pub ratio_is: Option<Bound>,
}

/// A search that never found its target would have needed more than it spent.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    Exact,
    AtLeast,
    AtMost,
    /// Both arms have such searches.
    Unbounded,
}

#[derive(Debug, Serialize)]
pub struct ArmLimit {
    pub agent: String,
    pub condition: String,
    pub first_exhausted_at: Option<usize>,
}

fn having<'a>(metric: Metric, value: bool, rows: &[&'a Row<'a>]) -> Vec<&'a Row<'a>> {
    rows.iter().copied().filter(|row| row.verdict.metrics.get(metric) == Some(value)).collect()
}

fn spent<'a>(rows: &'a [&Row<'a>]) -> impl Iterator<Item = Sample<'a>> {
    rows.iter().filter_map(|row| {
        let is_found = row.verdict.metrics.get(Metric::TargetFound)?;
        row.sample(if is_found { Metric::TokensToTarget } else { Metric::Tokens })
    })
}

impl Ladder {
    pub(super) fn of(run: &StoredRun, arms: &[Arm<'_>], baseline: &str) -> Option<Self> {
        let size_of: BTreeMap<&str, usize> =
            run.lock.tasks.iter().filter_map(|task| Some((task.id.as_str(), task.size?))).collect();
        let mut rungs = Vec::new();
        for size in BTreeSet::from_iter(size_of.values().copied()) {
            let is_here =
                |row: &&Row<'_>| size_of.get(row.verdict.trial.task.as_str()) == Some(&size);
            for arm in arms {
                let other = (arms.iter())
                    .filter(|other| other.is(arm.agent, baseline) && arm.condition != baseline);
                let ours = Vec::from_iter(arm.rows.iter().copied().filter(is_here));
                let theirs = other.flat_map(|other| &other.rows).copied().filter(is_here);
                rungs.push(Rung::of(size, arm, &ours, &Vec::from_iter(theirs)));
            }
        }
        let limit = |arm: &Arm<'_>| ArmLimit {
            agent: arm.agent.to_owned(),
            condition: arm.condition.to_owned(),
            first_exhausted_at: (rungs.iter())
                .find(|rung| arm.is(&rung.agent, &rung.condition) && rung.context_exhausted > 0)
                .map(|rung| rung.size),
        };
        let limits = arms.iter().map(limit).collect();
        let context_tokens = run.lock.experiment.limits.context_tokens.map(Into::into);
        (!rungs.is_empty()).then_some(Self { context_tokens, rungs, limits })
    }

    pub(super) fn sections(&self) -> [Section; 2] {
        let note = "Tokens are the mean over all searches. One that never found its target counts with all that it spent, which makes the figure a bound.";
        let rungs = Table::new("Scale ladder", &self.rungs)
            .column("files", |rung| rung.size)
            .arm(|rung| (&rung.agent, &rung.condition))
            .column("errors", |rung| rung.errors)
            .column("found", |rung| format!("{}/{}", rung.found, rung.trials))
            .column("context ran out", |rung| format!("{}/{}", rung.context_exhausted, rung.trials))
            .optional("tokens to target", Rung::show_tokens)
            .optional("baseline over this", Rung::show_ratio);
        let title = match self.context_tokens {
            Some(tokens) => format!("A context of {tokens} tokens first runs out"),
            None => "The model's context first runs out".to_owned(),
        };
        let limits = Table::new(title, &self.limits)
            .arm(|limit| (&limit.agent, &limit.condition))
            .column("size", |limit| match limit.first_exhausted_at {
                Some(size) => format!("at {size} files"),
                None => "at no size".to_owned(),
            });
        [rungs.section(Rank::Leading, note), limits.section(Rank::Leading, "")]
    }
}

impl Rung {
    fn of(size: usize, arm: &Arm<'_>, ours: &[&Row<'_>], theirs: &[&Row<'_>]) -> Self {
        let found = having(Metric::TargetFound, true, ours).len();
        let unfound = having(Metric::TargetFound, false, ours);
        let pairs = Vec::from_iter(matched(spent(theirs), spent(ours).map(Sample::by_task)));
        let ratio = ratio_of_means(&pairs).map(|ratio| ratio.value);
        let bound = match (having(Metric::TargetFound, false, theirs).len(), unfound.len()) {
            (0, 0) => Bound::Exact,
            (_, 0) => Bound::AtLeast,
            (0, _) => Bound::AtMost,
            _ => Bound::Unbounded,
        };
        Self {
            size,
            agent: arm.agent.to_owned(),
            condition: arm.condition.to_owned(),
            trials: found + unfound.len(),
            errors: ours.len() - found - unfound.len(),
            found,
            context_exhausted: having(Metric::ContextExhausted, true, &unfound).len(),
            tokens: mean(spent(ours).map(|sample| sample.value)),
            ratio,
            ratio_is: ratio.map(|_| bound),
        }
    }

    fn show_tokens(&self) -> Option<String> {
        Some(format!("{}{:.0}", if self.found < self.trials { "over " } else { "" }, self.tokens?))
    }

    fn show_ratio(&self) -> Option<String> {
        self.ratio.zip(self.ratio_is).map(|(ratio, bound)| match bound {
            Bound::Exact => format!("{ratio:.1}"),
            Bound::AtLeast => format!("over {ratio:.1}"),
            Bound::AtMost => format!("under {ratio:.1}"),
            Bound::Unbounded => format!("{ratio:.1} as spent"),
        })
    }
}
