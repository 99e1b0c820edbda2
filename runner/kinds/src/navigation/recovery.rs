//! Reads the tool calls that a small model wrote as text, or with broken arguments.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use runner_gateway::chat::Tool;
use runner_model::text::json_objects;
use serde_json::{Map, Value, json};

use super::task::DECLARE;

/// A model that repeats itself can write hundreds.
const MOST_CALLS: usize = 8;
const VALUE: &str = r#"("(?:[^"\\]|\\.)*"|'[^']*'|\[[^\]]*\]|\d+)"#;

fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the patterns are constant, or escaped")
}

/// `name="x"`, `name: 'x'` and `"name": [...]`.
static PAIR: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r#"(\w+)["']?\s*[:=]\s*{VALUE}"#)));
/// `<path>x</path>`, `<parameter=path>x` and `<parameter name="path">x`.
static ELEMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"<(?:parameter(?:=|\s+name=)["']?)?(\w+)["']?>([^<]+)"#));
static POSITIONAL: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"^\s*(?:\(|,)\s*{VALUE}")));

/// Each call's tool and arguments. Merely naming a tool is no call. `called` are those of earlier turns.
pub(super) fn calls_in(
    text: &str,
    tools: &[Tool],
    called: &BTreeSet<String>,
) -> Vec<(String, Value)> {
    let text = &text.replace("<|\"|>", "\"");
    let objects = json_objects(text).into_iter().map(|(_, object)| Value::from(object));
    let mut calls = Vec::from_iter(objects.flat_map(|object| from_json(&object, tools)));
    if calls.is_empty() {
        calls = from_markup(text, tools);
    }
    calls.dedup();
    if calls.iter().any(|(tool, _)| tool == DECLARE) {
        // As in "from guardian_orient() I know that".
        calls.retain(|(tool, arguments)| !called.contains(tool) || *arguments != json!({}));
    }
    // An answer that comes with a look at the code is a plan, and no answer yet.
    if calls.iter().any(|(tool, _)| tool != DECLARE) {
        calls.retain(|(tool, _)| tool != DECLARE);
    }
    calls.truncate(MOST_CALLS);
    calls
}

/// `arguments` as an object, if anything in it fits `tool`.
pub(super) fn mend(arguments: &Value, tool: &Tool) -> Option<Value> {
    match arguments {
        Value::Object(_) => Some(arguments.clone()),
        Value::Null => Some(Map::new().into()),
        Value::String(text) => match json_objects(text).into_iter().next() {
            Some((_, object)) => Some(object.into()),
            None => written_arguments(text, tool),
        },
        _ => None,
    }
}

fn from_json(value: &Value, tools: &[Tool]) -> Vec<(String, Value)> {
    let field = |names: &[&str]| names.iter().find_map(|name| value.get(name));
    match field(&["tool_calls", "tool_call", "function", "name", "tool", "tool_name", "action"]) {
        Some(Value::Array(calls)) => calls.iter().flat_map(|call| from_json(call, tools)).collect(),
        Some(call @ Value::Object(_)) => from_json(call, tools),
        Some(Value::String(name)) => {
            let arguments = field(&["arguments", "parameters", "args", "input", "action_input"])
                .unwrap_or(value);
            let tool = tools.iter().find(|tool| tool.name == *name);
            Vec::from_iter(tool.and_then(|tool| Some((name.clone(), mend(arguments, tool)?))))
        }
        _ => Vec::new(),
    }
}

/// `<function=NAME>`, `<NAME ...>`, `call:NAME{...}` and `NAME(...)`.
fn from_markup(text: &str, tools: &[Tool]) -> Vec<(String, Value)> {
    let names = Vec::from_iter(tools.iter().map(|tool| regex::escape(&tool.name))).join("|");
    let opening =
        format!(r#"(?:<function=|<invoke name="|<|call:)({names})\b|\b({names})\s*[({{]"#);
    let Ok(opening) = Regex::new(&opening) else { return Vec::new() };
    let openings = opening.captures_iter(text).filter_map(|found| found.get(1).or(found.get(2)));
    let openings = Vec::from_iter(openings.take(MOST_CALLS + 1));
    let call = |(index, name): (usize, &regex::Match<'_>)| {
        let tool = tools.iter().find(|tool| tool.name == name.as_str())?;
        let end = openings.get(index + 1).map_or(text.len(), regex::Match::start);
        Some((tool.name.clone(), written_arguments(&text[name.end()..end], tool)?))
    };
    openings.iter().enumerate().filter_map(call).collect()
}

fn parameters(tool: &Tool) -> impl Iterator<Item = &String> {
    tool.schema["properties"].as_object().into_iter().flat_map(Map::keys)
}

/// The first value that `text` gives for each of the tool's parameters. None where it needs some and gets none.
fn written_arguments(text: &str, tool: &Tool) -> Option<Value> {
    let value = |text: &str| {
        runner_model::json::parse(text)
            .unwrap_or_else(|_| Value::from(text.trim().trim_matches('\'')))
    };
    let (mut fields, mut rest) = (Map::new(), text);
    for name in parameters(tool) {
        let Some(found) = POSITIONAL.captures(rest).and_then(|found| found.get(1)) else { break };
        fields.insert(name.clone(), value(found.as_str()));
        rest = &rest[found.end()..];
    }
    let named = ELEMENT.captures_iter(rest).chain(PAIR.captures_iter(rest));
    for (_, [name, given]) in named.map(|found| found.extract()) {
        if parameters(tool).any(|known| known == name) {
            fields.entry(name).or_insert_with(|| value(given));
        }
    }
    (!fields.is_empty() || parameters(tool).next().is_none()).then(|| fields.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    const NONE: &BTreeSet<String> = &BTreeSet::new();

    fn tools() -> [Tool; 3] {
        [
            Tool::of_strings("read_file", "", &[("path", "")]),
            Tool::of_strings("orient", "", &[]),
            Tool::of_strings(DECLARE, "", &[("files", "")]),
        ]
    }

    #[test]
    fn an_answer_stands_beside_the_mention_of_a_call_that_was_made_and_not_beside_a_new_one() {
        let text = r#"orient() and so declare_answer(files=["a.py"])"#;
        let names = |called| {
            Vec::from_iter(calls_in(text, &tools(), called).into_iter().map(|call| call.0))
        };
        assert_eq!(names(NONE), ["orient"]);
        assert_eq!(names(&["orient".to_owned()].into()), [DECLARE]);
    }

    #[test]
    fn a_call_is_found_in_the_forms_that_small_models_write() {
        for text in [
            r#"Let me look. <tool_call>{"name": "read_file", "arguments": {"path": "a.py"}}</tool_call>"#,
            "```json\n{\"function\": {\"name\": \"read_file\", \"parameters\": \"{\\\"path\\\": \\\"a.py\\\"}\"}}\n```",
            "<function=read_file>\n<parameter=path>\na.py\n</parameter>\n</function>",
            r#"<invoke name="read_file"><parameter name="path">a.py</parameter></invoke>"#,
            "<read_file><path>a.py</path></read_file>",
            r#"<read_file path="a.py"/>"#,
            r#"<|tool_call>call:read_file{path:<|"|>a.py<|"|>}<tool_call|>"#,
            "```tool_code\nprint(read_file(path='a.py'))\n```",
            r#"read_file("a.py")"#,
        ] {
            let expected = [("read_file".to_owned(), json!({"path": "a.py"}))];
            assert_eq!(calls_in(text, &tools(), NONE), expected, "{text}");
        }
        assert_eq!(calls_in("orient() and then read_file('b')", &tools(), NONE).len(), 2);
    }

    #[test]
    fn dialogue_of_a_tool_is_no_call() {
        for text in [
            "I could use read_file(path) or orient.",
            r#"{"name": "shell", "arguments": {}}"#,
            "",
            "{{{ read_file(",
        ] {
            assert_eq!(calls_in(text, &tools(), NONE), [], "{text}");
        }
    }

    #[test]
    fn broken_arguments_are_mended_where_they_can_be() {
        let [read, ..] = tools();
        for broken in [r#"{"path": "a.py""#, "{'path': 'a.py',}", r#"{"path": "a.py"}}"#] {
            assert_eq!(mend(&broken.into(), &read), Some(json!({"path": "a.py"})), "{broken}");
        }
        assert_eq!(mend(&"{path".into(), &read), None);
    }
}
