//! Makes sandboxes that are cut off, and proves it, since some clusters accept a NetworkPolicy and ignore it.

use std::sync::Arc;

use kube::api::{DeleteParams, ListParams};
use runner_model::cluster::{Isolation, Kubernetes};
use tokio::sync::Mutex;

use super::namespace::{Namespace, request};
use super::pod::Pod;
use super::pod_spec::SANDBOX;
use super::policy;
use super::probe::Listener;
use crate::{Error, RUN_LABEL, SandboxSpec};

/// The listener only accepts connections.
const LISTENER_CPUS: f64 = 0.25;
const LISTENER_MEMORY: u64 = 64 << 20;

#[derive(Clone)]
pub struct Cluster {
    namespace: Arc<Namespace>,
    listener: Arc<Mutex<Option<Arc<Listener>>>>,
}

impl Cluster {
    /// With the usual kubeconfig, or with the account of the pod that we run in.
    pub async fn connect(settings: &Kubernetes) -> Result<Self, Error> {
        let namespace = Namespace::connect(settings.clone()).await?.into();
        Ok(Self { namespace, listener: Arc::default() })
    }

    pub(crate) async fn answers(&self) -> bool {
        self.namespace.ping().await.is_ok()
    }

    pub(crate) async fn create(&self, spec: &SandboxSpec<'_>) -> Result<Pod, Error> {
        let listener = match self.namespace.settings.isolation {
            // A policy is applied to each pod in its own time, and on its own node.
            Isolation::NetworkPolicy => Some(self.listener(spec).await?),
            Isolation::Interface => None,
        };
        Pod::create(&self.namespace, SANDBOX, spec, listener).await
    }

    /// Fails unless a sandbox is cut off. `spec` has the guest's image as its own, and a `run` of its own.
    pub async fn prove_isolation(&self, spec: &SandboxSpec<'_>) -> Result<(), Error> {
        if self.namespace.settings.isolation == Isolation::NetworkPolicy {
            policy::install(&self.namespace).await?;
        }
        let proved = async {
            let listener = Some(self.listener(spec).await?);
            let mut sandbox = Pod::create(&self.namespace, SANDBOX, spec, listener).await?;
            let started = sandbox.start().await.map(drop);
            sandbox.remove().await.and(started)
        };
        let proved = proved.await;
        proved.and(self.sweep(spec.run).await)
    }

    /// The run's, which is started again if it has gone.
    async fn listener(&self, spec: &SandboxSpec<'_>) -> Result<Arc<Listener>, Error> {
        let mut slot = self.listener.lock().await;
        if let Some(listener) = &*slot
            && listener.answers().await
        {
            return Ok(Arc::clone(listener));
        }
        let (image, mut limits) = (&spec.guest.image, spec.limits.clone());
        (limits.cpus, limits.memory.0) = (LISTENER_CPUS, LISTENER_MEMORY);
        let own = SandboxSpec::new(spec.run, image, spec.guest, limits);
        let own = SandboxSpec { stopping: spec.stopping, ..own };
        let pod = Pod::create(&self.namespace, "probe", &own, None).await?;
        Ok(Arc::clone(slot.insert(pod.into_listener().await?.into())))
    }

    /// Also removes the pods of any run that have ended by themselves, as they do when their controller dies.
    pub(crate) async fn sweep(&self, run: &str) -> Result<(), Error> {
        self.listener.lock().await.take();
        let own = ListParams::default().labels(&format!("{RUN_LABEL}={run}"));
        let ended = ListParams::default().labels(RUN_LABEL).fields("status.phase=Succeeded");
        let (pods, options) = (&self.namespace.pods, DeleteParams::default());
        for chosen in [own, ended] {
            request("remove pods", pods.delete_collection(&options, &chosen)).await?;
        }
        Ok(())
    }
}
