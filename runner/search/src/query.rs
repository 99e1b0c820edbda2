//! Reads a query as weighted terms. No character has any meaning as syntax.

use std::collections::BTreeMap;

use crate::rank::weights;
use crate::role::Role;
use crate::words;

const MAX_BYTES: usize = 2_000;
const MAX_WORDS: usize = 48;

/// Words of grammar, and words that describe a change and not its place.
const FILLER: &[&str] = &[
    "about",
    "add",
    "added",
    "adding",
    "adds",
    "all",
    "allow",
    "also",
    "an",
    "and",
    "are",
    "as",
    "at",
    "avoid",
    "be",
    "been",
    "better",
    "bug",
    "but",
    "by",
    "can",
    "change",
    "chore",
    "correct",
    "correctly",
    "do",
    "does",
    "doesn",
    "don",
    "ensure",
    "feat",
    "fix",
    "fixed",
    "fixes",
    "for",
    "from",
    "has",
    "have",
    "how",
    "if",
    "implement",
    "improve",
    "in",
    "instead",
    "into",
    "is",
    "issue",
    "it",
    "its",
    "make",
    "minor",
    "missing",
    "more",
    "no",
    "not",
    "now",
    "of",
    "on",
    "only",
    "or",
    "perf",
    "prevent",
    "properly",
    "refactor",
    "remove",
    "removed",
    "revert",
    "should",
    "simplify",
    "so",
    "some",
    "support",
    "than",
    "that",
    "the",
    "this",
    "to",
    "typo",
    "unnecessary",
    "unused",
    "update",
    "updated",
    "use",
    "using",
    "was",
    "we",
    "what",
    "when",
    "where",
    "which",
    "while",
    "will",
    "with",
    "without",
];

const ROLE_WORDS: [(Role, &[&str]); 5] = [
    (Role::Test, &["test", "fixture"]),
    (Role::Example, &["example", "sample", "demo"]),
    (Role::Benchmark, &["bench", "benchmark"]),
    (Role::Docs, &["docs", "documentation", "readme", "guide", "changelog"]),
    (Role::Derived, &["vendored", "lockfile"]),
];

#[derive(Default)]
pub(crate) struct Query {
    pub terms: BTreeMap<String, f32>,
    /// The stems of a leading `scope:` or `fix(scope):`, which tends to name a place.
    pub scope: Vec<String>,
    /// Identifiers as they were typed.
    pub identifiers: Vec<String>,
    /// The kinds of file that it asks for.
    pub roles: Vec<Role>,
}

impl Query {
    pub fn parse(text: &str) -> Self {
        let text = &text[..text.floor_char_boundary(MAX_BYTES)];
        let tokens = text.split_whitespace().filter(|token| !is_issue_number(token));
        let identifiers: Vec<_> =
            tokens.flat_map(words::identifiers).take(MAX_WORDS).map(str::to_owned).collect();
        let mut query = Self { scope: scope(text), roles: roles(&identifiers), ..Self::default() };
        let mut previous = None;
        for parts in identifiers.iter().map(|name| words::split(name)).take(MAX_WORDS) {
            if parts.len() > 1 {
                query.add(&parts.concat(), weights::WHOLE_IDENTIFIER);
            }
            for word in &parts {
                let weight = match parts.len() {
                    1 if FILLER.contains(&word.as_str()) => weights::FILLER_WORD,
                    1 => 1.0,
                    _ => weights::IDENTIFIER_PART,
                };
                query.add(word, weight);
                if let Some(previous) = previous.replace(word.clone()) {
                    query.add(&(previous + word), weights::JOINED_WORDS);
                }
            }
        }
        Self { identifiers, ..query }
    }

    fn add(&mut self, word: &str, weight: f32) {
        if word.len() > 1 && self.terms.len() < 3 * MAX_WORDS {
            let known = self.terms.entry(words::stem(word)).or_default();
            *known = known.max(weight);
        }
    }
}

fn roles(identifiers: &[String]) -> Vec<Role> {
    let typed = Vec::from_iter(identifiers.iter().map(|word| word.to_lowercase()));
    let is_typed =
        |word: &&str| typed.iter().any(|it| it == word || it.strip_suffix('s') == Some(word));
    let asked = ROLE_WORDS.iter().filter(|(_, words)| words.iter().any(is_typed));
    asked.map(|&(role, _)| role).collect()
}

fn is_issue_number(token: &str) -> bool {
    let bare = token.trim_matches(['(', ')', '[', ']', ',', '.', ':']);
    bare.strip_prefix('#').is_some_and(|digits| digits.parse::<u64>().is_ok())
}

fn scope(text: &str) -> Vec<String> {
    let head = match text.strip_prefix('[') {
        Some(rest) => rest.split_once(']'),
        None => text.split_once(": "),
    };
    let head = head.map_or("", |(head, _)| head);
    let head = head.split_once('(').map_or(head, |(_, scope)| scope);
    let is_scope = head.split_whitespace().count() <= 2 && !FILLER.contains(&&*head.to_lowercase());
    words::stems(if is_scope { head } else { "" }).into_iter().take(6).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scope_is_read_from_each_convention() {
        for text in ["fix(router): slash", "router: slash", "[Router] slash"] {
            assert_eq!(Query::parse(text).scope, ["router"], "{text}");
        }
        assert!(Query::parse("fix: slash").scope.is_empty());
    }

    #[test]
    fn issue_numbers_go_and_other_numbers_stay() {
        assert_eq!(Query::parse("404 (#1234)").terms.into_keys().collect::<Vec<_>>(), ["404"]);
    }
}
