//! The Gemini API. It accepts each field in camel case and in snake case, so both are read.

use runner_model::catalogue::Profile;
use runner_model::conversation::{Message, Part, Speaker, ToolCall};
use runner_model::provider::Params;
use serde_json::{Value, json};

use super::interface::*;
use super::usage;
use super::values::*;
use crate::chat::{Chat, CutOff, Reply};
use crate::sse::Event;

/// The settings that other dialects have at the top, so that one `params` serves for all.
const GENERATION: [(&str, &str); 5] = [
    ("temperature", "temperature"),
    ("top_p", "topP"),
    ("top_k", "topK"),
    ("seed", "seed"),
    ("max_tokens", "maxOutputTokens"),
];

pub(super) struct Gemini;

impl Dialect for Gemini {
    fn read_request(&self, body: &Value) -> Chat {
        let system = read_parts(field(body, "systemInstruction"));
        let message = |content| self.read_item(content);
        let groups = list(&body["tools"]).iter();
        let tools =
            groups.flat_map(|group| list(field(group, "functionDeclarations"))).map(|tool| {
                let has_json_schema = tool["parameters"].is_null();
                read_tool(tool, if has_json_schema { "parametersJsonSchema" } else { "parameters" })
            });
        let limit = field(field(body, "generationConfig"), "maxOutputTokens").as_u64();
        Chat::with_system(system, list(&body["contents"]).iter().map(message), tools, limit)
    }

    fn read_item(&self, content: &Value) -> Message {
        Message::new(speaker(&content["role"]), read_parts(content))
    }

    fn write_request(&self, chat: &Chat, _: &str) -> Value {
        let (system, turns) = chat.split_system();
        let tools = write_each(&chat.tools, |tool| tool.write("parametersJsonSchema"));
        without_nulls(json!({
            "contents": turns.map(|message| write_content(message, &chat.messages)).collect::<Value>(),
            "systemInstruction": system.map(|system| json!({"parts": [{"text": system}]})),
            "generationConfig": chat.max_tokens.map(|max| json!({"maxOutputTokens": max})),
            "tools": tools.is_array().then(|| json!([{"functionDeclarations": tools}])),
        }))
    }

    fn lay_over(&self, body: &mut Value, params: &Params, _: &Profile) {
        let mut params = params.clone();
        for (common, own) in GENERATION {
            if let Some(value) = params.shift_remove(common) {
                object(params.entry("generationConfig").or_insert(Value::Null))
                    .insert(own.to_owned(), value);
            }
        }
        merge(body, &params);
    }

    /// A prompt that was blocked has no candidates.
    fn read_reply(&self, body: &Value) -> Option<Reply> {
        let candidate = &body["candidates"][0];
        let (content, usage) = (&candidate["content"], usage::read_gemini(&body["usageMetadata"]));
        (candidate.is_object() || is_blocked(body))
            .then(|| reply(read_parts(content), content, usage, &body["modelVersion"]))
    }

    fn rewrite_calls(&self, turn: &mut Value, calls: &[ToolCall]) {
        let parts = items_in(turn, "parts").iter_mut();
        for (slot, call) in parts.filter_map(|part| part.get_mut("functionCall")).zip(calls) {
            overwrite(slot, &json!({"name": call.name, "args": call.arguments}));
        }
    }

    fn write_reply(&self, reply: &Reply) -> Value {
        let reason = match reply.cut_off {
            None => "STOP",
            Some(CutOff::Length) => "MAX_TOKENS",
            Some(CutOff::Provider) => "SAFETY",
        };
        json!({
            "candidates": [{"index": 0, "content": write_content(&reply.message, &[]), "finishReason": reason}],
            "usageMetadata": reply.usage.map(usage::write_gemini),
            "modelVersion": reply.model, "responseId": reply_id(reply),
        })
    }

    fn write_stream(&self, body: &Value) -> Vec<Event> {
        vec![Event::unnamed(body)]
    }

    fn assemble(&self, events: &[Value]) -> Value {
        let (mut body, mut candidate, mut parts) = (json!({}), json!({}), Vec::<Value>::new());
        for event in events {
            overwrite(&mut body, event);
            overwrite(&mut candidate, &event["candidates"][0]);
            for part in items(&event["candidates"][0]["content"]["parts"]) {
                let continues = |last: &&mut Value| {
                    last["text"].is_string()
                        && part["text"].is_string()
                        && last["thought"] == part["thought"]
                };
                match parts.last_mut().filter(continues) {
                    Some(last) => {
                        append(last, "text", &part["text"]);
                        overwrite(last, &json!({"thoughtSignature": part["thoughtSignature"]}));
                    }
                    None => parts.push(part.clone()),
                }
            }
        }
        candidate["content"] = json!({"role": "model", "parts": parts});
        body["candidates"] = json!([candidate]);
        body
    }

    fn is_complete(&self, events: &[Value]) -> bool {
        let ends = |event: &Value| event["candidates"][0]["finishReason"].is_string();
        events.iter().rev().any(|event| ends(event) || is_blocked(event))
    }
}

fn is_blocked(body: &Value) -> bool {
    body["promptFeedback"]["blockReason"].is_string()
}

/// The field `name`, in camel case as it is given or else in snake case.
pub(crate) fn field<'a>(value: &'a Value, name: &str) -> &'a Value {
    let snake = || {
        name.chars()
            .flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain(c.to_lowercase()))
    };
    if value[name].is_null() { &value[String::from_iter(snake())] } else { &value[name] }
}

/// A list of one may be written without its brackets.
pub(crate) fn list(value: &Value) -> &[Value] {
    if value.is_object() { std::slice::from_ref(value) } else { items(value) }
}

pub(crate) fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |so_far, word| {
        let (initial, rest) = word.split_at_checked(1).unwrap_or((word, ""));
        so_far + &initial.to_uppercase() + rest
    })
}

/// A result's text, and whether it is an error.
pub(crate) fn read_response(response: &Value) -> (String, bool) {
    let only = response.as_object().filter(|fields| fields.len() == 1);
    let plain = only.and_then(|fields| fields.values().next()?.as_str());
    (plain.map_or_else(|| response.to_string(), str::to_owned), !response["error"].is_null())
}

/// A call with no ID goes by its tool's name.
fn read_parts(content: &Value) -> Vec<Part> {
    let id =
        |call: &Value| call["id"].as_str().map_or_else(|| string(&call["name"]), str::to_owned);
    let read = |part: &Value| match (field(part, "functionCall"), field(part, "functionResponse")) {
        (call, _) if call.is_object() => {
            let arguments = call.get("args").cloned().unwrap_or_else(|| json!({}));
            Part::ToolCall(ToolCall { id: id(call), name: string(&call["name"]), arguments })
        }
        (_, result) if result.is_object() => {
            let (text, is_error) = read_response(&result["response"]);
            Part::ToolResult { id: id(result), text, is_error }
        }
        _ if part["thought"] == true => Part::Reasoning { text: string(&part["text"]) },
        _ => Part::text(part["text"].as_str().unwrap_or("[media]")),
    };
    list(&content["parts"]).iter().map(read).collect()
}

/// A result must name its tool, which is looked up in `history`.
fn write_content(message: &Message, history: &[Message]) -> Value {
    let with_id = |mut fields: Value, id: &str| {
        if fields["name"] != id {
            fields["id"] = id.into();
        }
        fields
    };
    let write = |part: &Part| match part {
        Part::Text { text } => Some(json!({"text": text})),
        Part::ToolCall(call) => Some(
            json!({"functionCall": with_id(json!({"name": call.name, "args": call.arguments}), &call.id)}),
        ),
        Part::ToolResult { id, text, is_error } => {
            let call = history.iter().flat_map(Message::calls).find(|call| call.id == *id);
            let response = json!({if *is_error { "error" } else { "output" }: text});
            let fields = json!({"name": call.map_or(id, |call| &call.name), "response": response});
            Some(json!({"functionResponse": with_id(fields, id)}))
        }
        Part::Reasoning { .. } => None,
    };
    let role = if message.speaker == Speaker::Assistant { "model" } else { "user" };
    message.verbatim.clone().unwrap_or_else(|| json!({"role": role, "parts": message.parts.iter().filter_map(write).collect::<Value>()}))
}
