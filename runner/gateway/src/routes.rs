//! Where a call is posted: by a sandbox, and by us to a provider or a cloud.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use runner_model::cloud::{BedrockEndpoint, Platform};
use runner_model::provider::{Api, Provider};
use serde_json::Value;

use crate::call::Call;
use crate::dialect::{Endpoint, string};

/// What a sandbox's request asks for.
pub(crate) struct Route {
    pub endpoint: Endpoint,
    pub model: String,
    pub stream: bool,
}

/// None where `path` is no route of `api` that a sandbox is served.
pub(crate) fn read(api: Api, path: &str, body: &Value) -> Option<Route> {
    let (mut model, is_streamed) = (string(&body["model"]), body["stream"] == true);
    let (endpoint, stream) = match (api, path) {
        (Api::Anthropic, "/v1/messages/count_tokens") => (Endpoint::CountTokens, false),
        (Api::Anthropic, "/v1/messages")
        | (Api::OpenaiChat, "/v1/chat/completions")
        | (Api::OpenaiResponses, "/v1/responses") => (Endpoint::Inference, is_streamed),
        (Api::Gemini, _) => {
            let rest = path.strip_prefix("/v1beta/models/").or(path.strip_prefix("/v1/models/"));
            let (named, action) = rest?.rsplit_once(':')?;
            model = named.to_owned();
            match action {
                "generateContent" => (Endpoint::Inference, false),
                "streamGenerateContent" => (Endpoint::Inference, true),
                "countTokens" => (Endpoint::CountTokens, false),
                _ => return None,
            }
        }
        _ => return None,
    };
    Some(Route { endpoint, model, stream })
}

pub(crate) fn url(provider: &Provider, call: &Call) -> String {
    let root = &provider.base_url;
    match provider.cloud.as_ref().map(|cloud| &cloud.platform) {
        None => direct(root, call),
        Some(Platform::Azure { api_version }) => azure(root, api_version.as_deref(), call),
        Some(Platform::Bedrock { endpoint, .. }) => bedrock(root, endpoint, call),
        Some(Platform::Vertex { project, region }) => vertex(root, project, region, call),
    }
}

fn direct(root: &str, call: &Call) -> String {
    let path = path(call);
    match call.api {
        Api::Anthropic => {
            let has_betas = call.headers.iter().any(|(name, _)| name == "anthropic-beta");
            let query = if has_betas { "?beta=true" } else { "" };
            format!("{}/v1/{path}{query}", root.trim_end_matches("/v1"))
        }
        Api::Gemini => {
            let root = root.trim_end_matches("/v1beta");
            format!("{root}/v1beta/models/{}:{}", call.model.id, gemini_action(call))
        }
        Api::OpenaiChat | Api::OpenaiResponses => format!("{root}/{path}"),
    }
}

/// A model's name is that of its deployment.
fn azure(root: &str, api_version: Option<&str>, call: &Call) -> String {
    let path = path(call);
    match (call.api, api_version) {
        (Api::Anthropic, _) => format!("{root}/anthropic/v1/{path}"),
        (_, None) => format!("{root}/openai/v1/{path}"),
        (_, Some("preview")) => format!("{root}/openai/v1/{path}?api-version=preview"),
        (Api::OpenaiResponses, Some(version)) => {
            format!("{root}/openai/{path}?api-version={version}")
        }
        (_, Some(version)) => {
            let deployment = segment(&call.model.id);
            format!("{root}/openai/deployments/{deployment}/{path}?api-version={version}")
        }
    }
}

fn bedrock(root: &str, endpoint: &BedrockEndpoint, call: &Call) -> String {
    let path = path(call);
    match (call.api, endpoint) {
        (Api::Anthropic, BedrockEndpoint::Runtime) => {
            let action = match call.endpoint {
                Endpoint::CountTokens => "count-tokens",
                Endpoint::Inference if call.stream => "invoke-with-response-stream",
                Endpoint::Inference => "invoke",
            };
            format!("{root}/model/{}/{action}", segment(&call.model.id))
        }
        (Api::Anthropic, _) => format!("{root}/anthropic/v1/{path}"),
        _ if root.ends_with("/v1") => format!("{root}/{path}"),
        _ => format!("{root}/openai/v1/{path}"),
    }
}

fn vertex(root: &str, project: &str, region: &str, call: &Call) -> String {
    let place = format!("projects/{project}/locations/{region}");
    let model = segment(&call.model.id);
    match call.api {
        Api::Anthropic => {
            let model =
                if call.endpoint == Endpoint::CountTokens { "count-tokens" } else { &model };
            let action = if call.stream { "streamRawPredict" } else { "rawPredict" };
            format!("{root}/v1/{place}/publishers/anthropic/models/{model}:{action}")
        }
        Api::Gemini => format!(
            "{root}/v1beta1/{place}/publishers/google/models/{model}:{}",
            gemini_action(call)
        ),
        _ => format!("{root}/v1/{place}/endpoints/openapi/{}", path(call)),
    }
}

fn gemini_action(call: &Call) -> &'static str {
    match call.endpoint {
        Endpoint::CountTokens => "countTokens",
        Endpoint::Inference if call.stream => "streamGenerateContent?alt=sse",
        Endpoint::Inference => "generateContent",
    }
}

/// What follows a dialect's `/v1`.
fn path(call: &Call) -> &'static str {
    match (call.api, call.endpoint) {
        (Api::Anthropic, Endpoint::Inference) => "messages",
        (Api::Anthropic, Endpoint::CountTokens) => "messages/count_tokens",
        (Api::OpenaiResponses, _) => "responses",
        (Api::OpenaiChat | Api::Gemini, _) => "chat/completions",
    }
}

/// A model's name as one segment of a path. Bedrock's can be an ARN, with a slash in it.
fn segment(model: &str) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':').remove(b'@');
    utf8_percent_encode(model, ESCAPED).to_string()
}
