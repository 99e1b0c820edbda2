//! Mends a model's malformed calls, for a history that its provider has to accept.

use std::collections::BTreeSet;

use runner_model::conversation::{Message, Part, ToolCall};
use runner_model::provider::Api;

use crate::{dialect, tool_names};

/// Makes the model's turn one that its provider takes back. Its parts keep each mistake, to be answered.
pub(crate) fn repair_calls(api: Api, message: &mut Message) {
    let (mut ids, mut calls) = (BTreeSet::new(), Vec::new());
    for part in &mut message.parts {
        let Part::ToolCall(call) = part else { continue };
        // Gemini's calls go by their order.
        if api != Api::Gemini && (call.id.is_empty() || ids.contains(&call.id)) {
            call.id = dialect::call_id(&(&call, calls.len()));
        }
        ids.insert(call.id.clone());
        calls.push(ToolCall {
            id: call.id.clone(),
            name: tool_names::valid(&call.name),
            arguments: dialect::object_arguments(&call.arguments),
        });
    }
    if let Some(turn) = &mut message.verbatim {
        dialect::of(api).rewrite_calls(turn, &calls);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::chat::Chat;

    #[test]
    fn a_malformed_turn_is_mended_in_every_dialect_and_keeps_its_mistakes_for_the_tools() {
        let (name, cut) = ("run shell", r#"{"command": "l"#);
        let function = json!({"id": "c", "function": {"name": name, "arguments": cut}});
        let item = json!({"type": "function_call", "call_id": "", "name": name, "arguments": cut});
        let block = json!({"type": "tool_use", "id": "c", "name": name, "input": cut});
        let part = json!({"functionCall": {"name": name, "args": cut}});
        for (api, body) in [
            (Api::Anthropic, json!({"content": [block, block]})),
            (
                Api::OpenaiChat,
                json!({"choices": [{"message": {"role": "assistant", "tool_calls": [function, function]}}]}),
            ),
            (Api::OpenaiResponses, json!({"output": [item, item]})),
            (
                Api::Gemini,
                json!({"candidates": [{"content": {"role": "model", "parts": [part, part]}}]}),
            ),
        ] {
            let dialect = dialect::of(api);
            let mut message = dialect.read_reply(&body).unwrap().message;
            repair_calls(api, &mut message);
            assert!(
                message.calls().all(|call| call.arguments == cut && call.name == name),
                "{api}"
            );
            let history = Chat { messages: vec![message], ..Chat::default() };
            let sent = dialect.read_request(&dialect.write_request(&history, "m"));
            let calls: Vec<&ToolCall> = sent.messages[0].calls().collect();
            for call in &calls {
                assert_eq!(call.arguments, json!({"invalid_json": cut}), "{api}");
                assert!(call.name.starts_with("run_shell_") && !call.id.is_empty(), "{api}");
            }
            assert!(api == Api::Gemini || calls[0].id != calls[1].id, "{api}");
        }
    }
}
