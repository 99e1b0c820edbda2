//! The API server, as seen from the namespace that our pods are in.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::api::ListParams;
use kube::{Api, Client};
use parking_lot::Mutex;
use runner_model::cluster::Kubernetes;
use tokio::time::{Instant, timeout};

use crate::Error;
use crate::error::Context;

const REQUEST_TIME: Duration = Duration::from_secs(60);

pub(super) struct Namespace {
    pub name: String,
    pub client: Client,
    pub pods: Api<Pod>,
    pub settings: Kubernetes,
    /// When one of our pods last started.
    pub progress: Mutex<Instant>,
}

impl Namespace {
    pub async fn connect(settings: Kubernetes) -> Result<Self, Error> {
        let config = kube::Config::infer().await;
        let config = config.context("find a cluster in a kubeconfig or a pod's account")?;
        let name = settings.namespace.as_ref().unwrap_or(&config.default_namespace).clone();
        let action = format!("list the pods of namespace {name} at {}", config.cluster_url);
        let client = Client::try_from(config).map_err(failed(&action))?;
        let pods = Api::namespaced(client.clone(), &name);
        let namespace = Self { name, client, pods, settings, progress: Instant::now().into() };
        request(&action, namespace.ping()).await.map(|()| namespace)
    }

    /// Returns once `start_timeout` has passed with none of our pods starting, since a queue that moves is no fault.
    pub async fn stalled(&self, since: Instant) {
        let deadline = || since.max(*self.progress.lock()) + self.settings.start_timeout.0;
        while Instant::now() < deadline() {
            tokio::time::sleep_until(deadline()).await;
        }
    }

    pub async fn ping(&self) -> kube::Result<()> {
        self.pods.list(&ListParams::default().limit(1)).await.map(drop)
    }
}

pub(super) async fn in_time<T>(action: &str, call: impl Future<Output = T>) -> Result<T, Error> {
    timeout(REQUEST_TIME, call).await.context(action)
}

pub(super) async fn request<T>(
    action: &str,
    call: impl Future<Output = kube::Result<T>>,
) -> Result<T, Error> {
    in_time(action, call).await?.map_err(failed(action))
}

/// What the API server finds invalid or forbidden would be so the next time too.
pub(super) fn failed(action: &str) -> impl FnOnce(kube::Error) -> Error {
    move |error| match error {
        kube::Error::Api(status) if [400, 403, 404, 422].contains(&status.code) => {
            Error::Refused(format!("cannot {action}: {}", status.message))
        }
        kube::Error::Api(status) => Error::engine(action, status.message),
        other => Error::engine(action, other),
    }
}
