//! The Gemini API. It accepts each field in camel case and in snake case, so both are read.

use runner_spec::conversation::{Message, Part, Speaker, ToolCall};
use runner_spec::outcome::Usage;
use serde_json::{Value, json};

use super::*;

const DECLARATIONS: [&str; 2] = ["functionDeclarations", "function_declarations"];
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
    fn route(&self, path: &str, _: &Value) -> Option<Route> {
        let (model, action) = path
            .strip_prefix("/v1beta/models/")
            .or(path.strip_prefix("/v1/models/"))?
            .rsplit_once(':')?;
        let (endpoint, stream) = match action {
            "generateContent" => (Endpoint::Inference, false),
            "streamGenerateContent" => (Endpoint::Inference, true),
            "countTokens" => (Endpoint::CountTokens, false),
            _ => return None,
        };
        Some(Route { endpoint, model: model.to_owned(), stream })
    }

    fn url(&self, base_url: &str, call: &Call) -> String {
        let action = match call.endpoint {
            Endpoint::CountTokens => "countTokens",
            Endpoint::Inference if call.stream => "streamGenerateContent?alt=sse",
            Endpoint::Inference => "generateContent",
        };
        format!("{}/v1beta/models/{}:{action}", base_url.trim_end_matches("/v1beta"), call.model.id)
    }

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        key.map(|key| ("x-goog-api-key", key.to_owned())).into_iter().collect()
    }

    fn read_request(&self, body: &Value) -> Chat {
        let system = Message::new(
            Speaker::System,
            read_parts(either(body, ["systemInstruction", "system_instruction"])),
        );
        let turns = list(&body["contents"])
            .iter()
            .map(|content| Message::new(speaker(&content["role"]), read_parts(content)));
        let tool = |tool: &Value| {
            read_tool(
                tool,
                if tool["parameters"].is_null() { "parametersJsonSchema" } else { "parameters" },
            )
        };
        Chat {
            messages: Some(system)
                .filter(|system| !system.parts.is_empty())
                .into_iter()
                .chain(turns)
                .collect(),
            tools: list(&body["tools"])
                .iter()
                .flat_map(|group| list(either(group, DECLARATIONS)))
                .map(tool)
                .collect(),
            max_tokens: either(
                either(body, ["generationConfig", "generation_config"]),
                ["maxOutputTokens", "max_output_tokens"],
            )
            .as_u64(),
        }
    }

    fn write_request(&self, chat: &Chat, _: &str) -> Value {
        let turns = chat.messages.iter().filter(|message| message.speaker != Speaker::System);
        let mut body = json!({"contents": turns.map(|message| write_content(message, &chat.messages)).collect::<Value>()});
        if let Some(system) =
            Some(chat.text_of(Speaker::System)).filter(|system| !system.is_empty())
        {
            body["systemInstruction"] = json!({"parts": [{"text": system}]});
        }
        if let Some(max) = chat.max_tokens {
            body["generationConfig"] = json!({"maxOutputTokens": max});
        }
        if !chat.tools.is_empty() {
            let tool = |tool: &Tool| json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.schema});
            body["tools"] =
                json!([{"functionDeclarations": chat.tools.iter().map(tool).collect::<Value>()}]);
        }
        body
    }

    fn lay_over(&self, body: &mut Value, params: &Params) {
        let mut params = params.clone();
        for (common, own) in GENERATION {
            if let Some(value) = params.shift_remove(common) {
                object(params.entry("generationConfig").or_insert(Value::Null))
                    .insert(own.to_owned(), value);
            }
        }
        merge(body, &params);
    }

    fn confine(&self, body: &mut Value) -> Vec<Browsing> {
        let groups = list(&body["tools"]);
        let kinds = groups.iter().filter_map(Value::as_object).flat_map(Map::keys);
        let mut found: Vec<Browsing> = kinds
            .filter(|kind| !DECLARATIONS.contains(&kind.as_str()))
            .map(|kind| Browsing::Stripped(kind.clone()))
            .collect();
        if !found.is_empty() {
            let declared = groups
                .iter()
                .map(|group| either(group, DECLARATIONS))
                .filter(|declarations| !declarations.is_null());
            body["tools"] = declared
                .map(|declarations| json!({"functionDeclarations": declarations}))
                .collect();
        }
        // A cache brings tools of its own.
        found.extend(strip_fields(body, &["cachedContent", "cached_content"]));
        found.extend(remote_inputs(body, &|part| {
            either(either(part, ["fileData", "file_data"]), ["fileUri", "file_uri"]).as_str()
        }));
        found
    }

    fn read_reply(&self, body: &Value) -> Option<Reply> {
        let candidate = Some(&body["candidates"][0]).filter(|candidate| candidate.is_object())?;
        let (usage, cached) =
            (&body["usageMetadata"], count(&body["usageMetadata"]["cachedContentTokenCount"]));
        Some(Reply {
            message: Reply::message(
                read_parts(&candidate["content"]),
                candidate["content"].clone(),
            ),
            cut_off: match candidate["finishReason"].as_str() {
                None | Some("STOP") => None,
                Some("MAX_TOKENS") => Some(CutOff::Length),
                Some(_) => Some(CutOff::Provider),
            },
            usage: usage.is_object().then(|| Usage {
                input_tokens: count(&usage["promptTokenCount"]).saturating_sub(cached),
                output_tokens: count(&usage["candidatesTokenCount"])
                    .saturating_add(count(&usage["thoughtsTokenCount"])),
                cache_read_tokens: cached,
                cache_write_tokens: 0,
            }),
            model: string(&body["modelVersion"]),
        })
    }

    fn write_reply(&self, reply: &Reply) -> Value {
        let usage = reply.usage.unwrap_or_default();
        json!({
            "candidates": [{"index": 0, "content": write_content(&reply.message, &[]), "finishReason": if reply.cut_off.is_some() { "MAX_TOKENS" } else { "STOP" }}],
            "usageMetadata": {"promptTokenCount": usage.input_tokens, "candidatesTokenCount": usage.output_tokens, "totalTokenCount": usage.total()},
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
        events.iter().rev().any(|event| event["candidates"][0]["finishReason"].is_string())
    }
}

fn either<'a>(value: &'a Value, [camel, snake]: [&str; 2]) -> &'a Value {
    if value[camel].is_null() { &value[snake] } else { &value[camel] }
}

/// A list of one may be written without its brackets.
fn list(value: &Value) -> &[Value] {
    if value.is_object() { std::slice::from_ref(value) } else { items(value) }
}

/// A call with no ID goes by its tool's name.
fn read_parts(content: &Value) -> Vec<Part> {
    let id =
        |call: &Value| call["id"].as_str().map_or_else(|| string(&call["name"]), str::to_owned);
    let read = |part: &Value| match (
        either(part, ["functionCall", "function_call"]),
        either(part, ["functionResponse", "function_response"]),
    ) {
        (call, _) if call.is_object() => {
            let arguments = call.get("args").cloned().unwrap_or_else(|| json!({}));
            Part::ToolCall(ToolCall { id: id(call), name: string(&call["name"]), arguments })
        }
        (_, result) if result.is_object() => {
            let response = &result["response"];
            let plain = response
                .as_object()
                .filter(|fields| fields.len() == 1)
                .and_then(|fields| fields.values().next()?.as_str());
            Part::ToolResult {
                id: id(result),
                text: plain.map_or_else(|| response.to_string(), str::to_owned),
                is_error: !response["error"].is_null(),
            }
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
            let name = history
                .iter()
                .flat_map(Message::calls)
                .find(|call| call.id == *id)
                .map_or(id, |call| &call.name);
            Some(
                json!({"functionResponse": with_id(json!({"name": name, "response": {if *is_error { "error" } else { "output" }: text}}), id)}),
            )
        }
        Part::Reasoning { .. } => None,
    };
    let role = if message.speaker == Speaker::Assistant { "model" } else { "user" };
    message.verbatim.clone().unwrap_or_else(|| json!({"role": role, "parts": message.parts.iter().filter_map(write).collect::<Value>()}))
}
