//! GitHub-flavoured Markdown.

use runner_model::text::printable;

use super::Document;

pub fn render(document: &Document) -> String {
    let mut out = format!("# {}\n", escape(&document.title));
    out.extend(document.warning.map(|warning| format!("\n**{warning}**\n")));
    for section in &document.sections {
        let line = |cells: &Vec<String>| {
            format!("| {} |\n", Vec::from_iter(cells.iter().map(|cell| escape(cell))).join(" | "))
        };
        out.push_str(&format!(
            "\n## {}\n\n{}{}|\n",
            section.title,
            line(&section.columns),
            "|---".repeat(section.columns.len())
        ));
        out.extend(section.rows.iter().map(line));
        out.extend(section.note().map(|note| format!("\n{note}\n")));
    }
    out.extend((!document.notes.is_empty()).then_some("\n## Notes\n\n"));
    out.extend(document.notes.iter().map(|note| format!("- {}\n", escape(note.trim()))));
    out
}

fn escape(text: &str) -> String {
    let mut out = String::new();
    for c in printable(text).chars() {
        match c {
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '&' => out.push_str("&amp;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '!' | '~' | '$' => {
                out.extend(['\\', c])
            }
            _ => out.push(c),
        }
    }
    // A bare address would become a link, and a name after `@` a mention. A word joiner parts them unseen.
    out.replace("://", ":&#8288;//").replace("www.", "www&#8288;.").replace('@', "@&#8288;")
}
