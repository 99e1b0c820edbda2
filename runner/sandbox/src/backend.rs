//! What a back end has to do: start an image beside the guest, and hand over the channel.

use std::time::Duration;

use runner_guest::mux::Incoming;
use runner_model::cluster::BackendKind;
use runner_model::experiment::Limits;
use runner_model::lock::Image;
use tokio_util::sync::CancellationToken;

use crate::docker::{Container, Engine, Volume};
use crate::kubernetes::{Cluster, Pod};
use crate::{Channel, Error};

const CONTAINER_START_TIME: Duration = Duration::from_secs(180);

#[derive(Clone)]
pub enum Backend {
    Docker(Engine),
    Kubernetes(Cluster),
}

/// An image whose files are mounted beside a task's.
pub struct Mounted {
    pub image: Image,
    /// None on a cluster, where each pod makes its own copy.
    pub(crate) volume: Option<Volume>,
}

pub struct SandboxSpec<'a> {
    pub run: &'a str,
    pub image: &'a Image,
    pub guest: &'a Mounted,
    pub agent: Option<&'a Mounted>,
    pub limits: Limits,
    /// For a task that was written for a plain container, where root installs packages and others use sudo.
    pub is_administered: bool,
    /// Ends the wait of a pod that is still pending.
    pub stopping: Option<&'a CancellationToken>,
}

impl SandboxSpec<'_> {
    pub(crate) fn capabilities(&self) -> Vec<&'static str> {
        // All that the guest needs, to own files, become the agent's user and kill its processes.
        let guests = ["CHOWN", "DAC_OVERRIDE", "SETUID", "SETGID", "KILL"];
        // The rest of Docker's own, but for raw sockets and devices.
        let roots = ["FOWNER", "FSETID", "SETFCAP", "SETPCAP", "SYS_CHROOT", "AUDIT_WRITE"];
        guests.into_iter().chain(roots.into_iter().filter(|_| self.is_administered)).collect()
    }
}

/// Must be ended with [`Instance::remove`].
pub enum Instance {
    Container(Container),
    Pod(Pod),
}

impl Backend {
    pub fn kind(&self) -> BackendKind {
        match self {
            Self::Docker(_) => BackendKind::Docker,
            Self::Kubernetes(_) => BackendKind::Kubernetes,
        }
    }

    /// `path` is where `image` has its files.
    pub async fn mount(&self, image: Image, path: &'static str) -> Result<Mounted, Error> {
        let volume = match self {
            Self::Docker(engine) => Some(engine.volume(&image, path).await?),
            Self::Kubernetes(_) => None,
        };
        Ok(Mounted { image, volume })
    }

    pub async fn create(&self, spec: &SandboxSpec<'_>) -> Result<Instance, Error> {
        match self {
            Self::Docker(engine) => engine.create(spec).await.map(Instance::Container),
            Self::Kubernetes(cluster) => cluster.create(spec).await.map(Instance::Pod),
        }
    }

    /// Removes whatever sandboxes of this run are left.
    pub async fn sweep(&self, run: &str) -> Result<(), Error> {
        match self {
            Self::Docker(engine) => engine.sweep(run).await,
            Self::Kubernetes(cluster) => cluster.sweep(run).await,
        }
    }

    /// Waits up to `patience` for one that may be restarting.
    pub async fn answers_within(&self, patience: Duration) -> bool {
        let answers = async || match self {
            Self::Docker(engine) => engine.answers().await,
            Self::Kubernetes(cluster) => cluster.answers().await,
        };
        let answered = async {
            while !answers().await {
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
        };
        tokio::time::timeout(patience, answered).await.is_ok()
    }
}

impl Instance {
    pub async fn start(&mut self) -> Result<(Channel, Incoming), Error> {
        match self {
            Self::Container(container) => {
                tokio::time::timeout(CONTAINER_START_TIME, container.start())
                    .await
                    .map_err(Error::engine("start a container"))?
            }
            Self::Pod(pod) => pod.start().await,
        }
    }

    /// What the guest, the runtime or the cluster has to say about a failure.
    pub async fn exit_message(&self) -> Option<String> {
        match self {
            Self::Container(container) => container.stderr(),
            Self::Pod(pod) => pod.exit_message().await,
        }
    }

    pub async fn remove(self) -> Result<(), Error> {
        match self {
            Self::Container(container) => container.remove().await,
            Self::Pod(pod) => pod.remove().await,
        }
    }
}
