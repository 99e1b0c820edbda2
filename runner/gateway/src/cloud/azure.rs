//! Azure's routes. A model's name is that of its deployment.

use runner_model::provider::Api;

use super::{Operation, path, segment};

pub(super) fn url(root: &str, api_version: Option<&str>, operation: &Operation) -> String {
    let path = path(operation);
    match (operation.api, api_version) {
        (Api::Anthropic, _) => format!("{root}/anthropic/v1/{path}"),
        (_, None) => format!("{root}/openai/v1/{path}"),
        (_, Some("preview")) => format!("{root}/openai/v1/{path}?api-version=preview"),
        (Api::OpenaiResponses, Some(version)) => {
            format!("{root}/openai/{path}?api-version={version}")
        }
        (_, Some(version)) => {
            let deployment = segment(operation.model);
            format!("{root}/openai/deployments/{deployment}/{path}?api-version={version}")
        }
    }
}

pub(super) fn key_header(api: Api) -> &'static str {
    if api == Api::Anthropic { "x-api-key" } else { "api-key" }
}
