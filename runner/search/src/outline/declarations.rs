//! Which syntax nodes declare a symbol, in each grammar.

use tree_sitter::Node;

use super::parser::source;
use crate::Kind;
use crate::language::Language;

/// What `node` declares, with the node of its name. Children of the root have `depth` 0.
pub(super) fn declared<'t>(
    family: Language,
    node: Node<'t>,
    text: &str,
    depth: usize,
) -> Option<(Kind, Node<'t>)> {
    let kind = match family {
        Language::Python => return python(node, text, depth),
        Language::JavaScript => return script(node, text, depth),
        Language::Go => go(node),
        Language::Rust => rust(node),
        _ => java_or_c_sharp(node),
    };
    Some((kind?, node.child_by_field_name("name")?))
}

fn python<'t>(node: Node<'t>, text: &str, depth: usize) -> Option<(Kind, Node<'t>)> {
    match node.kind() {
        "function_definition" => Some((Kind::Function, node.child_by_field_name("name")?)),
        "class_definition" => Some((Kind::Class, node.child_by_field_name("name")?)),
        "assignment" if depth <= 1 => {
            let name = node.child_by_field_name("left")?;
            (!source(name, text).contains(char::is_lowercase)).then_some((Kind::Constant, name))
        }
        _ => None,
    }
}

fn go(node: Node) -> Option<Kind> {
    Some(match node.kind() {
        "function_declaration" => Kind::Function,
        "method_declaration" | "method_elem" => Kind::Method,
        "type_spec" | "type_alias" => match node.child_by_field_name("type")?.kind() {
            "struct_type" => Kind::Struct,
            "interface_type" => Kind::Interface,
            _ => Kind::Type,
        },
        "const_spec" => Kind::Constant,
        "var_spec" => Kind::Variable,
        _ => return None,
    })
}

fn rust(node: Node) -> Option<Kind> {
    Some(match node.kind() {
        "function_item" | "function_signature_item" => Kind::Function,
        "struct_item" | "union_item" => Kind::Struct,
        "enum_item" => Kind::Enum,
        "trait_item" => Kind::Trait,
        "type_item" => Kind::Type,
        "const_item" | "static_item" => Kind::Constant,
        "macro_definition" => Kind::Macro,
        "mod_item" if node.child_by_field_name("body").is_some() => Kind::Module,
        _ => return None,
    })
}

fn java_or_c_sharp(node: Node) -> Option<Kind> {
    Some(match node.kind() {
        "class_declaration" | "record_declaration" => Kind::Class,
        "struct_declaration" => Kind::Struct,
        "interface_declaration" | "annotation_type_declaration" => Kind::Interface,
        "enum_declaration" => Kind::Enum,
        "delegate_declaration" => Kind::Type,
        "method_declaration" | "constructor_declaration" => Kind::Method,
        "property_declaration" => Kind::Property,
        _ => return None,
    })
}

fn script<'t>(node: Node<'t>, text: &str, depth: usize) -> Option<(Kind, Node<'t>)> {
    let field = |name: &str| node.child_by_field_name(name);
    let holds_function = |name: &str| {
        field(name).is_some_and(|value| {
            matches!(value.kind(), "arrow_function" | "function_expression" | "generator_function")
        })
    };
    let kind = match node.kind() {
        "function_declaration" | "generator_function_declaration" => Kind::Function,
        "class_declaration" | "abstract_class_declaration" | "class" => Kind::Class,
        "method_definition" | "method_signature" | "abstract_method_signature" => Kind::Method,
        "interface_declaration" => Kind::Interface,
        "type_alias_declaration" => Kind::Type,
        "enum_declaration" => Kind::Enum,
        "internal_module" => Kind::Module,
        "variable_declarator" | "public_field_definition" if holds_function("value") => {
            Kind::Function
        }
        "variable_declarator"
            if depth <= 2 && !source(field("value")?, text).starts_with("require(") =>
        {
            Kind::Variable
        }
        "field_definition" if holds_function("value") => {
            return Some((Kind::Method, field("property")?));
        }
        "pair" if holds_function("value") => return Some((Kind::Method, field("key")?)),
        "assignment_expression" if holds_function("right") => {
            let own_name = field("right")?.child_by_field_name("name");
            let name = own_name.or_else(|| field("left")?.child_by_field_name("property"))?;
            return Some((Kind::Function, name));
        }
        _ => return None,
    };
    Some((kind, field("name")?))
}
