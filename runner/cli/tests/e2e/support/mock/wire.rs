//! The mock provider's replies in the OpenAI Responses and Gemini formats.

use serde_json::{Value, json};

use super::{Answer, INPUT_TOKENS, OUTPUT_TOKENS, Request, halves, words};
use crate::support::with;

/// Of the input tokens. Both formats count them in the input too.
pub const CACHED_TOKENS: u64 = 30;
/// Of the output tokens. OpenAI counts them in the output too, and Gemini does not.
const THINKING_TOKENS: u64 = 5;
/// Opaque state that comes with a tool call, and that the provider needs back.
pub const SIGNATURE: &str = "c2VhbGVkIHRob3VnaHQ";

/// None for a request in another format.
pub(super) fn turn(request: &Request) -> Option<usize> {
    let history = request.body["input"].as_array().or(request.body["contents"].as_array())?;
    let is_models = |item: &&Value| {
        item["role"] == "model" || item["role"] == "assistant" || item["type"] == "function_call"
    };
    Some(history.iter().filter(is_models).count())
}

/// The whole reply and its events. None for a request in another format.
pub(super) fn reply(request: &Request, answer: &Answer) -> Option<(Value, Vec<Value>)> {
    if request.path.ends_with("/responses") {
        return Some(responses(request.index, answer));
    }
    request.path.starts_with("/v1beta/models/").then(|| gemini(answer))
}

fn responses(index: usize, answer: &Answer) -> (Value, Vec<Value>) {
    let id = format!("item_{index}");
    let (item, empty, delta_type, content) = match answer {
        Answer::Call(name, input) => (
            json!({"type": "function_call", "id": id, "call_id": format!("call_{index}"), "name": name, "arguments": input.to_string()}),
            json!({"arguments": ""}),
            "response.function_call_arguments.delta",
            input.to_string(),
        ),
        _ => (
            json!({"type": "message", "id": id, "role": "assistant", "content": [{"type": "output_text", "text": words(answer), "annotations": []}]}),
            json!({"content": []}),
            "response.output_text.delta",
            words(answer).to_owned(),
        ),
    };
    // A call to `NAMESPACE.TOOL`.
    let item = match item["name"].as_str().and_then(|name| name.split_once('.')) {
        Some((namespace, name)) => {
            with(item.clone(), json!({"namespace": namespace, "name": name}))
        }
        None => item,
    };
    let thought = json!({"type": "reasoning", "id": format!("rs_{index}"), "summary": [], "encrypted_content": SIGNATURE});
    let opening = json!({"id": format!("resp_{index}"), "object": "response", "created_at": 1_700_000_000, "model": "served-1", "status": "in_progress", "output": [], "usage": null, "error": null});
    let (status, details) = match answer {
        Answer::CutOff(_) => ("incomplete", json!({"reason": "max_output_tokens"})),
        _ => ("completed", Value::Null),
    };
    let usage = json!({
        "input_tokens": INPUT_TOKENS, "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
        "output_tokens": OUTPUT_TOKENS, "output_tokens_details": {"reasoning_tokens": THINKING_TOKENS},
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    });
    let whole = with(
        opening.clone(),
        json!({"status": status, "incomplete_details": details, "output": [thought, item], "usage": usage}),
    );

    let mut events = vec![
        json!({"type": "response.created", "response": opening}),
        json!({"type": "response.output_item.added", "output_index": 0, "item": thought}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": thought}),
        json!({"type": "response.output_item.added", "output_index": 1, "item": with(item.clone(), empty)}),
    ];
    events.extend(halves(&content).map(
        |half| json!({"type": delta_type, "item_id": id, "output_index": 1, "content_index": 0, "delta": half}),
    ));
    events.extend([
        json!({"type": "response.output_item.done", "output_index": 1, "item": item}),
        json!({"type": format!("response.{status}"), "response": whole}),
    ]);
    (whole, events)
}

/// Each chunk of a stream carries the counts so far.
fn gemini(answer: &Answer) -> (Value, Vec<Value>) {
    let chunk = |part: &Value, more: Value, output_tokens: u64| {
        json!({
            "candidates": [with(json!({"index": 0, "content": {"role": "model", "parts": [part]}}), more)],
            "usageMetadata": {
                "promptTokenCount": INPUT_TOKENS, "cachedContentTokenCount": CACHED_TOKENS,
                "candidatesTokenCount": output_tokens - THINKING_TOKENS, "thoughtsTokenCount": THINKING_TOKENS,
                "totalTokenCount": INPUT_TOKENS + output_tokens,
            },
            "modelVersion": "served-1",
        })
    };
    let (part, [first, last]) = match answer {
        Answer::Call(name, input) => {
            let call = json!({"functionCall": {"name": name, "args": input}, "thoughtSignature": SIGNATURE});
            (call.clone(), [call, json!({"text": ""})])
        }
        _ => (
            json!({"text": words(answer)}),
            halves(words(answer)).map(|half| json!({"text": half})),
        ),
    };
    let reason = if matches!(answer, Answer::CutOff(_)) { "MAX_TOKENS" } else { "STOP" };
    let closing = |part| chunk(part, json!({"finishReason": reason}), OUTPUT_TOKENS);
    (closing(&part), vec![chunk(&first, json!({}), OUTPUT_TOKENS / 2), closing(&last)])
}
