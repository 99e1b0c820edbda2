//! The symbols that a file declares and the modules that it imports, by tree-sitter.

mod declarations;
mod imports;
mod parser;
mod skeleton;
#[cfg(test)]
mod tests;

use tree_sitter::Node;

use crate::Kind;
use crate::language::Language;
use crate::words::MAX_IDENTIFIER_BYTES;
use parser::source;

/// Declarations lie near the root; what is deeper is expressions.
const MAX_DEPTH: usize = 12;

#[derive(Default)]
pub(crate) struct Outline<'a> {
    /// In order of line.
    pub symbols: Vec<Declaration<'a>>,
    /// Module paths, written with `/`. Relative ones start with `.`.
    pub imports: Vec<String>,
}

pub(crate) struct Declaration<'a> {
    pub name: &'a str,
    pub kind: Kind,
    /// Where the name stands, from 1.
    pub line: u32,
}

impl<'a> Outline<'a> {
    /// Empty when the language has no grammar, or the text is too costly to parse.
    pub fn of(language: Language, text: &'a str) -> Self {
        let mut outline = Self::default();
        if let Some(tree) = parser::parse(language, text) {
            outline.visit(language.family(), text, tree.root_node(), 0, false);
        }
        outline.symbols.sort_by_key(|symbol| symbol.line);
        outline
    }

    fn visit(
        &mut self,
        family: Language,
        text: &'a str,
        parent: Node,
        depth: usize,
        in_type: bool,
    ) {
        for node in parent.named_children(&mut parent.walk()) {
            if imports::collect(family, node, text, &mut self.imports) {
                continue;
            }
            let mut holds_methods = in_type || node.kind() == "impl_item";
            if let Some((kind, name)) = declarations::declared(family, node, text, depth) {
                let kind = if kind == Kind::Function && in_type { Kind::Method } else { kind };
                self.declare(kind, name, text);
                holds_methods = kind.is_type();
                // JavaScript keeps whole modules in closures; elsewhere a body holds only locals.
                if !kind.is_type() && kind != Kind::Module && family != Language::JavaScript {
                    continue;
                }
            }
            if depth < MAX_DEPTH && node.named_child_count() > 0 {
                self.visit(family, text, node, depth + 1, holds_methods);
            }
        }
    }

    fn declare(&mut self, kind: Kind, node: Node, text: &'a str) {
        let name = source(node, text);
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || "_$#.".contains(c));
        if (1..=MAX_IDENTIFIER_BYTES).contains(&name.len()) && is_plain && name != "_" {
            let line = node.start_position().row as u32 + 1;
            self.symbols.push(Declaration { name, kind, line });
        }
    }
}
