//! A request to a model and its reply, in no provider's dialect.

use runner_spec::conversation::{Message, Part, Speaker};
use runner_spec::outcome::Usage;
use serde_json::{Map, Value, json};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Chat {
    pub messages: Vec<Message>,
    pub tools: Vec<Tool>,
    pub max_tokens: Option<u64>,
}

impl Chat {
    pub fn new(system: impl Into<String>, user: impl Into<String>) -> Self {
        Self {
            messages: vec![
                Message::said(Speaker::System, system),
                Message::said(Speaker::User, user),
            ],
            ..Self::default()
        }
    }

    /// Which of the model's turns this asks for, from 1.
    pub(crate) fn turn(&self) -> usize {
        1 + self.messages.iter().filter(|message| message.speaker == Speaker::Assistant).count()
    }

    pub(crate) fn text_of(&self, speaker: Speaker) -> String {
        let messages = self.messages.iter().filter(|message| message.speaker == speaker);
        messages.map(Message::text).collect::<Vec<_>>().join("\n\n")
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// The JSON Schema of its arguments.
    pub schema: Value,
}

impl Tool {
    /// A tool whose arguments, given with their descriptions, are all required strings.
    pub fn of_strings(name: &str, description: &str, arguments: &[(&str, &str)]) -> Self {
        let property = |&(name, description): &(&str, &str)| {
            (name.to_owned(), json!({"type": "string", "description": description}))
        };
        let properties: Map<String, Value> = arguments.iter().map(property).collect();
        let schema = json!({"type": "object", "required": Vec::from_iter(properties.keys()), "properties": properties});
        Self { name: name.to_owned(), description: description.to_owned(), schema }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    pub message: Message,
    /// It ran into the limit on output tokens, or the provider's filter stopped it.
    pub cut_off: bool,
    /// None where the provider gave no counts.
    pub usage: Option<Usage>,
    /// The model that the provider says it served.
    pub model: String,
}

impl Reply {
    pub(crate) fn message(parts: Vec<Part>, verbatim: Value) -> Message {
        Message { speaker: Speaker::Assistant, parts, verbatim: Some(verbatim) }
    }
}
