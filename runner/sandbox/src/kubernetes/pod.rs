//! A pod from its creation to its removal.

use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use kube::api::{AttachParams, AttachedProcess, DeleteParams, WatchEvent, WatchParams};
use runner_guest::mux::Incoming;
use runner_guest::protocol::POD_SILENCE;
use runner_model::cluster::Isolation;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::blueprint::{self, RELAY};
use super::probe::Listener;
use super::state::{self, DELETED, State};
use super::{Cluster, REQUEST_TIME, SANDBOX, failed};
use crate::{Channel, Error, GUEST, SandboxSpec};

const PAUSE: Duration = Duration::from_secs(1);

const BUFFER_BYTES: usize = 64 << 10;

/// Must be ended with [`Pod::remove`].
pub struct Pod {
    cluster: Cluster,
    name: String,
    created: Instant,
    stopping: CancellationToken,
    pub(super) address: Option<IpAddr>,
    node: Option<IpAddr>,
    /// What it has to be shown not to reach, before it is used.
    listener: Option<Arc<Listener>>,
    /// The `exec`, and what keeps it from falling silent.
    link: Option<(AttachedProcess, AbortOnDropHandle<()>)>,
}

fn not_started(cause: impl Into<String>) -> Error {
    Error::Engine { action: "start a pod".to_owned(), cause: cause.into() }
}

impl Cluster {
    pub(crate) async fn create(&self, spec: &SandboxSpec<'_>) -> Result<Pod, Error> {
        match self.0.settings.isolation {
            // A policy is applied to each pod in its own time, and on its own node.
            Isolation::NetworkPolicy => self.create_probed(spec).await,
            Isolation::Interface => self.create_as(SANDBOX, spec).await,
        }
    }

    pub(super) async fn create_probed(&self, spec: &SandboxSpec<'_>) -> Result<Pod, Error> {
        let listener = Some(self.listener(spec).await?);
        Ok(Pod { listener, ..self.create_as(SANDBOX, spec).await? })
    }

    /// Waits where the namespace's quota is used up, since our other pods will free it.
    pub(super) async fn create_as(&self, kind: &str, spec: &SandboxSpec<'_>) -> Result<Pod, Error> {
        let name = format!("runner-{kind}-{:016x}", RandomState::new().hash_one(0));
        let blueprint = blueprint::pod(&name, kind, spec, &self.0.settings)?;
        let (began, stopping) = (Instant::now(), spec.stopping.cloned().unwrap_or_default());
        loop {
            let created =
                timeout(REQUEST_TIME, self.0.pods.create(&Default::default(), &blueprint)).await;
            match created.map_err(Error::engine("create a pod"))? {
                Err(kube::Error::Api(status))
                    if status.message.contains("exceeded quota")
                        || status.code == 409 && status.reason == "Conflict" =>
                {
                    if timeout(PAUSE, stopping.run_until_cancelled(self.stalled(began)))
                        .await
                        .is_ok()
                    {
                        return Err(not_started(status.message));
                    }
                }
                // Only a repeat of this very request can have taken the name.
                Err(kube::Error::Api(status)) if status.code == 409 => break,
                created => break drop(created.map_err(failed("create a pod"))?),
            }
        }
        Ok(Pod {
            cluster: self.clone(),
            name,
            created: began,
            stopping,
            address: None,
            node: None,
            listener: None,
            link: None,
        })
    }
}

impl Pod {
    pub(crate) async fn start(&mut self) -> Result<(Channel, Incoming), Error> {
        let (channel, incoming) = self.connect().await?;
        if let Some(listener) = self.listener.take() {
            listener.await_isolation(&channel, self.node).await?;
        }
        Ok((channel, incoming))
    }

    pub(super) async fn connect(&mut self) -> Result<(Channel, Incoming), Error> {
        let (mut waiting, stopping) = (String::new(), self.stopping.clone());
        let seconds = self.cluster.0.settings.start_timeout.0.as_secs_f64();
        let (cluster, created) = (self.cluster.clone(), self.created);
        let waited = tokio::select! {
            waited = self.wait(&mut waiting) => Some(waited),
            () = stopping.cancelled() => Some(Err(not_started("the run was stopped"))),
            () = cluster.stalled(created) => None,
        };
        waited.ok_or_else(|| {
            let help = match waiting.contains("Insufficient cpu") {
                true => {
                    "; a pod asks for all of `limits.cpus`, so lower that to what a node has free"
                }
                false => "",
            };
            not_started(format!("it was still pending after {seconds} s: {waiting}{help}"))
        })??;
        *cluster.progress() = Instant::now();

        let streams =
            AttachParams::default().container(RELAY).stdin(true).stdout(true).stderr(false);
        let streams = streams.max_stdin_buf_size(BUFFER_BYTES).max_stdout_buf_size(BUFFER_BYTES);
        let exec =
            timeout(REQUEST_TIME, self.cluster.0.pods.exec(&self.name, [GUEST, "relay"], &streams))
                .await;
        let mut exec = exec
            .map_err(Error::engine("exec in a pod"))?
            .map_err(Error::engine("exec in a pod"))?;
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
        let (pods, only) = (
            self.cluster.0.pods.clone(),
            WatchParams::default().fields(&format!("metadata.name={}", self.name)).timeout(60),
        );
        let mut watch = async || {
            let Some(mut pod) = pods.get_opt(&self.name).await? else {
                return Ok(Some(State::Lost(DELETED.to_owned())));
            };
            let mut events = pods
                .watch(&only, pod.metadata.resource_version.as_deref().unwrap_or("0"))
                .await?
                .boxed();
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
                Ok(Some(State::Hopeless(cause))) => {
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
                timeout(REQUEST_TIME, self.cluster.0.pods.get_opt(&self.name)).await.ok()?.ok()?;
            match pod.map_or(State::Lost(DELETED.to_owned()), |pod| state::of(&pod)) {
                State::Lost(cause) | State::Hopeless(cause) => return Some(cause),
                State::Running | State::Pending(_) => sleep(PAUSE).await,
            }
        }
        None
    }

    pub(crate) async fn remove(self) -> Result<(), Error> {
        drop(self.link);
        match timeout(
            REQUEST_TIME,
            self.cluster.0.pods.delete(&self.name, &DeleteParams::default()),
        )
        .await
        .map_err(Error::engine("remove a pod"))?
        {
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(()),
            removed => removed.map(drop).map_err(failed("remove a pod")),
        }
    }
}
