//! OpenAI chat completions, which most open-model servers speak too.

use std::collections::BTreeMap;

use runner_spec::conversation::{Message, Part, Speaker, ToolCall};
use serde_json::{Value, json};

use super::*;

/// How OpenAI and compatible hosts switch on search, or fall back to other models.
const REMOTE_FIELDS: [&str; 7] = [
    "web_search_options",
    "search_parameters",
    "enable_search",
    "plugins",
    "mcp_servers",
    "models",
    "route",
];
const TEXT_FIELDS: [&str; 4] = ["content", "refusal", "reasoning_content", "reasoning"];

/// The reasons with which OpenRouter, DeepSeek and vLLM end a reply that they gave up on.
const FAILURES: [&str; 4] = ["error", "insufficient_system_resource", "aborted", "abort"];

pub(super) struct OpenAiChat;

impl Dialect for OpenAiChat {
    fn route(&self, path: &str, body: &Value) -> Option<Route> {
        (path == "/v1/chat/completions").then(|| Route::from_body(Endpoint::Inference, body))
    }

    fn url(&self, base_url: &str, _: &Call) -> String {
        format!("{base_url}/chat/completions")
    }

    fn read_request(&self, body: &Value) -> Chat {
        Chat {
            messages: items(&body["messages"])
                .iter()
                .map(|message| Message::new(speaker(&message["role"]), read_parts(message)))
                .collect(),
            tools: items(&body["tools"])
                .iter()
                .map(|tool| read_tool(&tool["function"], "parameters"))
                .collect(),
            max_tokens: body["max_completion_tokens"].as_u64().or(body["max_tokens"].as_u64()),
        }
    }

    fn write_request(&self, chat: &Chat, model: &str) -> Value {
        let mut body = json!({"model": model, "messages": chat.messages.iter().flat_map(write_messages).collect::<Value>()});
        if let Some(max) = chat.max_tokens {
            // OpenAI's reasoning models refuse the old name, and other servers ignore the new one.
            let is_openai =
                ["gpt-5", "gpt-6", "o1", "o3", "o4"].iter().any(|family| model.starts_with(family));
            body[if is_openai { "max_completion_tokens" } else { "max_tokens" }] = max.into();
        }
        if !chat.tools.is_empty() {
            let tool = |tool: &Tool| json!({"type": "function", "function": {"name": tool.name, "description": tool.description, "parameters": tool.schema}});
            body["tools"] = chat.tools.iter().map(tool).collect();
        }
        body
    }

    fn confine(&self, body: &mut Value) -> Vec<Browsing> {
        fn url(block: &Value) -> Option<&str> {
            let fields = ["image_url", "video_url", "audio_url"].map(|field| &block[field]);
            let file = || block["file"]["file_data"].as_str().filter(|data| data.contains("://"));
            fields
                .into_iter()
                .find_map(|field| field.as_str().or(field["url"].as_str()))
                .or_else(file)
        }
        let mut found = strip_tools(body, |kind| ["function", "custom"].contains(&kind));
        found.extend(strip_fields(body, &REMOTE_FIELDS));
        found.extend(remote_inputs(&body["messages"], &url));
        found
    }

    fn ask_for_usage(&self, body: &mut Value) -> bool {
        let options = object(body).entry("stream_options").or_insert(Value::Null);
        object(options).insert("include_usage".to_owned(), true.into()) != Some(true.into())
    }

    fn read_reply(&self, body: &Value) -> Option<Reply> {
        let (choice, usage) = (&body["choices"][0], &body["usage"]);
        let message = Some(&choice["message"]).filter(|message| {
            message.is_object() && !FAILURES.iter().any(|reason| choice["finish_reason"] == *reason)
        })?;
        Some(Reply {
            message: Reply::message(read_parts(message), message.clone()),
            cut_off: match choice["finish_reason"].as_str() {
                Some("length") => Some(CutOff::Length),
                Some("content_filter") => Some(CutOff::Provider),
                _ => None,
            },
            usage: openai_usage(usage, "prompt_tokens", "completion_tokens"),
            model: string(&body["model"]),
        })
    }

    fn write_reply(&self, reply: &Reply) -> Value {
        let usage = reply.usage.unwrap_or_default();
        let finish_reason = match reply.message.calls().next() {
            _ if reply.cut_off.is_some() => "length",
            Some(_) => "tool_calls",
            None => "stop",
        };
        json!({
            "id": format!("chatcmpl-{}", reply_id(reply)), "object": "chat.completion", "created": 0, "model": reply.model,
            "choices": [{"index": 0, "message": write_messages(&reply.message).pop(), "finish_reason": finish_reason}],
            "usage": {"prompt_tokens": usage.input_tokens, "completion_tokens": usage.output_tokens, "total_tokens": usage.total()},
        })
    }

    fn write_stream(&self, body: &Value) -> Vec<Event> {
        let choice = &body["choices"][0];
        let mut delta = choice["message"].clone();
        for (index, call) in delta
            .get_mut("tool_calls")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
            .enumerate()
        {
            object(call).insert("index".to_owned(), index.into());
        }
        let chunk = |choices: Value, usage: &Value| {
            let (id, created, model) = (&body["id"], &body["created"], &body["model"]);
            Event::unnamed(
                json!({"id": id, "object": "chat.completion.chunk", "created": created, "model": model, "choices": choices, "usage": usage}),
            )
        };
        vec![
            chunk(json!([{"index": 0, "delta": delta, "finish_reason": null}]), &Value::Null),
            chunk(
                json!([{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]),
                &Value::Null,
            ),
            chunk(json!([]), &body["usage"]),
            Event::unnamed("[DONE]"),
        ]
    }

    fn assemble(&self, events: &[Value]) -> Value {
        let (mut body, mut message, mut finish_reason) =
            (json!({}), json!({"role": "assistant", "content": null}), &Value::Null);
        let mut calls: BTreeMap<u64, Value> = BTreeMap::new();
        for event in events {
            overwrite(&mut body, event);
            let Some(choice) =
                items(&event["choices"]).iter().find(|choice| count(&choice["index"]) == 0)
            else {
                continue;
            };
            let delta = &choice["delta"];
            for field in TEXT_FIELDS.into_iter().filter(|&field| delta[field].is_string()) {
                append(&mut message, field, &delta[field]);
            }
            for piece in items(&delta["tool_calls"]) {
                // Some servers number no calls, and start each with its ID.
                let next = calls.len() as u64;
                let index = piece["index"].as_u64().unwrap_or(if piece["id"].is_string() {
                    next
                } else {
                    next.saturating_sub(1)
                });
                let call = calls.entry(index).or_insert_with(|| json!({"id": "", "type": "function", "function": {"name": "", "arguments": ""}}));
                if !string(&piece["id"]).is_empty() {
                    call["id"] = piece["id"].clone();
                }
                if !string(&piece["function"]["name"]).is_empty() {
                    call["function"]["name"] = piece["function"]["name"].clone();
                }
                append(&mut call["function"], "arguments", &piece["function"]["arguments"]);
            }
            finish_reason = Some(&choice["finish_reason"])
                .filter(|reason| reason.is_string())
                .unwrap_or(finish_reason);
        }
        if !calls.is_empty() {
            message["tool_calls"] = calls.into_values().collect();
        }
        body["object"] = "chat.completion".into();
        body["choices"] = json!([{"index": 0, "message": message, "finish_reason": finish_reason}]);
        body
    }

    fn is_complete(&self, events: &[Value]) -> bool {
        events.iter().rev().any(|event| {
            event["choices"][0]["finish_reason"]
                .as_str()
                .is_some_and(|reason| !reason.is_empty() && !FAILURES.contains(&reason))
        })
    }

    fn is_only_usage(&self, event: &Value) -> bool {
        event["choices"].as_array().is_some_and(Vec::is_empty)
    }
}

fn read_parts(message: &Value) -> Vec<Part> {
    let text = flatten(&message["content"]) + message["refusal"].as_str().unwrap_or_default();
    if message["role"] == "tool" {
        return vec![Part::ToolResult {
            id: string(&message["tool_call_id"]),
            text,
            is_error: false,
        }];
    }
    let reasoning = message["reasoning_content"].as_str().or(message["reasoning"].as_str());
    let reasoning = reasoning
        .filter(|text| !text.is_empty())
        .map(|text| Part::Reasoning { text: text.to_owned() });
    let call = |call: &Value| {
        let (name, arguments) = match &call["custom"] {
            Value::Null => {
                (&call["function"]["name"], parse_arguments(&call["function"]["arguments"]))
            }
            custom => (&custom["name"], custom["input"].clone()),
        };
        Part::ToolCall(ToolCall { id: string(&call["id"]), name: string(name), arguments })
    };
    let text = (!text.is_empty()).then_some(Part::Text { text });
    reasoning
        .into_iter()
        .chain(text)
        .chain(items(&message["tool_calls"]).iter().map(call))
        .collect()
}

/// Here each tool result is a message of its own.
fn write_messages(message: &Message) -> Vec<Value> {
    if let Some(verbatim) = &message.verbatim {
        return vec![verbatim.clone()];
    }
    let result = |part: &Part| match part {
        Part::ToolResult { id, text, .. } => {
            Some(json!({"role": "tool", "tool_call_id": id, "content": text}))
        }
        _ => None,
    };
    let mut messages: Vec<Value> = message.parts.iter().filter_map(result).collect();
    let mut own = json!({"role": message.speaker, "content": message.text()});
    if message.speaker == Speaker::Assistant && message.calls().next().is_some() {
        let call = |call: &ToolCall| json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments.to_string()}});
        own["tool_calls"] = message.calls().map(call).collect();
    }
    if messages.len() < message.parts.len() || messages.is_empty() {
        messages.push(own);
    }
    messages
}
