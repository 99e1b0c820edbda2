//! HTTP to providers and their token servers.

use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use http::{HeaderMap, HeaderName, HeaderValue};
use http_body_util::BodyExt;
use serde_json::Value;
use url::{Host, Url};

use crate::call::Call;
use crate::error::{ExchangeError, MAX_BODY_BYTES};
use crate::sse::{self, EVENT_STREAM};

pub(crate) type Body = BoxStream<'static, Result<Bytes, ExchangeError>>;

/// A POST.
#[derive(Clone, Default)]
pub(crate) struct Request {
    pub url: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Request {
    /// Names and values are checked where they are read, so none is left out here.
    pub fn set(&mut self, name: &str, value: &str) {
        if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
            self.headers.insert(name, value);
        }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

/// A provider's answer, or one from our own side, before its body is read.
pub(crate) struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Body,
}

impl Response {
    pub fn new(status: u16, body: String) -> Self {
        Self { status, headers: HeaderMap::new(), body: body_of(body) }
    }

    /// Streamed if the call asked for that.
    pub fn made(call: &Call, status: u16, body: &Value) -> Self {
        match call.stream && status == 200 && call.is_inference() {
            true => Self::new(status, sse::encode(&call.dialect.write_stream(body))).streamed(),
            false => Self::new(status, body.to_string()),
        }
    }

    pub fn streamed(mut self) -> Self {
        self.headers.insert("content-type", HeaderValue::from_static(EVENT_STREAM));
        self
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn has_type(&self, kind: &str) -> bool {
        self.header("content-type").is_some_and(|found| found.starts_with(kind))
    }

    pub fn retry_after(&self) -> Option<Duration> {
        let exact = |ms: &str| Duration::try_from_secs_f64(ms.parse::<f64>().ok()? / 1e3).ok();
        let exact = self.header("retry-after-ms").and_then(exact);
        exact.or_else(|| retry_after(self.header("retry-after")?, SystemTime::now()))
    }

    pub async fn whole_body(&mut self) -> Result<Vec<u8>, ExchangeError> {
        let body = self.read_past(MAX_BODY_BYTES).await?;
        if body.len() > MAX_BODY_BYTES { Err(ExchangeError::TooLarge) } else { Ok(body) }
    }

    /// Reads a body that should be short, such as an error's, and leaves the rest of a long one.
    pub async fn short_body(&mut self) -> Result<Vec<u8>, ExchangeError> {
        self.read_past(1 << 20).await
    }

    async fn read_past(&mut self, length: usize) -> Result<Vec<u8>, ExchangeError> {
        let mut bytes = Vec::new();
        while bytes.len() <= length
            && let Some(chunk) = self.body.try_next().await?
        {
            bytes.extend(chunk);
        }
        Ok(bytes)
    }
}

fn retry_after(value: &str, now: SystemTime) -> Option<Duration> {
    match value.trim().parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => httpdate::parse_http_date(value).ok()?.duration_since(now).ok(),
    }
}

pub(crate) struct Client {
    /// Goes by `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`.
    remote: reqwest::Client,
    /// A proxy's loopback is not ours.
    local: reqwest::Client,
}

impl Client {
    pub fn new() -> reqwest::Result<Self> {
        Ok(Self { remote: build(false)?, local: build(true)? })
    }

    pub fn for_url(&self, url: &str) -> &reqwest::Client {
        if is_local(url) { &self.local } else { &self.remote }
    }

    pub async fn post(&self, request: Request) -> Result<Response, ExchangeError> {
        let Request { url, headers, body } = request;
        let mut received = self.for_url(&url).post(url).headers(headers).body(body).send().await?;
        let (status, headers) =
            (received.status().as_u16(), std::mem::take(received.headers_mut()));
        let body = reqwest::Body::from(received).into_data_stream().err_into().boxed();
        Ok(Response { status, headers, body })
    }
}

/// For one server alone.
pub(crate) fn client_for(url: &str) -> reqwest::Result<reqwest::Client> {
    build(is_local(url))
}

fn build(is_local: bool) -> reqwest::Result<reqwest::Client> {
    let builder = reqwest::Client::builder()
        // A redirect would carry the key to another host.
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(20))
        .user_agent(concat!("runner/", env!("CARGO_PKG_VERSION")));
    if is_local { builder.no_proxy() } else { builder }.build()
}

pub(crate) fn body_of(text: String) -> Body {
    stream::iter([Ok(text.into())]).boxed()
}

/// Servers print `0.0.0.0` as their address, and a connection to it stays on this machine.
fn is_local(url: &str) -> bool {
    let is_ours =
        |address: IpAddr| address.to_canonical().is_loopback() || address.is_unspecified();
    Url::parse(url).is_ok_and(|url| match url.host() {
        Some(Host::Domain(name)) => {
            name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
        }
        Some(Host::Ipv4(address)) => is_ours(address.into()),
        Some(Host::Ipv6(address)) => is_ours(address.into()),
        None => false,
    })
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

    #[test]
    fn only_this_machine_is_local() {
        let local = |host: &str| is_local(&format!("http://{host}:8000/v1"));
        for host in ["127.0.0.1", "127.8.0.1", "LocalHost", "llm.localhost", "[::1]", "0.0.0.0"] {
            assert!(local(host), "{host}");
        }
        for host in ["localhost.example", "notlocalhost", "127.0.0.1.example", "192.0.2.1"] {
            assert!(!local(host), "{host}");
        }
    }
}
