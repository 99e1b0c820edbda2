//! Vertex's routes, which name the project, the publisher and the model.

use runner_model::provider::Api;
use serde_json::Value;

use super::{Operation, claude, fields, path, segment};
use crate::dialect::Endpoint;
use crate::transport::Request;

const ANTHROPIC_VERSION: &str = "vertex-2023-10-16";
/// Gemini's own API can count a whole request, and Vertex takes only these parts of one.
const COUNTED: [&str; 4] = ["contents", "systemInstruction", "tools", "generationConfig"];

pub(super) fn url(root: &str, project: &str, region: &str, operation: &Operation) -> String {
    let (place, model) =
        (format!("projects/{project}/locations/{region}"), segment(operation.model));
    let is_count = operation.endpoint == Endpoint::CountTokens;
    match operation.api {
        Api::Anthropic => {
            let model = if is_count { "count-tokens" } else { &model };
            let action = if operation.stream { "streamRawPredict" } else { "rawPredict" };
            format!("{root}/v1/{place}/publishers/anthropic/models/{model}:{action}")
        }
        Api::Gemini => {
            let action = match operation.stream {
                _ if is_count => "countTokens",
                true => "streamGenerateContent?alt=sse",
                false => "generateContent",
            };
            format!("{root}/v1beta1/{place}/publishers/google/models/{model}:{action}")
        }
        Api::OpenaiChat | Api::OpenaiResponses => {
            format!("{root}/v1/{place}/endpoints/openapi/{}", path(operation))
        }
    }
}

pub(super) fn adapt(operation: &Operation, request: &mut Request) -> Result<(), String> {
    let body = match (operation.api, operation.endpoint) {
        (Api::Anthropic, endpoint) => {
            let mut body = claude::body(request, ANTHROPIC_VERSION)?;
            if endpoint == Endpoint::Inference {
                body.shift_remove("model");
            }
            body
        }
        (Api::Gemini, Endpoint::CountTokens) => {
            let Some(Value::Object(mut whole)) = fields(request)?.remove("generateContentRequest")
            else {
                return Ok(());
            };
            whole.retain(|name, _| COUNTED.contains(&name.as_str()));
            whole
        }
        _ => return Ok(()),
    };
    request.body = Value::Object(body).to_string().into();
    Ok(())
}
