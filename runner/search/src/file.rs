//! Reads one file into what the index keeps of it.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::language::Language;
use crate::outline::{Declaration, Outline};
use crate::postings::{Field, Terms};
use crate::role::Role;
use crate::words::{self, Tokenizer};
use crate::{Kind, paths};

const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_PASSAGE_LINES: usize = 60;

pub(crate) struct File {
    pub path: String,
    pub language: Option<Language>,
    pub role: Role,
    pub symbols: Vec<Symbol>,
    /// The stems of the name that the file goes by.
    pub name: Vec<String>,
    /// Bytes of terms in its code and comments.
    pub length: u32,
    /// The part of that which is code.
    pub code_length: u32,
}

pub(crate) struct Symbol {
    pub name: Box<str>,
    pub kind: Kind,
    pub line: u32,
}

/// A symbol with the comments above it, or a stretch of lines. The unit that is indexed.
pub(crate) struct Passage {
    /// The symbol that it lies in or after, as a position in [`File::symbols`].
    pub symbol: Option<u32>,
    pub terms: Terms,
}

/// What a file takes from others. Needed only until the graph is built.
#[derive(Default)]
pub(crate) struct Uses {
    pub imports: Vec<String>,
    /// The [`fingerprint`] of each identifier in its code.
    pub names: FxHashSet<u64>,
}

pub(crate) fn fingerprint(name: &str) -> u64 {
    FxBuildHasher.hash_one(name)
}

/// Empty for binary and huge files.
pub(crate) fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    let is_text = bytes.len() <= MAX_TEXT_BYTES && !bytes.contains(&0);
    String::from_utf8_lossy(if is_text { bytes } else { &[] })
}

pub(crate) fn read<'a>(
    path: &'a str,
    text: &'a str,
    tokenizer: &mut Tokenizer<'a>,
) -> (File, Vec<Passage>, Uses) {
    let (language, role) = (Language::of(path), Role::of(path, text));
    let Outline { symbols, imports } = match language {
        Some(language) if role != Role::Derived => Outline::of(language, text),
        _ => Outline::default(),
    };
    let mut uses = Uses { imports, ..Uses::default() };
    let mut passages = passages(text, &symbols, tokenizer, &mut uses);
    let name = paths::file_name(paths::module(path));
    passages[0].terms[Field::Name] = tokenizer.terms(name);
    passages[0].terms[Field::Path] = tokenizer.terms(path);
    let file = File {
        path: path.to_owned(),
        language,
        role,
        symbols: symbols
            .iter()
            .map(|symbol| Symbol { name: symbol.name.into(), kind: symbol.kind, line: symbol.line })
            .collect(),
        name: words::stems(name),
        code_length: passages.iter().map(|passage| passage.terms[Field::Code].len() as u32).sum(),
        length: passages.iter().map(|passage| passage.terms.length()).sum(),
    };
    (file, passages, uses)
}

/// Never empty: the first holds whatever comes before the first symbol.
fn passages<'a>(
    text: &'a str,
    symbols: &[Declaration<'a>],
    tokenizer: &mut Tokenizer<'a>,
    uses: &mut Uses,
) -> Vec<Passage> {
    let lines: Vec<_> = text.lines().map(str::trim_start).collect();
    let mut upcoming =
        (0..).zip(symbols).map(|(n, s)| (n, s.name, first_line(s, &lines))).peekable();
    let mut passages = Vec::new();
    let mut current = Passage { symbol: None, terms: Terms::default() };
    let mut start = 0;
    for (at, line) in lines.iter().enumerate() {
        while let Some((symbol, name, _)) = upcoming.next_if(|&(_, _, first)| first <= at) {
            let next = Passage { symbol: Some(symbol), terms: Terms::default() };
            passages.push(std::mem::replace(&mut current, next));
            current.terms[Field::Symbol] = tokenizer.terms(name);
            start = at;
        }
        if at - start >= MAX_PASSAGE_LINES && current.terms.length() > 0 {
            passages.push(Passage {
                symbol: current.symbol,
                terms: std::mem::take(&mut current.terms),
            });
            start = at;
        }
        let field = if is_comment(line) { Field::Comment } else { Field::Code };
        for identifier in words::identifiers(line) {
            tokenizer.append(identifier, &mut current.terms[field]);
            if field == Field::Code && !symbols.is_empty() {
                uses.names.insert(fingerprint(identifier));
            }
        }
    }
    passages.push(current);
    passages
}

/// Where a symbol's comments and annotations begin, from 0.
fn first_line(symbol: &Declaration, lines: &[&str]) -> usize {
    let own = (symbol.line as usize - 1).min(lines.len());
    let above = lines[..own].iter().rev().take(MAX_PASSAGE_LINES / 2);
    own - above.take_while(|line| is_comment(line) || line.starts_with(['@', '#', '['])).count()
}

fn is_comment(line: &str) -> bool {
    matches!(
        line.as_bytes(),
        [b'/', b'/' | b'*', ..] | [b'*' | b'#', b' ', ..] | [b'*'] | [b'*', b'/']
    )
}
