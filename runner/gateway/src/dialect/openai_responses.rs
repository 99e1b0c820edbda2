//! OpenAI Responses.
//!
//! A tool in a namespace is named `NAMESPACE.TOOL` here. A free-form tool has no schema, and a string as its arguments.

use runner_spec::conversation::{Message, Part, Speaker, ToolCall};
use serde_json::{Value, json};

use super::*;

const CLIENT_TOOLS: [&str; 7] = [
    "function",
    "custom",
    "namespace",
    "tool_search",
    "local_shell",
    "apply_patch",
    "computer_use_preview",
];
/// The namespace of tools that have none.
const PLAIN: &str = "functions";
const TOOL_SEARCH: &str = "tool_search";

pub(super) struct OpenAiResponses;

impl Dialect for OpenAiResponses {
    fn route(&self, path: &str, body: &Value) -> Option<Route> {
        (path == "/v1/responses").then(|| Route::from_body(Endpoint::Inference, body))
    }

    fn url(&self, base_url: &str, _: &Call) -> String {
        format!("{base_url}/responses")
    }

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

    fn write_request(&self, chat: &Chat, model: &str) -> Value {
        let mut body = json!({"model": model, "input": chat.messages.iter().flat_map(write_items).collect::<Value>()});
        if let Some(max) = chat.max_tokens {
            body["max_output_tokens"] = max.into();
        }
        if !chat.tools.is_empty() {
            let tool = |tool: &Tool| json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.schema, "strict": false});
            body["tools"] = chat.tools.iter().map(tool).collect();
        }
        body
    }

    fn lay_over(&self, body: &mut Value, params: &Params) {
        let mut params = params.clone();
        if let Some(most) = params.shift_remove("max_tokens") {
            params.entry("max_output_tokens").or_insert(most);
        }
        merge(body, &params);
    }

    fn confine(&self, body: &mut Value) -> Vec<Browsing> {
        fn strip_nested(holder: &mut Value) -> Vec<Browsing> {
            let mut found = strip_tools(holder, |kind| CLIENT_TOOLS.contains(&kind));
            for field in ["tools", "input"] {
                found.extend(
                    holder
                        .get_mut(field)
                        .and_then(Value::as_array_mut)
                        .into_iter()
                        .flatten()
                        .flat_map(strip_nested),
                );
            }
            found
        }
        let mut found = strip_nested(body);
        // A stored prompt brings tools of its own, and a background reply would never be recorded.
        found.extend(strip_fields(body, &["prompt", "background", "plugins", "models"]));
        found.extend(remote_inputs(&body["input"], &|block| {
            block["image_url"].as_str().or(block["file_url"].as_str())
        }));
        found
    }

    fn read_reply(&self, body: &Value) -> Option<Reply> {
        let output = Some(&body["output"])
            .filter(|output| output.is_array() && body["status"] != "failed")?;
        Some(Reply {
            message: Reply::message(
                items(output).iter().flat_map(read_item).map(|(_, part)| part).collect(),
                output.clone(),
            ),
            cut_off: (body["status"] == "incomplete").then(|| {
                match body["incomplete_details"]["reason"].as_str() {
                    Some("max_output_tokens") => CutOff::Length,
                    _ => CutOff::Provider,
                }
            }),
            usage: openai_usage(&body["usage"], "input_tokens", "output_tokens"),
            model: string(&body["model"]),
        })
    }

    fn write_reply(&self, reply: &Reply) -> Value {
        let (usage, id) = (reply.usage.unwrap_or_default(), reply_id(reply));
        let mut output = write_items(&reply.message);
        for (index, item) in output.iter_mut().enumerate() {
            overwrite(item, &json!({"id": format!("item_{id}_{index}"), "status": "completed"}));
        }
        json!({
            "id": format!("resp_{id}"), "object": "response", "created_at": 0, "model": reply.model, "output": output,
            "status": if reply.cut_off.is_some() { "incomplete" } else { "completed" },
            "usage": {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens, "total_tokens": usage.total()},
        })
    }

    fn write_stream(&self, body: &Value) -> Vec<Event> {
        let mut opening = body.clone();
        object(&mut opening).extend([
            ("output".to_owned(), json!([])),
            ("status".to_owned(), json!("in_progress")),
            ("usage".to_owned(), Value::Null),
        ]);
        let mut events = vec![json!({"type": "response.created", "response": opening})];
        for (index, item) in items(&body["output"]).iter().enumerate() {
            let mut start = item.clone();
            let text = (item["type"] == "message").then(|| {
                flatten(
                    &object(&mut start).insert("content".to_owned(), json!([])).unwrap_or_default(),
                )
            });
            events.push(
                json!({"type": "response.output_item.added", "output_index": index, "item": start}),
            );
            if let Some(text) = text {
                let place =
                    json!({"item_id": item["id"], "output_index": index, "content_index": 0});
                for mut event in [
                    json!({"type": "response.content_part.added", "part": output_text("")}),
                    json!({"type": "response.output_text.delta", "delta": text}),
                ] {
                    overwrite(&mut event, &place);
                    events.push(event);
                }
            }
            events.push(
                json!({"type": "response.output_item.done", "output_index": index, "item": item}),
            );
        }
        events.push(json!({"type": if body["status"] == "incomplete" { "response.incomplete" } else { "response.completed" }, "response": body}));
        events.into_iter().map(Event::typed).collect()
    }

    fn assemble(&self, events: &[Value]) -> Value {
        let mut body = json!({});
        events.iter().for_each(|event| overwrite(&mut body, &event["response"]));
        if items(&body["output"]).is_empty() {
            let done = events.iter().filter(|event| event["type"] == "response.output_item.done");
            body["output"] = done.map(|event| event["item"].clone()).collect();
        }
        body
    }

    fn is_last(&self, event: &Value) -> bool {
        event["type"] == "response.completed" || event["type"] == "response.incomplete"
    }

    fn is_error(&self, event: &Value) -> bool {
        !event["error"].is_null() || event["type"] == "error" || event["type"] == "response.failed"
    }
}

fn qualified(namespace: &str, name: &str) -> String {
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
    let first = |fields: &[&str]| {
        fields
            .iter()
            .map(|field| &item[*field])
            .find(|value| !value.is_null())
            .unwrap_or(&Value::Null)
    };
    if let Some(tool) = kind.strip_suffix("_call") {
        let name = qualified(
            item["namespace"].as_str().unwrap_or(PLAIN),
            item["name"].as_str().unwrap_or(tool),
        );
        let arguments = match &item["arguments"] {
            Value::Null => first(&["input", "action", "operation"]).clone(),
            arguments => parse_arguments(arguments),
        };
        return vec![(Speaker::Assistant, Part::ToolCall(ToolCall { id, name, arguments }))];
    }
    if kind.ends_with("_output") {
        let text = if item["tools"].is_array() {
            item["tools"].to_string()
        } else {
            flatten(&item["output"])
        };
        return vec![(Speaker::User, Part::ToolResult { id, text, is_error: false })];
    }
    if kind == "reasoning" {
        let texts = [flatten(&item["summary"]), flatten(&item["content"])]
            .into_iter()
            .filter(|text| !text.is_empty());
        return texts.map(|text| (Speaker::Assistant, Part::Reasoning { text })).collect();
    }
    let texts = match &item["content"] {
        Value::String(text) => vec![text.clone()],
        blocks => items(blocks)
            .iter()
            .map(|block| {
                block["refusal"].as_str().map_or_else(|| flatten(&json!([block])), str::to_owned)
            })
            .collect(),
    };
    texts.into_iter().map(|text| (speaker(&item["role"]), Part::Text { text })).collect()
}

fn output_text(text: &str) -> Value {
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
    let (namespace, name) = call
        .name
        .split_once('.')
        .map_or((None, call.name.as_str()), |(namespace, name)| (Some(namespace), name));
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
