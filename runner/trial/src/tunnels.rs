//! Serves the connections that a sandbox's programs make, and what its guest reports.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::sync::{Arc, OnceLock};

use runner_gateway::{Session, Stop};
use runner_guest::mux::{Incoming, Stream};
use runner_guest::protocol::{OUTSIDE_ADDRESS, PROXY_PORT, Tunnel, receive, send};
use runner_model::allow::{Allowed, WEB_PORTS};
use runner_model::outcome::Fault;
use tokio::io::AsyncWriteExt;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::local_hosts::{self, Hosts};

/// Where the guest must listen: on `web_ports`, and on the allowlist's further ones.
pub(crate) fn addresses(web_ports: &[u16], allowlist: &[Allowed]) -> Vec<SocketAddrV4> {
    let mut addresses = BTreeSet::new();
    for entry in allowlist {
        let hosts =
            [OUTSIDE_ADDRESS].into_iter().chain(entry.is_loopback().then_some(Ipv4Addr::LOCALHOST));
        let on = |host| entry.ports().map(move |port| SocketAddrV4::new(host, port));
        addresses.extend(hosts.flat_map(on));
    }
    addresses
        .retain(|address| *address.ip() != OUTSIDE_ADDRESS || !WEB_PORTS.contains(&address.port()));
    addresses.extend(web_ports.iter().map(|&port| SocketAddrV4::new(OUTSIDE_ADDRESS, port)));
    addresses.into_iter().collect()
}

#[derive(Clone)]
pub(crate) struct Served {
    pub session: Arc<Session>,
    pub hosts: Hosts,
    /// The sandbox's, which counts where it is a service.
    pub loss: Arc<OnceLock<Fault>>,
}

impl Served {
    pub async fn tunnels(
        self,
        mut incoming: Incoming,
        tasks: TaskTracker,
        closed: CancellationToken,
    ) {
        while let Some(stream) = incoming.recv().await {
            tasks.spawn(closed.clone().run_until_cancelled_owned(self.clone().tunnel(stream)));
        }
    }

    async fn tunnel(self, mut stream: Stream) -> std::io::Result<()> {
        let Self { session, hosts, loss } = self;
        match receive(&mut stream).await? {
            (Tunnel::Gateway, _) => session.serve_gateway(stream).await,
            (Tunnel::Web(PROXY_PORT), _) => session.serve_proxy(stream, &hosts).await,
            (Tunnel::Web(port), _) => session.serve_web(port, stream).await,
            (Tunnel::DiskFull, _) => {
                loss.get_or_init(|| Fault::setup("it wrote more than `limits.disk`"));
                session
                    .stop()
                    .raise(Stop::Limit("the agent wrote more than `limits.disk`".to_owned()));
                stream.shutdown().await?;
            }
            (Tunnel::Dns, query) => {
                let known = if hosts.is_in_group { hosts.read().await } else { String::new() };
                let local = |name: &str| local_hosts::find(&known, name);
                if let Some(answer) = session.answer_dns(&query, OUTSIDE_ADDRESS, local) {
                    send(&mut stream, &Tunnel::Dns, &answer).await?;
                }
                stream.shutdown().await?;
            }
        }
        Ok(())
    }
}
