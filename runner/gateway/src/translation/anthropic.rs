//! Anthropic Messages, to and from the common form.

use runner_model::catalogue::{Profile, Refused, Thinking};
use runner_model::conversation::Speaker;
use runner_model::provider::Api;
use serde_json::{Value, json};

use super::fields::{Fields, write_settings};
use super::request::*;
use crate::dialect::{items, object_arguments, read_call, speaker, string};

/// Claude Code puts this line for Anthropic's accounts in its system prompt, where no model is shown it.
const BILLING: &str = "x-anthropic-billing-header:";
const LEAST_BUDGET: u64 = 1024;

pub(super) struct Anthropic;

impl Translator for Anthropic {
    fn read_request(&self, body: &Value) -> Translated<Request> {
        let mut fields = Fields::of(body);
        fields.pass_over("model stream metadata cache_control service_tier");
        let mut request = Request {
            max_tokens: fields.take("max_tokens").as_u64(),
            settings: fields.settings(Api::Anthropic),
            tools: items(&fields.take("tools")).iter().map(read_tool).collect::<Translated<_>>()?,
            ..Request::default()
        };
        let mut system = read_blocks(&fields.take("system"))?;
        system.retain(|block| !matches!(block, Block::Text(text) if text.starts_with(BILLING)));
        request.add(Speaker::System, system);
        for message in items(&fields.take("messages")) {
            request.add(speaker(&message["role"]), read_blocks(&message["content"])?);
        }
        if request.turns.last().is_some_and(|turn| turn.speaker == Speaker::Assistant) {
            return Err(Untranslatable::Feature("a reply that is begun for the model"));
        }

        let choice = fields.take("tool_choice");
        request.one_call_a_turn = choice["disable_parallel_tool_use"] == true;
        request.choice = match choice["type"].as_str() {
            None | Some("auto") => None,
            Some("none") => Some(Choice::None),
            Some("any") => Some(Choice::Any),
            Some("tool") => Some(Choice::Tool(string(&choice["name"]))),
            Some(_) => return Err(Untranslatable::kind("a `tool_choice`", &choice)),
        };

        let (thinking, mut output) = (fields.take("thinking"), fields.within("output_config"));
        let effort = Reasoning::named(&output.take("effort"))?;
        request.shows_reasoning = thinking["display"] == "summarized";
        request.reasoning = match thinking["type"].as_str() {
            None => effort,
            Some("disabled" | "between_tools") => Some(Reasoning::Off),
            Some("enabled") => thinking["budget_tokens"].as_u64().map(Reasoning::Budget),
            Some(_) => effort.or(Some(Reasoning::On)),
        };
        let format = [output.take("format"), fields.take("output_format")];
        request.format = (format.iter().find(|format| format.is_object()))
            .map(|format| Format::Schema { schema: format["schema"].clone(), is_strict: false });
        let keeps_all = json!({"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]});
        fields.take_if("context_management", keeps_all);
        output.finish().and(fields.finish()).map(|()| request)
    }

    fn write_request(
        &self,
        request: &Request,
        model: &str,
        profile: &Profile,
    ) -> Translated<Value> {
        check(request, profile)?;
        let (system, turns) = request.split_system()?;
        let message =
            |turn: &Turn| Ok(json!({"role": turn.speaker, "content": write_blocks(&turn.blocks)?}));
        let messages = turns.iter().map(message).collect::<Translated<Value>>()?;
        let mut body =
            json!({"model": model, "max_tokens": request.max_tokens, "messages": messages});
        if !system.is_empty() {
            body["system"] = system.into();
        }
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(|tool| tool.write("input_schema")).collect();
            body["tool_choice"] = match &request.choice {
                None => json!({"type": "auto"}),
                Some(Choice::None) => json!({"type": "none"}),
                Some(Choice::Any) => json!({"type": "any"}),
                Some(Choice::Tool(name)) => json!({"type": "tool", "name": name}),
            };
            if request.one_call_a_turn && request.choice != Some(Choice::None) {
                body["tool_choice"]["disable_parallel_tool_use"] = true.into();
            }
        }
        let mut settings = request.settings.clone();
        // Both are the default at 1, and Claude refuses to be given the two together.
        settings.retain(|&name, value| name != "top_p" || value.as_f64() != Some(1.0));
        write_settings(Api::Anthropic, &settings, &mut body)?;
        if let Some(reasoning) = request.reasoning {
            write_thinking(request, reasoning, profile, &mut body)?;
        }
        match &request.format {
            None => {}
            Some(Format::Json) => {
                return Err(Untranslatable::Feature("JSON output with no schema"));
            }
            Some(Format::Schema { schema, .. }) => {
                body["output_config"]["format"] = json!({"type": "json_schema", "schema": schema});
            }
        }
        Ok(body)
    }

    fn read_turn(&self, turn: &Value) -> Translated<Vec<Block>> {
        let mut blocks = Vec::new();
        for block in items(turn) {
            if block["type"] == "thinking" || block["type"] == "redacted_thinking" {
                blocks.push(Block::Signed(block.clone()));
            }
            blocks.extend(read_block(block)?);
        }
        Ok(blocks)
    }

    fn write_turn(&self, blocks: &[Block], _: &[Tool]) -> Translated<Value> {
        write_blocks(blocks)
    }
}

/// Fails with what the model would answer with a 400.
fn check(request: &Request, profile: &Profile) -> Translated<()> {
    let has_budget = profile.thinking != Some(Thinking::Adaptive)
        && request.reasoning.is_some_and(|reasoning| reasoning != Reasoning::Off);
    let is_sampling =
        |(name, value): &(&&str, &Value)| **name != "stop" && value.as_f64() != Some(1.0);
    let sampling = request.settings.iter().find(is_sampling).map(|(name, _)| *name);
    let is_forced = matches!(request.choice, Some(Choice::Any | Choice::Tool(_)));
    match sampling {
        Some(name) if profile.refuses(Refused::Sampling) || (has_budget && name != "top_p") => {
            Err(Untranslatable::Setting(name))
        }
        _ if is_forced && (has_budget || profile.refuses(Refused::ForcedTools)) => {
            Err(Untranslatable::Setting("tool_choice"))
        }
        _ if request.reasoning == Some(Reasoning::Off) && profile.refuses(Refused::NoThinking) => {
            Err(Untranslatable::Setting("reasoning_effort"))
        }
        _ => Ok(()),
    }
}

fn write_thinking(
    request: &Request,
    reasoning: Reasoning,
    profile: &Profile,
    body: &mut Value,
) -> Translated<()> {
    if reasoning == Reasoning::Off {
        body["thinking"] = json!({"type": "disabled"});
        return Ok(());
    }
    if profile.thinking == Some(Thinking::Adaptive) {
        body["thinking"] = json!({"type": "adaptive"});
        if let Some(effort) = reasoning.effort() {
            body["output_config"]["effort"] = json!(effort.max(Effort::Low));
        }
        if request.shows_reasoning {
            body["thinking"]["display"] = "summarized".into();
        }
        return Ok(());
    }
    let room = request.max_tokens.unwrap_or(u64::MAX).saturating_sub(1);
    if room < LEAST_BUDGET {
        return Err(Untranslatable::ReasoningWithin(LEAST_BUDGET));
    }
    let budget = reasoning.budget().or(Reasoning::Effort(Effort::Medium).budget());
    let budget = budget.unwrap_or_default().clamp(LEAST_BUDGET, room);
    body["thinking"] = json!({"type": "enabled", "budget_tokens": budget});
    Ok(())
}

fn read_tool(tool: &Value) -> Translated<Tool> {
    if !matches!(tool["type"].as_str(), None | Some("custom")) {
        return Err(Untranslatable::kind("a tool", tool));
    }
    let mut read = Tool::of(tool, &tool["input_schema"]);
    if tool["input_examples"].is_array() {
        read.description += &format!("\n\nExamples of input: {}", tool["input_examples"]);
    }
    Ok(read)
}

fn read_blocks(content: &Value) -> Translated<Vec<Block>> {
    let mut blocks = Vec::from_iter(content.as_str().map(|text| Block::Text(text.to_owned())));
    for block in items(content) {
        if block["citations"]["enabled"] == true {
            return Err(Untranslatable::Feature("a document's `citations`"));
        }
        let labels = ["title", "context"].into_iter().filter_map(|field| block[field].as_str());
        blocks.extend(labels.map(|label| Block::Text(label.to_owned())).chain(read_block(block)?));
    }
    Ok(blocks)
}

fn read_block(block: &Value) -> Translated<Option<Block>> {
    let (kind, source) = (block["type"].as_str().unwrap_or_default(), &block["source"]);
    Ok(Some(match (kind, source["type"].as_str()) {
        ("text", _) => Block::Text(string(&block["text"])),
        ("thinking", _) => Block::Reasoning(string(&block["thinking"])),
        ("redacted_thinking", _) => return Ok(None),
        ("tool_use", _) => {
            Block::Call(read_call(&block["id"], &block["name"], block["input"].clone()))
        }
        ("tool_result", _) => Block::Result {
            id: string(&block["tool_use_id"]),
            content: read_blocks(&block["content"])?,
            is_error: block["is_error"] == true,
        },
        ("document", Some("text")) => Block::Text(string(&source["data"])),
        ("image" | "document", Some("base64")) => Block::Media(Media {
            mime: string(&source["media_type"]),
            source: Source::Base64(string(&source["data"])),
        }),
        ("image", Some("url")) => Block::Media(Media::at(&string(&source["url"]), ANY_IMAGE)),
        ("document", Some("url")) => Block::Media(Media::at(&string(&source["url"]), PDF)),
        ("image" | "document", _) => return Err(Untranslatable::kind("a source", source)),
        _ => return Err(Untranslatable::kind("a block", block)),
    }))
}

fn write_blocks(blocks: &[Block]) -> Translated<Value> {
    let is_written = |block: &&Block| !matches!(block, Block::Text(text) if text.is_empty());
    blocks.iter().filter(is_written).map(write_block).collect()
}

fn write_block(block: &Block) -> Translated<Value> {
    Ok(match block {
        Block::Text(text) => json!({"type": "text", "text": text}),
        Block::Reasoning(text) => {
            json!({"type": "thinking", "thinking": text, "signature": "translated"})
        }
        Block::Signed(block) => block.clone(),
        Block::Call(call) => json!({
            "type": "tool_use", "id": call.id, "name": call.name, "input": object_arguments(&call.arguments),
        }),
        Block::Result { id, content, is_error } => json!({
            "type": "tool_result", "tool_use_id": id, "content": write_blocks(content)?, "is_error": is_error,
        }),
        Block::Media(media) if media.is_image() || media.mime == PDF => {
            let source = match &media.source {
                Source::Base64(data) => {
                    json!({"type": "base64", "media_type": media.mime, "data": data})
                }
                Source::Url(url) => json!({"type": "url", "url": url}),
            };
            json!({"type": if media.is_image() { "image" } else { "document" }, "source": source})
        }
        Block::Media(media) => return Err(media.untranslatable()),
    })
}
