//! The wire formats of providers. Pure functions on JSON, which keep fields that they do not know.

mod anthropic;
pub(crate) mod gemini;
pub(crate) mod openai_chat;
mod openai_chat_stream;
pub(crate) mod openai_responses;
#[cfg(test)]
pub(crate) mod tests;
mod usage;

use runner_model::Digest;
use runner_model::catalogue::Profile;
use runner_model::conversation::{Message, Part, Speaker, ToolCall};
use runner_model::json;
use runner_model::outcome::Usage;
use runner_model::provider::{Api, Params};
use runner_model::text::excerpt;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::call::Call;
use crate::chat::{Chat, CutOff, Reply, Tool};
use crate::sse::Event;

/// How the IDs that we give to calls begin.
pub(crate) const MADE_UP_ID: &str = "Z";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Endpoint {
    Inference,
    CountTokens,
}

pub(crate) struct Route {
    pub endpoint: Endpoint,
    pub model: String,
    pub stream: bool,
}

impl Route {
    fn from_body(endpoint: Endpoint, body: &Value) -> Self {
        Self {
            endpoint,
            model: string(&body["model"]),
            stream: endpoint == Endpoint::Inference && body["stream"] == true,
        }
    }
}

pub(crate) trait Dialect: Sync {
    fn route(&self, path: &str, body: &Value) -> Option<Route>;
    fn url(&self, base_url: &str, call: &Call) -> String;
    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        key.map(|key| ("authorization", format!("Bearer {key}"))).into_iter().collect()
    }

    fn read_request(&self, body: &Value) -> Chat;
    fn write_request(&self, chat: &Chat, model: &str) -> Value;
    /// Makes a request that we wrote what the model demands.
    fn fit(&self, _body: &mut Value, _profile: &Profile) {}
    fn lay_over(&self, body: &mut Value, params: &Params, _profile: &Profile) {
        merge(body, params);
    }
    /// Makes a stream carry its token counts. True if it would not have.
    fn ask_for_usage(&self, _body: &mut Value) -> bool {
        false
    }

    /// What `body` holds. Whether that is an answer, and a whole one, is for [`crate::ending`] to say.
    fn read_reply(&self, body: &Value) -> Option<Reply>;
    /// Puts `calls` in place of those in a model's turn, in order.
    fn rewrite_calls(&self, turn: &mut Value, calls: &[ToolCall]);
    fn write_reply(&self, reply: &Reply) -> Value;

    /// The events that add up to a whole reply's `body`.
    fn write_stream(&self, body: &Value) -> Vec<Event>;
    /// The body that `events` add up to, as far as they go.
    fn assemble(&self, events: &[Value]) -> Value;
    fn is_complete(&self, events: &[Value]) -> bool {
        events.last().is_some_and(|event| self.is_last(event))
    }
    fn is_last(&self, _event: &Value) -> bool {
        false
    }
    fn is_only_usage(&self, _event: &Value) -> bool {
        false
    }
}

pub(crate) fn of(api: Api) -> &'static dyn Dialect {
    match api {
        Api::Anthropic => &anthropic::Anthropic,
        Api::OpenaiChat => &openai_chat::OpenAiChat,
        Api::OpenaiResponses => &openai_responses::OpenAiResponses,
        Api::Gemini => &gemini::Gemini,
    }
}

/// Lays `fields` over `target`, map by map. A null removes the field.
fn merge(target: &mut Value, fields: &Map<String, Value>) {
    let target = object(target);
    for (name, value) in fields {
        match value {
            Value::Null => drop(target.shift_remove(name)),
            Value::Object(inner) => merge(target.entry(name).or_insert(Value::Null), inner),
            _ => drop(target.insert(name.clone(), value.clone())),
        }
    }
}

/// Makes `value` a map if it is not one, since indexing anything else to write to it would panic.
pub(crate) fn object(value: &mut Value) -> &mut Map<String, Value> {
    match value {
        Value::Object(fields) => fields,
        other => {
            *other = Value::Object(Map::new());
            object(other)
        }
    }
}

fn append(target: &mut Value, field: &str, more: &Value) {
    match (object(target).entry(field).or_insert(Value::Null), more) {
        (Value::String(text), Value::String(more)) => text.push_str(more),
        (slot, Value::String(_)) => *slot = more.clone(),
        _ => {}
    }
}

pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

/// Content that is a string or a list of blocks, as text. Blocks with none are named.
pub(crate) fn flatten(content: &Value) -> String {
    let block = |block: &Value| match (block.as_str().or(block["text"].as_str()), &block["source"])
    {
        (Some(text), _) => text.to_owned(),
        (None, source) if source["type"] == "text" => string(&source["data"]),
        (None, _) if !block["content"].is_null() => flatten(&block["content"]),
        (None, _) => format!("[{}]", string(&block["type"])),
    };
    match content {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(blocks) => blocks.iter().map(block).collect::<Vec<_>>().join("\n"),
        other => other.to_string(),
    }
}

/// Arguments that come as JSON in a string.
pub(crate) fn parse_arguments(value: &Value) -> Value {
    match value.as_str() {
        Some(text) if text.trim().is_empty() => Value::Object(Map::new()),
        Some(text) => json::parse(text).unwrap_or_else(|_| value.clone()),
        None => value.clone(),
    }
}

pub(crate) fn read_tool(tool: &Value, schema_field: &str) -> Tool {
    Tool {
        name: string(&tool["name"]),
        description: string(&tool["description"]),
        schema: tool[schema_field].clone(),
    }
}

/// Providers refuse a history in which a call's arguments are not an object.
pub(crate) fn object_arguments(arguments: &Value) -> Value {
    match arguments {
        Value::Object(_) => arguments.clone(),
        Value::Null => Value::Object(Map::new()),
        other => serde_json::json!({"invalid_json": excerpt(&flatten(other), 2000)}),
    }
}

/// Writes `arguments` as JSON in a string, unless `slot` has them so already, in the model's own spacing.
fn rewrite_arguments(slot: &mut Value, arguments: &Value) {
    let written = slot.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    if written.as_ref() != Some(arguments) {
        *slot = arguments.to_string().into();
    }
}

/// An ID for a call that lacks one of its own, of the nine letters and digits that Mistral demands.
pub(crate) fn call_id(seed: &impl Serialize) -> String {
    format!("{MADE_UP_ID}{}", &Digest::of_json(seed).short()[..9 - MADE_UP_ID.len()])
}

pub(crate) fn items_mut(value: &mut Value) -> &mut [Value] {
    value.as_array_mut().map_or(&mut [], Vec::as_mut_slice)
}

pub(crate) fn speaker(role: &Value) -> Speaker {
    match role.as_str() {
        Some("assistant" | "model") => Speaker::Assistant,
        Some("system" | "developer") => Speaker::System,
        _ => Speaker::User,
    }
}

/// Copies the fields of `source` that are not null.
pub(crate) fn overwrite(target: &mut Value, source: &Value) {
    let fields = source.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    object(target).extend(fields.map(|(name, value)| (name.clone(), value.clone())));
}

fn reply(parts: Vec<Part>, turn: &Value, usage: Option<Usage>, model: &Value) -> Reply {
    let message = Message { speaker: Speaker::Assistant, parts, verbatim: Some(turn.clone()) };
    Reply { usage: usage::credible(usage, &message), message, cut_off: None, model: string(model) }
}

/// Agent CLIs join replies that share an ID, so each needs its own.
fn reply_id(reply: &Reply) -> String {
    Digest::of_json(&(&reply.message, reply.usage)).short().to_owned()
}
