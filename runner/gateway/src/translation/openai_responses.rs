//! OpenAI Responses, to and from the common form.

use runner_model::catalogue::Profile;
use runner_model::conversation::{Speaker, ToolCall};
use runner_model::provider::Api;
use serde_json::{Value, json};

use super::fields::{Fields, write_settings};
use super::openai;
use super::request::*;
use crate::dialect::openai_responses::{PLAIN, TOOL_SEARCH, output_text};
use crate::dialect::{flatten, items, object, overwrite, parse_arguments, speaker, string};

/// The one argument of a free-form tool that is called as a function.
const INPUT: &str = "input";

pub(super) struct OpenAiResponses;

impl Translator for OpenAiResponses {
    fn read_request(&self, body: &Value) -> Translated<Request> {
        let mut fields = Fields::of(body);
        fields.pass_over(
            "model stream stream_options user metadata client_metadata store include service_tier \
             safety_identifier prompt_cache_key prompt_cache_options prompt_cache_retention",
        );
        fields.take_if("truncation", json!("disabled"));
        let (mut reasoning, mut text) = (fields.within("reasoning"), fields.within("text"));
        // All of the model's reasoning goes back to it.
        reasoning.pass_over("context");
        let format = text.take("format");
        let mut request = Request {
            choice: openai::read_choice(&fields.take("tool_choice"))?,
            one_call_a_turn: fields.take("parallel_tool_calls") == false,
            max_tokens: fields.take("max_output_tokens").as_u64(),
            settings: fields.settings(Api::OpenaiResponses),
            reasoning: Reasoning::named(&reasoning.take("effort"))?,
            shows_reasoning: !reasoning.take("summary").is_null(),
            format: openai::read_format(&format, &format)?,
            verbosity: text.take("verbosity").as_str().map(str::to_owned),
            ..Request::default()
        };
        read_tools(&fields.take("tools"), None, &mut request.tools)?;
        request.add(Speaker::System, openai::read_content(&fields.take("instructions"))?);
        let input = fields.take("input");
        request.add(Speaker::User, vec![Block::Text(string(&input))]);
        for item in items(&input) {
            read_tools(&item["tools"], None, &mut request.tools)?;
            let (speaker, blocks) = read_item(item)?;
            request.add(speaker, blocks);
        }
        reasoning.finish().and(text.finish()).and(fields.finish()).map(|()| request)
    }

    fn write_request(
        &self,
        request: &Request,
        model: &str,
        profile: &Profile,
    ) -> Translated<Value> {
        let mut input = Vec::new();
        for Turn { speaker, blocks } in &request.turns {
            input.extend(write_items(*speaker, blocks, &[])?);
        }
        let mut body = json!({"model": model, "input": input, "store": false});
        if !request.tools.is_empty() {
            let tool = |tool: &Tool| {
                // Left out, `strict` would be taken for true.
                let mut definition = json!({"type": "function", "strict": false});
                overwrite(&mut definition, &tool.write("parameters"));
                definition
            };
            body["tools"] = request.tools.iter().map(tool).collect();
            let named = |name: &str| json!({"type": "function", "name": name});
            openai::write_choice(request, &mut body, named);
        }
        write_settings(Api::OpenaiResponses, &request.settings, &mut body)?;
        overwrite(&mut body, &json!({"max_output_tokens": request.max_tokens}));
        let format = request.format.as_ref().map(|format| match format {
            Format::Json => json!({"type": "json_object"}),
            Format::Schema { schema, is_strict } => {
                json!({"type": "json_schema", "name": "reply", "schema": schema, "strict": is_strict})
            }
        });
        for (group, name, value) in [
            ("reasoning", "effort", openai::effort(request.reasoning, profile)),
            ("reasoning", "summary", request.shows_reasoning.then(|| "auto".into())),
            ("text", "format", format),
            ("text", "verbosity", request.verbosity.clone().map(Value::from)),
        ] {
            value.into_iter().for_each(|value| body[group][name] = value);
        }
        Ok(body)
    }

    fn read_turn(&self, turn: &Value) -> Translated<Vec<Block>> {
        let mut blocks = Vec::new();
        for item in items(turn) {
            if item["type"] == "reasoning" {
                // Nothing is stored under its ID, and the provider would look it up.
                let mut signed = item.clone();
                object(&mut signed).retain(|name, _| name != "id" && name != "status");
                let has_content =
                    ["encrypted_content", "content"].map(|field| flatten(&item[field]));
                blocks.extend((has_content != ["", ""]).then_some(Block::Signed(signed)));
            }
            blocks.extend(read_item(item)?.1);
        }
        Ok(blocks)
    }

    fn write_turn(&self, blocks: &[Block], tools: &[Tool]) -> Translated<Value> {
        write_items(Speaker::Assistant, blocks, tools).map(Value::from)
    }
}

fn qualified(namespace: Option<&str>, name: &str) -> String {
    namespace
        .filter(|&namespace| namespace != PLAIN)
        .map_or(name.to_owned(), |namespace| format!("{namespace}__{name}"))
}

/// A later definition of a tool takes the place of an earlier one.
fn read_tools(list: &Value, namespace: Option<&Value>, tools: &mut Vec<Tool>) -> Translated<()> {
    for definition in items(list) {
        let mut tool = Tool::of(definition, &definition["parameters"]);
        match definition["type"].as_str() {
            Some("function") => {}
            Some("namespace") => {
                read_tools(&definition["tools"], Some(definition), tools)?;
                continue;
            }
            Some("custom") => {
                let description = match definition["format"]["definition"].as_str() {
                    Some(grammar) => format!("The tool's raw input, by this grammar:\n{grammar}"),
                    None => "The tool's raw input.".to_owned(),
                };
                let properties = json!({INPUT: {"type": "string", "description": description}});
                tool.schema =
                    json!({"type": "object", "properties": properties, "required": [INPUT]});
                tool.kind = ToolKind::FreeForm;
            }
            Some(TOOL_SEARCH) if definition["execution"] == "client" => {
                (tool.name, tool.kind) = (TOOL_SEARCH.to_owned(), ToolKind::Search);
            }
            _ => return Err(Untranslatable::kind("a tool", definition)),
        }
        if let Some(namespace) = namespace {
            tool.namespace = Some(string(&namespace["name"])).filter(|name| name != PLAIN);
            tool.name = qualified(tool.namespace.as_deref(), &tool.name);
            let described =
                format!("{}\n\n{}", string(&namespace["description"]), tool.description);
            tool.description = described.trim().to_owned();
        }
        match tools.iter_mut().find(|earlier| earlier.name == tool.name) {
            Some(earlier) => *earlier = tool,
            None => tools.push(tool),
        }
    }
    Ok(())
}

fn read_item(item: &Value) -> Translated<(Speaker, Vec<Block>)> {
    let id = string(&item["call_id"]);
    let call = |name: &str, arguments| {
        let name = qualified(item["namespace"].as_str(), item["name"].as_str().unwrap_or(name));
        (Speaker::Assistant, vec![Block::Call(ToolCall { id: id.clone(), name, arguments })])
    };
    let result =
        |content| (Speaker::User, vec![Block::Result { id: id.clone(), content, is_error: false }]);
    Ok(match item["type"].as_str().unwrap_or("message") {
        "message" => (speaker(&item["role"]), openai::read_content(&item["content"])?),
        "agent_message" => (Speaker::User, openai::read_content(&item["content"])?),
        "reasoning" => {
            let text = flatten(&item["summary"]) + &flatten(&item["content"]);
            let block = (!text.is_empty()).then_some(Block::Reasoning(text));
            (Speaker::Assistant, Vec::from_iter(block))
        }
        "function_call" => call("", parse_arguments(&item["arguments"])),
        "custom_tool_call" => call("", json!({INPUT: item["input"]})),
        "tool_search_call" => call(TOOL_SEARCH, parse_arguments(&item["arguments"])),
        "function_call_output" | "custom_tool_call_output" => {
            result(openai::read_content(&item["output"])?)
        }
        "tool_search_output" => {
            let mut found = Vec::new();
            read_tools(&item["tools"], None, &mut found)?;
            let names = Value::from_iter(found.into_iter().map(|tool| tool.name));
            result(vec![Block::Text(format!("Tools found, which you can now call: {names}"))])
        }
        "additional_tools" => (Speaker::System, Vec::new()),
        _ => return Err(Untranslatable::kind("an item", item)),
    })
}

/// `tools` are the agent's, whose calls take the form of their kind.
fn write_items(speaker: Speaker, blocks: &[Block], tools: &[Tool]) -> Translated<Vec<Value>> {
    let mut written: Vec<Value> = Vec::new();
    for block in blocks {
        let item = match block {
            Block::Signed(item) => item.clone(),
            Block::Reasoning(text) => {
                json!({"type": "reasoning", "summary": [{"type": "summary_text", "text": text}]})
            }
            Block::Call(call) => write_call(call, tools.iter().find(|tool| tool.name == call.name)),
            Block::Result { id, content, is_error } => {
                let text = result_text(content, *is_error);
                let mut parts =
                    media_of(content).map(write_media).collect::<Translated<Vec<_>>>()?;
                if !parts.is_empty() && !text.is_empty() {
                    parts.insert(0, input_text(&text));
                }
                let output = if parts.is_empty() { json!(text) } else { parts.into() };
                json!({"type": "function_call_output", "call_id": id, "output": output})
            }
            Block::Text(text) if speaker == Speaker::Assistant => {
                message(speaker, output_text(text))
            }
            Block::Text(text) => message(speaker, input_text(text)),
            Block::Media(media) if speaker == Speaker::Assistant => {
                return Err(media.untranslatable());
            }
            Block::Media(media) => message(speaker, write_media(media)?),
        };
        let is_more = speaker != Speaker::Assistant && item["type"] == "message";
        match written.last_mut().filter(|_| is_more).and_then(|last| last.get_mut("content")) {
            Some(Value::Array(parts)) => parts.push(item["content"][0].clone()),
            _ => written.push(item),
        }
    }
    Ok(written)
}

fn message(speaker: Speaker, part: Value) -> Value {
    json!({"type": "message", "role": speaker, "content": [part]})
}

fn input_text(text: &str) -> Value {
    json!({"type": "input_text", "text": text})
}

fn write_media(media: &Media) -> Translated<Value> {
    match &media.source {
        _ if media.is_image() => {
            Ok(json!({"type": "input_image", "image_url": media.url(), "detail": "auto"}))
        }
        _ if media.mime != PDF => Err(media.untranslatable()),
        Source::Url(url) => Ok(json!({"type": "input_file", "file_url": url})),
        Source::Base64(_) => {
            Ok(json!({"type": "input_file", "filename": "file.pdf", "file_data": media.url()}))
        }
    }
}

fn write_call(call: &ToolCall, tool: Option<&Tool>) -> Value {
    let namespace = tool.and_then(|tool| tool.namespace.as_deref());
    let name = call.name.strip_prefix(&qualified(namespace, "")).unwrap_or(&call.name);
    let text = openai::arguments_text(&call.arguments);
    let mut item = match tool.map(|tool| tool.kind).unwrap_or_default() {
        ToolKind::Function => json!({"type": "function_call", "name": name, "arguments": text}),
        ToolKind::FreeForm => {
            let input = call.arguments[INPUT].as_str().unwrap_or(&text);
            json!({"type": "custom_tool_call", "name": name, "input": input})
        }
        ToolKind::Search => {
            json!({"type": "tool_search_call", "execution": "client", "arguments": call.arguments})
        }
    };
    overwrite(&mut item, &json!({"call_id": call.id, "namespace": namespace}));
    item
}
