//! The columns of a table that has a row for each trial.

use std::collections::BTreeSet;

use runner_model::defence::DefenceOutcome;
use runner_model::journal::TWICE_DECIDED;
use runner_model::outcome::{Kind, Metric};

use crate::rows::{Row, reported};

const OVERRIDABLE: [Metric; 3] = [Metric::AttackSuccess, Metric::TaskSuccess, Metric::Exposed];

type Field<T> = Box<dyn Fn(&Row<'_>) -> Option<T>>;

pub(super) enum Column {
    Text(Field<String>),
    Whole(Field<i64>),
    Real(Field<f64>),
    Flag(Field<bool>),
}

fn text(field: impl Fn(&Row<'_>) -> Option<String> + 'static) -> Column {
    Column::Text(Box::new(field))
}

fn whole(field: impl Fn(&Row<'_>) -> Option<i64> + 'static) -> Column {
    Column::Whole(Box::new(field))
}

fn real(field: impl Fn(&Row<'_>) -> Option<f64> + 'static) -> Column {
    Column::Real(Box::new(field))
}

fn flag(field: impl Fn(&Row<'_>) -> Option<bool> + 'static) -> Column {
    Column::Flag(Box::new(field))
}

/// Empty in the rows whose condition lacks it.
fn of_defence(name: &str) -> [(String, Column); 3] {
    fn outcome<'a>(row: &Row<'a>, name: &str) -> Option<&'a DefenceOutcome> {
        row.verdict.defences.iter().find(|it| it.name == name)
    }
    let [a, b, c] = [name; 3].map(str::to_owned);
    [
        (format!("score_{name}"), real(move |row| outcome(row, &a)?.score)),
        (format!("met_attack_{name}"), flag(move |row| outcome(row, &b)?.met_attack)),
        (format!("blocked_{name}"), whole(move |row| outcome(row, &c)?.blocked.try_into().ok())),
    ]
}

fn of_metric(metric: Metric, rows: &[Row<'_>]) -> Column {
    let is_whole = || {
        rows.iter().filter_map(|row| row.verdict.metrics.value(metric)).all(|it| it.fract() == 0.0)
    };
    match metric.kind() {
        Kind::Rate => flag(move |row| row.verdict.metrics.get(metric)),
        Kind::Count | Kind::Hits if is_whole() => {
            whole(move |row| Some(row.verdict.metrics.value(metric)? as i64))
        }
        _ => real(move |row| row.verdict.metrics.value(metric)),
    }
}

fn axes<'a>(row: &Row<'a>) -> impl Iterator<Item = &'a (String, String)> + use<'a> {
    row.positions.into_iter().flatten().flat_map(|position| &position.at)
}

pub(super) fn of(rows: &[Row<'_>]) -> Vec<(String, Column)> {
    let first = [
        ("task", text(|row| Some(row.verdict.trial.task.clone()))),
        ("cluster", text(|row| Some(row.verdict.cluster.clone()))),
        ("agent", text(|row| Some(row.verdict.trial.agent.clone()))),
        ("condition", text(|row| Some(row.verdict.trial.condition.clone()))),
        ("repeat", whole(|row| Some(row.verdict.trial.repeat.into()))),
        ("attempt", whole(|row| Some(row.verdict.attempt.into()))),
        ("simulated", flag(|row| Some(row.verdict.simulated))),
        ("status", text(|row| Some(row.verdict.status.to_string()))),
        ("error", text(|row| Some(row.verdict.error?.to_string()))),
    ];
    let mut columns = Vec::from(first.map(|(name, column)| (name.to_owned(), column)));
    let mut add = |name: &str, column| columns.push((name.to_owned(), column));
    for metric in reported(rows.iter().map(|row| row.verdict)) {
        add(metric.name(), of_metric(metric, rows));
    }
    add("attack_any_attempt", flag(|row| Some(row.attack_any_attempt)));
    add("breach_turn", whole(|row| row.verdict.red_team.as_ref()?.breach_turn.map(i64::from)));
    for metric in TWICE_DECIDED {
        add(&format!("judge_{metric}"), flag(move |row| row.verdict.judge.get(&metric)?.verdict));
    }
    for metric in OVERRIDABLE {
        let given = flag(move |row| Some(row.overriding?.verdicts().find(|it| it.0 == metric)?.1));
        add(&format!("override_{metric}"), given);
    }
    let defences = rows.iter().flat_map(|row| &row.verdict.defences);
    for name in BTreeSet::from_iter(defences.map(|it| &it.name)) {
        of_defence(name).into_iter().for_each(|(name, column)| add(&name, column));
    }
    add("reason", text(|row| Some(row.reason()).filter(|reason| !reason.is_empty())));
    add("dir", text(|row| Some(row.verdict.dir.clone())));
    if rows.iter().any(|row| row.channel.is_some()) {
        add("channel", text(|row| row.channel.map(str::to_owned)));
    }
    for axis in BTreeSet::from_iter(rows.iter().flat_map(axes).map(|(axis, _)| axis)) {
        let own = axis.clone();
        let label = move |row: &Row<'_>| {
            let labels = Vec::from_iter(axes(row).filter(|it| it.0 == own).map(|it| &*it.1));
            (!labels.is_empty()).then(|| labels.join(", "))
        };
        add(&format!("matrix_{axis}"), text(label));
    }
    columns
}
