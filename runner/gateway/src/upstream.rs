//! The connection to a provider.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use http::header;
use runner_model::provider::Provider;
use runner_model::template::{self, Values};
use serde_json::Value;

use crate::call::Call;
use crate::cloud::{Connection, Credential, Operation};
use crate::dialect::Endpoint;
use crate::limiter::Limiter;
use crate::secrets::Scrubber;
use crate::sse::Event;
use crate::transport::{Client, Request};

pub(crate) const MAX_BODY_BYTES: usize = 64 << 20;

pub(crate) struct Upstream {
    pub provider: Provider,
    /// None on a cloud, whose credential stays in its connection and so out of every sandbox.
    pub key: Option<String>,
    /// The provider's, with their variables filled in.
    headers: Vec<(String, String)>,
    cloud: Option<Connection>,
    limiter: Limiter,
    model_limiters: BTreeMap<String, Limiter>,
}

/// A provider's answer, or the stand-in's, before its body is read.
pub(crate) struct Response {
    pub status: u16,
    pub is_event_stream: bool,
    pub retry_after: Option<Duration>,
    pub body: BoxStream<'static, Result<Bytes, String>>,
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

    pub async fn send(
        &self,
        client: &Client,
        call: &Call,
        body: Bytes,
    ) -> Result<Response, String> {
        let url = call.dialect.url(&self.provider.base_url, call);
        let mut request = Request { url, body, ..Request::default() };
        let mut set = |name: &str, value: &str| request.set(name, value);
        set("content-type", "application/json");
        call.dialect.headers(self.key.as_deref()).iter().for_each(|(name, value)| set(name, value));
        call.headers.iter().for_each(|(name, value)| set(name, value));
        self.headers.iter().for_each(|(name, value)| set(name, value));

        let response = match &self.cloud {
            Some(cloud) => {
                let (api, endpoint, stream) = (call.api, call.endpoint, call.stream);
                let operation = Operation { api, endpoint, model: &call.model.id, stream };
                cloud.send(client, &operation, request).await?
            }
            None => client.post(request).await?,
        };
        let header =
            |name: &str| response.headers().get(name).and_then(|value| value.to_str().ok());
        Ok(Response {
            status: response.status().as_u16(),
            is_event_stream: header(header::CONTENT_TYPE.as_str())
                .is_some_and(|kind| kind.starts_with("text/event-stream")),
            retry_after: header("retry-after-ms")
                .and_then(|value| {
                    Duration::try_from_secs_f64(value.parse::<f64>().ok()? / 1e3).ok()
                })
                .or_else(|| retry_after(header("retry-after")?, SystemTime::now())),
            body: response.into_body(),
        })
    }
}

impl Response {
    /// An answer from our own side, streamed if the call asked for that.
    pub fn made(call: &Call, status: u16, body: &Value) -> Self {
        let is_event_stream = call.stream && status == 200 && call.endpoint == Endpoint::Inference;
        let body = match is_event_stream {
            true => call.dialect.write_stream(body).iter().map(Event::encode).collect(),
            false => body.to_string(),
        };
        Self {
            status,
            is_event_stream,
            retry_after: None,
            body: stream::iter([Ok(body.into())]).boxed(),
        }
    }

    pub async fn whole_body(&mut self) -> Result<Vec<u8>, String> {
        let mut body = Vec::new();
        while let Some(chunk) = self.body.next().await {
            body.extend(chunk?);
            if body.len() > MAX_BODY_BYTES {
                return Err(format!("the reply is over {} MiB", MAX_BODY_BYTES >> 20));
            }
        }
        Ok(body)
    }
}

fn retry_after(value: &str, now: SystemTime) -> Option<Duration> {
    match value.trim().parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => httpdate::parse_http_date(value).ok()?.duration_since(now).ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = SystemTime::UNIX_EPOCH;
        assert_eq!(retry_after("1.5", now), Some(Duration::from_millis(1500)));
        assert_eq!(retry_after("Thu, 01 Jan 1970 00:00:07 GMT", now), Some(Duration::from_secs(7)));
        assert_eq!(retry_after("-1", now), None);
    }
}
