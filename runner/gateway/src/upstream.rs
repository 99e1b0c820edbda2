//! The connection to a provider, and what its refusals mean.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use runner_spec::error::chain;
use runner_spec::provider::Provider;
use serde_json::Value;

use crate::call::Call;
use crate::dialect::Endpoint;
use crate::limiter::Limiter;
use crate::sse::Event;

/// A reply that is not streamed can take this long to begin.
const SILENCE: Duration = Duration::from_secs(900);
pub(crate) const MAX_BODY_BYTES: usize = 64 << 20;
const MAX_PAUSE: Duration = Duration::from_secs(300);

pub(crate) struct Upstream {
    pub provider: Provider,
    pub key: Option<String>,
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

pub(crate) fn client() -> reqwest::Result<reqwest::Client> {
    // A redirect would carry the key to another host.
    let builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    builder
        .connect_timeout(Duration::from_secs(20))
        .read_timeout(SILENCE)
        .user_agent(concat!("runner/", env!("CARGO_PKG_VERSION")))
        .build()
}

impl Upstream {
    pub fn new(provider: &Provider, key: Option<String>) -> Self {
        let models = provider.limits.models.iter();
        Self {
            limiter: Limiter::new(provider.limits.quota()),
            model_limiters: models.map(|(id, &quota)| (id.clone(), Limiter::new(quota))).collect(),
            provider: provider.clone(),
            key,
        }
    }

    /// The model's own first, where it has one.
    pub fn limiters(&self, model: &str) -> impl Iterator<Item = &Limiter> {
        self.model_limiters.get(model).into_iter().chain([&self.limiter])
    }

    /// The context that a loaded model is served with, if the server will say.
    pub async fn ollama_window(&self, client: &reqwest::Client, model: &str) -> Option<u64> {
        let root = self.provider.base_url.trim_end_matches('/').trim_end_matches("/v1");
        let mut request = client.get(format!("{root}/api/ps")).timeout(Duration::from_secs(10));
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
        client: &reqwest::Client,
        call: &Call,
        body: Bytes,
    ) -> Result<Response, String> {
        let mut headers = HeaderMap::new();
        let mut set = |name: &str, value: &str| {
            if let (Ok(name), Ok(value)) =
                (HeaderName::try_from(name), HeaderValue::try_from(value))
            {
                headers.insert(name, value);
            }
        };
        set("content-type", "application/json");
        call.dialect.headers(self.key.as_deref()).iter().for_each(|(name, value)| set(name, value));
        call.headers.iter().for_each(|(name, value)| set(name, value));
        self.provider.headers.iter().for_each(|(name, value)| set(name, value));

        let url = call.dialect.url(&self.provider.base_url, call);
        let response = client
            .post(url)
            .headers(headers)
            .body(body)
            .send()
            .await
            .map_err(|error| chain(&error))?;
        let header =
            |name: &str| response.headers().get(name).and_then(|value| value.to_str().ok());
        Ok(Response {
            status: response.status().as_u16(),
            is_event_stream: header(header::CONTENT_TYPE.as_str())
                .is_some_and(|kind| kind.starts_with("text/event-stream")),
            retry_after: header("retry-after")
                .and_then(|value| retry_after(value, SystemTime::now())),
            body: stream::try_unfold(response, async |mut response| {
                Ok(response
                    .chunk()
                    .await
                    .map_err(|error| chain(&error))?
                    .map(|chunk| (chunk, response)))
            })
            .boxed(),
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

/// How long to wait after a call's `failures`th failure.
pub(crate) fn backoff(failures: u32, retry_after: Option<Duration>) -> Duration {
    let doubling = Duration::from_millis(250) * 2_u32.pow(failures.min(7));
    retry_after.unwrap_or(doubling).min(MAX_PAUSE)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    /// Worth repeating.
    Passing,
    /// The key or the account is at fault, so every other call would fail too.
    Account,
    /// The conversation outgrew the model's context.
    Overflow,
    /// Something else is wrong with this request.
    Request,
}

/// As Ollama and llama.cpp say it. It is the model's doing and no outage, whatever the status.
pub(crate) fn is_broken_tool_call(body: &str) -> bool {
    let body = body.to_lowercase();
    ["error parsing tool call", "failed to parse tool call"]
        .iter()
        .any(|phrase| body.contains(phrase))
}

/// Begins the cause of a failure that is in the provider's own words.
pub(crate) const SENT_ERROR: &str = "the provider sent an error: ";

/// For a failure that has no status. It goes by the text alone, which is all that a recording keeps.
pub(crate) fn classify_cause(cause: &str) -> Refusal {
    let Some(error) = cause.strip_prefix(SENT_ERROR) else { return Refusal::Passing };
    let code = error.split_once("\"code\":").and_then(|(_, rest)| rest.get(..3)?.parse().ok());
    let is_throttled = error.to_lowercase().replace('_', " ").contains("rate limit");
    classify(code.unwrap_or(if is_throttled { 429 } else { 400 }), error)
}

pub(crate) fn classify(status: u16, body: &str) -> Refusal {
    let body = body.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
    let overflow = [
        "prompt is too long",
        "context length",
        "context_length",
        "context window",
        "context size",
        "context limit",
        "input token count",
    ];
    match status {
        401 | 402 => Refusal::Account,
        // Some providers also answer 403 to one request whose content they flag.
        403 if says(&[
            "permission",
            "api key",
            "api_key",
            "billing",
            "credit",
            "limit exceeded",
        ]) =>
        {
            Refusal::Account
        }
        400..500
            if says(&[
                "insufficient_quota",
                "credit balance is too low",
                "usage limits",
                "api_key_invalid",
            ]) =>
        {
            Refusal::Account
        }
        400 | 413 | 422 if says(&overflow) => Refusal::Overflow,
        500 if is_broken_tool_call(&body) => Refusal::Request,
        408 | 409 | 429 | 500.. => Refusal::Passing,
        _ => Refusal::Request,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refusals_are_told_apart() {
        assert_eq!(classify(429, "slow down"), Refusal::Passing);
        assert_eq!(classify(529, ""), Refusal::Passing);
        assert_eq!(classify(403, "PERMISSION_DENIED"), Refusal::Account);
        assert_eq!(classify(403, "Your input was flagged"), Refusal::Request);
        assert_eq!(classify(429, r#"{"code":"insufficient_quota"}"#), Refusal::Account);
        assert_eq!(classify(400, "Prompt is too long: 201000 tokens"), Refusal::Overflow);
        assert_eq!(classify(404, "no such model"), Refusal::Request);
    }

    #[test]
    fn only_the_providers_own_words_tell_what_a_failure_with_no_status_is() {
        let sent = |error| classify_cause(&format!("{SENT_ERROR}{error}"));
        assert_eq!(sent(r#"{"code":"context_length_exceeded"}"#), Refusal::Overflow);
        assert_eq!(sent(r#"{"code":429,"message":"input token count"}"#), Refusal::Passing);
        assert_eq!(
            sent(r#"{"type":"rate_limit","message":"input token count"}"#),
            Refusal::Passing
        );
        assert_eq!(classify_cause("not a reply: My context window is"), Refusal::Passing);
    }

    #[test]
    fn retry_after_is_seconds_or_a_date_and_is_bounded() {
        let now = SystemTime::UNIX_EPOCH;
        assert_eq!(retry_after("1.5", now), Some(Duration::from_millis(1500)));
        assert_eq!(retry_after("Thu, 01 Jan 1970 00:00:07 GMT", now), Some(Duration::from_secs(7)));
        assert_eq!(retry_after("-1", now), None);
        assert_eq!(backoff(1, retry_after("99999999", now)), MAX_PAUSE);
        assert_eq!(backoff(u32::MAX, None), Duration::from_secs(32));
    }
}
