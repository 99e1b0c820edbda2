//! Builds a section a column at a time, so that a heading and its cells cannot fall out of step.

use crate::formats::{Rank, Section};

/// With a row for each item.
pub(crate) struct Table<T> {
    title: String,
    columns: Vec<String>,
    rows: Vec<(T, Vec<String>)>,
}

impl<T: Copy> Table<T> {
    pub fn new(title: impl Into<String>, items: impl IntoIterator<Item = T>) -> Self {
        let rows = items.into_iter().map(|item| (item, Vec::new())).collect();
        Self { title: title.into(), columns: Vec::new(), rows }
    }

    pub fn column<S: ToString>(mut self, name: impl ToString, cell: impl Fn(T) -> S) -> Self {
        self.columns.push(name.to_string());
        self.rows.iter_mut().for_each(|(item, row)| row.push(cell(*item).to_string()));
        self
    }

    pub fn optional(self, name: impl ToString, cell: impl Fn(T) -> Option<String>) -> Self {
        self.column(name, |item| cell(item).unwrap_or("-".to_owned()))
    }

    pub fn arm<S: ToString>(self, names: impl Fn(T) -> (S, S)) -> Self {
        self.column("agent", |item| names(item).0).column("condition", |item| names(item).1)
    }

    pub fn section(self, rank: Rank, note: impl Into<String>) -> Section {
        let (title, columns, note) = (self.title, self.columns, note.into());
        let rows = self.rows.into_iter().map(|(_, row)| row).collect();
        Section { title, columns, rows, note, rank, is_listing: false }
    }

    pub fn listing(self, rank: Rank, note: &str) -> Section {
        Section { is_listing: true, ..self.section(rank, note) }
    }
}
