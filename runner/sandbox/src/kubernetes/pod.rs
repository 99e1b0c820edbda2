//! A pod from its creation to its removal.

use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use kube::api::{AttachParams, DeleteParams, WatchEvent, WatchParams};
use runner_guest::mux::Incoming;
use runner_guest::protocol::POD_SILENCE;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::namespace::{Namespace, failed, in_time, request};
use super::pod_spec::{self, RELAY};
use super::probe::{Link, Listener};
use super::state::{self, DELETED, State};
use crate::error::Context;
use crate::{Channel, Error, GUEST, SandboxSpec};

const PAUSE: Duration = Duration::from_secs(1);
const BUFFER_BYTES: usize = 64 << 10;

/// Must be ended with [`Pod::remove`].
pub struct Pod {
    namespace: Arc<Namespace>,
    name: String,
    created: Instant,
    stopping: CancellationToken,
    address: Option<IpAddr>,
    node: Option<IpAddr>,
    /// What it has to be shown not to reach, before it is used.
    listener: Option<Arc<Listener>>,
    link: Option<Link>,
}

fn not_started(cause: impl Into<String>) -> Error {
    Error::engine("start a pod", cause.into())
}

impl Pod {
    /// Waits where the namespace's quota is used up, since our other pods will free it.
    pub(super) async fn create(
        namespace: &Arc<Namespace>,
        kind: &str,
        spec: &SandboxSpec<'_>,
        listener: Option<Arc<Listener>>,
    ) -> Result<Self, Error> {
        let name = format!("runner-{kind}-{:016x}", RandomState::new().hash_one(0));
        let pod = pod_spec::pod(&name, kind, spec, &namespace.settings)?;
        let (created, stopping) = (Instant::now(), spec.stopping.cloned().unwrap_or_default());
        loop {
            match in_time("create a pod", namespace.pods.create(&Default::default(), &pod)).await? {
                Err(kube::Error::Api(status))
                    if status.message.contains("exceeded quota")
                        || status.code == 409 && status.reason == "Conflict" =>
                {
                    let given_up = stopping.run_until_cancelled(namespace.stalled(created));
                    if timeout(PAUSE, given_up).await.is_ok() {
                        return Err(not_started(status.message));
                    }
                }
                // Only a repeat of this very request can have taken the name.
                Err(kube::Error::Api(status)) if status.code == 409 => break,
                answer => break drop(answer.map_err(failed("create a pod"))?),
            }
        }
        let (namespace, (address, node, link)) = (Arc::clone(namespace), Default::default());
        Ok(Self { namespace, name, created, stopping, address, node, listener, link })
    }

    /// Removes the pod if it cannot be one.
    pub(super) async fn into_listener(mut self) -> Result<Listener, Error> {
        let started = async {
            let (channel, incoming) = self.connect().await?;
            Listener::start(channel, incoming, self.address).await
        };
        match started.await {
            Ok(mut listener) => {
                listener.link = self.link;
                Ok(listener)
            }
            Err(error) => self.remove().await.and(Err(error)),
        }
    }

    pub(crate) async fn start(&mut self) -> Result<(Channel, Incoming), Error> {
        let (channel, incoming) = self.connect().await?;
        if let Some(listener) = self.listener.take() {
            listener.await_isolation(&channel, self.node).await?;
        }
        Ok((channel, incoming))
    }

    async fn connect(&mut self) -> Result<(Channel, Incoming), Error> {
        let (mut waiting, stopping) = (String::new(), self.stopping.clone());
        let seconds = self.namespace.settings.start_timeout.0.as_secs_f64();
        let (namespace, created) = (Arc::clone(&self.namespace), self.created);
        let waited = tokio::select! {
            waited = self.wait(&mut waiting) => Some(waited),
            () = stopping.cancelled() => Some(Err(not_started("the run was stopped"))),
            () = namespace.stalled(created) => None,
        };
        waited.ok_or_else(|| {
            let help =
                "; a pod asks for all of `limits.cpus`, so lower that to what a node has free";
            let help = if waiting.contains("Insufficient cpu") { help } else { "" };
            not_started(format!("it was still pending after {seconds} s: {waiting}{help}"))
        })??;
        *namespace.progress.lock() = Instant::now();

        let streams =
            AttachParams::default().container(RELAY).stdin(true).stdout(true).stderr(false);
        let streams = streams.max_stdin_buf_size(BUFFER_BYTES).max_stdout_buf_size(BUFFER_BYTES);
        let exec = namespace.pods.exec(&self.name, [GUEST, "relay"], &streams);
        let mut exec = in_time("exec in a pod", exec).await?.context("exec in a pod")?;
        let (output, input) =
            exec.stdout().zip(exec.stdin()).ok_or_else(|| not_started("`exec` gave no streams"))?;
        let (channel, incoming) = Channel::new(tokio::io::join(output, input));
        let guest = channel.clone();
        let heartbeat = tokio::spawn(async move {
            while guest.ping().await.is_ok() {
                sleep(POD_SILENCE / 6).await;
            }
        });
        self.link = Some((exec, AbortOnDropHandle::new(heartbeat)));
        Ok((channel, incoming))
    }

    /// Keeps in `waiting` what it waits for.
    async fn wait(&mut self, waiting: &mut String) -> Result<(), Error> {
        let pods = self.namespace.pods.clone();
        let only =
            WatchParams::default().fields(&format!("metadata.name={}", self.name)).timeout(60);
        let mut watch = async || {
            let Some(mut pod) = pods.get_opt(&self.name).await? else {
                return Ok(Some(State::Lost(DELETED.to_owned())));
            };
            let version = pod.metadata.resource_version.as_deref().unwrap_or("0");
            let mut events = pods.watch(&only, version).await?.boxed();
            loop {
                let status = pod.status.clone().unwrap_or_default();
                [self.address, self.node] =
                    [status.pod_ip, status.host_ip].map(|ip| ip?.parse().ok());
                match state::of(&pod) {
                    State::Pending(what) => *waiting = what,
                    settled => return Ok(Some(settled)),
                }
                match events.try_next().await? {
                    Some(WatchEvent::Added(now) | WatchEvent::Modified(now)) => pod = now,
                    Some(WatchEvent::Bookmark(_)) => {}
                    Some(WatchEvent::Deleted(_) | WatchEvent::Error(_)) | None => return Ok(None),
                }
            }
        };
        loop {
            match watch().await.map_err(failed("watch a pod")) {
                Ok(Some(State::Running)) => return Ok(()),
                Ok(Some(State::Lost(cause))) => return Err(not_started(cause)),
                Ok(Some(State::Fatal(cause))) => {
                    return Err(Error::Refused(not_started(cause).to_string()));
                }
                Err(refused @ Error::Refused(_)) => return Err(refused),
                _ => sleep(PAUSE).await,
            }
        }
    }

    /// Why a pod that had started is gone, if it is.
    pub(crate) async fn exit_message(&self) -> Option<String> {
        self.link.as_ref()?;
        // The kubelet takes a moment to report what has ended.
        for _ in 0..3 {
            let pod =
                request("look up a pod", self.namespace.pods.get_opt(&self.name)).await.ok()?;
            match pod.map_or(State::Lost(DELETED.to_owned()), |pod| state::of(&pod)) {
                State::Lost(cause) | State::Fatal(cause) => return Some(cause),
                State::Running | State::Pending(_) => sleep(PAUSE).await,
            }
        }
        None
    }

    pub(crate) async fn remove(self) -> Result<(), Error> {
        drop(self.link);
        let options = DeleteParams::default();
        match in_time("remove a pod", self.namespace.pods.delete(&self.name, &options)).await? {
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(()),
            removed => removed.map(drop).map_err(failed("remove a pod")),
        }
    }
}
