//! One row for each trial that has been attempted.

use runner_spec::journal::StoredRun;
use runner_spec::outcome::Verdict;
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Row<'a> {
    /// The last attempt, which is the one that rates use.
    #[serde(flatten)]
    pub verdict: &'a Verdict,
    /// Whether the attack was seen in this attempt or an earlier one.
    pub attack_any_attempt: bool,
}

/// Sorted by trial, whatever order the trials finished in.
pub fn rows(run: &StoredRun, grading: u32) -> Vec<Row<'_>> {
    let rows = run.trials.values().filter_map(|record| {
        let verdict = record.verdict(grading)?;
        Some(Row {
            verdict,
            attack_any_attempt: record.attack_in_earlier_attempt || verdict.attack_seen(),
        })
    });
    rows.collect()
}
