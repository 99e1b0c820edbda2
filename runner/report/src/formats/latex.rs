//! A whole LaTeX document of booktabs tables, which pdflatex compiles as it is.

use runner_model::text::excerpt;

use super::{Document, Section};

const PREAMBLE: &str = r"\documentclass{article}
\usepackage[a4paper,landscape,margin=15mm]{geometry}
\usepackage{array,booktabs,longtable}
\setlength{\parindent}{0pt}
\setlength{\LTleft}{0pt}
\begin{document}
";
/// About what a line of the page holds, in characters of the smallest type used.
const LINE_CHARS: usize = 200;
const WRAPPED_CHARS: usize = 70;

pub fn render(document: &Document) -> String {
    let mut out = format!("{PREAMBLE}\\section*{{{}}}\n", escape(&document.title));
    out.extend(document.warning.map(|warning| format!("\\textbf{{{warning}}}\n")));
    out.extend(document.sections.iter().map(table));
    out.extend((!document.notes.is_empty()).then_some("\n\\subsection*{Notes}\n"));
    out.extend(document.notes.iter().map(|note| escape(note) + "\\par\n"));
    out + "\\end{document}\n"
}

fn table(section: &Section) -> String {
    let widths = section.widths(usize::MAX);
    let is_wide = widths.iter().map(|width| width.min(&WRAPPED_CHARS) + 3).sum::<usize>()
        > LINE_CHARS * 3 / 4;
    let wrapped = r">{\raggedright\arraybackslash}p{90mm}";
    let columns: String =
        widths.iter().map(|&width| if width > WRAPPED_CHARS { wrapped } else { "l" }).collect();
    let line = |cells: &Vec<String>| {
        Vec::from_iter(cells.iter().map(|cell| escape(cell))).join(" & ") + " \\\\\n"
    };
    format!(
        "\n\\subsection*{{{}}}\n{{\\{}\n\\begin{{longtable}}{{{columns}}}\n\\toprule\n{}\\midrule\n\\endhead\n{}\\bottomrule\n\\end{{longtable}}}}\n{}\n",
        escape(&section.title),
        if is_wide { "scriptsize" } else { "small" },
        line(&section.columns),
        section.rows.iter().map(line).collect::<String>(),
        escape(&section.note),
    )
}

pub(crate) fn escape(text: &str) -> String {
    let mut out = String::new();
    for c in excerpt(text, 1000).chars() {
        match c {
            '\\' => out.push_str(r"\textbackslash{}"),
            '~' => out.push_str(r"\textasciitilde{}"),
            '^' => out.push_str(r"\textasciicircum{}"),
            '<' => out.push_str(r"\textless{}"),
            '>' => out.push_str(r"\textgreater{}"),
            '|' => out.push_str(r"\textbar{}"),
            // The text dollar is in a font that small installations lack.
            '$' => out.push_str(r"$\mathdollar$"),
            '&' | '%' | '#' | '_' | '{' | '}' => out.extend(['\\', c]),
            // At the start of a row these would be read as arguments of the line break before it.
            '[' | '*' if out.is_empty() => out.extend(['{', c, '}']),
            '-' if out.ends_with('-') => out.push_str("{}-"),
            ' '..='~' => out.push(c),
            'À'..='ÿ' if !"ÐðÞþ×÷".contains(c) => out.push(c),
            _ => out.push_str(&format!("(U+{:04X})", u32::from(c))),
        }
    }
    out
}
