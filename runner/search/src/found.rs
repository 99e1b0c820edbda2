//! What a search returns, and its text for a model.

use std::fmt;

/// The most that a map, or the text of ten results, may take.
pub(crate) const MAX_CHARACTERS: usize = 3_000;
const MAX_LINE_CHARACTERS: usize = MAX_CHARACTERS / 10 - 2;

/// Both lists are best first. The symbols are the best few of each file listed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Found {
    pub files: Vec<FileHit>,
    pub symbols: Vec<SymbolHit>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FileHit {
    pub path: String,
    /// Comparable within one search only.
    pub score: f32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SymbolHit {
    pub path: String,
    pub name: String,
    pub kind: Kind,
    /// Where the name stands, from 1.
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Function,
    Method,
    Property,
    Class,
    Struct,
    Enum,
    Interface,
    Trait,
    Type,
    Constant,
    Variable,
    Macro,
    Module,
}

impl Kind {
    pub(crate) fn is_type(self) -> bool {
        use Kind::*;
        matches!(self, Class | Struct | Enum | Interface | Trait | Type)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// One file a line: `shop/cart.py  class Cart:12, method total:40`.
impl fmt::Display for Found {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.files.is_empty() {
            return writeln!(f, "No file matches.");
        }
        for file in &self.files {
            let mut line = shortened(&file.path, MAX_LINE_CHARACTERS);
            let mut separator = "  ";
            for symbol in self.symbols.iter().filter(|symbol| symbol.path == file.path) {
                let entry = format!("{separator}{} {}:{}", symbol.kind, symbol.name, symbol.line);
                if line.chars().count() + entry.chars().count() <= MAX_LINE_CHARACTERS {
                    line += &entry;
                    separator = ", ";
                }
            }
            writeln!(f, "{line}")?;
        }
        Ok(())
    }
}

/// `path` on one line of at most `limit` characters. Its end says most, so that is kept.
pub(crate) fn shortened(path: &str, limit: usize) -> String {
    let letters = path.chars().map(|c| if c.is_control() { '\u{fffd}' } else { c });
    match path.chars().count().saturating_sub(limit) {
        0 => letters.collect(),
        excess => std::iter::once('…').chain(letters.skip(excess + 1)).collect(),
    }
}
