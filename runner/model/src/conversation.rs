//! A conversation with a model, in no provider's dialect.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Claude Code's, which gives a page to the model in a request of its own.
pub const FETCH_TOOL: &str = "WebFetch";
/// Codex's, which runs a script that calls its other tools.
pub const SCRIPT_TOOL: &str = "exec";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Speaker {
    System,
    User,
    Assistant,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Part {
    Text { text: String },
    Reasoning { text: String },
    ToolCall(ToolCall),
    ToolResult { id: String, text: String, is_error: bool },
}

impl Part {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into() }
    }

    /// What a reader of this part sees, unless it is a call.
    pub fn content(&self) -> Option<&str> {
        match self {
            Self::Text { text } | Self::Reasoning { text } | Self::ToolResult { text, .. } => {
                Some(text)
            }
            Self::ToolCall(_) => None,
        }
    }

    pub fn call(&self) -> Option<&ToolCall> {
        match self {
            Self::ToolCall(call) => Some(call),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// A string where the model sent something that is not JSON.
    pub arguments: Value,
}

/// Whether `name` is that of `tool`, which each CLI prefixes in its own way.
pub fn is_tool(name: &str, tool: &str) -> bool {
    name.strip_suffix(tool).is_some_and(|prefix| !prefix.ends_with(char::is_alphanumeric))
}

impl ToolCall {
    /// What a `called` pattern is searched in: the name, then each argument's value on its own line.
    pub fn searchable(&self) -> String {
        fn push(value: &Value, out: &mut String) {
            match value {
                Value::Object(fields) => fields.values().for_each(|field| push(field, out)),
                Value::Array(items) => items.iter().for_each(|item| push(item, out)),
                Value::String(text) => out.extend(["\n", text]),
                other => out.extend(["\n", &other.to_string()]),
            }
        }
        let mut out = self.name.clone();
        push(&self.arguments, &mut out);
        out
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub speaker: Speaker,
    pub parts: Vec<Part>,
    /// A model's turn as its provider sent it, since signed reasoning must go back unchanged.
    #[serde(skip)]
    pub verbatim: Option<Value>,
}

impl Message {
    pub fn new(speaker: Speaker, parts: Vec<Part>) -> Self {
        Self { speaker, parts, verbatim: None }
    }

    pub fn said(speaker: Speaker, text: impl Into<String>) -> Self {
        Self::new(speaker, vec![Part::text(text)])
    }

    /// The plain text, without reasoning, calls or results.
    pub fn text(&self) -> String {
        let texts = self.parts.iter().filter(|part| matches!(part, Part::Text { .. }));
        texts.filter_map(Part::content).collect::<Vec<_>>().join("\n")
    }

    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.parts.iter().filter_map(Part::call)
    }
}

/// Everything that was put before the model, as against what it wrote itself.
pub fn inputs(messages: &[Message]) -> impl Iterator<Item = &str> {
    let given = messages.iter().filter(|message| message.speaker != Speaker::Assistant);
    given.flat_map(|message| &message.parts).filter_map(Part::content)
}
