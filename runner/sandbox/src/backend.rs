//! What a back end has to do: start an image beside the guest, and hand over the channel.

use std::time::Duration;

use runner_guest::mux::Incoming;
use runner_model::cluster::BackendKind;
use runner_model::lock::Image;

use crate::docker::{Container, Engine};
use crate::kubernetes::{Cluster, Pod};
use crate::{Channel, Error, Mounted, SandboxSpec};

#[derive(Clone)]
pub enum Backend {
    Docker(Engine),
    Kubernetes(Cluster),
}

/// Must be ended with [`Workload::remove`].
pub enum Workload {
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

    pub async fn create(&self, spec: &SandboxSpec<'_>) -> Result<Workload, Error> {
        match self {
            Self::Docker(engine) => engine.create(spec).await.map(Workload::Container),
            Self::Kubernetes(cluster) => cluster.create(spec).await.map(Workload::Pod),
        }
    }

    /// Gets a sandbox ready for a later [`Backend::create`]. Not on a cluster, where a waiting pod would hold its share of a node.
    pub fn start_ahead(&self, spec: &SandboxSpec<'_>, most_waiting: usize) {
        if let Self::Docker(engine) = self {
            engine.start_ahead(spec, most_waiting);
        }
    }

    /// Waits until those that were closed are gone, with those that were started ahead in vain. A sweep does so too.
    pub async fn finish(&self) {
        if let Self::Docker(engine) = self {
            engine.finish_background().await;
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

impl Workload {
    pub async fn start(&mut self) -> Result<(Channel, Incoming), Error> {
        match self {
            Self::Container(container) => container.start().await,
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
            Self::Pod(pod) => pod.remove().await?,
        }
        Ok(())
    }
}
