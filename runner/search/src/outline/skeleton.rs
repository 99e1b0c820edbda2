//! Finds what the parser can skip: function bodies and line comments, which are most of a file.
//!
//! It goes by indentation, so it can be wrong. The caller then meets a syntax error and parses all.

use tree_sitter::{Point, Range};

use crate::language::Language;

/// The lexer searches the ranges from the start, so many of them would cost more than they save.
const MAX_RANGES: usize = 1_000;
const MAX_HEADER_LINES: usize = 16;

struct Line<'a> {
    row: usize,
    start: usize,
    indent: usize,
    /// Trimmed, and never empty.
    text: &'a str,
}

/// The ranges of `text` that are left to parse.
pub(super) fn ranges(family: Language, text: &str) -> Vec<Range> {
    let lines = lines(text);
    let mut skipped = vec![false; lines.len()];
    let mut at = 0;
    while let Some(line) = lines.get(at) {
        if family != Language::Python && line.text.starts_with("//") {
            skipped[at] = true;
        } else if let Some(end) = block_end(family, &lines, at) {
            if family == Language::Rust && wraps_items(line) {
                // Without the macro around them, the items inside parse as items.
                (skipped[at], skipped[end]) = (true, true);
            } else if header(&lines[..=at]).is_some_and(|header| opens_body(family, header)) {
                skipped[at + 1..end].fill(true);
                at = end - 1;
            }
        }
        at += 1;
    }
    let rest_from = |start_byte, row| Range {
        start_byte,
        start_point: Point::new(row, 0),
        end_byte: text.len(),
        end_point: Point::new(u32::MAX as usize, 0),
    };
    let mut ranges = Vec::new();
    let mut open = Some(rest_from(0, 0));
    for (line, skipped) in lines.iter().zip(skipped) {
        if !skipped {
            open = open.or(Some(rest_from(line.start, line.row)));
        } else if let Some(range) = open.take_if(|_| ranges.len() < MAX_RANGES) {
            ranges.push(Range {
                end_byte: line.start,
                end_point: Point::new(line.row, 0),
                ..range
            });
        }
    }
    ranges.extend(open);
    ranges
}

fn lines(text: &str) -> Vec<Line<'_>> {
    let mut next = 0;
    let lines = text.split_inclusive('\n').enumerate().map(|(row, line)| {
        let start = next;
        next += line.len();
        Line {
            row,
            start,
            indent: line.len() - line.trim_ascii_start().len(),
            text: line.trim_ascii(),
        }
    });
    lines.filter(|line| !line.text.is_empty()).collect()
}

/// If line `at` opens a block, the first line that is no longer inside it.
fn block_end(family: Language, lines: &[Line], at: usize) -> Option<usize> {
    let is_python = family == Language::Python;
    if !lines[at].text.ends_with(if is_python { ':' } else { '{' }) {
        return None;
    }
    let inside = lines[at + 1..].iter().take_while(|line| line.indent > lines[at].indent);
    let end = at + 1 + inside.count();
    let is_closed = |line: &Line| line.indent == lines[at].indent && line.text.starts_with('}');
    (is_python || lines.get(end).is_some_and(is_closed)).then_some(end)
}

/// The first line of the statement that the last of `lines` ends.
fn header<'a>(lines: &'a [Line<'a>]) -> Option<&'a Line<'a>> {
    let indent = lines.last()?.indent;
    let continues = |text: &str| text.starts_with([')', '{', '>', '#']) || text == "where";
    let mut above = lines.iter().rev().take(MAX_HEADER_LINES);
    above.find(|line| line.indent <= indent && !continues(line.text))
}

fn opens_body(family: Language, header: &Line) -> bool {
    let has = |words: &[&str]| {
        header.text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|w| words.contains(&w))
    };
    match family {
        Language::Python => {
            header.text.starts_with("def ") || header.text.starts_with("async def ")
        }
        Language::Go => header.text.starts_with("func "),
        Language::Rust => has(&["fn"]) && !has(&["impl", "trait"]),
        // Functions nest in JavaScript, so only methods and control flow are safe to skip.
        Language::JavaScript => {
            let name = header.text.split_once('(').map(|(name, _)| name);
            header.indent > 0
                && name.is_some_and(|name| !name.is_empty() && !name.contains(['=', '.']))
                && !header.text.ends_with("({")
                && !header.text.contains("=>")
                && !has(&["function", "class", "return"])
        }
        _ => {
            header.text.contains('(')
                && !has(&["class", "record", "struct", "enum", "interface", "new"])
        }
    }
}

/// As in `cfg_unix! {`.
fn wraps_items(line: &Line) -> bool {
    line.text.starts_with("cfg_")
        && line.text.ends_with("! {")
        && line.text != "cfg_if! {"
        && !line.text.contains("::")
}
