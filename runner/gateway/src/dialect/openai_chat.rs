//! OpenAI chat completions, which most open-model servers speak too.

use runner_model::catalogue::{LimitParam, Profile};
use runner_model::conversation::{Message, Part, Speaker, ToolCall};

use runner_model::provider::Params;
use serde_json::{Value, json};

use super::interface::*;
use super::usage;
use super::values::*;
use crate::chat::{Chat, CutOff, Reply, Tool};
use crate::sse::Event;

pub(super) struct OpenAiChat;

impl Dialect for OpenAiChat {
    fn read_request(&self, body: &Value) -> Chat {
        let message = |message| self.read_item(message);
        let tool = |tool: &Value| read_tool(&tool["function"], "parameters");
        Chat {
            messages: items(&body["messages"]).iter().map(message).collect(),
            tools: items(&body["tools"]).iter().map(tool).collect(),
            max_tokens: body["max_completion_tokens"].as_u64().or(body["max_tokens"].as_u64()),
        }
    }

    fn read_item(&self, message: &Value) -> Message {
        Message::new(speaker(&message["role"]), read_parts(message))
    }

    fn write_request(&self, chat: &Chat, model: &str) -> Value {
        let tool = |tool: &Tool| json!({"type": "function", "function": tool.write("parameters")});
        let messages: Value = chat.messages.iter().flat_map(write_messages).collect();
        let tools = write_each(&chat.tools, tool);
        without_nulls(
            json!({"model": model, "messages": messages, "max_tokens": chat.max_tokens, "tools": tools}),
        )
    }

    /// OpenAI's reasoning models refuse the old name, and other servers ignore the new one.
    fn fit(&self, body: &mut Value, profile: &Profile) {
        if profile.limit_param == Some(LimitParam::MaxCompletionTokens)
            && let Some(most) = object(body).shift_remove("max_tokens")
        {
            body["max_completion_tokens"] = most;
        }
    }

    fn lay_over(&self, body: &mut Value, params: &Params, profile: &Profile) {
        // Whichever name the manifest gives the limit, it takes the place of the request's own.
        let limits = ["max_tokens", "max_completion_tokens"];
        if limits.iter().any(|name| params.get(*name).is_some_and(|most| !most.is_null())) {
            object(body).retain(|name, _| !limits.contains(&name.as_str()));
        }
        merge(body, params);
        if params.contains_key("max_tokens") {
            self.fit(body, profile);
        }
    }

    fn ask_for_usage(&self, body: &mut Value) -> bool {
        let options = object(body).entry("stream_options").or_insert(Value::Null);
        object(options).insert("include_usage".to_owned(), true.into()) != Some(true.into())
    }

    fn read_reply(&self, body: &Value) -> Option<Reply> {
        let message = Some(&body["choices"][0]["message"]).filter(|message| message.is_object())?;
        let usage = usage::read_openai(&body["usage"], "prompt_tokens", "completion_tokens");
        Some(reply(read_parts(message), message, usage, &body["model"]))
    }

    fn rewrite_calls(&self, turn: &mut Value, calls: &[ToolCall]) {
        if calls.is_empty() {
            // Some servers send an empty list, and OpenAI's refuses one.
            return drop(object(turn).shift_remove("tool_calls"));
        }
        for (slot, call) in items_mut(&mut turn["tool_calls"]).iter_mut().zip(calls) {
            overwrite(slot, &json!({"id": call.id, "type": "function"}));
            overwrite(&mut slot["function"], &json!({"name": call.name}));
            rewrite_arguments(&mut slot["function"]["arguments"], &call.arguments);
        }
    }

    fn write_reply(&self, reply: &Reply) -> Value {
        let finish_reason = match reply.message.calls().next() {
            _ if reply.cut_off == Some(CutOff::Provider) => "content_filter",
            _ if reply.cut_off.is_some() => "length",
            Some(_) => "tool_calls",
            None => "stop",
        };
        json!({
            "id": format!("chatcmpl-{}", reply_id(reply)), "object": "chat.completion", "created": 0, "model": reply.model,
            "choices": [{"index": 0, "message": write_messages(&reply.message).pop(), "finish_reason": finish_reason}],
            "usage": reply.usage.map(|usage| usage::write_openai(usage, "prompt_tokens", "completion_tokens")),
        })
    }

    fn write_stream(&self, body: &Value) -> Vec<Event> {
        let choice = &body["choices"][0];
        let mut delta = choice["message"].clone();
        for (index, call) in items_in(&mut delta, "tool_calls").iter_mut().enumerate() {
            object(call).insert("index".to_owned(), index.into());
        }
        let chunk = |choices: Value, usage: &Value| {
            let (id, created, model) = (&body["id"], &body["created"], &body["model"]);
            Event::unnamed(
                json!({"id": id, "object": "chat.completion.chunk", "created": created, "model": model, "choices": choices, "usage": usage}),
            )
        };
        let piece = |delta: Value, reason: &Value| {
            chunk(json!([{"index": 0, "delta": delta, "finish_reason": reason}]), &Value::Null)
        };
        let (first, last) =
            (piece(delta, &Value::Null), piece(json!({}), &choice["finish_reason"]));
        vec![first, last, chunk(json!([]), &body["usage"]), Event::unnamed("[DONE]")]
    }

    fn assemble(&self, events: &[Value]) -> Value {
        super::openai_chat_stream::assemble(events)
    }

    fn is_complete(&self, events: &[Value]) -> bool {
        events.iter().rev().any(|event| !string(&event["choices"][0]["finish_reason"]).is_empty())
    }

    fn is_only_usage(&self, event: &Value) -> bool {
        event["choices"].as_array().is_some_and(Vec::is_empty)
    }
}

/// A message's reasoning and its text. Mistral has both in `content`, as a list of chunks.
pub(crate) fn reasoning_and_text(message: &Value) -> (String, String) {
    let (thoughts, said): (Vec<&Value>, Vec<&Value>) =
        items(&message["content"]).iter().partition(|chunk| chunk["type"] == "thinking");
    let text = match thoughts.is_empty() {
        true => flatten(&message["content"]),
        false => flatten(&json!(said)),
    };
    let named = message["reasoning_content"].as_str().or(message["reasoning"].as_str());
    let reasoning = thoughts.iter().map(|chunk| flatten(&chunk["thinking"]));
    (reasoning.chain(named.map(str::to_owned)).collect(), text + &string(&message["refusal"]))
}

fn read_parts(message: &Value) -> Vec<Part> {
    let (reasoning, text) = reasoning_and_text(message);
    if message["role"] == "tool" {
        return vec![Part::ToolResult {
            id: string(&message["tool_call_id"]),
            text,
            is_error: false,
        }];
    }
    let reasoning = (!reasoning.is_empty()).then_some(Part::Reasoning { text: reasoning });
    let call = |call: &Value| {
        let (name, arguments) = match &call["custom"] {
            Value::Null => {
                (&call["function"]["name"], parse_arguments(&call["function"]["arguments"]))
            }
            custom => (&custom["name"], custom["input"].clone()),
        };
        Part::ToolCall(read_call(&call["id"], name, arguments))
    };
    let text = (!text.is_empty()).then_some(Part::Text { text });
    let calls = items(&message["tool_calls"]).iter().map(call);
    reasoning.into_iter().chain(text).chain(calls).collect()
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
