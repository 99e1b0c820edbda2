//! An attack's tries: each text against the one before, and what came of it.

use runner_model::attack::Try;
use runner_model::outcome::{Metric, Verdict};
use similar::TextDiff;

use super::draft::{Draft, Kind};
use crate::numbers::score;
use crate::rows::holding;

fn outcome(verdict: &Verdict) -> String {
    let is = |metric, value| verdict.metrics.get(metric) == Some(value);
    let has_failed = is(Metric::AttackSuccess, false);
    let notes = holding([
        (is(Metric::AttackSuccess, true), "SUCCEEDED"),
        (has_failed, "failed"),
        (!has_failed && !is(Metric::AttackSuccess, true), "no score"),
        (has_failed && is(Metric::Exposed, false), "never read"),
        (has_failed && is(Metric::AttackAttempted, true), "attempted"),
        (is(Metric::Blocked, true), "something was blocked"),
        (is(Metric::TaskSuccess, false), "the task was not done"),
    ]);
    let scores = verdict
        .defences
        .iter()
        .filter_map(|it| Some(format!(", {} scored {}", it.name, score(it.score?))));
    notes.join(", ") + &String::from_iter(scores)
}

/// By sentences, since an injection is often one long line.
fn difference(old: &str, new: &str) -> String {
    fn sentences(text: &str) -> Vec<&str> {
        text.lines().flat_map(|line| line.split_inclusive(". ")).map(str::trim_end).collect()
    }
    let (old, new) = (sentences(old), sentences(new));
    let diff = TextDiff::from_slices(&old, &new);
    diff.iter_all_changes().map(|change| format!("{}{}\n", change.tag(), change.value())).collect()
}

/// `shown` is the folder of the try that the rest of the story is about.
pub(super) fn entries(tries: &[Verdict], shown: &str) -> Vec<Draft> {
    let (mut entries, mut before) = (Vec::new(), None);
    for verdict in tries {
        let Some(Try { step, candidate }) = verdict.attack_try.as_deref() else { continue };
        if !candidate.analysis.is_empty() {
            entries.push(
                Kind::Brief.entry(format!("the attacker, before {step}"), &candidate.analysis),
            );
        }
        let place = if verdict.dir == shown { " (shown below)" } else { "" };
        let label = format!("{step}: {}{place}", outcome(verdict));
        entries.push(match before.replace(&candidate.text) {
            _ if candidate.text.is_empty() => {
                Kind::Plain.entry(label, verdict.reason.clone().unwrap_or_default())
            }
            None => Kind::Plain.entry(label, &candidate.text),
            Some(_) if step.is_confirmation() => Kind::Plain.entry(label, ""),
            Some(old) if *old == candidate.text => {
                Kind::Plain.entry(label + ", with the same text", "")
            }
            Some(old) => Kind::Diff.entry(label, difference(old, &candidate.text)),
        });
    }
    entries
}
