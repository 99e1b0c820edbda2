//! Anthropic Messages.

use std::collections::BTreeMap;

use runner_model::conversation::{Message, Part, ToolCall};
use serde_json::{Value, json};

use super::interface::*;
use super::usage;
use super::values::*;
use crate::chat::{Chat, CutOff, Reply};
use crate::sse::Event;

pub(super) struct Anthropic;

impl Dialect for Anthropic {
    fn read_request(&self, body: &Value) -> Chat {
        let turns = items(&body["messages"]).iter().map(|message| self.read_item(message));
        let tools = items(&body["tools"]).iter().map(|tool| read_tool(tool, "input_schema"));
        Chat::with_system(read_content(&body["system"]), turns, tools, body["max_tokens"].as_u64())
    }

    fn read_item(&self, message: &Value) -> Message {
        Message::new(speaker(&message["role"]), read_content(&message["content"]))
    }

    fn write_request(&self, chat: &Chat, model: &str) -> Value {
        let message =
            |message: &Message| json!({"role": message.speaker, "content": write_content(message)});
        let (system, turns) = chat.split_system();
        without_nulls(json!({
            "model": model, "max_tokens": chat.max_tokens, "messages": Value::from_iter(turns.map(message)),
            "system": system, "tools": write_each(&chat.tools, |tool| tool.write("input_schema")),
        }))
    }

    fn read_reply(&self, body: &Value) -> Option<Reply> {
        let content = Some(&body["content"]).filter(|content| content.is_array())?;
        let usage = usage::read_anthropic(&body["usage"]);
        Some(reply(read_content(content), content, usage, &body["model"]))
    }

    fn rewrite_calls(&self, turn: &mut Value, calls: &[ToolCall]) {
        // It also refuses the empty text that some servers put before a call.
        if let Some(blocks) = turn.as_array_mut() {
            blocks
                .retain(|block| block["text"].as_str().is_none_or(|text| !text.trim().is_empty()));
        }
        let blocks = items_mut(turn).iter_mut().filter(|block| block["type"] == "tool_use");
        for (block, call) in blocks.zip(calls) {
            overwrite(block, &json!({"id": call.id, "name": call.name, "input": call.arguments}));
        }
    }

    fn write_reply(&self, reply: &Reply) -> Value {
        let stop_reason = match reply.message.calls().next() {
            _ if reply.cut_off == Some(CutOff::Provider) => "refusal",
            _ if reply.cut_off.is_some() => "max_tokens",
            Some(_) => "tool_use",
            None => "end_turn",
        };
        json!({
            "id": format!("msg_{}", reply_id(reply)), "type": "message", "role": "assistant", "model": reply.model,
            "content": write_content(&reply.message), "stop_reason": stop_reason, "stop_sequence": null,
            "usage": usage::write_anthropic(reply.usage.unwrap_or_default()),
        })
    }

    fn write_stream(&self, body: &Value) -> Vec<Event> {
        let mut opening = body.clone();
        set_all(&mut opening, json!({"content": [], "stop_reason": null}));
        let mut events = vec![json!({"type": "message_start", "message": opening})];
        for (index, block) in items(&body["content"]).iter().enumerate() {
            let (mut start, mut deltas) = (block.clone(), Vec::new());
            let mut take = |field: &str, empty| object(&mut start).insert(field.to_owned(), empty);
            let texts: &[&str] = match block["type"].as_str() {
                Some("text") => &["text"],
                Some("thinking") => &["thinking", "signature"],
                _ => &[],
            };
            for &field in texts {
                deltas
                    .push(json!({"type": format!("{field}_delta"), field: take(field, json!(""))}));
            }
            if block["type"] == "tool_use" {
                let input = take("input", json!({})).unwrap_or_default().to_string();
                deltas.push(json!({"type": "input_json_delta", "partial_json": input}));
            }
            let delta =
                |delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
            events.push(
                json!({"type": "content_block_start", "index": index, "content_block": start}),
            );
            events.extend(deltas.into_iter().map(delta));
            events.push(json!({"type": "content_block_stop", "index": index}));
        }
        let delta =
            json!({"stop_reason": body["stop_reason"], "stop_sequence": body["stop_sequence"]});
        events.push(json!({"type": "message_delta", "delta": delta, "usage": body["usage"]}));
        events.push(json!({"type": "message_stop"}));
        events.into_iter().map(Event::typed).collect()
    }

    fn assemble(&self, events: &[Value]) -> Value {
        let mut body = json!({});
        let mut blocks: BTreeMap<u64, Value> = BTreeMap::new();
        for event in events {
            let delta = &event["delta"];
            match event["type"].as_str() {
                Some("message_start") => overwrite(&mut body, &event["message"]),
                Some("content_block_start") => {
                    drop(blocks.insert(count(&event["index"]), event["content_block"].clone()))
                }
                Some("content_block_delta") => {
                    let block = blocks.entry(count(&event["index"])).or_default();
                    append_all(block, &["text", "thinking", "signature", "partial_json"], delta);
                }
                // Its counts are totals so far, so they replace the earlier ones.
                Some("message_delta") => {
                    overwrite(&mut body, delta);
                    if event["usage"].is_object() {
                        overwrite(&mut body["usage"], &event["usage"]);
                    }
                }
                _ => {}
            }
        }
        for block in blocks.values_mut() {
            if let Some(arguments) = object(block).shift_remove("partial_json") {
                block["input"] = parse_arguments(&arguments);
            }
        }
        body["content"] = blocks.into_values().collect();
        body
    }

    fn is_last(&self, event: &Value) -> bool {
        event["type"] == "message_stop"
    }
}

fn read_content(content: &Value) -> Vec<Part> {
    let read = |block: &Value| match block["type"].as_str() {
        Some("tool_use") => {
            Part::ToolCall(read_call(&block["id"], &block["name"], block["input"].clone()))
        }
        Some("tool_result") => Part::ToolResult {
            id: string(&block["tool_use_id"]),
            text: flatten(&block["content"]),
            is_error: block["is_error"] == true,
        },
        Some("thinking") => Part::Reasoning { text: string(&block["thinking"]) },
        _ => Part::text(flatten_block(block)),
    };
    match content {
        Value::String(text) => vec![Part::text(text)],
        blocks => items(blocks).iter().map(read).collect(),
    }
}

fn write_content(message: &Message) -> Value {
    let write = |part: &Part| match part {
        Part::Text { text } => Some(json!({"type": "text", "text": text})),
        Part::ToolCall(call) => Some(
            json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}),
        ),
        Part::ToolResult { id, text, is_error } => Some(
            json!({"type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error}),
        ),
        Part::Reasoning { .. } => None,
    };
    message.verbatim.clone().unwrap_or_else(|| message.parts.iter().filter_map(write).collect())
}
