//! The Kubernetes back end: one pod a trial.

mod blueprint;
mod isolation;
mod pod;
mod probe;
mod state;

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1 as core;
use kube::api::{DeleteParams, ListParams};
use kube::{Api, Client};
use parking_lot::Mutex;
use runner_model::cluster::Kubernetes;
use runner_model::error::chain;
use tokio::time::{Instant, timeout};

pub use blueprint::{OWNER_NAME, OWNER_UID};
pub use isolation::deny_all;
pub use pod::Pod;

use crate::{Error, LABEL, RUN_LABEL};

/// The value of our label on the pods that the policy cuts off.
const SANDBOX: &str = "sandbox";
const REQUEST_TIME: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Cluster(Arc<Inner>);

struct Inner {
    client: Client,
    pods: Api<core::Pod>,
    namespace: String,
    settings: Kubernetes,
    /// When one of our pods last started.
    progress: Mutex<Instant>,
    listener: tokio::sync::Mutex<Option<Arc<probe::Listener>>>,
}

impl Cluster {
    /// With the usual kubeconfig, or with the account of the pod that we run in.
    pub async fn connect(settings: &Kubernetes) -> Result<Self, Error> {
        let config = kube::Config::infer()
            .await
            .map_err(Error::engine("find a cluster in a kubeconfig or a pod's account"))?;
        let namespace =
            settings.namespace.clone().unwrap_or_else(|| config.default_namespace.clone());
        let action = format!("list the pods of namespace {namespace} at {}", config.cluster_url);
        let client = Client::try_from(config).map_err(failed(&action))?;
        let pods = Api::namespaced(client.clone(), &namespace);
        let cluster = Self(Arc::new(Inner {
            client,
            pods,
            namespace,
            settings: settings.clone(),
            progress: Instant::now().into(),
            listener: Default::default(),
        }));
        request(action, cluster.ask_anything()).await?;
        Ok(cluster)
    }

    fn progress(&self) -> parking_lot::MutexGuard<'_, Instant> {
        self.0.progress.lock()
    }

    /// Returns once `start_timeout` has passed with none of our pods starting, since a queue that moves is no fault.
    async fn stalled(&self, since: Instant) {
        let deadline = || since.max(*self.progress()) + self.0.settings.start_timeout.0;
        while Instant::now() < deadline() {
            tokio::time::sleep_until(deadline()).await;
        }
    }

    async fn ask_anything(&self) -> kube::Result<()> {
        self.0.pods.list(&ListParams::default().limit(1)).await.map(drop)
    }

    pub(crate) async fn answers(&self) -> bool {
        self.ask_anything().await.is_ok()
    }

    /// Also removes the pods of any run that have ended by themselves, as they do when their controller dies.
    pub(crate) async fn sweep(&self, run: &str) -> Result<(), Error> {
        self.0.listener.lock().await.take();
        let own = ListParams::default().labels(&format!("{RUN_LABEL}={run}"));
        let ended = ListParams::default().labels(RUN_LABEL).fields("status.phase=Succeeded");
        for chosen in [own, ended] {
            request(
                "remove pods",
                self.0.pods.delete_collection(&DeleteParams::default(), &chosen),
            )
            .await?;
        }
        Ok(())
    }
}

fn labels(kind: &str, run: Option<&str>) -> std::collections::BTreeMap<String, String> {
    let labels = [(LABEL, kind)].into_iter().chain(run.map(|run| (RUN_LABEL, run)));
    labels.map(|(label, value)| (label.to_owned(), value.to_owned())).collect()
}

async fn request<T>(
    action: impl Into<String>,
    call: impl Future<Output = kube::Result<T>>,
) -> Result<T, Error> {
    let action = action.into();
    timeout(REQUEST_TIME, call).await.map_err(Error::engine(&action))?.map_err(failed(action))
}

/// What the API server finds invalid or forbidden would be so the next time too.
fn failed(action: impl Into<String>) -> impl FnOnce(kube::Error) -> Error {
    move |error| match error {
        kube::Error::Api(status) if [400, 403, 404, 422].contains(&status.code) => {
            Error::Refused(format!("cannot {}: {}", action.into(), status.message))
        }
        kube::Error::Api(status) => Error::Engine { action: action.into(), cause: status.message },
        other => Error::Engine { action: action.into(), cause: chain(&other) },
    }
}
