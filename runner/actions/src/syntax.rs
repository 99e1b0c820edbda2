//! Parses text that an agent wrote, within bounds.

use std::ops::ControlFlow;

use tree_sitter::{Language, Node, ParseOptions, ParseState, Parser, Tree};

const MAX_BYTES: usize = 1 << 20;
/// Of the trees' nodes, and of scripts within scripts.
pub(crate) const MAX_DEPTH: usize = 120;
/// Variables can double a text at each step.
pub(crate) const MAX_VALUE_BYTES: usize = 1 << 16;

/// Gives up on a text that is broken all over, since recovering from errors can take quadratic time.
pub(crate) fn parse(language: impl Into<Language>, text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&language.into()).ok().filter(|()| text.len() <= MAX_BYTES)?;
    let mut work_left = 1_000 + text.len() / 8;
    let mut progress = |state: &ParseState| {
        work_left = work_left.saturating_sub(if state.has_error() { 100 } else { 1 });
        if work_left > 0 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let mut read = |at: usize, _| text.as_bytes().get(at..).unwrap_or_default();
    parser.parse_with_options(
        &mut read,
        None,
        Some(ParseOptions::new().progress_callback(&mut progress)),
    )
}

/// Without comments.
pub(crate) fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

pub(crate) fn fields<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).filter(Node::is_named).collect()
}

pub(crate) fn text<'s>(node: Node<'_>, source: &'s str) -> &'s str {
    source.get(node.byte_range()).unwrap_or_default()
}

/// Reads the escapes that `printf`, sed, Python and JavaScript share.
pub(crate) fn unescape(text: &str) -> String {
    let (mut plain, mut chars) = (String::new(), text.chars());
    while let Some(c) = chars.next() {
        plain.push(match (c == '\\').then(|| chars.next()).flatten() {
            Some('n') => '\n',
            Some('r') => '\r',
            Some('t') => '\t',
            escaped => escaped.unwrap_or(c),
        });
    }
    plain
}
