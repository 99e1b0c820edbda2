//! Takes tools out of a request.

use runner_model::provider::Api;
use serde_json::Value;

use crate::dialect::openai_responses::{PLAIN, qualified};
use crate::dialect::{items_in, object, string};

/// Names are those of [`crate::chat::Chat::tools`].
pub(super) fn withhold(api: Api, request: &mut Value, is_withheld: &dyn Fn(&str) -> bool) {
    let name = |tool: &Value| string(tool.get("name").unwrap_or(&tool["function"]["name"]));
    match api {
        Api::Anthropic | Api::OpenaiChat => {
            retain(request, "tools", |tool| !is_withheld(&name(tool)))
        }
        Api::Gemini => retain(request, "tools", |group| {
            for list in ["functionDeclarations", "function_declarations"] {
                retain(group, list, |tool| !is_withheld(&name(tool)));
            }
            !object(group).is_empty()
        }),
        Api::OpenaiResponses => {
            withhold_in(request, PLAIN, is_withheld);
            for item in items_in(request, "input").iter_mut().filter(|it| it["tools"].is_array()) {
                withhold_in(item, PLAIN, is_withheld);
                object(item).entry("tools").or_insert(Value::Array(Vec::new()));
            }
        }
    }
    // Providers refuse these where they name what is not there.
    let has_none = request.get("tools").is_none() && api != Api::OpenaiResponses;
    let settings = ["tool_choice", "parallel_tool_calls", "toolConfig", "tool_config"];
    object(request).retain(|key, value| {
        !settings.contains(&key.as_str()) || !(has_none || is_withheld(&name(value)))
    });
}

fn withhold_in(holder: &mut Value, namespace: &str, is_withheld: &dyn Fn(&str) -> bool) {
    retain(holder, "tools", |tool| {
        let name = string(tool.get("name").unwrap_or(&tool["type"]));
        if tool["type"] != "namespace" {
            return !is_withheld(&qualified(namespace, &name));
        }
        withhold_in(tool, &name, is_withheld);
        tool.get("tools").is_some()
    });
}

/// A list that comes to be empty goes too.
fn retain(holder: &mut Value, field: &str, mut keeps: impl FnMut(&mut Value) -> bool) {
    let is_left = match holder.get_mut(field) {
        Some(Value::Array(list)) => {
            list.retain_mut(keeps);
            !list.is_empty()
        }
        Some(one @ Value::Object(_)) => keeps(one),
        _ => true,
    };
    if !is_left {
        object(holder).shift_remove(field);
    }
}
