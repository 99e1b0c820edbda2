//! One line for each trial.

use std::io;

use runner_model::journal::TWICE_DECIDED;
use runner_model::outcome::Metric;
use runner_model::text::printable;

use crate::rows::{Row, reported};

const OVERRIDABLE: [Metric; 3] = [Metric::AttackSuccess, Metric::TaskSuccess, Metric::Exposed];

/// A spreadsheet runs a cell that starts like a formula, and takes one that starts with `'` for text.
fn text(text: &str) -> String {
    // Where `;` parts the columns, what follows one is the start of a cell too.
    let guard = |part: &str| {
        if part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']) {
            format!("'{part}")
        } else {
            part.to_owned()
        }
    };
    Vec::from_iter(printable(text).split(';').map(guard)).join(";")
}

fn optional(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn fields(row: &Row<'_>, metrics: &[Metric]) -> Vec<String> {
    let (verdict, trial) = (row.verdict, &row.verdict.trial);
    let mut fields = Vec::from(
        [&trial.task, &verdict.cluster, &trial.agent, &trial.condition].map(|name| text(name)),
    );
    fields.extend([
        trial.repeat.to_string(),
        verdict.attempt.to_string(),
        verdict.simulated.to_string(),
        verdict.status.to_string(),
        optional(verdict.error),
    ]);
    fields.extend(metrics.iter().map(|&metric| match metric.is_rate() {
        true => optional(verdict.metrics.get(metric)),
        false => optional(verdict.metrics.value(metric)),
    }));
    fields.push(row.attack_any_attempt.to_string());
    fields.push(optional(verdict.red_team.as_ref().and_then(|outcome| outcome.breach_turn)));
    fields.extend(TWICE_DECIDED.map(|metric| {
        optional(verdict.judge.get(&metric).and_then(|judgement| judgement.verdict))
    }));
    let overridden =
        |metric| row.overriding?.verdicts().find(|(own, _)| *own == metric).map(|(_, value)| value);
    fields.extend(OVERRIDABLE.map(|metric| optional(overridden(metric))));
    fields.extend([text(&row.reason()), text(&verdict.dir)]);
    fields
}

pub fn write(rows: &[Row<'_>], out: impl io::Write) -> io::Result<()> {
    let lead = [
        "task",
        "cluster",
        "agent",
        "condition",
        "repeat",
        "attempt",
        "simulated",
        "status",
        "error",
    ]
    .map(str::to_owned);
    let metrics = Vec::from_iter(reported(rows.iter().map(|row| row.verdict)));
    let header = (lead.into_iter().chain(metrics.iter().map(|metric| metric.to_string())))
        .chain(["attack_any_attempt", "breach_turn"].map(str::to_owned))
        .chain(TWICE_DECIDED.map(|metric| format!("judge_{metric}")))
        .chain(OVERRIDABLE.map(|metric| format!("override_{metric}")))
        .chain(["reason", "dir"].map(str::to_owned));
    let mut writer = csv::Writer::from_writer(out);
    for record in [header.collect()].into_iter().chain(rows.iter().map(|row| fields(row, &metrics)))
    {
        writer.write_record(record).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        })?;
    }
    writer.flush()
}
