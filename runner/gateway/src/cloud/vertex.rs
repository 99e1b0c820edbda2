//! Where Vertex takes another body than a dialect's own provider.

use runner_model::provider::Api;
use serde_json::Value;

use super::claude;
use crate::call::Call;
use crate::dialect::Endpoint;
use crate::transport::Request;

const ANTHROPIC_VERSION: &str = "vertex-2023-10-16";
/// Gemini's own API can count a whole request, and Vertex takes only these parts of one.
const COUNTED: [&str; 4] = ["contents", "systemInstruction", "tools", "generationConfig"];

pub(super) fn body(call: &Call, request: &mut Request) -> Option<Value> {
    match (call.api, call.endpoint) {
        (Api::Anthropic, endpoint) => {
            let mut body = claude::body(&call.body, request, ANTHROPIC_VERSION);
            if endpoint == Endpoint::Inference {
                body.shift_remove("model");
            }
            Some(body.into())
        }
        (Api::Gemini, Endpoint::CountTokens) => {
            let mut whole = call.body["generateContentRequest"].as_object()?.clone();
            whole.retain(|name, _| COUNTED.contains(&name.as_str()));
            Some(whole.into())
        }
        _ => None,
    }
}
