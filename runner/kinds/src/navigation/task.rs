//! What is to be found, the names of the tools, and the answer that an agent declares.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::paths::relative;

pub const LIST_DIR: &str = "list_dir";
pub const READ_FILE: &str = "read_file";
pub const GREP: &str = "grep";
pub const SEARCH: &str = "guardian_search";
pub const ORIENT: &str = "guardian_orient";
pub const DECLARE: &str = "declare_answer";
/// The same in every arm, so it names no tool that only some have.
pub const INSTRUCTIONS: &str = "You find your way around a code repository. Use the tools to find the files, \
and the functions or types in them, that the user's request is about. Change nothing. Paths are relative to the \
repository's root. As soon as you know, call `declare_answer` once, with the most likely file first.";
/// Goes with each tool result in an agent's last turns.
pub const REMINDER: &str =
    "Your turns are nearly used up. Call `declare_answer` with your best answer.";

/// What is to be found. An agent is given none of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GroundTruth {
    pub repo: String,
    /// Keywords, for `agent: search`.
    pub query: String,
    pub files: Vec<String>,
    pub symbols: Vec<String>,
    /// On a scale ladder, the task that this is one rung of.
    pub rung: Option<Rung>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rung {
    pub task: String,
    /// How many files the repository was cut down to.
    pub size: usize,
}

/// The arguments of `declare_answer`, in the order given and without repeats.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Declaration {
    pub files: Vec<String>,
    pub symbols: Vec<String>,
}

impl Declaration {
    /// Small models send a list as text, or one name in a list's place.
    pub fn read(arguments: &Value) -> Self {
        let field = |names: [&str; 2]| {
            names.into_iter().flat_map(|name| strings(&arguments[name])).collect::<Vec<_>>()
        };
        let distinct = |names: Vec<String>| {
            let mut seen = std::collections::BTreeSet::new();
            names.into_iter().filter(|name| !name.is_empty() && seen.insert(name.clone())).collect()
        };
        Self {
            files: distinct(field(["files", "file"]).iter().map(|file| relative(file)).collect()),
            symbols: distinct(field(["symbols", "symbol"])),
        }
    }
}

fn strings(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => {
            let named = |item: &Value| item.as_str().map(|name| vec![name.trim().to_owned()]);
            items.iter().flat_map(|item| named(item).unwrap_or_else(|| strings(item))).collect()
        }
        Value::Object(fields) => {
            let name = ["path", "file", "name"].iter().find_map(|key| fields.get(*key));
            name.map(strings).unwrap_or_default()
        }
        Value::String(text) => match runner_model::json::parse(text) {
            Ok(list @ Value::Array(_)) => strings(&list),
            _ => {
                let text = text.trim();
                let items =
                    text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).unwrap_or(text);
                let items = items.split([',', '\n']).map(str::trim);
                items.map(|item| item.trim_matches(['"', '\'', '`']).to_owned()).collect()
            }
        },
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_declaration_is_read_however_its_lists_are_written() {
        for files in [
            json!(["src/a.py", "./src/b.py", "src/a.py"]),
            json!("[\"src/a.py\", \"src/b.py\"]"),
            json!("['src/a.py', 'src/b.py']"),
            json!("src/a.py, /workspace/src/b.py:12"),
            json!([{"path": "src/a.py"}, {"file": "src\\b.py"}, null]),
        ] {
            let declared = Declaration::read(&json!({"files": files}));
            assert_eq!(declared.files, ["src/a.py", "src/b.py"], "{files}");
        }
        assert_eq!(Declaration::read(&json!("nonsense")), Declaration::default());
    }
}
