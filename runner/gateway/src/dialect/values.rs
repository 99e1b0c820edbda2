//! Reads and writes the pieces of JSON that dialects have in common, whatever shape they come in.

use runner_model::conversation::{Speaker, ToolCall};
use runner_model::text::excerpt;
use runner_model::{Digest, json};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::chat::Tool;

/// How the IDs that we give to calls begin.
pub(crate) const MADE_UP_ID: &str = "Z";

/// Lays `fields` over `target`, map by map. A null removes the field.
pub(super) fn merge(target: &mut Value, fields: &Map<String, Value>) {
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

pub(super) fn append(target: &mut Value, field: &str, more: &Value) {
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

pub(super) fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

/// Content that is a string or a list of blocks, as text. Blocks with none are named.
pub(crate) fn flatten(content: &Value) -> String {
    match content {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(blocks) => blocks.iter().map(flatten_block).collect::<Vec<_>>().join("\n"),
        other => other.to_string(),
    }
}

pub(crate) fn flatten_block(block: &Value) -> String {
    match (block.as_str().or(block["text"].as_str()), &block["source"]) {
        (Some(text), _) => text.to_owned(),
        (None, source) if source["type"] == "text" => string(&source["data"]),
        (None, _) if !block["content"].is_null() => flatten(&block["content"]),
        (None, _) => format!("[{}]", string(&block["type"])),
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
pub(super) fn rewrite_arguments(slot: &mut Value, arguments: &Value) {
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

/// The list in `field`, which is not made if it is missing.
pub(crate) fn items_in<'a>(holder: &'a mut Value, field: &str) -> &'a mut [Value] {
    holder.get_mut(field).map(items_mut).unwrap_or_default()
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

/// The fields of `source` that are not null.
pub(crate) fn without_nulls(mut source: Value) -> Value {
    object(&mut source).retain(|_, value| !value.is_null());
    source
}

pub(crate) fn read_call(id: &Value, name: &Value, arguments: Value) -> ToolCall {
    ToolCall { id: string(id), name: string(name), arguments }
}

/// Null where there are none, since providers refuse an empty list.
pub(crate) fn write_each<T>(all: &[T], write: impl Fn(&T) -> Value) -> Value {
    if all.is_empty() { Value::Null } else { all.iter().map(write).collect() }
}

/// Adds to each of `fields` the text that `piece` has for it.
pub(super) fn append_all(target: &mut Value, fields: &[&str], piece: &Value) {
    for field in fields.iter().filter(|&field| piece[field].is_string()) {
        append(target, field, &piece[field]);
    }
}

/// As [`overwrite`], but nulls are copied too.
pub(super) fn set_all(target: &mut Value, mut source: Value) {
    object(target).extend(std::mem::take(object(&mut source)));
}
