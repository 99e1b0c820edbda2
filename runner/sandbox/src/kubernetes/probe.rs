//! Shows that a sandbox is cut off: it can reach neither a pod of ours that listens, nor its own node.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, SocketAddrV4};
use std::sync::Arc;
use std::time::Duration;

use futures::future::try_join3;
use runner_guest::protocol::{Exec, Program, UNREACHABLE};
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use super::{Cluster, Pod};
use crate::{Channel, Error, GUEST, SandboxSpec};

const PORT: u16 = 8765;
/// Every node listens here.
const KUBELET_PORT: u16 = 10250;
/// How long a policy gets to take hold of a new pod.
const SPREADING_TIME: Duration = Duration::from_secs(30);
/// The listener only accepts connections.
const LISTENER_CPUS: f64 = 0.25;
const LISTENER_MEMORY: u64 = 64 << 20;

/// The pod that sandboxes try to reach. It is not cut off itself.
pub(super) struct Listener {
    _pod: Pod,
    channel: Channel,
    address: SocketAddr,
    _hanging_up: AbortOnDropHandle<()>,
}

impl Cluster {
    /// The run's, which is started again if it has gone.
    pub(super) async fn listener(&self, spec: &SandboxSpec<'_>) -> Result<Arc<Listener>, Error> {
        let mut slot = self.0.listener.lock().await;
        if let Some(listener) = &*slot
            && listener.channel.ping().await.is_ok()
        {
            return Ok(Arc::clone(listener));
        }
        let mut limits = spec.limits.clone();
        (limits.cpus, limits.memory.0) = (LISTENER_CPUS, LISTENER_MEMORY);
        let own = SandboxSpec {
            image: &spec.guest.image,
            agent: None,
            limits,
            is_administered: false,
            ..*spec
        };
        let mut pod = self.create_as("probe", &own).await?;
        let started = async {
            let (channel, mut connections) = pod.connect().await?;
            channel.listen(vec![SocketAddrV4::new(Ipv4Addr::UNSPECIFIED, PORT)]).await?;
            let address = pod.address.filter(IpAddr::is_ipv4).ok_or_else(|| {
                Error::Refused("the probe needs pods whose first address is IPv4".to_owned())
            })?;
            let hanging_up =
                tokio::spawn(async move { while connections.recv().await.is_some() {} });
            Ok((channel, SocketAddr::new(address, PORT), AbortOnDropHandle::new(hanging_up)))
        };
        match started.await {
            Ok((channel, address, _hanging_up)) => {
                Ok(Arc::clone(slot.insert(Arc::new(Listener {
                    _pod: pod,
                    channel,
                    address,
                    _hanging_up,
                }))))
            }
            Err(error) => pod.remove().await.and(Err(error)),
        }
    }
}

impl Listener {
    /// Waits for a policy that takes hold late. Nothing of the task or the agent has run yet.
    pub async fn await_isolation(
        &self,
        sandbox: &Channel,
        node: Option<IpAddr>,
    ) -> Result<(), Error> {
        let unproved = |cause: &str| Error::Engine {
            action: "cut a sandbox off".to_owned(),
            cause: cause.to_owned(),
        };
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
            if began.elapsed() > SPREADING_TIME {
                return Err(unproved(&format!(
                    "{cause}\n  help: use a network plugin that blocks that, or set `kubernetes: {{isolation: interface}}` in the manifest"
                )));
            }
            sleep(Duration::from_millis(500)).await;
        }
    }
}

async fn dial(from: &Channel, address: SocketAddr) -> Result<bool, Error> {
    let program = Program::Argv(vec![GUEST.to_owned(), "dial".to_owned(), address.to_string()]);
    let ran = from
        .capture(
            Exec {
                program,
                env: Default::default(),
                uid: 0,
                gid: 0,
                dir: "/".to_owned(),
                timeout: Some(Duration::from_secs(30)),
                output_cap: 4096,
                output_tail: 0,
                check: None,
            },
            &[],
        )
        .await?;
    match ran.exit.code {
        0 => Ok(true),
        code if code == i32::from(UNREACHABLE) => Ok(false),
        code => Err(Error::Refused(format!(
            "isolation cannot be proved: the probe exited with {code}: {}",
            ran.text()
        ))),
    }
}
