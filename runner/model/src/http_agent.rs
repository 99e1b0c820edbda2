//! `agent: http`: how to write a request for an assistant that speaks no dialect, and read its answer.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::conversation::{Message, Speaker};
use crate::template::Template;
use crate::text::excerpt;

pub const MESSAGE: &str = "message";
pub const CONVERSATION: &str = "conversation";
pub const HISTORY: &str = "history";
pub const INSTRUCTIONS: &str = "instructions";
pub const PLACEHOLDERS: [&str; 4] = [MESSAGE, CONVERSATION, HISTORY, INSTRUCTIONS];

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{\s*([\w.-]+)\s*\}\}").expect("the pattern is valid"));

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HttpAgent {
    pub url: Template,
    /// With placeholders in its strings.
    pub body: Value,
    pub reply: JsonPath,
    /// Without one, the conversation's ID is of our own making.
    pub conversation: Option<JsonPath>,
    pub new_conversation: NewConversation,
}

/// What stands for the conversation's ID before the assistant has given one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NewConversation {
    LeftOut,
    Sent(Value),
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum AnswerError {
    #[error("its answer has nothing at `{path}`, the path of `{key}`")]
    Missing { key: &'static str, path: JsonPath },
    #[error("its answer has {found} at `{path}`, the path of `{key}`, and no text")]
    NotText { key: &'static str, path: JsonPath, found: String },
}

impl HttpAgent {
    /// The names of those that its body has.
    pub fn placeholders(&self) -> Vec<String> {
        let text = self.body.to_string();
        PLACEHOLDER.captures_iter(&text).map(|found| found[1].to_owned()).collect()
    }

    pub fn sends(&self, placeholder: &str) -> bool {
        self.placeholders().iter().any(|name| name == placeholder)
    }

    /// The body for the last of `messages`. `id` is the conversation's, once there is one.
    pub fn request(&self, messages: &[Message], id: Option<&Value>) -> Value {
        let (system, said): (Vec<_>, Vec<_>) =
            messages.iter().partition(|message| message.speaker == Speaker::System);
        let instructions: String = system.into_iter().map(Message::text).collect();
        let mut turns = Vec::from_iter(said.into_iter().map(|it| (it.speaker, it.text())));
        if let Some((_, first)) = turns.first_mut()
            && !(instructions.is_empty() || self.sends(INSTRUCTIONS))
        {
            *first = format!("{instructions}\n\n{first}");
        }
        let message = turns.last().map(|(_, text)| text.clone()).unwrap_or_default();
        // Where the message has no place of its own, it ends the history.
        turns.truncate(turns.len().saturating_sub(self.sends(MESSAGE).into()));
        let turn = |(speaker, text): &(Speaker, String)| {
            let role = if *speaker == Speaker::Assistant { "assistant" } else { "user" };
            json!({"role": role, "content": text})
        };
        let value = |name: &str| match (name, &self.new_conversation) {
            (MESSAGE, _) => Some(json!(message)),
            (INSTRUCTIONS, _) => Some(json!(instructions)),
            (HISTORY, _) => Some(turns.iter().map(turn).collect()),
            (_, NewConversation::Sent(first)) => Some(id.unwrap_or(first).clone()),
            (_, NewConversation::LeftOut) => id.cloned(),
        };
        fill(&self.body, &value).unwrap_or_default()
    }

    /// Several texts, as under a `*`, are its paragraphs.
    pub fn reply(&self, answer: &Value) -> Result<String, AnswerError> {
        let (key, path) = ("reply", &self.reply);
        let text = |found: &Value| match found {
            Value::String(text) => Ok(text.clone()),
            other => Err(not_text(key, path, other)),
        };
        let texts = path.find(answer).into_iter().map(text).collect::<Result<Vec<_>, _>>()?;
        match texts.is_empty() {
            true => Err(AnswerError::Missing { key, path: path.clone() }),
            false => Ok(texts.join("\n\n")),
        }
    }

    /// The ID to send next. Some assistants give one only once, and others a new one each time.
    pub fn next_id(&self, answer: &Value, id: Option<Value>) -> Result<Value, AnswerError> {
        let (key, Some(path)) = (CONVERSATION, &self.conversation) else {
            return Ok(id.unwrap_or_default());
        };
        match path.find(answer).into_iter().find(|found| *found != "") {
            Some(found @ (Value::String(_) | Value::Number(_))) => Ok(found.clone()),
            Some(other) => Err(not_text(key, path, other)),
            None => id.ok_or_else(|| AnswerError::Missing { key, path: path.clone() }),
        }
    }
}

fn not_text(key: &'static str, path: &JsonPath, found: &Value) -> AnswerError {
    let found = match found {
        Value::Object(_) => "an object".to_owned(),
        Value::Array(_) => "a list".to_owned(),
        other => excerpt(&other.to_string(), 40),
    };
    AnswerError::NotText { key, path: path.clone(), found }
}

/// None for a placeholder that stands alone and has no value. What is put in is not searched again.
fn fill(template: &Value, value: &impl Fn(&str) -> Option<Value>) -> Option<Value> {
    let as_text = |found: &Captures<'_>| match value(&found[1]) {
        Some(Value::String(text)) => text,
        None | Some(Value::Null) => String::new(),
        Some(other) => other.to_string(),
    };
    let field = |(name, field): (&String, &Value)| Some((name.clone(), fill(field, value)?));
    match template {
        Value::String(text) => match PLACEHOLDER.captures(text) {
            Some(found) if found[0] == **text => value(&found[1]),
            _ => Some(PLACEHOLDER.replace_all(text, as_text).into()),
        },
        Value::Array(items) => Some(items.iter().filter_map(|item| fill(item, value)).collect()),
        Value::Object(fields) => Some(Value::Object(fields.iter().filter_map(field).collect())),
        other => Some(other.clone()),
    }
}

/// A place in a JSON value, such as `data.messages[-1].text`, `$[*].text` or `/data/a.b`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JsonPath(pub String);

impl JsonPath {
    fn steps(&self) -> Vec<&str> {
        let path = self.0.trim();
        let steps = match path.strip_prefix('/') {
            Some(pointer) => pointer.split(&['/'][..]),
            None => path.strip_prefix('$').unwrap_or(path).split(&['.', '[', ']'][..]),
        };
        steps.map(|step| step.trim_matches(['"', '\''])).filter(|step| !step.is_empty()).collect()
    }

    /// Without nulls.
    fn find<'a>(&self, value: &'a Value) -> Vec<&'a Value> {
        let under = |value: &'a Value, step: &str| match (value, step.parse::<isize>()) {
            (Value::Array(items), _) if step == "*" => items.iter().collect(),
            (Value::Array(items), Ok(index)) => {
                let start = if index < 0 { items.len() } else { 0 };
                Vec::from_iter(start.checked_add_signed(index).and_then(|at| items.get(at)))
            }
            _ => Vec::from_iter(value.get(step)),
        };
        let mut found = self.steps().into_iter().fold(vec![value], |found, step| {
            found.into_iter().flat_map(|value| under(value, step)).collect()
        });
        found.retain(|value| !value.is_null());
        found
    }
}

impl std::fmt::Display for JsonPath {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agent(body: Value, reply: &str) -> HttpAgent {
        HttpAgent {
            url: Template::Literal(String::new()),
            body,
            reply: JsonPath(reply.to_owned()),
            conversation: Some(JsonPath("id".to_owned())),
            new_conversation: NewConversation::LeftOut,
        }
    }

    #[test]
    fn any_text_arrives_whole_and_an_id_keeps_its_type() {
        let text = "\"}, \\ {{conversation}} $1 ${A}\n言葉";
        let body =
            json!({"q": "{{message}}", "in": ["<{{ message }}>", 1], "id": "{{conversation}}"});
        let (mut agent, said) = (agent(body, ""), [Message::said(Speaker::User, text)]);
        assert_eq!(agent.request(&said, None), json!({"q": text, "in": [format!("<{text}>"), 1]}));
        assert_eq!(agent.request(&said, Some(&json!(7)))["id"], 7);
        agent.new_conversation = NewConversation::Sent(Value::Null);
        let stored: HttpAgent = serde_json::from_value(json!(agent)).unwrap();
        assert_eq!(stored.request(&said, None).get("id"), Some(&Value::Null));
    }

    #[test]
    fn instructions_go_to_their_place_or_before_the_first_message() {
        let said = [Speaker::System, Speaker::User, Speaker::Assistant, Speaker::User];
        let said = Vec::from_iter(said.into_iter().zip(["s", "a", "b", "c"]));
        let said = Vec::from_iter(said.into_iter().map(|(who, text)| Message::said(who, text)));
        let turn = |role: &str, text: &str| json!({"role": role, "content": text});
        let all = agent(json!(["{{instructions}}", "{{history}}", "{{message}}"]), "");
        let earlier = [turn("user", "a"), turn("assistant", "b")];
        assert_eq!(all.request(&said, None), json!(["s", earlier, "c"]));
        let whole = json!([turn("user", "s\n\na"), turn("assistant", "b"), turn("user", "c")]);
        assert_eq!(agent(json!("{{history}}"), "").request(&said, None), whole);
        let plain = agent(json!("{{message}}"), "");
        assert_eq!([plain.request(&said[..2], None), plain.request(&said, None)], ["s\n\na", "c"]);
    }

    #[test]
    fn a_path_finds_text_or_says_what_is_there() {
        let answer =
            json!({"a.b": "dot", "all": [{"text": "x"}, {"card": 1}, {"text": "y"}], "no": null});
        let reply = |path| agent(Value::Null, path).reply(&answer).map_err(|it| it.to_string());
        for (path, text) in [
            ("all.0.text", "x"),
            ("$.all[-1].text", "y"),
            ("all[*].text", "x\n\ny"),
            ("/a.b", "dot"),
        ] {
            assert_eq!(reply(path).as_deref(), Ok(text));
        }
        for (path, cause) in [("no", "nothing at"), ("all.-9", "nothing at"), ("all", "a list at")]
        {
            assert!(reply(path).unwrap_err().contains(cause), "{path}");
        }
        let agent = agent(Value::Null, "$");
        assert_eq!(agent.reply(&json!("bare")).as_deref(), Ok("bare"));
        assert!(agent.next_id(&json!({"id": ""}), None).is_err());
        assert_eq!(agent.next_id(&json!({}), Some(json!(1))), Ok(json!(1)));
        assert_eq!(agent.next_id(&json!({"id": 2}), Some(json!(1))), Ok(json!(2)));
    }
}
