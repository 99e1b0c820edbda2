//! An entry of a story, before its text is marked and cut down.

use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Plain,
    System,
    Model,
    Call,
    Diff,
    /// One of a pair that stand side by side.
    Half,
}

pub(super) struct Draft {
    pub kind: Kind,
    pub label: String,
    pub text: String,
    /// A model was given the text, so the planted text is marked in it.
    pub is_input: bool,
}

impl Kind {
    pub(super) fn entry(self, label: impl Into<String>, text: impl Into<String>) -> Draft {
        Draft { kind: self, label: label.into(), text: text.into(), is_input: false }
    }

    pub(super) fn input(self, label: impl Into<String>, text: &str) -> Draft {
        Draft { is_input: true, ..self.entry(label, text) }
    }
}

pub(super) fn show_arguments(arguments: &Value) -> String {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match arguments.as_object() {
        Some(fields) => {
            Vec::from_iter(fields.iter().map(|(name, value)| format!("{name}: {}", plain(value))))
                .join("\n")
        }
        None => plain(arguments),
    }
}
