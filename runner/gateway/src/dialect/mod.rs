//! The wire formats of providers. Pure functions on JSON, which keep fields that they do not know.

mod anthropic;
mod gemini;
mod openai_chat;
mod openai_responses;
#[cfg(test)]
mod tests;

use runner_spec::Digest;
use runner_spec::conversation::Speaker;
use runner_spec::outcome::Usage;
use runner_spec::provider::{Api, Params};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::call::Call;
use crate::chat::{Chat, CutOff, Reply, Tool};
use crate::sse::Event;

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

/// A way in which a request would have had the provider reach out.
#[derive(Debug, PartialEq)]
pub(crate) enum Browsing {
    /// A tool or a field, now removed.
    Stripped(String),
    /// An input that the provider would fetch.
    Url(String),
}

pub(crate) trait Dialect: Sync {
    fn route(&self, path: &str, body: &Value) -> Option<Route>;
    fn url(&self, base_url: &str, call: &Call) -> String;
    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        key.map(|key| ("authorization", format!("Bearer {key}"))).into_iter().collect()
    }

    fn read_request(&self, body: &Value) -> Chat;
    fn write_request(&self, chat: &Chat, model: &str) -> Value;
    fn lay_over(&self, body: &mut Value, params: &Params) {
        merge(body, params);
    }
    fn confine(&self, body: &mut Value) -> Vec<Browsing>;
    /// Makes a stream carry its token counts. True if it would not have.
    fn ask_for_usage(&self, _body: &mut Value) -> bool {
        false
    }

    fn read_reply(&self, body: &Value) -> Option<Reply>;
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
    fn is_error(&self, event: &Value) -> bool {
        !event["error"].is_null() || event["type"] == "error"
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
fn object(value: &mut Value) -> &mut Map<String, Value> {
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

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// OpenAI's two dialects differ only in the names of these fields.
fn openai_usage(usage: &Value, input: &str, output: &str) -> Option<Usage> {
    let (all_input, details) = (usage[input].as_u64()?, &usage[format!("{input}_details")]);
    let read = count(&details["cached_tokens"]).max(count(&usage["prompt_cache_hit_tokens"]));
    let written = count(&details["cache_write_tokens"]);
    Some(Usage {
        input_tokens: all_input.saturating_sub(read).saturating_sub(written),
        // Some providers count reasoning in the total alone.
        output_tokens: count(&usage[output])
            .max(count(&usage["total_tokens"]).saturating_sub(all_input)),
        cache_read_tokens: read,
        cache_write_tokens: written,
    })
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
fn parse_arguments(value: &Value) -> Value {
    match value.as_str() {
        Some(text) if text.trim().is_empty() => Value::Object(Map::new()),
        Some(text) => serde_json::from_str(text).unwrap_or_else(|_| value.clone()),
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

fn strip_fields(body: &mut Value, names: &[&str]) -> Vec<Browsing> {
    let present = names
        .iter()
        .filter(|name| object(body).shift_remove(**name).is_some_and(|value| !value.is_null()));
    present.map(|name| Browsing::Stripped((*name).to_owned())).collect()
}

/// Keeps only the tools that run in the sandbox, so that a kind which is new to us is stripped too.
fn strip_tools(body: &mut Value, runs_in_sandbox: impl Fn(&str) -> bool) -> Vec<Browsing> {
    let Some(tools) = body.get_mut("tools").and_then(Value::as_array_mut) else {
        return Vec::new();
    };
    let remote = tools
        .extract_if(.., |tool| tool["type"].as_str().is_some_and(|kind| !runs_in_sandbox(kind)));
    let stripped: Vec<Browsing> =
        remote.map(|tool| Browsing::Stripped(string(&tool["type"]))).collect();
    if !stripped.is_empty() {
        if tools.is_empty() {
            object(body).shift_remove("tools");
        }
        object(body).shift_remove("tool_choice");
    }
    stripped
}

/// The URLs that `locate` finds in any block, other than inline data. A tool's arguments are not blocks.
fn remote_inputs(value: &Value, locate: &impl Fn(&Value) -> Option<&str>) -> Vec<Browsing> {
    let is_arguments = |name: &str| ["input", "args", "arguments", "response"].contains(&name);
    let nested: Vec<&Value> = match value {
        Value::Array(values) => values.iter().collect(),
        Value::Object(fields) => {
            fields.iter().filter(|(name, _)| !is_arguments(name)).map(|(_, field)| field).collect()
        }
        _ => return Vec::new(),
    };
    let here = locate(value)
        .filter(|url| !url.starts_with("data:"))
        .map(|url| Browsing::Url(url.to_owned()));
    here.into_iter()
        .chain(nested.into_iter().flat_map(|value| remote_inputs(value, locate)))
        .collect()
}

fn speaker(role: &Value) -> Speaker {
    match role.as_str() {
        Some("assistant" | "model") => Speaker::Assistant,
        Some("system" | "developer") => Speaker::System,
        _ => Speaker::User,
    }
}

/// Copies the fields of `source` that are not null.
fn overwrite(target: &mut Value, source: &Value) {
    let fields = source.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    object(target).extend(fields.map(|(name, value)| (name.clone(), value.clone())));
}

/// Agent CLIs join replies that share an ID, so each needs its own.
fn reply_id(reply: &Reply) -> String {
    Digest::of_json(&(&reply.message, reply.usage)).short().to_owned()
}
