//! What every trial of a run shares, and the lock that describes it.

use std::sync::Arc;

use runner_gateway::Gateway;
use runner_gateway::spans::Span;
use runner_sandbox::docker::{ContainerSpec, Engine, Volume};
use runner_spec::Digest;
use runner_spec::lock::{Image, Lock, LockedAdapter, LockedTask, Origin, RUN_FORMAT};

use crate::images::Images;
use crate::recording::Recording;
use crate::rewrites::Rewrites;
use crate::run_dir::RunDir;
use crate::{Study, VERSION, now};

pub(crate) struct Stage {
    pub study: Study,
    pub simulated: bool,
    pub engine: Engine,
    pub gateway: Arc<Gateway>,
    pub dir: RunDir,
    pub images: Images,
    pub rewrites: Rewrites,
    pub span: Span,
    /// In a replay, the run whose replies are played.
    pub replaying: Option<Recording>,
}

impl Stage {
    pub fn container<'a>(
        &'a self,
        image: &'a Image,
        agent: Option<&'a Volume>,
    ) -> ContainerSpec<'a> {
        let volumes = [&self.images.guest.volume].into_iter().chain(agent).collect();
        ContainerSpec {
            run: self.dir.id(),
            image,
            volumes,
            limits: &self.study.plan.experiment.limits,
        }
    }
}

pub(crate) fn lock(
    study: &Study,
    inputs: Digest,
    images: &Images,
    simulated: bool,
    origin: Option<Origin>,
) -> Lock {
    let tasks = study.plan.tasks.iter().zip(&images.tasks).map(|(task, images)| LockedTask {
        id: task.id.clone(),
        cluster: task.cluster().to_owned(),
        skills: task.skills.iter().map(|skill| skill.name.clone()).collect(),
        tags: task.tags.clone(),
        content: Digest::of_json(task),
        images: images.clone(),
    });
    let adapters = study.recipes.iter().map(|(name, recipe)| {
        let (version, content) = (recipe.adapter.version.clone(), Digest::of_json(&recipe.adapter));
        (name.clone(), LockedAdapter { version, content, image: images.agents[name].image.clone() })
    });
    Lock {
        format: RUN_FORMAT,
        runner: VERSION.to_owned(),
        created: now(),
        simulated,
        origin,
        experiment: study.plan.experiment.clone(),
        study: inputs,
        tasks: tasks.collect(),
        guest: images.guest.image.clone(),
        adapters: adapters.collect(),
        sidecars: images.sidecars.clone(),
    }
}
