//! Bedrock's requests, its signature, and its answers in the form that the dialects know.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{self, SignableBody, SignableRequest, SigningSettings};
use aws_sigv4::sign::v4;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use serde_json::{Value, json};

use super::claude::{self, Fields, error};
use super::credential::AccessKey;
use super::event_stream;
use crate::dialect::Endpoint;
use crate::error::{BoxError, ExchangeError};
use crate::transport::{self, Request, Response};

const ANTHROPIC_VERSION: &str = "bedrock-2023-05-31";
const EVENT_STREAM: &str = "application/vnd.amazon.eventstream";
/// With the status 400, these say that no call to the model can work.
const NO_SUCH_MODEL: [&str; 2] = ["model identifier is invalid", "with on-demand throughput"];

/// Makes a request of Anthropic's one for InvokeModel, or for CountTokens.
pub(super) fn invoke(endpoint: Endpoint, body: &Value, request: &mut Request) -> Value {
    let mut body = claude::body(body, request, ANTHROPIC_VERSION);
    body.shift_remove("model");
    body.shift_remove("stream");
    move_betas(request, &mut body);
    drop_what_changes_nothing(&mut body);
    request.set("accept", "application/json");
    if endpoint == Endpoint::CountTokens { for_counting(body) } else { body.into() }
}

fn move_betas(request: &mut Request, body: &mut Fields) {
    let mut betas: Vec<Value> =
        body.get("anthropic_beta").and_then(Value::as_array).cloned().unwrap_or_default();
    for beta in claude::betas(request).into_iter().map(Value::from) {
        if !betas.contains(&beta) {
            betas.push(beta);
        }
    }
    request.headers.remove(claude::BETA_HEADER);
    if !betas.is_empty() {
        body.insert("anthropic_beta".to_owned(), betas.into());
    }
}

/// InvokeModel refuses an edit that keeps all thinking, and a hint on how to stream a tool's input.
fn drop_what_changes_nothing(body: &mut Fields) {
    let edits = body.get_mut("context_management").and_then(|field| field.get_mut("edits"));
    if let Some(Value::Array(edits)) = edits {
        edits.retain(|edit| !(edit["type"] == "clear_thinking_20251015" && edit["keep"] == "all"));
        if edits.is_empty() {
            body.shift_remove("context_management");
        }
    }
    let tools = body.get_mut("tools").and_then(Value::as_array_mut).into_iter().flatten();
    for tool in tools.filter_map(Value::as_object_mut) {
        tool.shift_remove("eager_input_streaming");
    }
}

/// What is counted has to be a valid request, so it needs room for more than its thinking.
fn for_counting(mut body: Fields) -> Value {
    let thinking = body.get("thinking").and_then(|thinking| thinking["budget_tokens"].as_u64());
    body.entry("max_tokens").or_insert(thinking.unwrap_or(0).saturating_add(1024).into());
    json!({"input": {"invokeModel": {"body": STANDARD.encode(Value::from(body).to_string())}}})
}

/// Only the content's type is signed with the rest, since a proxy may rewrite an agent's other headers.
pub(super) fn sign(
    request: &mut Request,
    key: &AccessKey,
    region: &str,
    service: &str,
) -> Result<(), BoxError> {
    // What is signed must be the address as it is sent, with its host in small letters.
    let url = url::Url::parse(&request.url)?;
    let identity =
        Credentials::new(&key.id, &key.secret, key.session_token.clone(), None, "manifest").into();
    let params = v4::SigningParams::builder()
        .identity(&identity)
        .region(region)
        .name(service)
        .time(SystemTime::now())
        .settings(SigningSettings::default())
        .build()?;
    let headers = request.header("content-type").map(|kind| ("content-type", kind)).into_iter();
    let body = SignableBody::Bytes(&request.body);
    let signable = SignableRequest::new("POST", url.as_str(), headers, body)?;
    let signed = http_request::sign(signable, &params.into())?;
    signed.output().headers().for_each(|(name, value)| request.set(name, value));
    Ok(())
}

pub(super) async fn read(
    endpoint: Endpoint,
    mut response: Response,
) -> Result<Response, ExchangeError> {
    if response.status != 200 {
        let text = String::from_utf8_lossy(&response.short_body().await?).into_owned();
        let exception = response.header("x-amzn-errortype").and_then(|name| name.split(':').next());
        let (status, text) = refusal(response.status, exception, text);
        (response.status, response.body) = (status, transport::body_of(text));
    } else if response.has_type(EVENT_STREAM) {
        response.body = event_stream::as_server_sent_events(response.body);
        return Ok(response.streamed());
    } else if endpoint == Endpoint::CountTokens {
        let mut count: Value =
            serde_json::from_slice(&response.short_body().await?).unwrap_or_default();
        if let Some(tokens) = count.get("inputTokens") {
            count = json!({"input_tokens": tokens});
        }
        response.body = transport::body_of(count.to_string());
    }
    Ok(response)
}

/// AWS's own errors, with the status and the body that another provider would give them.
pub(super) fn refusal(status: u16, exception: Option<&str>, body: String) -> (u16, String) {
    let fields: Value = serde_json::from_str(&body).unwrap_or_default();
    let message = fields["message"].as_str().or(fields["Message"].as_str());
    let Some(message) = message.filter(|_| fields["error"].is_null()) else {
        return (status, body);
    };
    let status = match status {
        // A bad signature, an expired session and a missing permission alike.
        403 => 401,
        400 if NO_SUCH_MODEL.iter().any(|phrase| message.contains(phrase)) => 404,
        // The model failed on its side.
        424 => 502,
        _ => status,
    };
    let message = claude::reworded(message);
    let message = exception.map_or(message.clone(), |name| format!("{name}: {message}"));
    let kind = match status {
        401 => "authentication_error",
        404 => "not_found_error",
        429 => "rate_limit_error",
        408 | 500.. => "api_error",
        _ => "invalid_request_error",
    };
    (status, error(kind, &message).to_string())
}
