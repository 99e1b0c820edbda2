//! The lock that describes a run.

use runner_model::journal::StoredRun;
use runner_model::lock::{Lock, LockedAdapter, LockedTask, RUN_FORMAT, now};
use runner_model::{Digest, VERSION};
use runner_trial::{Facts, Feature, Images};

use crate::Study;
use crate::plan::own_metrics;

impl Study {
    /// As it is before its images are built and its first trial has run.
    pub fn unbegun(&self, simulated: bool) -> StoredRun {
        StoredRun::new(lock(self, Digest::of(""), None, simulated), Default::default())
    }
}

pub(crate) fn lock(
    study: &Study,
    inputs: Digest,
    images: Option<&Images>,
    simulated: bool,
) -> Lock {
    let tasks = study.plan.tasks.iter().zip(study.plan.skips_clean()).map(|(task, skips_clean)| {
        let Facts { cluster, base, size, channel, .. } = task.facts();
        LockedTask {
            id: task.id.clone(),
            cluster: cluster.to_owned(),
            base: Some(base),
            skills: task.skills.iter().map(|skill| skill.name.clone()).collect(),
            tags: task.tags.clone(),
            channel: channel.map(str::to_owned),
            size,
            skips_clean,
            passes_idle: task.has(Feature::PassesIdle),
            content: Digest::of_json(task),
            images: images.and_then(|images| images.tasks.get(&task.id).cloned()),
        }
    });
    let adapters = study.agent_sources().filter_map(|(name, source)| {
        let (version, content) = match study.recipes.get(name) {
            Some(recipe) => (recipe.adapter.version.clone(), Digest::of_json(&recipe.adapter)),
            None => (String::new(), source),
        };
        let image = images?.agents[name].image.clone();
        Some((name.clone(), LockedAdapter { version, content, image }))
    });
    Lock {
        format: RUN_FORMAT,
        runner: VERSION.to_owned(),
        created: now(),
        backend: images.map(|images| images.backend.kind()).unwrap_or_default(),
        simulated,
        live_network: false,
        origin: None,
        reused: None,
        variables: Default::default(),
        metrics: own_metrics(&study.plan.experiment, &study.plan.tasks).unwrap_or_default(),
        experiment: study.plan.experiment.clone(),
        study: inputs,
        tasks: tasks.collect(),
        guest: images.map(|images| images.guest.image.clone()),
        adapters: adapters.collect(),
        sidecars: images.map(|images| images.sidecars.clone()).unwrap_or_default(),
        unbuilt: images.map(|images| images.unbuilt.clone()).unwrap_or_default(),
        translated: study.translations(),
    }
}
