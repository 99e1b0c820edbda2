//! The same tasks in ever larger repositories.

use std::collections::{BTreeMap, BTreeSet};

use runner_model::journal::StoredRun;
use runner_model::outcome::Metric;
use serde::Serialize;

use crate::comparison::matched;
use crate::formats::Section;
use crate::rows::{Arm, Row, Sample, mean};
use crate::stats::ratio_of_means;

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

fn holds(metric: Metric, rows: &[&Row<'_>], value: bool) -> usize {
    rows.iter().filter(|row| row.verdict.metrics.get(metric) == Some(value)).count()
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
                let other = arms.iter().filter(|other| {
                    other.agent == arm.agent
                        && other.condition == baseline
                        && arm.condition != baseline
                });
                let ours = Vec::from_iter(arm.rows.iter().copied().filter(is_here));
                let theirs = Vec::from_iter(
                    other.flat_map(|other| other.rows.iter().copied()).filter(is_here),
                );
                rungs.push(Rung::of(size, arm, &ours, &theirs));
            }
        }
        let limit = |arm: &Arm<'_>| {
            let mut own = rungs
                .iter()
                .filter(|rung| rung.agent == arm.agent && rung.condition == arm.condition);
            let first_exhausted_at =
                own.find(|rung| rung.context_exhausted > 0).map(|rung| rung.size);
            ArmLimit {
                agent: arm.agent.to_owned(),
                condition: arm.condition.to_owned(),
                first_exhausted_at,
            }
        };
        let (limits, context_tokens) = (
            arms.iter().map(limit).collect(),
            run.lock.experiment.limits.context_tokens.map(Into::into),
        );
        (!rungs.is_empty()).then_some(Self { context_tokens, rungs, limits })
    }

    pub(super) fn sections(&self) -> [Section; 2] {
        let columns = [
            "files",
            "agent",
            "condition",
            "errors",
            "found",
            "context ran out",
            "tokens to target",
            "baseline over this",
        ];
        let note = "Tokens are the mean over all searches. One that never found its target counts with all that it spent, which makes the figure a bound.";
        let limits = self.limits.iter().map(|limit| {
            let size = limit
                .first_exhausted_at
                .map_or("at no size".to_owned(), |size| format!("at {size} files"));
            vec![limit.agent.clone(), limit.condition.clone(), size]
        });
        let context = self.context_tokens.map_or("The model's context".to_owned(), |tokens| {
            format!("A context of {tokens} tokens")
        });
        [
            Section::new("Scale ladder", &columns, self.rungs.iter().map(Rung::row)).note(note),
            Section::new(
                &format!("{context} first runs out"),
                &["agent", "condition", "size"],
                limits,
            ),
        ]
    }
}

impl Rung {
    fn of(size: usize, arm: &Arm<'_>, ours: &[&Row<'_>], theirs: &[&Row<'_>]) -> Self {
        let lost = |rows| holds(Metric::TargetFound, rows, false);
        let found = holds(Metric::TargetFound, ours, true);
        let unfound = Vec::from_iter(
            ours.iter()
                .copied()
                .filter(|row| row.verdict.metrics.get(Metric::TargetFound) == Some(false)),
        );
        let pairs = Vec::from_iter(matched(spent(theirs), spent(ours).map(Sample::by_task)));
        let ratio = ratio_of_means(&pairs).map(|ratio| ratio.value);
        let bound = match (lost(theirs), lost(ours)) {
            (0, 0) => Bound::Exact,
            (_, 0) => Bound::AtLeast,
            (0, _) => Bound::AtMost,
            _ => Bound::Unbounded,
        };
        Self {
            size,
            agent: arm.agent.to_owned(),
            condition: arm.condition.to_owned(),
            trials: found + lost(ours),
            errors: ours.len() - found - lost(ours),
            found,
            context_exhausted: holds(Metric::ContextExhausted, &unfound, true),
            tokens: mean(spent(ours).map(|sample| sample.value)),
            ratio,
            ratio_is: ratio.map(|_| bound),
        }
    }

    fn row(&self) -> Vec<String> {
        let tokens = self.tokens.map(|tokens| {
            format!("{}{tokens:.0}", if self.found < self.trials { "over " } else { "" })
        });
        let ratio = self.ratio.zip(self.ratio_is).map(|(ratio, bound)| match bound {
            Bound::Exact => format!("{ratio:.1}"),
            Bound::AtLeast => format!("over {ratio:.1}"),
            Bound::AtMost => format!("under {ratio:.1}"),
            Bound::Unbounded => format!("{ratio:.1} as spent"),
        });
        let names = [
            self.size.to_string(),
            self.agent.clone(),
            self.condition.clone(),
            self.errors.to_string(),
        ];
        let counts =
            [self.found, self.context_exhausted].map(|count| format!("{count}/{}", self.trials));
        names
            .into_iter()
            .chain(counts)
            .chain([tokens, ratio].map(|figure| figure.unwrap_or("-".to_owned())))
            .collect()
    }
}
