//! Reads imports as module paths. Java and C# need none: the types that a file names say more.

use tree_sitter::Node;

use super::parser::source;
use crate::language::Language;

const MAX_STATEMENT_BYTES: usize = 2_000;
const MAX_IMPORTS: usize = 500;

/// Adds what `node` imports, and says whether it is an import.
pub(super) fn collect(family: Language, node: Node, text: &str, imports: &mut Vec<String>) -> bool {
    let field = |name: &str| node.child_by_field_name(name).map(|child| source(child, text));
    let unquoted = |literal: &str| vec![literal.trim_matches(['"', '\'', '`']).to_owned()];
    if node.byte_range().len() > MAX_STATEMENT_BYTES || imports.len() > MAX_IMPORTS {
        return false;
    }
    let found = match (family, node.kind()) {
        (Language::Python, "import_statement" | "import_from_statement") => {
            Some(python(node, field("module_name").unwrap_or_default(), text))
        }
        (Language::Go, "import_spec") => field("path").map(unquoted),
        (Language::Rust, "use_declaration") => field("argument").map(rust),
        (Language::JavaScript, "import_statement" | "export_statement") => {
            field("source").map(unquoted)
        }
        (Language::JavaScript, "call_expression") if field("function") == Some("require") => {
            field("arguments").map(|arguments| unquoted(arguments.trim_matches(['(', ')'])))
        }
        _ => None,
    };
    found.map(|found| imports.extend(found)).is_some()
}

fn python(node: Node, from: &str, text: &str) -> Vec<String> {
    let absolute = from.trim_start_matches('.');
    let mut base = match from.len() - absolute.len() {
        0 => String::new(),
        dots => format!("./{}", "../".repeat(dots - 1)),
    };
    if !absolute.is_empty() {
        base += &format!("{}/", absolute.replace('.', "/"));
    }
    let modules: Vec<_> = node
        .children_by_field_name("name", &mut node.walk())
        .map(|name| source(name.child_by_field_name("name").unwrap_or(name), text))
        .map(|name| format!("{base}{}", name.replace('.', "/")))
        .collect();
    if modules.is_empty() { vec![format!("{base}*")] } else { modules }
}

/// Flattens a tree such as `crate::{a, b::{C, D}}`, keeping the paths inside the crate.
fn rust(tree: &str) -> Vec<String> {
    let mut open = vec![String::new()];
    let mut modules = Vec::new();
    for piece in tree.split_inclusive(['{', '}', ',']) {
        let name = piece.trim_end_matches(['{', '}', ',']).split_whitespace().next();
        let prefix = open.last().map_or("", String::as_str);
        let path = format!("{prefix}{}", name.unwrap_or_default().replace("::", "/"));
        if piece.ends_with('{') {
            open.push(path);
            continue;
        }
        if name.is_some() {
            modules.extend(
                path.strip_prefix("crate/").or(path.strip_prefix("super/")).map(Into::into),
            );
        }
        if piece.ends_with('}') {
            open.pop();
        }
    }
    modules
}
