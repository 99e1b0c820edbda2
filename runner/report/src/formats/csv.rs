//! One line for each trial.

use std::io;

use runner_model::text::printable;

use super::columns::{self, Column};
use crate::rows::Row;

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

fn cell(column: &Column, row: &Row<'_>) -> Option<String> {
    match column {
        Column::Text(field) => field(row).map(|it| text(&it)),
        Column::Whole(field) => field(row).map(|it| it.to_string()),
        Column::Real(field) => field(row).map(|it| it.to_string()),
        Column::Flag(field) => field(row).map(|it| it.to_string()),
    }
}

pub fn write(rows: &[Row<'_>], out: impl io::Write) -> io::Result<()> {
    let columns = columns::of(rows);
    let header = Vec::from_iter(columns.iter().map(|(name, _)| text(name)));
    let record = |row| columns.iter().map(|(_, it)| cell(it, row).unwrap_or_default()).collect();
    let records = rows.iter().map(record);
    let mut writer = csv::Writer::from_writer(out);
    for record in [header].into_iter().chain(records) {
        writer.write_record(record).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        })?;
    }
    writer.flush()
}
