//! Azure, Bedrock and Vertex. Each takes a request in a dialect that we know, in a wrapping of its own.

mod azure;
mod bedrock;
mod claude;
mod credential;
mod event_stream;
mod google;
mod oauth;
#[cfg(test)]
mod tests;
mod vertex;

use std::time::SystemTime;

use http::StatusCode;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use runner_model::cloud::{BedrockEndpoint, Platform};
use runner_model::provider::{Api, Provider};
use serde_json::{Map, Value, json};

pub use credential::{AccessKey, Credential};
pub use google::read_google_credentials;
pub use oauth::Grant;

use crate::dialect::Endpoint;
use crate::secrets::Scrubber;
use crate::transport::{self, Client, Request, Response};
use claude::Betas;
use oauth::{TokenError, Tokens};

/// What a call asks for, apart from its body.
pub(crate) struct Operation<'a> {
    pub api: Api,
    pub endpoint: Endpoint,
    pub model: &'a str,
    pub stream: bool,
}

/// A provider on a cloud.
pub(crate) struct Connection {
    platform: Platform,
    base_url: String,
    /// None in a run that calls no provider.
    credential: Option<Credential>,
    tokens: Tokens,
    betas: Betas,
}

impl Connection {
    /// `scrubber` is told each token that is issued.
    pub fn new(
        provider: &Provider,
        platform: &Platform,
        credential: Option<Credential>,
        scrubber: &Scrubber,
    ) -> Self {
        Self {
            platform: platform.clone(),
            base_url: provider.base_url.clone(),
            credential,
            tokens: Tokens::new(scrubber.clone()),
            betas: Betas::new(&provider.headers),
        }
    }

    /// Takes the request as the dialect's own provider would, without a key, and answers as it would.
    pub async fn send(
        &self,
        client: &Client,
        operation: &Operation<'_>,
        mut request: Request,
    ) -> Result<Response, String> {
        self.adapt(operation, &mut request)?;
        let response = self.post(client, operation.api, request).await?;
        match self.platform {
            Platform::Bedrock { .. } => bedrock::read(operation, response).await,
            Platform::Azure { .. } | Platform::Vertex { .. } => Ok(response),
        }
    }

    fn adapt(&self, operation: &Operation, request: &mut Request) -> Result<(), String> {
        let root = &self.base_url;
        match &self.platform {
            Platform::Azure { api_version } => {
                request.url = azure::url(root, api_version.as_deref(), operation);
                Ok(())
            }
            Platform::Bedrock { endpoint: BedrockEndpoint::Runtime, .. }
                if operation.api == Api::Anthropic =>
            {
                self.betas.keep(claude::BEDROCK_BETAS, request);
                bedrock::invoke(root, operation, request)
            }
            Platform::Bedrock { .. } => {
                self.betas.keep(claude::MANTLE_BETAS, request);
                request.url = bedrock::url(root, operation);
                Ok(())
            }
            Platform::Vertex { project, region } => {
                self.betas.keep(claude::VERTEX_BETAS, request);
                request.url = vertex::url(root, project, region, operation);
                vertex::adapt(operation, request)
            }
        }
    }

    async fn post(
        &self,
        client: &Client,
        api: Api,
        mut request: Request,
    ) -> Result<Response, String> {
        match (&self.credential, &self.platform) {
            (Some(Credential::Grant(grant)), _) => {
                return match self.post_with_token(client, grant, request).await {
                    Ok(response) => Ok(response),
                    Err(TokenError::Refused(cause)) => Ok(unauthorized(&cause)),
                    Err(TokenError::Passing(cause)) => Err(cause),
                };
            }
            (Some(Credential::AccessKey(key)), Platform::Bedrock { region, endpoint }) => {
                bedrock::sign(&mut request, key, region, endpoint.service(), SystemTime::now())?
            }
            (Some(Credential::Key(key)), Platform::Azure { .. }) => {
                request.set(azure::key_header(api), key)
            }
            (Some(Credential::Key(token) | Credential::Token(token)), _) => {
                request.set("authorization", &format!("Bearer {token}"))
            }
            (Some(Credential::AccessKey(_)) | None, _) => {
                return Ok(unauthorized("there is no credential for this cloud"));
            }
        }
        client.post(request).await
    }

    /// A token can end before its time, so a call that is refused gets one more try with a new one.
    async fn post_with_token(
        &self,
        client: &Client,
        grant: &Grant,
        mut request: Request,
    ) -> Result<Response, TokenError> {
        if let Some(project) = grant.quota_project() {
            request.set("x-goog-user-project", project);
        }
        let mut refused = None;
        loop {
            let token = self.tokens.get(client, grant, refused.as_deref()).await?;
            request.set("authorization", &format!("Bearer {token}"));
            let response = client.post(request.clone()).await.map_err(TokenError::Passing)?;
            if response.status() != StatusCode::UNAUTHORIZED || refused.is_some() {
                return Ok(response);
            }
            refused = Some(token);
        }
    }
}

/// As a provider answers a bad key, which stops the run.
fn unauthorized(cause: &str) -> Response {
    let mut response =
        Response::new(transport::body_of(error("authentication_error", cause).to_string()));
    *response.status_mut() = StatusCode::UNAUTHORIZED;
    response
}

/// Every dialect's clients read this shape.
fn error(kind: &str, message: &str) -> Value {
    json!({"type": "error", "error": {"type": kind, "message": message}})
}

/// A model's name as one segment of a path. Bedrock's can be an ARN, with a slash in it.
fn segment(model: &str) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':').remove(b'@');
    utf8_percent_encode(model, ESCAPED).to_string()
}

/// What follows a dialect's `/v1`.
fn path(operation: &Operation) -> &'static str {
    match (operation.api, operation.endpoint) {
        (Api::Anthropic, Endpoint::Inference) => "messages",
        (Api::Anthropic, Endpoint::CountTokens) => "messages/count_tokens",
        (Api::OpenaiResponses, _) => "responses",
        (Api::OpenaiChat | Api::Gemini, _) => "chat/completions",
    }
}

type Fields = Map<String, Value>;

fn fields(request: &Request) -> Result<Fields, String> {
    serde_json::from_slice(&request.body)
        .map_err(|error| format!("the request is not a JSON object: {error}"))
}
