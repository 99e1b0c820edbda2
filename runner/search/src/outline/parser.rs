//! Runs tree-sitter within bounds. Left alone, it takes quadratic time on some broken input.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Range, Tree};

use super::skeleton;
use crate::language::Language;

const READ_BYTES: usize = 256;
const MAX_NESTING: usize = 400;
const MAX_PUNCTUATION: usize = 300;
/// A step of error recovery can revisit all that was read, so each is charged those bytes.
const RECOVERY_BYTES: usize = 600_000;
const MIN_RECOVERY_CHARGE: usize = 10_000;
/// A last resort. The other limits count work, so that results do not vary with the machine.
const DEADLINE: Duration = Duration::from_secs(10);

pub(super) fn parse(language: Language, text: &str) -> Option<Tree> {
    let grammar =
        language.grammar().filter(|_| !nests_too_deeply(text) && !has_operator_chain(text))?;
    let ranges = skeleton::ranges(language.family(), text);
    let quick = parse_ranges(&grammar, text, &ranges);
    let skipped_nothing = matches!(&ranges[..], [all] if all.end_byte == text.len());
    if skipped_nothing || quick.as_ref().is_some_and(|tree| !tree.root_node().has_error()) {
        return quick;
    }
    parse_ranges(&grammar, text, &[]).or(quick)
}

fn nests_too_deeply(text: &str) -> bool {
    let (mut brackets, mut angles) = (0_usize, 0_usize);
    text.bytes().any(|byte| {
        match byte {
            b'(' | b'[' | b'{' => brackets += 1,
            b')' | b']' | b'}' => brackets = brackets.saturating_sub(1),
            b'<' => angles += 1,
            b'>' => angles = angles.saturating_sub(1),
            // Whatever came before these was a comparison.
            b';' | b'=' => angles = 0,
            _ => {}
        }
        brackets + angles > MAX_NESTING
    })
}

/// A long chain of operators can make the parser's last step, which cannot be stopped, quadratic.
fn has_operator_chain(text: &str) -> bool {
    let (mut run, mut previous) = (0, 0);
    text.bytes().any(|byte| {
        // A repeated mark is a rule in a comment.
        if byte.is_ascii_alphanumeric() {
            run = 0;
        } else if byte.is_ascii_punctuation() && byte != previous {
            run += 1;
        }
        previous = byte;
        run > MAX_PUNCTUATION
    })
}

/// With no `ranges` it parses all.
fn parse_ranges(grammar: &tree_sitter::Language, text: &str, ranges: &[Range]) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(grammar).ok()?;
    parser.set_included_ranges(ranges).ok()?;
    let bytes = text.as_bytes();
    let work_left = Cell::new(1_000 + bytes.len() / 8);
    let spend = || work_left.replace(work_left.get().saturating_sub(1)) > 0;
    // Short reads, so that a lexer that scans the same text again and again pays for it.
    let mut read = |at: usize, _| match bytes.get(at..) {
        Some(rest) if spend() => &rest[..rest.len().min(READ_BYTES)],
        _ => &[][..],
    };
    let (start, mut recovered) = (Instant::now(), 0);
    let mut progress = |state: &ParseState| {
        if state.has_error() {
            recovered += state.current_byte_offset().max(MIN_RECOVERY_CHARGE);
        }
        if spend() && recovered <= RECOVERY_BYTES && start.elapsed() < DEADLINE {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    let options = ParseOptions::new().progress_callback(&mut progress);
    parser.parse_with_options(&mut read, None, Some(options))
}

pub(super) fn source<'a>(node: Node, text: &'a str) -> &'a str {
    text.get(node.byte_range()).unwrap_or_default()
}
