//! Shows that a sandbox is cut off: it can reach neither a pod of ours that listens, nor its own node.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, SocketAddrV4};
use std::time::Duration;

use futures::future::try_join3;
use kube::api::AttachedProcess;
use runner_guest::mux::Incoming;
use runner_guest::protocol::{Exec, Program, UNREACHABLE};
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use crate::{Channel, Error, GUEST};

const PORT: u16 = 8765;
/// Every node listens here.
const KUBELET_PORT: u16 = 10250;
/// How long a policy gets to take hold of a new pod.
const POLICY_TIME: Duration = Duration::from_secs(30);

/// The `exec` that carries a pod's channel, and what keeps it from falling silent.
pub(super) type Link = (AttachedProcess, AbortOnDropHandle<()>);

/// The pod that sandboxes try to reach. It is not cut off itself.
pub(super) struct Listener {
    pub link: Option<Link>,
    channel: Channel,
    address: SocketAddr,
    _hanging_up: AbortOnDropHandle<()>,
}

impl Listener {
    pub async fn start(
        channel: Channel,
        mut calls: Incoming,
        ip: Option<IpAddr>,
    ) -> Result<Self, Error> {
        channel.listen(vec![SocketAddrV4::new(Ipv4Addr::UNSPECIFIED, PORT)]).await?;
        let ip = ip.filter(IpAddr::is_ipv4).ok_or_else(|| {
            Error::Refused("the probe needs pods whose first address is IPv4".to_owned())
        })?;
        let hanging_up = tokio::spawn(async move { while calls.recv().await.is_some() {} });
        let _hanging_up = AbortOnDropHandle::new(hanging_up);
        Ok(Self { link: None, channel, address: SocketAddr::new(ip, PORT), _hanging_up })
    }

    pub async fn answers(&self) -> bool {
        self.channel.ping().await.is_ok()
    }

    /// Waits for a policy that takes hold late. Nothing of the task or the agent has run yet.
    pub async fn await_isolation(
        &self,
        sandbox: &Channel,
        node: Option<IpAddr>,
    ) -> Result<(), Error> {
        let unproved = |cause: &str| Error::engine("cut a sandbox off", cause);
        let node =
            SocketAddr::new(node.ok_or_else(|| unproved("its node has no address"))?, KUBELET_PORT);
        let began = Instant::now();
        loop {
            let dials = try_join3(
                dial(&self.channel, self.address),
                dial(sandbox, self.address),
                dial(sandbox, node),
            );
            let cause = match dials.await? {
                // Otherwise a listener that was not there would pass for isolation.
                (false, ..) => return Err(unproved("the probe's pod cannot reach itself")),
                (true, false, false) => return Ok(()),
                (true, true, _) => {
                    "it reaches another pod, so this cluster does not enforce NetworkPolicy"
                }
                (true, false, true) => {
                    "it reaches its own node, which this cluster's NetworkPolicy lets through"
                }
            };
            if began.elapsed() > POLICY_TIME {
                return Err(unproved(&format!(
                    "{cause}\n  help: use a network plugin that blocks that, or set `kubernetes: {{isolation: interface}}` in the manifest"
                )));
            }
            sleep(Duration::from_millis(500)).await;
        }
    }
}

async fn dial(from: &Channel, address: SocketAddr) -> Result<bool, Error> {
    let exec = Exec {
        is_service: false,
        program: Program::Argv(vec![GUEST.to_owned(), "dial".to_owned(), address.to_string()]),
        env: Default::default(),
        uid: 0,
        gid: 0,
        dir: "/".to_owned(),
        timeout: Some(Duration::from_secs(30)),
        output_cap: 4096,
        output_tail: 0,
        check: None,
    };
    let ran = from.capture(exec, &[]).await?;
    match ran.exit.code {
        0 => Ok(true),
        code if code == i32::from(UNREACHABLE) => Ok(false),
        code => Err(Error::Refused(format!(
            "isolation cannot be proved: the probe exited with {code}: {}",
            ran.text()
        ))),
    }
}
