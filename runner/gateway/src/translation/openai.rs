//! What OpenAI's two dialects spell alike.

use runner_model::catalogue::Profile;
use serde_json::{Value, json};

use super::request::*;
use crate::dialect::{flatten, string};

/// Either dialect's form: chat completions has the name one level down.
pub(super) fn read_choice(choice: &Value) -> Translated<Option<Choice>> {
    match (choice.as_str(), choice["function"]["name"].as_str().or(choice["name"].as_str())) {
        _ if choice.is_null() => Ok(None),
        (Some("auto"), _) => Ok(None),
        (Some("none"), _) => Ok(Some(Choice::None)),
        (Some("required"), _) => Ok(Some(Choice::Any)),
        (_, Some(name)) => Ok(Some(Choice::Tool(name.to_owned()))),
        _ => Err(Untranslatable::kind("a `tool_choice`", choice)),
    }
}

/// `named` writes the choice of one tool.
pub(super) fn write_choice(request: &Request, body: &mut Value, named: fn(&str) -> Value) {
    if let Some(choice) = &request.choice {
        body["tool_choice"] = match choice {
            Choice::None => "none".into(),
            Choice::Any => "required".into(),
            Choice::Tool(name) => named(name),
        };
    }
    if request.one_call_a_turn {
        body["parallel_tool_calls"] = false.into();
    }
}

/// `details` holds the schema, and is `format` itself in the Responses API.
pub(super) fn read_format(format: &Value, details: &Value) -> Translated<Option<Format>> {
    match format["type"].as_str() {
        None | Some("text") => Ok(None),
        Some("json_object") => Ok(Some(Format::Json)),
        Some("json_schema") => {
            let (schema, is_strict) = (details["schema"].clone(), details["strict"] == true);
            Ok(Some(Format::Schema { schema, is_strict }))
        }
        Some(_) => Err(Untranslatable::kind("an output format", format)),
    }
}

/// None leaves it to the model. Only OpenAI's own models know the efforts beyond the middle three.
pub(super) fn effort(reasoning: Option<Reasoning>, profile: &Profile) -> Option<Value> {
    let most = if profile.limit_param.is_some() { Effort::Xhigh } else { Effort::High };
    match reasoning? {
        Reasoning::Off => Some("none".into()),
        reasoning => Some(json!(reasoning.effort()?.clamp(Effort::Low, most))),
    }
}

/// A message's content in either dialect.
pub(super) fn read_content(content: &Value) -> Translated<Vec<Block>> {
    let read = |part: &Value| {
        let field = |name: &str| part[name].as_str().or(part["file"][name].as_str());
        let image = part["image_url"]["url"].as_str().or(field("image_url"));
        let file = field("file_data").or(field("file_url"));
        let audio = &part["input_audio"];
        Ok(match (part["type"].as_str().unwrap_or_default(), image.or(file)) {
            ("text" | "input_text" | "output_text", _) => Block::Text(string(&part["text"])),
            ("refusal", _) => Block::Text(string(&part["refusal"])),
            ("thinking", _) => Block::Reasoning(flatten(&part["thinking"])),
            ("image_url" | "input_image", Some(url)) => Block::Media(Media::at(url, ANY_IMAGE)),
            ("file" | "input_file", Some(url)) => Block::Media(Media::at(url, PDF)),
            ("input_audio", _) => Block::Media(Media {
                mime: format!("audio/{}", string(&audio["format"])),
                source: Source::Base64(string(&audio["data"])),
            }),
            _ if field("file_id").is_some() => {
                return Err(Untranslatable::Feature("a file that another provider stores"));
            }
            _ => return Err(Untranslatable::kind("content", part)),
        })
    };
    match content {
        Value::String(text) => Ok(vec![Block::Text(text.clone())]),
        parts => crate::dialect::items(parts).iter().map(read).collect(),
    }
}

/// As JSON in a string. What a model wrote that is no JSON stays as it was, for the agent to answer.
pub(super) fn arguments_text(arguments: &Value) -> String {
    arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned)
}
