//! Makes the requests that the allowlist lets out, on the sandbox's behalf.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures::{TryStreamExt, stream};
use http::request::Parts;
use http::{HeaderMap, Response, header};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use runner_model::allow::{Allowed, Host, Reach, WEB_PORTS, allows, may_reach};
use runner_model::error::chain;

use crate::serve::Body;

const HOP_BY_HOP: [&str; 8] = [
    "connection",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

pub(crate) struct AllowedHosts {
    list: Arc<[Allowed]>,
    grants_wishes: bool,
    /// One for each port, since a resolver is not told the port.
    clients: BTreeMap<u16, reqwest::Client>,
}

pub(super) enum Blocked {
    /// By us, as when the name leads only to addresses that the allowlist does not name.
    Refused(String),
    Failed(String),
}

#[derive(Debug, thiserror::Error)]
#[error(
    "it resolves to a private, loopback or link-local address that `network.allow` does not name"
)]
struct InnerAddress;

/// The addresses that it checks are the ones connected to, so a second answer from DNS changes nothing.
struct Guarded {
    list: Arc<[Allowed]>,
    port: u16,
}

impl Resolve for Guarded {
    fn resolve(&self, name: Name) -> Resolving {
        let (list, port) = (Arc::clone(&self.list), self.port);
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), port)).await?;
            let open: Vec<SocketAddr> =
                found.filter(|address| may_reach(&list, address.ip(), port)).collect();
            if open.is_empty() {
                return Err(InnerAddress.into());
            }
            Ok(Box::new(open.into_iter()) as Addrs)
        })
    }
}

impl AllowedHosts {
    /// With `grants_wishes`, a task also reaches what it asks for.
    pub fn new(list: &[Allowed], grants_wishes: bool) -> reqwest::Result<Option<Self>> {
        let list: Arc<[Allowed]> = list.into();
        let mut clients = BTreeMap::new();
        for port in list
            .iter()
            .flat_map(Allowed::ports)
            .chain(WEB_PORTS.into_iter().filter(|_| grants_wishes))
        {
            if let std::collections::btree_map::Entry::Vacant(slot) = clients.entry(port) {
                // A proxy would resolve names itself, and a redirect must come back through the list.
                let client = reqwest::Client::builder()
                    .no_proxy()
                    .redirect(reqwest::redirect::Policy::none())
                    .connect_timeout(Duration::from_secs(20))
                    .dns_resolver(Arc::new(Guarded { list: Arc::clone(&list), port }));
                slot.insert(client.build()?);
            }
        }
        Ok((!clients.is_empty()).then_some(Self { list, grants_wishes, clients }))
    }

    pub fn list(&self) -> &[Allowed] {
        &self.list
    }

    pub(super) fn grants(&self, wish: &Reach, host: &Host, port: u16) -> bool {
        self.grants_wishes && wish.covers(host, port)
    }

    /// The way to a host, if the list has it or `wish` is granted.
    pub(super) fn route(
        &self,
        scheme: &str,
        host: &str,
        port: u16,
        wish: &Reach,
    ) -> Option<Route<'_>> {
        let host = Host::parse(host)
            .filter(|host| allows(&self.list, host, port) || self.grants(wish, host, port))?;
        Some(Route {
            client: self.clients.get(&port)?,
            origin: format!("{scheme}://{host}:{port}"),
        })
    }
}

pub(super) struct Route<'a> {
    client: &'a reqwest::Client,
    origin: String,
}

impl Route<'_> {
    pub fn url(&self, head: &Parts) -> String {
        let path = head.uri.path_and_query().map_or("/", |path| path.as_str());
        format!("{}/{}", self.origin, path.strip_prefix('/').unwrap_or(path))
    }

    pub async fn forward(&self, head: &Parts, body: Vec<u8>) -> Result<Response<Body>, Blocked> {
        let mut headers = end_to_end(&head.headers);
        for name in [header::HOST, header::EXPECT] {
            headers.remove(name);
        }
        let request =
            self.client.request(head.method.clone(), self.url(head)).headers(headers).body(body);
        let answer = request.send().await.map_err(|error| {
            let mut causes =
                std::iter::successors(Some(&error as &dyn std::error::Error), |cause| {
                    cause.source()
                });
            match causes.any(|cause| cause.is::<InnerAddress>()) {
                true => Blocked::Refused(InnerAddress.to_string()),
                false => Blocked::Failed(chain(&error)),
            }
        })?;
        let (status, headers) = (answer.status(), end_to_end(answer.headers()));
        let frames = stream::try_unfold(answer, async |mut answer| {
            reqwest::Result::Ok(answer.chunk().await?.map(|chunk| (Frame::data(chunk), answer)))
        });
        let mut response =
            Response::new(StreamBody::new(frames.map_err(std::io::Error::other)).boxed_unsync());
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        Ok(response)
    }
}

fn end_to_end(headers: &HeaderMap) -> HeaderMap {
    let mut headers = headers.clone();
    for name in HOP_BY_HOP {
        headers.remove(name);
    }
    headers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_name_that_leads_to_an_unnamed_inner_address_is_not_resolved() {
        let resolves = async |entry: &str| {
            let list = [Allowed::try_from(entry.to_owned()).unwrap()].into();
            let found = Guarded { list, port: 80 }.resolve("localhost".parse().unwrap()).await;
            found.map(Iterator::count).map_err(|error| error.is::<InnerAddress>())
        };
        assert_eq!(resolves("files.example").await, Err(true));
        assert_eq!(resolves("127.0.0.1").await, Ok(1));
    }
}
