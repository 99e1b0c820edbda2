//! Makes the requests that the allowlist lets out, on the sandbox's behalf.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http::request::Parts;
use http::{HeaderMap, header};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use runner_model::allow::{Allowed, Host, Reach, WEB_PORTS, allows, may_reach};
use runner_model::error::chain;

use crate::answers::Answer;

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

#[derive(Default)]
pub(crate) struct AllowedHosts {
    pub list: Arc<[Allowed]>,
    grants_requests: bool,
    /// One for each port, since a resolver is not told the port.
    clients: BTreeMap<u16, reqwest::Client>,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "it resolves to a private, loopback or link-local address that `network.allow` does not name"
)]
struct InnerAddress;

/// The addresses that it checks are the ones connected to, so a second answer from DNS changes nothing.
struct GuardedResolver {
    list: Arc<[Allowed]>,
    port: u16,
}

impl Resolve for GuardedResolver {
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
    /// With `grants_requests`, a task also reaches what it asks for.
    pub fn new(list: &[Allowed], grants_requests: bool) -> reqwest::Result<Self> {
        let list: Arc<[Allowed]> = list.into();
        let granted = WEB_PORTS.into_iter().filter(|_| grants_requests);
        let mut clients = BTreeMap::new();
        for port in BTreeSet::from_iter(list.iter().flat_map(Allowed::ports).chain(granted)) {
            // A proxy would resolve names itself, and a redirect must come back through the list.
            let client = reqwest::Client::builder()
                .no_proxy()
                .redirect(reqwest::redirect::Policy::none())
                .connect_timeout(Duration::from_secs(20))
                .dns_resolver(Arc::new(GuardedResolver { list: Arc::clone(&list), port }));
            clients.insert(port, client.build()?);
        }
        Ok(Self { list, grants_requests, clients })
    }

    pub fn has_any(&self) -> bool {
        !self.clients.is_empty()
    }

    /// On any port.
    pub(super) fn lists(&self, host: &str, requested: &Reach) -> bool {
        Host::parse(host).is_some_and(|host| {
            self.list.iter().any(|entry| entry.covers(&host))
                || self.grants(requested, &host, WEB_PORTS[0])
        })
    }

    fn grants(&self, requested: &Reach, host: &Host, port: u16) -> bool {
        self.grants_requests && requested.covers(host, port)
    }

    /// The way to a host, if the list has it or `requested` is granted.
    pub(super) fn route(
        &self,
        scheme: &str,
        host: &str,
        port: u16,
        requested: &Reach,
    ) -> Option<Route<'_>> {
        let host = Host::parse(host)
            .filter(|host| allows(&self.list, host, port) || self.grants(requested, host, port))?;
        let origin = format!("{scheme}://{host}:{port}");
        Some(Route { client: self.clients.get(&port)?, origin })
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

    /// Fails with what stands for an answer, and is stored as one.
    pub async fn forward(&self, head: &Parts, body: Vec<u8>) -> Result<reqwest::Response, Answer> {
        let mut headers = end_to_end(&head.headers);
        for name in [header::HOST, header::EXPECT] {
            headers.remove(name);
        }
        let request =
            self.client.request(head.method.clone(), self.url(head)).headers(headers).body(body);
        request.send().await.map_err(|error| {
            let first: &dyn std::error::Error = &error;
            let mut causes = std::iter::successors(Some(first), |cause| cause.source());
            match causes.any(|cause| cause.is::<InnerAddress>()) {
                true => Answer::Refused(InnerAddress.to_string()),
                false => Answer::Failed(chain(&error)),
            }
        })
    }
}

pub(super) fn end_to_end(headers: &HeaderMap) -> HeaderMap {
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
            let found =
                GuardedResolver { list, port: 80 }.resolve("localhost".parse().unwrap()).await;
            found.map(Iterator::count).map_err(|error| error.is::<InnerAddress>())
        };
        assert_eq!(resolves("files.example").await, Err(true));
        assert_eq!(resolves("127.0.0.1").await, Ok(1));
    }
}
