//! Puts a chat-completions stream together, from OpenAI and from servers that only nearly follow it.

use serde_json::{Value, json};

use super::values::*;

pub(super) fn assemble(events: &[Value]) -> Value {
    let (mut body, mut message) = (json!({}), json!({"role": "assistant", "content": null}));
    let (mut calls, mut thinking, mut finish_reason) = (Vec::new(), String::new(), &Value::Null);
    for event in events {
        overwrite(&mut body, event);
        let Some(choice) =
            items(&event["choices"]).iter().find(|choice| count(&choice["index"]) == 0)
        else {
            continue;
        };
        let delta = &choice["delta"];
        append_all(&mut message, &["refusal", "reasoning_content", "reasoning"], delta);
        append(&mut message, "content", &delta["content"]);
        for chunk in items(&delta["content"]) {
            match chunk["type"] == "thinking" {
                true => thinking.push_str(&flatten(&chunk["thinking"])),
                false => append(&mut message, "content", &chunk["text"]),
            }
        }
        items(&delta["reasoning_details"]).iter().for_each(|piece| add_detail(&mut message, piece));
        items(&delta["tool_calls"]).iter().for_each(|piece| add_to_calls(&mut calls, piece));
        if !string(&choice["finish_reason"]).is_empty() {
            finish_reason = &choice["finish_reason"];
        }
    }
    if !thinking.is_empty() {
        let text = |text: String| json!({"type": "text", "text": text});
        let said = text(string(&message["content"]));
        message["content"] = json!([{"type": "thinking", "thinking": [text(thinking)]}, said]);
    }
    if !calls.is_empty() {
        calls.iter_mut().for_each(|call| drop(object(call).shift_remove("index")));
        message["tool_calls"] = calls.into();
    }
    body["object"] = "chat.completion".into();
    body["choices"] = json!([{"index": 0, "message": message, "finish_reason": finish_reason}]);
    body
}

/// Servers number every call 0, or none at all, and repeat an ID or change it with each piece.
fn add_to_calls(calls: &mut Vec<Value>, piece: &Value) {
    let (id, name) = (string(&piece["id"]), string(&piece["function"]["name"]));
    let arguments = match &piece["function"]["arguments"] {
        whole @ Value::Object(_) => whole.to_string(),
        text => string(text),
    };
    let has_index = |call: &Value| piece["index"].is_null() || call["index"] == piece["index"];
    let found =
        (calls.iter().rposition(|call| has_index(call) && !id.is_empty() && call["id"] == id))
            .or_else(|| calls.iter().rposition(has_index));
    let begins_another = |call: &Value| {
        let has_other_id = !id.is_empty() && call["id"] != "" && call["id"] != id;
        let so_far = string(&call["function"]["arguments"]);
        let is_whole = !arguments.is_empty() && serde_json::from_str::<Value>(&so_far).is_ok();
        !name.is_empty() && (has_other_id || is_whole)
    };
    let at = found.filter(|&at| !begins_another(&calls[at])).unwrap_or_else(|| {
        calls
            .push(json!({"id": "", "type": "function", "function": {"name": "", "arguments": ""}}));
        calls.len() - 1
    });
    let call = &mut calls[at];
    // Gemini's signature comes in the second.
    overwrite(call, &json!({"index": piece["index"], "extra_content": piece["extra_content"]}));
    if call["id"] == "" {
        call["id"] = id.into();
    }
    if !name.is_empty() {
        call["function"]["name"] = name.into();
    }
    append(&mut call["function"], "arguments", &arguments.into());
}

/// OpenRouter's signed reasoning, which has to go back whole.
fn add_detail(message: &mut Value, piece: &Value) {
    let details = object(message).entry("reasoning_details").or_insert(json!([]));
    let is_same = |last: &&mut Value| {
        last["type"] == piece["type"] && last["index"] == piece["index"] && last["data"].is_null()
    };
    match items_mut(details).last_mut().filter(is_same) {
        Some(last) => append_all(last, &["text", "summary", "signature"], piece),
        None => details.as_array_mut().into_iter().for_each(|all| all.push(piece.clone())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_stay_apart_and_whole_however_they_are_numbered() {
        let (a, b, none) = (Some("a"), Some("b"), None::<&str>);
        for pieces in [
            vec![(Some(0), a, "f", "{"), (Some(1), b, "g", "{}"), (Some(0), none, "", "}")],
            vec![(Some(0), a, "f", "{"), (Some(0), none, "", "}"), (Some(0), b, "g", "{}")],
            vec![(None, a, "f", "{"), (None, a, "f", "}"), (None, b, "g", "{}")],
            vec![(Some(0), a, "f", "{"), (Some(0), b, "", "}"), (Some(1), a, "g", "{}")],
            vec![(Some(0), a, "f", "{}"), (Some(0), a, "g", "{}")],
            vec![(None, none, "f", "{}"), (None, none, "g", "{}")],
        ] {
            let event = |&(index, id, name, arguments): &(Option<u8>, _, &str, &str)| {
                let call = json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
                json!({"choices": [{"delta": {"tool_calls": [call]}}]})
            };
            let body = assemble(&Vec::from_iter(pieces.iter().map(event)));
            let calls = items(&body["choices"][0]["message"]["tool_calls"]);
            let functions: Value = calls.iter().map(|call| call["function"].clone()).collect();
            let whole = |name| json!({"name": name, "arguments": "{}"});
            assert_eq!(functions, json!([whole("f"), whole("g")]), "{pieces:?}");
        }
    }
}
