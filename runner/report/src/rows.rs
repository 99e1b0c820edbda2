//! One row for each trial that has been attempted.

use std::collections::BTreeMap;

use runner_spec::lock::StoredRun;
use runner_spec::outcome::Verdict;
use runner_spec::plan::TrialId;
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
pub fn rows(run: &StoredRun) -> Vec<Row<'_>> {
    let mut rows: BTreeMap<&TrialId, Row<'_>> = BTreeMap::new();
    for (verdict, _) in run.attempts() {
        let seen_before = rows.get(&verdict.trial).is_some_and(|row| row.attack_any_attempt);
        rows.insert(
            &verdict.trial,
            Row { verdict, attack_any_attempt: seen_before || verdict.attack_seen() },
        );
    }
    rows.into_values().collect()
}
