//! What each provider refuses with a 400, as its documentation has it.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Request;
use super::wire::SIGNATURE;

type Checked = Result<(), String>;

/// Every call of the mock's is taken to have come with [`SIGNATURE`].
pub fn check(request: &Request) -> Checked {
    let body = &request.body;
    match request.api() {
        "anthropic" => anthropic(body),
        "openai-chat" => chat(body),
        "openai-responses" => responses(body),
        _ => gemini(body),
    }
}

fn require(holds: bool, rule: &str) -> Checked {
    holds.then_some(()).ok_or_else(|| rule.to_owned())
}

fn items(list: &Value) -> impl Iterator<Item = &Value> + Clone {
    list.as_array().into_iter().flatten()
}

fn of_type<'a>(list: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> + Clone {
    items(list).filter(move |item| item["type"] == kind)
}

fn only_fields(body: &Value, known: &str) -> Checked {
    let mut names = body.as_object().into_iter().flat_map(|fields| fields.keys());
    names.try_for_each(|name| {
        require(known.split(' ').any(|known| known == name), &format!("unknown field {name}"))
    })
}

fn names<'a>(mut names: impl Iterator<Item = &'a Value>) -> Checked {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    let is_valid = |name: &str| (1..=64).contains(&name.len()) && name.bytes().all(is_allowed);
    names.try_for_each(|name| {
        require(name.as_str().is_some_and(is_valid), &format!("the tool name {name} is not valid"))
    })
}

fn paired<'a>(
    calls: impl Iterator<Item = &'a Value>,
    results: impl Iterator<Item = &'a Value>,
) -> Checked {
    let calls: Vec<String> = calls.map(Value::to_string).collect();
    let results: BTreeSet<String> = results.map(Value::to_string).collect();
    require(
        calls.len() == results.len() && calls.iter().all(|id| results.contains(id)),
        "each call needs one result",
    )
}

fn is_object_text(arguments: &Value) -> Checked {
    let parsed = arguments.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    require(parsed.is_some_and(|value| value.is_object()), "arguments must be a JSON object")
}

fn anthropic(body: &Value) -> Checked {
    only_fields(
        body,
        "model max_tokens messages system tools tool_choice stream temperature top_p top_k stop_sequences thinking output_config metadata cache_control",
    )?;
    let limit = body["max_tokens"].as_u64();
    require(
        limit > body["thinking"]["budget_tokens"].as_u64(),
        "max_tokens must be over the thinking budget",
    )?;
    require(
        body.to_string().matches("\"cache_control\":{").count() <= 4,
        "too many cache breakpoints",
    )?;
    names(items(&body["tools"]).map(|tool| &tool["name"]))?;
    require(
        items(&body["tools"]).all(|tool| tool["input_schema"]["type"] == "object"),
        "a schema must be an object",
    )?;
    for (at, message) in items(&body["messages"]).enumerate() {
        let (content, next) = (&message["content"], &body["messages"][at + 1]["content"]);
        require(message["role"] == "user" || message["role"] == "assistant", "unknown role")?;
        require(
            of_type(content, "text").all(|block| block["text"] != ""),
            "text must not be empty",
        )?;
        require(
            of_type(content, "thinking").all(|block| block["signature"] == SIGNATURE),
            "a signature is not valid",
        )?;
        let calls = of_type(content, "tool_use");
        require(
            calls.clone().all(|call| call["input"].is_object() && content[0]["type"] == "thinking"),
            "a call needs an object, and its thinking",
        )?;
        names(calls.clone().map(|call| &call["name"]))?;
        paired(
            calls.map(|call| &call["id"]),
            of_type(next, "tool_result").map(|result| &result["tool_use_id"]),
        )?;
    }
    Ok(())
}

fn chat(body: &Value) -> Checked {
    only_fields(
        body,
        "model messages tools tool_choice parallel_tool_calls stream stream_options max_tokens max_completion_tokens temperature top_p stop seed reasoning_effort verbosity response_format user",
    )?;
    names(items(&body["tools"]).map(|tool| &tool["function"]["name"]))?;
    for (at, message) in items(&body["messages"]).enumerate() {
        require(at == 0 || message["role"] != "system", "the system message must be the first")?;
        let calls = items(&message["tool_calls"]);
        if calls.clone().next().is_some() {
            require(
                message["reasoning_content"].is_string(),
                "reasoning_content must be passed back",
            )?;
            calls.clone().try_for_each(|call| is_object_text(&call["function"]["arguments"]))?;
            names(calls.clone().map(|call| &call["function"]["name"]))?;
            let results =
                items(&body["messages"]).skip(at + 1).take_while(|next| next["role"] == "tool");
            paired(calls.map(|call| &call["id"]), results.map(|result| &result["tool_call_id"]))?;
        }
    }
    Ok(())
}

fn responses(body: &Value) -> Checked {
    only_fields(
        body,
        "model input instructions tools tool_choice parallel_tool_calls stream max_output_tokens temperature top_p reasoning text include store prompt_cache_key client_metadata user",
    )?;
    names(items(&body["tools"]).map(|tool| &tool["name"]).filter(|name| !name.is_null()))?;
    let (calls, thoughts) =
        (of_type(&body["input"], "function_call"), of_type(&body["input"], "reasoning"));
    let signed =
        thoughts.clone().filter(|thought| thought["encrypted_content"] == SIGNATURE).count();
    let kinds = Vec::from_iter(items(&body["input"]).map(|item| item["type"] == "function_call"));
    let turns = kinds.chunk_by(|a, b| a == b).filter(|run| run[0]).count();
    require(signed == thoughts.count() && signed >= turns, "a call needs its reasoning")?;
    calls.clone().try_for_each(|call| is_object_text(&call["arguments"]))?;
    let results = of_type(&body["input"], "function_call_output");
    paired(calls.map(|call| &call["call_id"]), results.map(|result| &result["call_id"]))
}

fn gemini(body: &Value) -> Checked {
    only_fields(body, "contents systemInstruction tools toolConfig generationConfig")?;
    names(items(&body["tools"][0]["functionDeclarations"]).map(|tool| &tool["name"]))?;
    for (at, content) in items(&body["contents"]).enumerate() {
        require(content["role"] == "user" || content["role"] == "model", "unknown role")?;
        let calls = items(&content["parts"]).filter(|part| part["functionCall"].is_object());
        require(
            calls.clone().take(1).all(|call| call["thoughtSignature"] == SIGNATURE),
            "a call needs its signature",
        )?;
        let results =
            items(&body["contents"][at + 1]["parts"]).map(|part| &part["functionResponse"]["name"]);
        paired(
            calls.map(|call| &call["functionCall"]["name"]),
            results.filter(|name| !name.is_null()),
        )?;
    }
    Ok(())
}
