//! The formats of a report. Each takes every piece of text for hostile, and makes it inert in its own way.

mod columns;
pub mod csv;
pub mod junit;
pub mod latex;
pub mod markdown;
pub mod parquet;
pub mod text;

use runner_model::text::is_unprintable;
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Document {
    pub title: String,
    /// What must stand at the top.
    pub warning: Option<&'static str>,
    pub sections: Vec<Section>,
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Section {
    pub title: String,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<String>>,
    pub note: String,
    pub rank: Rank,
    /// Its rows are single cases, of which a terminal shows the first few.
    pub is_listing: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Rank {
    /// The answer, and the differences that go with it.
    Leading,
    Paired,
    Plain,
    /// Left out of a short report.
    Secondary,
}

impl Document {
    pub(crate) fn new(
        title: String,
        warning: Option<&'static str>,
        mut sections: Vec<Section>,
        notes: Vec<String>,
    ) -> Self {
        sections.retain(|section| !section.rows.is_empty());
        Self { title, warning, sections, notes }
    }
}

impl Section {
    /// Of each column, in characters, over its heading and its first `count` rows.
    fn widths(&self, count: usize) -> Vec<usize> {
        let lines = self.rows.iter().take(count).chain([&self.columns]);
        let width = |column: usize| lines.clone().map(|line| line[column].chars().count()).max();
        (0..self.columns.len()).filter_map(width).collect()
    }

    fn note(&self) -> Option<&str> {
        Some(self.note.as_str()).filter(|note| !note.is_empty())
    }
}

/// JSON leaves some characters as they are that a terminal or a page would act on. Its value stays the same.
pub fn inert_json(json: &str, is_active: impl Fn(char) -> bool) -> String {
    let mut out = String::with_capacity(json.len());
    for c in json.chars() {
        match (c != '\n' && is_unprintable(c)) || is_active(c) {
            true => out.push_str(&format!("\\u{:04x}", u32::from(c))),
            false => out.push(c),
        }
    }
    out
}
