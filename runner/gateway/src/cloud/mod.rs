//! Azure, Bedrock and Vertex. Each takes a request in a dialect that we know, in a wrapping of its own.

mod bedrock;
mod claude;
mod credential;
pub mod event_stream;
mod google;
mod oauth;
mod service_account;
#[cfg(test)]
mod tests;
mod vertex;

use runner_model::cloud::{BedrockEndpoint, Platform};
use runner_model::provider::{Api, Provider};
use serde_json::Value;

pub use credential::{AccessKey, Credential};
pub use google::{CredentialsError, read_google_credentials};
pub use oauth::Grant;

use crate::call::Call;
use crate::error::ExchangeError;
use crate::secrets::Scrubber;
use crate::transport::{Client, Request, Response};
use claude::Betas;
use oauth::Tokens;

/// A provider on a cloud.
pub(crate) struct Connection {
    platform: Platform,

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

            credential,
            tokens: Tokens::new(scrubber.clone()),
            betas: Betas::new(&provider.headers),
        }
    }

    /// Takes the request as the dialect's own provider would, without a key, and answers as it would.
    pub async fn send(
        &self,
        client: &Client,
        call: &Call,
        mut request: Request,
    ) -> Result<Response, ExchangeError> {
        if let Some(body) = self.adapt(call, &mut request) {
            request.body = body.to_string().into();
        }
        let response = match self.post(client, call.api, request).await {
            Err(ExchangeError::Token(error)) if error.is_refusal() => {
                unauthorized(&error.to_string())
            }
            response => response?,
        };
        match self.platform {
            Platform::Bedrock { .. } => bedrock::read(call.endpoint, response).await,
            Platform::Azure { .. } | Platform::Vertex { .. } => Ok(response),
        }
    }

    /// Changes the headers, and returns the body if the cloud takes another than the call's.
    fn adapt(&self, call: &Call, request: &mut Request) -> Option<Value> {
        match &self.platform {
            Platform::Azure { .. } => None,
            Platform::Bedrock { endpoint: BedrockEndpoint::Runtime, .. }
                if call.api == Api::Anthropic =>
            {
                self.betas.keep(claude::BEDROCK_BETAS, request);
                Some(bedrock::invoke(call.endpoint, &call.body, request))
            }
            Platform::Bedrock { .. } => {
                self.betas.keep(claude::MANTLE_BETAS, request);
                None
            }
            Platform::Vertex { .. } => {
                self.betas.keep(claude::VERTEX_BETAS, request);
                vertex::body(call, request)
            }
        }
    }

    async fn post(
        &self,
        client: &Client,
        api: Api,
        mut request: Request,
    ) -> Result<Response, ExchangeError> {
        match (&self.credential, &self.platform) {
            (Some(Credential::Grant(grant)), _) => {
                return self.post_with_token(client, grant, request).await;
            }
            (Some(Credential::AccessKey(key)), Platform::Bedrock { region, endpoint }) => {
                bedrock::sign(&mut request, key, region, endpoint.service())
                    .map_err(ExchangeError::Signing)?
            }
            (Some(Credential::Key(key)), Platform::Azure { .. }) => {
                request.set(if api == Api::Anthropic { "x-api-key" } else { "api-key" }, key)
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
    ) -> Result<Response, ExchangeError> {
        if let Some(project) = &grant.quota_project {
            request.set("x-goog-user-project", project);
        }
        let mut refused = None;
        loop {
            let token = self.tokens.get(client, grant, refused.as_deref()).await?;
            request.set("authorization", &format!("Bearer {token}"));
            let response = client.post(request.clone()).await?;
            if response.status != 401 || refused.is_some() {
                return Ok(response);
            }
            refused = Some(token);
        }
    }
}

/// As a provider answers a bad key, which stops the run.
fn unauthorized(cause: &str) -> Response {
    Response::new(401, claude::error("authentication_error", cause).to_string())
}
