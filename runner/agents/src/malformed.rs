//! Tells a model what was wrong with a tool call, so that its next one can be right.

use runner_gateway::chat::Tool;
use runner_model::text::excerpt;
use serde_json::{Map, Value};

pub const UNREADABLE: &str =
    "That tool call could not be read. Send it again, with its arguments as one JSON object.";

pub(crate) fn unknown_tool<'a>(name: &str, tools: impl Iterator<Item = &'a Tool>) -> String {
    let names = quoted(tools.map(|tool| &tool.name));
    format!("There is no tool named `{}`. The tools are {names}.", excerpt(name, 80))
}

/// For a tool made by [`Tool::of_strings`], and arguments that it could not take.
pub fn arguments(tool: &Tool, given: &Value) -> String {
    let wanted = tool.schema["properties"].as_object().cloned().unwrap_or_default();
    let mistake = match given {
        Value::Object(given) => field_mistakes(&wanted, given),
        Value::String(text) => match serde_json::from_str::<Value>(text) {
            Err(cause) if cause.is_eof() => "its arguments end before their JSON does".to_owned(),
            Err(cause) => format!("its arguments are not JSON ({cause})"),
            Ok(_) => "its arguments are a string, not an object".to_owned(),
        },
        other => format!("its arguments are {}, not an object", kind(other)),
    };
    let form: Value = wanted.keys().map(|name| (name, "...")).collect();
    format!(
        "This tool call is not valid: {mistake}. Call `{}` again with one JSON object: {form}",
        tool.name
    )
}

fn field_mistakes(wanted: &Map<String, Value>, given: &Map<String, Value>) -> String {
    let mut mistakes = Vec::from_iter(wanted.keys().filter_map(|name| match given.get(name) {
        None => Some(format!("`{name}` is missing")),
        Some(Value::String(_)) => None,
        Some(other) => Some(format!("`{name}` must be a string, not {}", kind(other))),
    }));
    let unknown = quoted(given.keys().filter(|name| !wanted.contains_key(*name)));
    if !unknown.is_empty() {
        mistakes.push(format!("there is no argument {}", excerpt(&unknown, 200)));
    }
    mistakes.join("; ")
}

fn kind(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "an object",
    }
}

fn quoted<'a>(names: impl Iterator<Item = &'a String>) -> String {
    Vec::from_iter(names.map(|name| format!("`{name}`"))).join(", ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_mistake_is_named_and_the_right_form_is_shown() {
        let tool = Tool::of_strings("save", "", &[("path", ""), ("text", "")]);
        for (given, mistake) in [
            (json!({"file": "a", "text": ""}), "`path` is missing; there is no argument `file`"),
            (json!({"text": [1]}), "`path` is missing; `text` must be a string, not a list"),
            (json!(r#"{"path": "a"#), "its arguments end before their JSON does"),
            (json!("a.txt"), "its arguments are not JSON (expected value at line 1 column 1)"),
            (json!("{}"), "its arguments are a string, not an object"),
            (json!(["a", "b"]), "its arguments are a list, not an object"),
        ] {
            let form = r#"Call `save` again with one JSON object: {"path":"...","text":"..."}"#;
            let expected = format!("This tool call is not valid: {mistake}. {form}");
            assert_eq!(arguments(&tool, &given), expected);
        }
    }
}
