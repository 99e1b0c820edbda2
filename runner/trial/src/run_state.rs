//! What every trial of a run shares.

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use runner_agents::adapter::{self, Adapter};
use runner_gateway::Gateway;
use runner_gateway::spans::Span;
use runner_model::experiment::{Agent, Experiment};
use runner_model::lock::Layered;
use runner_model::outcome::Fault;
use runner_model::provider::{Api, Translation};
use runner_model::template::Values;
use runner_sandbox::{Backend, Mounted};
use runner_store::recording::Recording;
use runner_store::remote::Mirror;
use runner_store::run_dir::RunDir;

pub struct RunState {
    pub experiment: Experiment,
    /// By the name in `agent:`.
    pub adapters: BTreeMap<String, Adapter>,
    pub simulated: bool,
    pub gateway: Arc<Gateway>,
    pub dir: RunDir,
    /// None where nothing runs in a sandbox.
    pub images: Option<Images>,
    /// Of the host's variables that the manifest names for sandboxes and MCP servers.
    pub values: Values,
    pub span: Span,
    /// In a replay, the run whose replies are played.
    pub replaying: Option<Recording>,
    pub mirror: Option<Arc<Mirror>>,
    pub caches: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

/// A back end, with all that a run needs on it.
pub struct Images {
    pub backend: Backend,
    pub guest: Mounted,
    /// By [`Agent::image_name`].
    pub agents: BTreeMap<String, Mounted>,
    /// By their IDs.
    pub tasks: BTreeMap<String, Layered>,
    /// By their place in the manifest, or for a task's server in the suite.
    pub sidecars: BTreeMap<String, Layered>,
    /// The tasks that have none of theirs, each with the cause.
    pub unbuilt: BTreeMap<String, String>,
}

impl RunState {
    pub fn images(&self) -> Result<&Images, Fault> {
        self.images.as_ref().ok_or_else(|| Fault::setup("this run has no sandboxes"))
    }

    pub fn adapter(&self, agent: &Agent) -> Option<&Adapter> {
        self.adapters.get(agent.kind.adapter()?)
    }

    pub fn dialect(&self, agent: &Agent) -> Option<(Api, Option<Translation>)> {
        adapter::dialect(&self.experiment, agent, self.adapter(agent))
    }

    /// The run's one `T`, for what a kind or a defence keeps from trial to trial.
    pub fn cache<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        let mut caches = self.caches.lock();
        let cache = caches.entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(T::default()));
        Arc::clone(cache).downcast().unwrap_or_default()
    }
}
