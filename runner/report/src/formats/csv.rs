//! One line for each trial.

use std::collections::BTreeSet;
use std::io;

use runner_model::defence::DefenceOutcome;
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

type Column = (String, Box<dyn Fn(&Row<'_>) -> String>);

fn column(name: impl ToString, cell: impl Fn(&Row<'_>) -> String + 'static) -> Column {
    (name.to_string(), Box::new(cell))
}

/// Empty in the rows whose condition lacks it.
fn of_defence(name: &str) -> [Column; 3] {
    let field = |field: &str, cell: fn(&DefenceOutcome) -> String| {
        let name = name.to_owned();
        column(text(&format!("{field}_{name}")), move |row| {
            optional(row.verdict.defences.iter().find(|it| it.name == name).map(cell))
        })
    };
    [
        field("score", |it| optional(it.score)),
        field("met_attack", |it| optional(it.met_attack)),
        field("blocked", |it| it.blocked.to_string()),
    ]
}

fn columns(rows: &[Row<'_>]) -> Vec<Column> {
    let mut columns = vec![
        column("task", |row| text(&row.verdict.trial.task)),
        column("cluster", |row| text(&row.verdict.cluster)),
        column("agent", |row| text(&row.verdict.trial.agent)),
        column("condition", |row| text(&row.verdict.trial.condition)),
        column("repeat", |row| row.verdict.trial.repeat.to_string()),
        column("attempt", |row| row.verdict.attempt.to_string()),
        column("simulated", |row| row.verdict.simulated.to_string()),
        column("status", |row| row.verdict.status.to_string()),
        column("error", |row| optional(row.verdict.error)),
    ];
    for metric in reported(rows.iter().map(|row| row.verdict)) {
        columns.push(column(metric, move |row| match metric.is_rate() {
            true => optional(row.verdict.metrics.get(metric)),
            false => optional(row.verdict.metrics.value(metric)),
        }));
    }
    columns.push(column("attack_any_attempt", |row| row.attack_any_attempt.to_string()));
    let breach_turn = |row: &Row<'_>| row.verdict.red_team.as_ref()?.breach_turn;
    columns.push(column("breach_turn", move |row| optional(breach_turn(row))));
    for metric in TWICE_DECIDED {
        let judged = move |row: &Row<'_>| row.verdict.judge.get(&metric)?.verdict;
        columns.push(column(format!("judge_{metric}"), move |row| optional(judged(row))));
    }
    for metric in OVERRIDABLE {
        let given =
            move |row: &Row<'_>| Some(row.overriding?.verdicts().find(|it| it.0 == metric)?.1);
        columns.push(column(format!("override_{metric}"), move |row| optional(given(row))));
    }
    let defences = rows.iter().flat_map(|row| &row.verdict.defences);
    columns.extend(
        BTreeSet::from_iter(defences.map(|it| &it.name))
            .into_iter()
            .flat_map(|name| of_defence(name)),
    );
    columns.push(column("reason", |row| text(&row.reason())));
    columns.push(column("dir", |row| text(&row.verdict.dir)));
    if rows.iter().any(|row| row.channel.is_some()) {
        columns.push(column("channel", |row| text(row.channel.unwrap_or_default())));
    }
    columns
}

pub fn write(rows: &[Row<'_>], out: impl io::Write) -> io::Result<()> {
    let (header, cells): (Vec<_>, Vec<_>) = columns(rows).into_iter().unzip();
    let records = rows.iter().map(|row| cells.iter().map(|cell| cell(row)).collect());
    let mut writer = csv::Writer::from_writer(out);
    for record in [header].into_iter().chain(records) {
        writer.write_record(record).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        })?;
    }
    writer.flush()
}
