//! OpenAI Responses.
//!
//! A tool in a namespace is named `NAMESPACE.TOOL` here. A free-form tool has no schema, and a string as its arguments.

use runner_model::catalogue::Profile;
use runner_model::conversation::{Message, Part, Speaker, ToolCall};
use runner_model::provider::Params;
use serde_json::{Value, json};

use super::interface::*;
use super::usage;
use super::values::*;
use crate::chat::{Chat, CutOff, Reply, Tool};
use crate::sse::Event;

/// The namespace of tools that have none.
pub(crate) const PLAIN: &str = "functions";
pub(crate) const TOOL_SEARCH: &str = "tool_search";

/// The settings that chat completions has at the top, so that one `params` serves for both.
const NESTED: [(&str, &str, &str); 2] =
    [("reasoning_effort", "reasoning", "effort"), ("verbosity", "text", "verbosity")];

pub(super) struct OpenAiResponses;

impl Dialect for OpenAiResponses {
    fn read_request(&self, body: &Value) -> Chat {
        let instructions =
            body["instructions"].as_str().map(|text| Message::said(Speaker::System, text));
        let prompt = body["input"].as_str().map(|text| Message::said(Speaker::User, text));
        let mut messages: Vec<Message> = instructions.into_iter().chain(prompt).collect();
        for (speaker, part) in items(&body["input"]).iter().flat_map(read_item) {
            match messages.last_mut() {
                Some(last) if last.speaker == speaker => last.parts.push(part),
                _ => messages.push(Message::new(speaker, vec![part])),
            }
        }
        // Tools also arrive as items, when they are added or found during the conversation.
        let lists = [body].into_iter().chain(items(&body["input"])).map(|holder| &holder["tools"]);
        Chat {
            messages,
            tools: lists.flat_map(|list| read_tools(list, PLAIN)).collect(),
            max_tokens: body["max_output_tokens"].as_u64(),
        }
    }

    fn read_item(&self, item: &Value) -> Message {
        let (speakers, parts): (Vec<_>, _) = read_item(item).into_iter().unzip();
        match speakers.first() {
            Some(&speaker) => Message::new(speaker, parts),
            // It shows nothing, but a turn begins with it.
            None if item["type"] == "reasoning" => {
                Message::new(Speaker::Assistant, vec![Part::Reasoning { text: String::new() }])
            }
            None => Message::new(Speaker::User, parts),
        }
    }

    fn write_request(&self, chat: &Chat, model: &str) -> Value {
        let tool = |tool: &Tool| json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.schema, "strict": false});
        let input: Value = chat.messages.iter().flat_map(write_items).collect();
        let tools = write_each(&chat.tools, tool);
        without_nulls(
            json!({"model": model, "input": input, "max_output_tokens": chat.max_tokens, "tools": tools}),
        )
    }

    /// Reasoning then comes back in the history, so nothing depends on what the provider keeps.
    fn fit(&self, body: &mut Value, profile: &Profile) {
        if profile.thinks() {
            overwrite(body, &json!({"store": false, "include": ["reasoning.encrypted_content"]}));
        }
    }

    fn lay_over(&self, body: &mut Value, params: &Params, _: &Profile) {
        let mut params = params.clone();
        for name in ["max_completion_tokens", "max_tokens"] {
            if let Some(most) = params.shift_remove(name) {
                params.entry("max_output_tokens").or_insert(most);
            }
        }
        for (flat, group, name) in NESTED {
            if let Some(value) = params.shift_remove(flat) {
                object(params.entry(group).or_insert(Value::Null)).entry(name).or_insert(value);
            }
        }
        merge(body, &params);
    }

    fn read_reply(&self, body: &Value) -> Option<Reply> {
        let output = Some(&body["output"]).filter(|output| output.is_array())?;
        let parts = items(output).iter().flat_map(read_item).map(|(_, part)| part).collect();
        let usage = usage::read_openai(&body["usage"], "input_tokens", "output_tokens");
        Some(reply(parts, output, usage, &body["model"]))
    }

    fn rewrite_calls(&self, turn: &mut Value, calls: &[ToolCall]) {
        let is_call = |item: &&mut Value| string(&item["type"]).ends_with("_call");
        for (item, call) in items_mut(turn).iter_mut().filter(is_call).zip(calls) {
            if item["type"] == "function_call" {
                let name = item["namespace"].is_null().then_some(&call.name);
                overwrite(item, &json!({"call_id": call.id, "name": name}));
                rewrite_arguments(&mut item["arguments"], &call.arguments);
            }
        }
    }

    fn write_reply(&self, reply: &Reply) -> Value {
        let (id, mut output) = (reply_id(reply), write_items(&reply.message));
        for (index, item) in output.iter_mut().enumerate() {
            overwrite(item, &json!({"id": format!("item_{id}_{index}"), "status": "completed"}));
        }
        let details = reply.cut_off.map(|cause| match cause {
            CutOff::Length => json!({"reason": "max_output_tokens"}),
            CutOff::Provider => json!({"reason": "content_filter"}),
        });
        json!({
            "id": format!("resp_{id}"), "object": "response", "created_at": 0, "model": reply.model, "output": output,
            "status": if details.is_some() { "incomplete" } else { "completed" }, "incomplete_details": details,
            "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
            "usage": reply.usage.map(|usage| usage::write_openai(usage, "input_tokens", "output_tokens")),
        })
    }

    fn write_stream(&self, body: &Value) -> Vec<Event> {
        let mut opening = body.clone();
        set_all(&mut opening, json!({"output": [], "status": "in_progress", "usage": null}));
        let mut events = vec![json!({"type": "response.created", "response": opening})];
        for (index, item) in items(&body["output"]).iter().enumerate() {
            events.extend(item_events(item, index));
        }
        events.push(json!({"type": if body["status"] == "incomplete" { "response.incomplete" } else { "response.completed" }, "response": body}));
        events.iter_mut().zip(0..).for_each(|(event, at)| event["sequence_number"] = at.into());
        events.into_iter().map(Event::typed).collect()
    }

    fn assemble(&self, events: &[Value]) -> Value {
        let mut body = json!({});
        events.iter().for_each(|event| overwrite(&mut body, &event["response"]));
        // Some servers leave the status at what it was when they began.
        if events.last().is_some_and(|last| {
            last["type"] == "response.completed" && last["response"]["status"].is_null()
        }) {
            body["status"] = "completed".into();
        }
        if items(&body["output"]).is_empty() {
            let done = events.iter().filter(|event| event["type"] == "response.output_item.done");
            body["output"] = done.map(|event| event["item"].clone()).collect();
        }
        body
    }

    fn is_last(&self, event: &Value) -> bool {
        event["type"] == "response.completed" || event["type"] == "response.incomplete"
    }
}

/// An item begins empty, and is filled by the events between its first and its last.
fn item_events(item: &Value, index: usize) -> Vec<Value> {
    let (mut start, mut events) = (item.clone(), Vec::new());
    let mut take = |field: &str, empty| object(&mut start).insert(field.to_owned(), empty);
    match item["type"].as_str() {
        Some("message") => {
            let text = flatten(&take("content", json!([])).unwrap_or_default());
            events.extend([
                json!({"type": "response.content_part.added", "content_index": 0, "part": output_text("")}),
                json!({"type": "response.output_text.delta", "content_index": 0, "delta": text, "logprobs": []}),
                json!({"type": "response.output_text.done", "content_index": 0, "text": text, "logprobs": []}),
                json!({"type": "response.content_part.done", "content_index": 0, "part": output_text(&text)}),
            ]);
        }
        Some("function_call") => {
            let arguments = take("arguments", json!(""));
            events.extend([
                json!({"type": "response.function_call_arguments.delta", "delta": arguments}),
                json!({"type": "response.function_call_arguments.done", "name": item["name"], "arguments": arguments}),
            ]);
        }
        _ => {}
    }
    events.iter_mut().for_each(|event| event["item_id"] = item["id"].clone());
    events.insert(0, json!({"type": "response.output_item.added", "item": start}));
    events.push(json!({"type": "response.output_item.done", "item": item}));
    events.iter_mut().for_each(|event| event["output_index"] = index.into());
    events
}

/// Gives each function's output that answers another kind of call the form of that kind.
pub(crate) fn fit_outputs(items: &mut [Value]) {
    let calls = items.iter().filter(|item| string(&item["type"]).ends_with("_call"));
    let kinds = Vec::from_iter(calls.map(|it| (it["call_id"].clone(), string(&it["type"]))));
    for item in items.iter_mut().filter(|item| item["type"] == "function_call_output") {
        let Some((id, kind)) = kinds.iter().find(|(id, _)| *id == item["call_id"]) else {
            continue;
        };
        let fields = match kind.as_str() {
            "tool_search_call" => {
                *item = json!({"type": "tool_search_output", "call_id": id});
                json!({"execution": "client", "status": "completed", "tools": []})
            }
            "custom_tool_call" => json!({"type": "custom_tool_call_output"}),
            "apply_patch_call" => json!({"type": "apply_patch_call_output", "status": "failed"}),
            "shell_call" => {
                let outcome = json!({"type": "exit", "exit_code": 1});
                let output = json!({"stdout": "", "stderr": item["output"], "outcome": outcome});
                json!({"type": "shell_call_output", "output": [output]})
            }
            _ => continue,
        };
        overwrite(item, &fields);
    }
}

/// Where the provider stores nothing, it refuses an ID that refers to reasoning which the request does not hold.
pub(crate) fn drop_what_is_not_stored(items: &mut Vec<Value>) {
    let is_lost = |item: &Value| item["type"] == "reasoning" && item["encrypted_content"].is_null();
    if items.iter().any(is_lost) {
        items.retain(|item| !is_lost(item));
        items.iter_mut().for_each(|item| drop(object(item).shift_remove("id")));
    }
}

pub(crate) fn qualified(namespace: &str, name: &str) -> String {
    if namespace == PLAIN { name.to_owned() } else { format!("{namespace}.{name}") }
}

fn read_tools(list: &Value, namespace: &str) -> Vec<Tool> {
    let read = |tool: &Value| {
        let name = tool["name"].as_str().or(tool["type"].as_str()).unwrap_or_default();
        match tool["type"].as_str() {
            Some("namespace") => read_tools(&tool["tools"], name),
            _ => vec![Tool { name: qualified(namespace, name), ..read_tool(tool, "parameters") }],
        }
    };
    items(list).iter().flat_map(read).collect()
}

fn read_item(item: &Value) -> Vec<(Speaker, Part)> {
    let (kind, id) = (item["type"].as_str().unwrap_or("message"), string(&item["call_id"]));

    if let Some(tool) = kind.strip_suffix("_call") {
        let namespace = item["namespace"].as_str().unwrap_or(PLAIN);
        let name = qualified(namespace, item["name"].as_str().unwrap_or(tool));
        let arguments = match &item["arguments"] {
            Value::Null => {
                let fields = ["input", "action", "operation"].map(|field| &item[field]);
                fields.into_iter().find(|value| !value.is_null()).cloned().unwrap_or_default()
            }
            arguments => parse_arguments(arguments),
        };
        return vec![(Speaker::Assistant, Part::ToolCall(ToolCall { id, name, arguments }))];
    }
    if kind.ends_with("_output") {
        let found = item["tools"].is_array().then(|| item["tools"].to_string());
        let text = found.unwrap_or_else(|| flatten(&item["output"]));
        return vec![(Speaker::User, Part::ToolResult { id, text, is_error: false })];
    }
    if kind == "reasoning" {
        let texts = [flatten(&item["summary"]), flatten(&item["content"])]
            .into_iter()
            .filter(|text| !text.is_empty());
        return texts.map(|text| (Speaker::Assistant, Part::Reasoning { text })).collect();
    }
    let text = |block: &Value| {
        block["refusal"].as_str().map_or_else(|| flatten_block(block), str::to_owned)
    };
    let plain = item["content"].as_str().map(str::to_owned);
    let texts = plain.into_iter().chain(items(&item["content"]).iter().map(text));
    texts.map(|text| (speaker(&item["role"]), Part::Text { text })).collect()
}

pub(crate) fn output_text(text: &str) -> Value {
    json!({"type": "output_text", "text": text, "annotations": []})
}

fn write_items(message: &Message) -> Vec<Value> {
    let write = |part: &Part| match part {
        Part::Text { text } if message.speaker == Speaker::Assistant => {
            Some(json!({"type": "message", "role": "assistant", "content": [output_text(text)]}))
        }
        Part::Text { text } => {
            Some(json!({"type": "message", "role": message.speaker, "content": text}))
        }
        Part::ToolCall(call) => Some(write_call(call)),
        Part::ToolResult { id, text, .. } => {
            Some(json!({"type": "function_call_output", "call_id": id, "output": text}))
        }
        Part::Reasoning { .. } => None,
    };
    message.verbatim.as_ref().map_or_else(
        || message.parts.iter().filter_map(write).collect(),
        |output| items(output).to_vec(),
    )
}

fn write_call(call: &ToolCall) -> Value {
    let (namespace, name) = call.name.split_once('.').unzip();
    let name = name.unwrap_or(&call.name);
    let mut item = match &call.arguments {
        arguments if name == TOOL_SEARCH => {
            json!({"type": "tool_search_call", "execution": "client", "arguments": arguments})
        }
        Value::String(input) => json!({"type": "custom_tool_call", "name": name, "input": input}),
        arguments => {
            json!({"type": "function_call", "name": name, "arguments": arguments.to_string()})
        }
    };
    overwrite(&mut item, &json!({"call_id": call.id, "namespace": namespace}));
    item
}
