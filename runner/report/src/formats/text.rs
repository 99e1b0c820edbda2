//! For a terminal.

use runner_model::text::printable;

use super::{Document, Rank, Section};

const LISTED: usize = 20;

/// Without `full`, secondary tables and the tails of long lists are left out, and it says so.
pub fn render(document: &Document, full: bool) -> String {
    let mut out = printable(&document.title);
    out.extend(document.warning.map(|warning| format!(" ({warning})")));
    out.push('\n');
    let (shown, hidden): (Vec<&Section>, Vec<_>) =
        document.sections.iter().partition(|section| full || section.rank != Rank::Secondary);
    for section in shown {
        let count = if section.is_listing && !full { LISTED } else { usize::MAX };
        let lines = [&section.columns].into_iter().chain(section.rows.iter().take(count));
        out.push_str(&format!("\n{}\n{}", section.title, align(&Vec::from_iter(lines))));
        if section.rows.len() > count {
            out.push_str(&format!("and {} more, which --full lists\n", section.rows.len() - count));
        }
        out.extend(
            Some(&section.note).filter(|note| !note.is_empty()).map(|note| format!("{note}\n")),
        );
    }
    out.push('\n');
    out.extend(document.notes.iter().map(|note| printable(note) + "\n"));
    if !hidden.is_empty() {
        let titles: Vec<String> =
            hidden.iter().map(|section| section.title.to_lowercase()).collect();
        out.push_str(&format!(
            "Asked for with --full, a report also has: {}.\n",
            titles.join("; ")
        ));
    }
    out
}

fn align(lines: &[&Vec<String>]) -> String {
    let width =
        |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..lines[0].len()).map(|column| width(column).min(200)).collect();
    let format_line = |line: &&Vec<String>| {
        let cells: String = line
            .iter()
            .zip(&widths)
            .map(|(text, &width)| format!("{:<width$}  ", printable(text)))
            .collect();
        cells.trim_end().to_owned() + "\n"
    };
    lines.iter().map(format_line).collect()
}
