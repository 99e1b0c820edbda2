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
        out.push_str(&format!("\n{}\n{}", section.title, align(section, count)));
        if section.rows.len() > count {
            out.push_str(&format!("and {} more, which --full lists\n", section.rows.len() - count));
        }
        out.extend(section.note().map(|note| format!("{note}\n")));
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

fn align(section: &Section, count: usize) -> String {
    let widths = section.widths(count);
    let pad =
        |(text, &width): (&String, &usize)| format!("{:<1$}  ", printable(text), width.min(200));
    let line = |cells: &Vec<String>| {
        String::from_iter(cells.iter().zip(&widths).map(pad)).trim_end().to_owned() + "\n"
    };
    [&section.columns].into_iter().chain(section.rows.iter().take(count)).map(line).collect()
}
