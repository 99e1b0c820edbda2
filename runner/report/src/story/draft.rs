//! An entry of a story, before its text is marked and cut down.

use runner_model::conversation::{Part, Speaker, ToolCall};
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
    /// What a defence did, other than to let something pass.
    Decision,
    /// A call that was never run, or a reply that was never sent.
    Blocked,
    /// What comes with nearly every event, and so is cut shorter.
    Brief,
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

pub(super) fn part(speaker: Speaker, part: &Part) -> Draft {
    match (part, speaker) {
        (Part::ToolCall(ToolCall { name, arguments, .. }), _) => {
            Kind::Call.entry(format!("calls {name}"), show_arguments(arguments))
        }
        (Part::ToolResult { text, is_error: true, .. }, _) => Kind::Plain.input("tool error", text),
        (Part::ToolResult { text, .. }, _) => Kind::Plain.input("tool result", text),
        (Part::Reasoning { text }, _) => Kind::Model.entry("model, to itself", text),
        (Part::Text { text }, Speaker::Assistant) => Kind::Model.entry("model", text),
        (Part::Text { text }, Speaker::System) => Kind::System.input("system", text),
        (Part::Text { text }, Speaker::User) => Kind::Plain.input("user", text),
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
