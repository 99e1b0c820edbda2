//! OpenAI chat completions, to and from the common form.

use runner_model::catalogue::Profile;
use runner_model::conversation::Speaker;
use runner_model::provider::Api;
use serde_json::{Value, json};

use super::fields::{Fields, write_settings};
use super::openai;
use super::request::*;
use crate::dialect::openai_chat::reasoning_and_text;
use crate::dialect::{self, items, object, overwrite, parse_arguments, speaker, string};

/// Where servers put reasoning that they want back.
const REASONING_FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_details"];
/// Gemini's signature, on a turn's first call.
const SIGNATURE: &str = "extra_content";

pub(super) struct OpenAiChat;

impl Translator for OpenAiChat {
    fn read_request(&self, body: &Value) -> Translated<Request> {
        let mut fields = Fields::of(body);
        fields.pass_over(
            "model stream stream_options user metadata store safety_identifier service_tier usage \
             cache_control prompt_cache_key prompt_cache_options prompt_cache_retention",
        );
        fields.take_if("n", json!(1));
        fields.take_if("modalities", json!(["text"]));
        let limits = [fields.take("max_completion_tokens"), fields.take("max_tokens")];
        let format = fields.take("response_format");
        let mut request = Request {
            tools: items(&fields.take("tools")).iter().map(read_tool).collect::<Translated<_>>()?,
            choice: openai::read_choice(&fields.take("tool_choice"))?,
            one_call_a_turn: fields.take("parallel_tool_calls") == false,
            max_tokens: limits.iter().find_map(Value::as_u64),
            settings: fields.settings(Api::OpenaiChat),
            reasoning: Reasoning::named(&fields.take("reasoning_effort"))?,
            format: openai::read_format(&format, &format["json_schema"])?,
            verbosity: fields.take("verbosity").as_str().map(str::to_owned),
            ..Request::default()
        };
        for message in items(&fields.take("messages")) {
            request.add(speaker(&message["role"]), read_message(message)?);
        }
        fields.finish().map(|()| request)
    }

    fn write_request(
        &self,
        request: &Request,
        model: &str,
        profile: &Profile,
    ) -> Translated<Value> {
        // Many open models' templates refuse a system message that is not the first.
        let (system, turns) = request.split_system()?;
        let mut messages = Vec::from_iter(
            (!system.is_empty()).then(|| json!({"role": "system", "content": system})),
        );
        for Turn { speaker, blocks } in &turns {
            match speaker {
                Speaker::Assistant => messages.push(self.write_turn(blocks, &[])?),
                _ => messages.extend(write_user_turn(blocks)?),
            }
        }
        let mut body = json!({"model": model, "messages": messages});
        if !request.tools.is_empty() {
            let tool =
                |tool: &Tool| json!({"type": "function", "function": tool.write("parameters")});
            body["tools"] = request.tools.iter().map(tool).collect();
            let named = |name: &str| json!({"type": "function", "function": {"name": name}});
            openai::write_choice(request, &mut body, named);
        }
        write_settings(Api::OpenaiChat, &request.settings, &mut body)?;
        let format = request.format.as_ref().map(|format| match format {
            Format::Json => json!({"type": "json_object"}),
            Format::Schema { schema, is_strict } => json!({
                "type": "json_schema", "json_schema": {"name": "reply", "schema": schema, "strict": is_strict},
            }),
        });
        let rest = json!({
            "max_tokens": request.max_tokens, "response_format": format, "verbosity": request.verbosity,
            "reasoning_effort": openai::effort(request.reasoning, profile),
        });
        overwrite(&mut body, &rest);
        Ok(body)
    }

    fn read_turn(&self, turn: &Value) -> Translated<Vec<Block>> {
        if let Some(field) = ["audio", "images"].iter().find(|field| !is_blank(&turn[**field])) {
            return Err(Untranslatable::ReplyField(field));
        }
        let mut signed = json!({});
        for field in REASONING_FIELDS.into_iter().filter(|&field| !is_blank(&turn[field])) {
            signed[field] = turn[field].clone();
        }
        overwrite(&mut signed, &json!({SIGNATURE: turn["tool_calls"][0][SIGNATURE]}));
        let (reasoning, text) = reasoning_and_text(turn);
        let signed = (signed != json!({})).then_some(Block::Signed(signed));
        let said = signed.into_iter().chain([Block::Reasoning(reasoning), Block::Text(text)]);
        said.map(Ok).chain(items(&turn["tool_calls"]).iter().map(read_call)).collect()
    }

    fn write_turn(&self, blocks: &[Block], _: &[Tool]) -> Translated<Value> {
        let mut message = json!({"role": "assistant", "content": text_of(blocks)});
        let mut calls = Vec::new();
        for block in blocks {
            match block {
                Block::Text(_) | Block::Result { .. } => {}
                Block::Media(media) => return Err(media.untranslatable()),
                Block::Reasoning(text) => {
                    message["reasoning_content"] = (string(&message["reasoning_content"]) + text).into();
                }
                Block::Signed(fields) => overwrite(&mut message, fields),
                Block::Call(call) => calls.push(json!({
                    "id": call.id, "type": "function",
                    "function": {"name": call.name, "arguments": openai::arguments_text(&call.arguments)},
                })),
            }
        }
        let signature = object(&mut message).shift_remove(SIGNATURE);
        if let Some(first) = calls.first_mut() {
            overwrite(first, &json!({SIGNATURE: signature}));
            message["tool_calls"] = calls.into();
        }
        Ok(message)
    }
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_array().is_some_and(Vec::is_empty)
}

fn read_tool(tool: &Value) -> Translated<Tool> {
    match &tool["function"] {
        Value::Null => Err(Untranslatable::kind("a tool", tool)),
        function => Ok(Tool::of(function, &function["parameters"])),
    }
}

fn read_call(call: &Value) -> Translated<Block> {
    let function = Some(&call["function"]).filter(|function| !function.is_null());
    let function = function.ok_or_else(|| Untranslatable::kind("a call", call))?;
    let arguments = parse_arguments(&function["arguments"]);
    Ok(Block::Call(dialect::read_call(&call["id"], &function["name"], arguments)))
}

fn read_message(message: &Value) -> Translated<Vec<Block>> {
    let content = openai::read_content(&message["content"])?;
    if message["role"] == "tool" {
        let id = string(&message["tool_call_id"]);
        return Ok(vec![Block::Result { id, content, is_error: false }]);
    }
    if message["role"] == "function" || !message["function_call"].is_null() {
        return Err(Untranslatable::Feature("a call in the older `function_call` form"));
    }
    let reasoning = message["reasoning_content"].as_str().map(|text| Block::Reasoning(text.into()));
    let refusal = message["refusal"].as_str().map(|text| Block::Text(text.into()));
    let author = message["name"].as_str().map(|name| Block::Text(format!("{name}:")));
    let said = reasoning.into_iter().chain(author).chain(content).chain(refusal);
    said.map(Ok).chain(items(&message["tool_calls"]).iter().map(read_call)).collect()
}

/// Each result is a message of text alone, so its images follow in the user's.
fn write_user_turn(blocks: &[Block]) -> Translated<Vec<Value>> {
    let (mut messages, mut own) = (Vec::new(), Vec::new());
    for block in blocks {
        match block {
            Block::Result { id, content, is_error } => {
                let text = result_text(content, *is_error);
                messages.push(json!({"role": "tool", "tool_call_id": id, "content": text}));
                own.extend(media_of(content).cloned().map(Block::Media));
            }
            other => own.push(other.clone()),
        }
    }
    let content = match media_of(&own).next() {
        _ if own.is_empty() => return Ok(messages),
        // Not every server takes a list.
        None => text_of(&own).into(),
        Some(_) => own.iter().map(write_part).collect::<Translated<Value>>()?,
    };
    messages.push(json!({"role": "user", "content": content}));
    Ok(messages)
}

fn write_part(block: &Block) -> Translated<Value> {
    let Block::Media(media) = block else {
        return Ok(json!({"type": "text", "text": text_of(std::slice::from_ref(block))}));
    };
    match (&media.source, media.mime.strip_prefix("audio/")) {
        _ if media.is_image() => {
            Ok(json!({"type": "image_url", "image_url": {"url": media.url()}}))
        }
        (Source::Base64(data), Some(format)) => {
            Ok(json!({"type": "input_audio", "input_audio": {"data": data, "format": format}}))
        }
        (Source::Base64(_), None) if media.mime == PDF => {
            Ok(json!({"type": "file", "file": {"filename": "file.pdf", "file_data": media.url()}}))
        }
        _ => Err(media.untranslatable()),
    }
}
