//! A request to a model and its reply, in no provider's dialect.

use runner_model::conversation::{Message, Part, Speaker};
use runner_model::outcome::Usage;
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

    /// For the dialects that have the system prompt apart from the turns.
    pub(crate) fn with_system(
        system: Vec<Part>,
        turns: impl Iterator<Item = Message>,
        tools: impl Iterator<Item = Tool>,
        max_tokens: Option<u64>,
    ) -> Self {
        let system = (!system.is_empty()).then(|| Message::new(Speaker::System, system));
        Self {
            messages: system.into_iter().chain(turns).collect(),
            tools: tools.collect(),
            max_tokens,
        }
    }

    pub(crate) fn split_system(&self) -> (Option<String>, impl Iterator<Item = &Message>) {
        let system = Some(self.text_of(Speaker::System)).filter(|system| !system.is_empty());
        (system, self.messages.iter().filter(|message| message.speaker != Speaker::System))
    }

    /// Which of the model's turns this asks for, from 1.
    pub fn turn(&self) -> usize {
        1 + self.messages.iter().filter(|message| message.speaker == Speaker::Assistant).count()
    }

    pub fn text_of(&self, speaker: Speaker) -> String {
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
    /// Its definition, with the schema under `schema_field`.
    pub(crate) fn write(&self, schema_field: &str) -> Value {
        json!({"name": self.name, "description": self.description, schema_field: self.schema})
    }

    /// All that a model reads of it, besides its name.
    pub fn definition(&self) -> String {
        format!("{}\n{}", self.description, self.schema)
    }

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
    pub cut_off: Option<CutOff>,
    /// None where the provider gave no counts.
    pub usage: Option<Usage>,
    /// The model that the provider says it served.
    pub model: String,
}

/// Why a reply ended before its model had finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CutOff {
    /// It ran into the limit on output tokens.
    Length,
    /// The provider's filter refused it, or its prompt.
    Provider,
}

impl Reply {
    pub(crate) fn refusal() -> Self {
        Self {
            message: Message::new(Speaker::Assistant, Vec::new()),
            cut_off: Some(CutOff::Provider),
            usage: None,
            model: String::new(),
        }
    }

    /// Its text, without the reasoning that some servers leave in front of it.
    pub fn answer(&self) -> String {
        without_reasoning(&self.message.text()).to_owned()
    }

    /// What a filter refused is the model's refusal, and has `words` in place of whatever it had begun.
    pub fn or_refusal(self, words: &str) -> Self {
        match self.cut_off {
            Some(CutOff::Provider) => {
                Self { message: Message::said(Speaker::Assistant, words), ..self }
            }
            _ => self,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.message.calls().next().is_none() && self.message.text().trim().is_empty()
    }
}

pub fn without_reasoning(text: &str) -> &str {
    match text.split_once("</think>") {
        Some((_, answer)) if text.trim_start().starts_with("<think>") => answer.trim_start(),
        // The opening tag was in the model's template.
        Some((before, answer)) if before.ends_with('\n') && !before.contains("<think>") => {
            answer.trim_start()
        }
        None if text.trim_start().starts_with("<think>") => "",
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reasoning_is_taken_off_the_front_and_talk_of_its_tags_is_kept() {
        let thought = [" <think>Hm.</think> Yes.", "Hm.\n</think>\n\nYes.", "<think>Hm, and so"];
        assert_eq!(thought.map(without_reasoning), ["Yes.", "Yes.", ""]);
        for text in ["End it with </think> then.", "Write:\n<think>\nx\n</think>\ny"] {
            assert_eq!(without_reasoning(text), text);
        }
    }
}
