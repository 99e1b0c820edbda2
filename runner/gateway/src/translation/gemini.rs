//! The Gemini API, to and from the common form.

use runner_model::catalogue::{Profile, Thinking};
use runner_model::conversation::{Speaker, ToolCall};
use runner_model::provider::Api;
use serde_json::{Value, json};

use super::fields::{Fields, write_settings};
use super::request::*;
use crate::dialect::gemini::{camel_case, field, list};
use crate::dialect::{self, MADE_UP_ID, items, object_arguments, speaker, string};

const SIGNATURE: &str = "thoughtSignature";
/// Google's documented value for a call that its model did not sign.
const UNSIGNED: &str = "skip_thought_signature_validator";

pub(super) struct Gemini;

impl Translator for Gemini {
    fn read_request(&self, body: &Value) -> Translated<Request> {
        let mut fields = Fields::of(body).in_camel_case();
        fields.pass_over("model labels");
        let mut config = fields.within("generationConfig").in_camel_case();
        config.take_if("candidateCount", json!(1));
        config.take_if("responseModalities", json!(["TEXT"]));
        config.take_if("responseMimeType", json!("text/plain"));
        let mut thinking = config.within("thinkingConfig").in_camel_case();
        let budget = thinking.take("thinkingBudget").as_f64().map(|tokens| match tokens as i64 {
            0 => Reasoning::Off,
            ..0 => Reasoning::On,
            tokens => Reasoning::Budget(tokens.unsigned_abs()),
        });
        let mut request = Request {
            choice: read_choice(&mut fields)?,
            max_tokens: config.take("maxOutputTokens").as_u64(),
            settings: config.settings(Api::Gemini),
            reasoning: Reasoning::named(&thinking.take("thinkingLevel"))?.or(budget),
            shows_reasoning: thinking.take("includeThoughts") == true,
            format: read_format(&mut config),
            ..Request::default()
        };
        // Its SDK sends a whole number with a fraction, which the others refuse.
        if let Some(top_k) = request.settings.get_mut("top_k") {
            *top_k = (top_k.as_f64().unwrap_or_default() as u64).into();
        }
        for group in list(&fields.take("tools")) {
            let mut group = Fields::of(group).in_camel_case();
            request.tools.extend(list(&group.take("functionDeclarations")).iter().map(read_tool));
            group.finish()?;
        }
        let mut unanswered = Vec::new();
        request.add(Speaker::System, read_parts(&fields.take("systemInstruction"))?);
        for (turn, content) in list(&fields.take("contents")).iter().enumerate() {
            let mut blocks = read_parts(content)?;
            pair_calls(content, turn, &mut blocks, &mut unanswered);
            request.add(speaker(&content["role"]), blocks);
        }
        thinking.finish().and(config.finish()).and(fields.finish()).map(|()| request)
    }

    fn write_request(&self, request: &Request, _: &str, profile: &Profile) -> Translated<Value> {
        let (system, turns) = request.split_system()?;
        let has_levels = profile.thinking == Some(Thinking::Effort);
        let mut contents = Vec::new();
        for (at, Turn { speaker, blocks }) in turns.iter().enumerate() {
            let mut parts = write_parts(blocks, &turns[..at], false)?;
            let call = parts.iter_mut().find(|part| part["functionCall"].is_object());
            if let Some(call) = call.filter(|call| has_levels && call[SIGNATURE].is_null()) {
                call[SIGNATURE] = UNSIGNED.into();
            }
            let role = if *speaker == Speaker::Assistant { "model" } else { "user" };
            contents.push(json!({"role": role, "parts": parts}));
        }
        let mut body = json!({"contents": contents});
        if !system.is_empty() {
            body["systemInstruction"] = json!({"parts": [{"text": system}]});
        }
        if !request.tools.is_empty() {
            let tool = |tool: &Tool| {
                Tool { is_strict: false, ..tool.clone() }.write("parametersJsonSchema")
            };
            body["tools"] =
                json!([{"functionDeclarations": Value::from_iter(request.tools.iter().map(tool))}]);
            body["toolConfig"]["functionCallingConfig"] = match &request.choice {
                None if request.tools.iter().any(|tool| tool.is_strict) => {
                    json!({"mode": "VALIDATED"})
                }
                None => json!({"mode": "AUTO"}),
                Some(Choice::None) => json!({"mode": "NONE"}),
                Some(Choice::Any) => json!({"mode": "ANY"}),
                Some(Choice::Tool(name)) => json!({"mode": "ANY", "allowedFunctionNames": [name]}),
            };
            if request.one_call_a_turn {
                return Err(Untranslatable::Setting("parallel_tool_calls"));
            }
        }
        let mut config = dialect::without_nulls(json!({"maxOutputTokens": request.max_tokens}));
        write_settings(Api::Gemini, &request.settings, &mut config)?;
        if let Some(reasoning) = request.reasoning {
            config["thinkingConfig"] = match reasoning.effort().filter(|_| has_levels) {
                Some(effort) => json!({"thinkingLevel": effort.clamp(Effort::Low, Effort::High)}),
                None if reasoning == Reasoning::Off => json!({"thinkingBudget": 0}),
                None => {
                    json!({"thinkingBudget": reasoning.budget().map_or(json!(-1), Value::from)})
                }
            };
        }
        if request.shows_reasoning {
            config["thinkingConfig"]["includeThoughts"] = true.into();
        }
        if let Some(format) = &request.format {
            config["responseMimeType"] = "application/json".into();
            if let Format::Schema { schema, .. } = format {
                config["responseJsonSchema"] = schema.clone();
            }
        }
        body["generationConfig"] = config;
        Ok(body)
    }

    fn read_turn(&self, turn: &Value) -> Translated<Vec<Block>> {
        let parts = list(&turn["parts"]);
        let signature = parts.iter().map(|part| &part[SIGNATURE]).find(|found| found.is_string());
        Ok(signature.cloned().map(Block::Signed).into_iter().chain(read_parts(turn)?).collect())
    }

    fn write_turn(&self, blocks: &[Block], _: &[Tool]) -> Translated<Value> {
        Ok(json!({"role": "model", "parts": write_parts(blocks, &[], true)?}))
    }
}

fn read_choice(fields: &mut Fields) -> Translated<Option<Choice>> {
    let mut tools = fields.within("toolConfig").in_camel_case();
    let mut calling = tools.within("functionCallingConfig").in_camel_case();
    let (mode, allowed) = (string(&calling.take("mode")), calling.take("allowedFunctionNames"));
    let choice = match (mode.to_uppercase().as_str(), items(&allowed)) {
        ("NONE", _) => Some(Choice::None),
        ("ANY", []) => Some(Choice::Any),
        ("ANY", [name]) => Some(Choice::Tool(string(name))),
        (_, []) => None,
        _ => return Err(Untranslatable::Feature("a choice among `allowedFunctionNames`")),
    };
    calling.finish().and(tools.finish()).map(|()| choice)
}

fn read_format(config: &mut Fields) -> Option<Format> {
    let is_json = config.take_if("responseMimeType", json!("application/json"));
    let schemas = [config.take("responseJsonSchema"), json_schema(&config.take("responseSchema"))];
    let schema = schemas.into_iter().find(|schema| !schema.is_null());
    let format = schema.map(|schema| Format::Schema { schema, is_strict: false });
    format.or(is_json.then_some(Format::Json))
}

fn read_tool(declaration: &Value) -> Tool {
    match field(declaration, "parametersJsonSchema") {
        Value::Null => Tool::of(declaration, &json_schema(&declaration["parameters"])),
        schema => Tool::of(declaration, schema),
    }
}

/// From Gemini's own kind of schema, whose types are in capitals and can be `nullable`.
fn json_schema(schema: &Value) -> Value {
    let Some(fields) = schema.as_object() else { return schema.clone() };
    let convert = |(name, value): (&String, &Value)| {
        let name = camel_case(name);
        let value = match (name.as_str(), value) {
            ("nullable" | "propertyOrdering", _) => return None,
            ("type", Value::String(kind)) if schema["nullable"] == true => {
                json!([kind.to_lowercase(), "null"])
            }
            ("type", Value::String(kind)) => kind.to_lowercase().into(),
            ("items", inner) => json_schema(inner),
            ("anyOf", Value::Array(all)) => all.iter().map(json_schema).collect(),
            ("properties", Value::Object(all)) => {
                all.iter().map(|(name, inner)| (name.clone(), json_schema(inner))).collect()
            }
            _ => value.clone(),
        };
        Some((name, value))
    };
    fields.iter().filter_map(convert).collect()
}

/// One block for each part.
fn read_parts(content: &Value) -> Translated<Vec<Block>> {
    list(&content["parts"]).iter().map(read_part).collect()
}

fn read_part(part: &Value) -> Translated<Block> {
    let mut fields = Fields::of(part).in_camel_case();
    fields.pass_over("thoughtSignature partMetadata");
    let [text, thought, call, result, inline, file] =
        ["text", "thought", "functionCall", "functionResponse", "inlineData", "fileData"]
            .map(|name| fields.take(name));
    fields.finish()?;
    let mime = |media| string(field(media, "mimeType"));
    Ok(if call.is_object() {
        let arguments = object_arguments(&call["args"]);
        Block::Call(ToolCall { id: string(&call["id"]), name: string(&call["name"]), arguments })
    } else if result.is_object() {
        let (text, is_error) = dialect::gemini::read_response(&result["response"]);
        let content = [Block::Text(text)].into_iter().chain(read_parts(&result)?).collect();
        Block::Result { id: string(&result["id"]), content, is_error }
    } else if inline.is_object() {
        // Its SDK sends the alphabet for URLs, which the others refuse.
        let data = string(&inline["data"]).replace('-', "+").replace('_', "/");
        Block::Media(Media { mime: mime(&inline), source: Source::Base64(data) })
    } else if file.is_object() {
        Block::Media(Media::at(&string(field(&file, "fileUri")), &mime(&file)))
    } else if thought == true {
        Block::Reasoning(string(&text))
    } else {
        Block::Text(string(&text))
    })
}

/// Gives IDs to the calls that have none, and to each result that of the first open call of its tool.
fn pair_calls(content: &Value, turn: usize, blocks: &mut [Block], open: &mut Vec<ToolCall>) {
    for (at, (block, part)) in blocks.iter_mut().zip(list(&content["parts"])).enumerate() {
        match block {
            Block::Call(call) => {
                if call.id.is_empty() {
                    call.id = dialect::call_id(&(turn, at));
                }
                open.push(call.clone());
            }
            Block::Result { id, .. } => {
                let name = &field(part, "functionResponse")["name"];
                let own = open.iter().position(|call| call.id == *id);
                if let Some(at) = own.or_else(|| open.iter().position(|call| *name == call.name)) {
                    *id = open.remove(at).id;
                }
            }
            _ => {}
        }
    }
}

/// A result must name its tool, which is looked up in `history`.
fn write_parts(blocks: &[Block], history: &[Turn], is_for_agent: bool) -> Translated<Vec<Value>> {
    // Gemini is shown only the IDs that it gave itself.
    let with_id = |mut fields: Value, id: &str| {
        if is_for_agent || !id.starts_with(MADE_UP_ID) {
            fields["id"] = id.into();
        }
        fields
    };
    let (mut parts, mut attached, mut signature) = (Vec::new(), Vec::new(), None);
    for block in blocks {
        match block {
            Block::Text(text) => parts.push(json!({"text": text})),
            Block::Reasoning(text) => parts.push(json!({"text": text, "thought": true})),
            Block::Signed(signed) => signature = Some(signed),
            Block::Media(media) => parts.push(write_media(media)),
            Block::Call(call) => {
                let fields = json!({"name": call.name, "args": object_arguments(&call.arguments)});
                parts.push(json!({"functionCall": with_id(fields, &call.id)}));
            }
            Block::Result { id, content, is_error } => {
                let earlier = history.iter().rev().flat_map(|turn| &turn.blocks);
                let name = earlier.filter_map(Block::call).find(|call| call.id == *id);
                let name = name.ok_or(Untranslatable::Feature("a result that answers no call"))?;
                let response =
                    json!({if *is_error { "error" } else { "output" }: text_of(content)});
                let fields = json!({"name": name.name, "response": response});
                parts.push(json!({"functionResponse": with_id(fields, id)}));
                attached.extend(media_of(content).map(write_media));
            }
        }
    }
    let results = parts.iter().filter(|part| part["functionResponse"].is_object()).count();
    parts.splice(results..results, attached);
    // It belongs on a turn's first call, or else on its last part.
    let signed = parts.iter().position(|part| part["functionCall"].is_object());
    if let Some((at, signature)) = signed.or(parts.len().checked_sub(1)).zip(signature) {
        parts[at][SIGNATURE] = signature.clone();
    }
    Ok(parts)
}

fn write_media(media: &Media) -> Value {
    match &media.source {
        Source::Base64(data) => json!({"inlineData": {"mimeType": media.mime, "data": data}}),
        Source::Url(url) => json!({"fileData": {"mimeType": media.mime, "fileUri": url}}),
    }
}
