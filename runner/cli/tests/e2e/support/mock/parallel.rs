//! A turn with several calls, put together from turns with one.

use serde_json::{Value, json};

use super::{Answer, Request, written};

pub(super) fn reply(request: &Request, calls: &[(&'static str, Value)]) -> (Value, Vec<Value>) {
    let (mut whole, mut events) =
        written(request, &Answer::Reasoned(calls[0].0, calls[0].1.clone()));
    for (at, (name, input)) in calls.iter().enumerate().skip(1) {
        // The index makes its IDs.
        let other = Request { index: request.index + 1000 * at, ..request.clone() };
        let (mut one, mut more) = written(&other, &Answer::Call(name, input.clone()));
        let (list, mut item, from_end) = match request.api() {
            "anthropic" => {
                more.retain(|event| event["index"].is_number());
                more.iter_mut().for_each(|event| event["index"] = (at + 1).into());
                ("/content", one["content"][0].take(), 2)
            }
            "openai-chat" => {
                more.truncate(1);
                more[0]["choices"][0]["delta"]["tool_calls"][0]["index"] = at.into();
                let call = more[0]["choices"][0]["delta"]["tool_calls"][0].clone();
                ("/choices/0/message/tool_calls", call, events.len() - at - 1)
            }
            "openai-responses" => {
                more.retain(|event| event["output_index"] == 1);
                more.iter_mut().for_each(|event| event["output_index"] = (at + 1).into());
                ("/output", one["output"][1].take(), 1)
            }
            _ => {
                // Only the first is signed.
                let part = json!({"functionCall": {"name": name, "args": input}});
                more.truncate(1);
                more[0]["candidates"][0]["content"]["parts"][0] = part.clone();
                ("/candidates/0/content/parts", part, 1)
            }
        };
        whole.pointer_mut(list).unwrap().as_array_mut().unwrap().push(item.take());
        let place = events.len() - from_end;
        events.splice(place..place, more);
    }
    if let Some(response) = events.last_mut().and_then(|last| last.get_mut("response")) {
        *response = whole.clone();
    }
    (whole, events)
}
