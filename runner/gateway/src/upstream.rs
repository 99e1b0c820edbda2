//! The connection to a provider.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use runner_model::provider::{Api, Provider};
use runner_model::template::{self, Values};
use serde_json::Value;

use crate::call::Call;
use crate::cloud::{Connection, Credential};
use crate::error::ExchangeError;
use crate::limiter::Limiter;
use crate::routes;
use crate::secrets::Scrubber;
use crate::transport::{Client, Request, Response};

pub(crate) struct Upstream {
    pub provider: Provider,
    /// None on a cloud, whose credential stays in its connection and so out of every sandbox.
    pub key: Option<String>,
    /// The provider's, with their variables filled in.
    headers: Vec<(String, String)>,
    /// The same, of an `agent: http`.
    url: Option<String>,
    cloud: Option<Connection>,
    limiter: Limiter,
    model_limiters: BTreeMap<String, Limiter>,
}

impl Upstream {
    pub fn new(
        provider: &Provider,
        credential: Option<Credential>,
        values: &Values,
        scrubber: &Scrubber,
    ) -> Self {
        let (key, cloud) = match (&provider.cloud, credential) {
            (Some(cloud), credential) => {
                (None, Some(Connection::new(provider, &cloud.platform, credential, scrubber)))
            }
            (None, Some(Credential::Key(key))) => (Some(key), None),
            (None, _) => (None, None),
        };
        let models = provider.limits.models.iter();
        Self {
            limiter: Limiter::new(provider.limits.quota()),
            model_limiters: models.map(|(id, &quota)| (id.clone(), Limiter::new(quota))).collect(),
            provider: provider.clone(),
            key,
            headers: template::fill(&provider.headers, values),
            url: provider.http.as_ref().map(|http| http.url.fill(values)),
            cloud,
        }
    }

    /// The model's own first, where it has one.
    pub fn limiters(&self, model: &str) -> impl Iterator<Item = &Limiter> {
        self.model_limiters.get(model).into_iter().chain([&self.limiter])
    }

    /// The context that a loaded model is served with, if the server will say.
    pub async fn ollama_window(&self, client: &Client, model: &str) -> Option<u64> {
        let root = self.provider.base_url.trim_end_matches('/').trim_end_matches("/v1");
        let mut request =
            client.for_url(root).get(format!("{root}/api/ps")).timeout(Duration::from_secs(10));
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        let loaded: Value =
            serde_json::from_slice(&request.send().await.ok()?.bytes().await.ok()?).ok()?;
        let is_ours = |loaded: &&Value| {
            loaded["name"] == model || loaded["name"] == format!("{model}:latest")
        };
        loaded["models"].as_array()?.iter().find(is_ours)?["context_length"]
            .as_u64()
            .filter(|&window| window > 0)
    }

    /// To an `agent: http`.
    pub fn plain_request(&self, body: Bytes) -> Request {
        let url = self.url.clone().unwrap_or_default();
        let mut request = Request { url, body, ..Request::default() };
        request.set("content-type", "application/json");
        request.set("accept", "application/json");
        self.headers.iter().for_each(|(name, value)| request.set(name, value));
        request
    }

    pub async fn send(
        &self,
        client: &Client,
        call: &Call,
        body: Bytes,
    ) -> Result<Response, ExchangeError> {
        let mut request =
            Request { url: routes::url(&self.provider, call), body, ..Request::default() };
        request.set("content-type", "application/json");
        if call.api == Api::Anthropic {
            request.set("anthropic-version", "2023-06-01");
        }
        match (call.api, &self.key) {
            (_, None) => {}
            (Api::Anthropic, Some(key)) => request.set("x-api-key", key),
            (Api::Gemini, Some(key)) => request.set("x-goog-api-key", key),
            (_, Some(key)) => request.set("authorization", &format!("Bearer {key}")),
        }
        call.headers.iter().chain(&self.headers).for_each(|(name, value)| request.set(name, value));
        match &self.cloud {
            Some(cloud) => cloud.send(client, call, request).await,
            None => client.post(request).await,
        }
    }
}
