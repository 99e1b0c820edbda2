//! What every trial of a run shares, and the lock that describes it.

use std::sync::Arc;

use runner_agents::navigation::Indexes;
use runner_gateway::Gateway;
use runner_gateway::spans::Span;
use runner_model::Digest;
use runner_model::lock::{Image, Lock, LockedAdapter, LockedTask, Origin, RUN_FORMAT};
use runner_model::outcome::{ErrorKind, Fault};
use runner_model::template::Values;
use runner_sandbox::{Mounted, SandboxSpec};
use tokio_util::sync::CancellationToken;

use crate::images::Images;
use crate::recording::Recording;
use crate::remote::Mirror;
use crate::rewrites::Rewrites;
use crate::run_dir::RunDir;
use crate::{Study, VERSION, now};

pub(crate) struct RunState {
    pub study: Study,
    pub simulated: bool,

    pub gateway: Arc<Gateway>,
    pub dir: RunDir,
    /// None where nothing runs in a sandbox.
    pub images: Option<Images>,
    pub rewrites: Rewrites,
    pub indexes: Indexes,
    /// Of the host's variables that the manifest names for sandboxes and MCP servers.
    pub values: Values,
    pub span: Span,
    /// In a replay, the run whose replies are played.
    pub replaying: Option<Recording>,
    pub mirror: Option<Arc<Mirror>>,
}

impl RunState {
    pub fn images(&self) -> Result<&Images, Fault> {
        self.images
            .as_ref()
            .ok_or_else(|| Fault::new(ErrorKind::Setup, "this run has no sandboxes"))
    }

    pub fn sandbox<'a>(
        &'a self,
        images: &'a Images,
        image: &'a Image,
        agent: Option<&'a Mounted>,
        stopping: &'a CancellationToken,
    ) -> SandboxSpec<'a> {
        let limits = self.study.plan.experiment.limits.clone();
        SandboxSpec {
            run: self.dir.id(),
            image,
            guest: &images.guest,
            agent,
            limits,
            is_administered: false,
            stopping: Some(stopping),
        }
    }
}

pub(crate) fn lock(
    study: &Study,
    inputs: Digest,
    images: Option<&Images>,
    simulated: bool,
    origin: Option<Origin>,
) -> Lock {
    let tasks = study.plan.tasks.iter().enumerate().map(|(index, task)| LockedTask {
        id: task.id.clone(),
        cluster: task.cluster().to_owned(),
        base: Some(task.base_task()),
        skills: task.skills.iter().map(|skill| skill.name.clone()).collect(),
        tags: task.tags.clone(),
        size: task.rung().map(|rung| rung.size),
        content: Digest::of_json(task),
        images: images.map(|images| images.tasks[index].clone()),
    });
    let adapters = study.recipes.iter().filter_map(|(name, recipe)| {
        let (version, content) = (recipe.adapter.version.clone(), Digest::of_json(&recipe.adapter));
        Some((
            name.clone(),
            LockedAdapter { version, content, image: images?.agents[name].image.clone() },
        ))
    });
    Lock {
        format: RUN_FORMAT,
        runner: VERSION.to_owned(),
        created: now(),
        backend: images.map(|images| images.backend.kind()).unwrap_or_default(),
        simulated,
        live_network: false,
        origin,
        experiment: study.plan.experiment.clone(),
        study: inputs,
        tasks: tasks.collect(),
        guest: images.map(|images| images.guest.image.clone()),
        adapters: adapters.collect(),
        sidecars: images.map(|images| images.sidecars.clone()).unwrap_or_default(),
        translated: study.translations(),
    }
}
