//! HTTP to providers and their token servers.

use std::net::IpAddr;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use http::{HeaderMap, HeaderName, HeaderValue};
use runner_model::error::chain;
use url::{Host, Url};

pub(crate) type Body = BoxStream<'static, Result<Bytes, String>>;
pub(crate) type Response = http::Response<Body>;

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

    pub async fn post(&self, request: Request) -> Result<Response, String> {
        let Request { url, headers, body } = request;
        let sent = self.for_url(&url).post(url).headers(headers).body(body).send();
        let mut received = sent.await.map_err(|error| chain(&error))?;
        let (status, headers) = (received.status(), std::mem::take(received.headers_mut()));
        let chunks = stream::try_unfold(received, async |mut received| {
            Ok(received.chunk().await?.map(|chunk| (chunk, received)))
        });
        let mut response =
            Response::new(chunks.map_err(|error: reqwest::Error| chain(&error)).boxed());
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        Ok(response)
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

/// Reads a body that should be short, such as an error's, and leaves the rest of a long one.
pub(crate) async fn read_short(mut body: Body) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    while bytes.len() < 1 << 20
        && let Some(chunk) = body.try_next().await?
    {
        bytes.extend(chunk);
    }
    Ok(bytes)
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
