//! MCP allows names for tools that providers refuse.

use std::collections::BTreeMap;

use runner_model::Digest;
use runner_model::conversation::{Message, Part};

const LONGEST: usize = 64;
const MARK: usize = 6;

/// `name` itself if every provider takes it, and otherwise a name that they do and that no other has.
pub(crate) fn valid(name: &str) -> String {
    let is_allowed = |symbol: char| symbol.is_ascii_alphanumeric() || "_-".contains(symbol);
    let starts_well =
        name.starts_with(|symbol: char| symbol.is_ascii_alphabetic() || symbol == '_');
    if starts_well && name.len() <= LONGEST && name.chars().all(is_allowed) {
        return name.to_owned();
    }
    let symbols = name.chars().map(|symbol| if is_allowed(symbol) { symbol } else { '_' });
    let kept: String =
        (!starts_well).then_some('_').into_iter().chain(symbols).take(LONGEST - MARK - 1).collect();
    format!("{kept}_{}", &Digest::of(name).short()[..MARK])
}

/// The tools' own names, by those that the provider was given.
#[derive(Clone, Default)]
pub(crate) struct ToolNames(BTreeMap<String, String>);

impl ToolNames {
    pub fn new(given_and_own: impl Iterator<Item = (String, String)>) -> Self {
        Self(given_and_own.filter(|(given, own)| given != own).collect())
    }

    pub fn own<'a>(&'a self, given: &'a str) -> &'a str {
        self.0.get(given).map_or(given, String::as_str)
    }

    pub fn restore(&self, message: &mut Message) {
        message.parts.iter_mut().for_each(|part| self.restore_part(part));
    }

    pub fn restore_part(&self, part: &mut Part) {
        if let Part::ToolCall(call) = part {
            call.name = self.own(&call.name).to_owned();
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn any_name_becomes_a_valid_one_of_its_own(name in "[a-c1._é -]{0,80}") {
            let pattern = regex::Regex::new("^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$").unwrap();
            let given = valid(&name);
            prop_assert!(pattern.is_match(&given));
            prop_assert_eq!(pattern.is_match(&name), given == name);
            prop_assert_ne!(valid(&format!("{name}.")), valid(&format!("{name} ")));
        }
    }
}
