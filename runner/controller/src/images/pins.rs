//! Which image each part of a study runs in.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

use runner_model::InputError;
use runner_model::cluster::Kubernetes;
use runner_model::experiment::Limits;
use runner_model::lock::{Image, Layered, Lock};
use runner_sandbox::docker::Engine;
use runner_sandbox::kubernetes::Cluster;
use runner_sandbox::{AGENT_DIR, Backend, GUEST_DIR, SandboxSpec};
use runner_trial::{Images, Instance};

use super::build::{build, guest_image, tasks, workspaces};
use crate::{Error, Study};

const PROBE_CPUS: f64 = 0.25;

#[derive(Clone)]
pub(crate) struct Pins {
    pub guest: Image,
    /// By adapter.
    pub agents: BTreeMap<String, Image>,
    /// By their IDs.
    pub tasks: BTreeMap<String, Layered>,
    /// By their place in the manifest.
    pub sidecars: BTreeMap<String, Layered>,
}

fn unpinned(what: String) -> InputError {
    InputError::new(format!("the lock has no image for {what}"))
}

pub(super) fn of_tasks<'a>(
    tasks: impl Iterator<Item = &'a Instance>,
    lock: &Lock,
) -> Result<BTreeMap<String, Layered>, InputError> {
    let locked: BTreeMap<&String, &Layered> =
        lock.tasks.iter().filter_map(|task| Some((&task.id, task.images.as_ref()?))).collect();
    let pinned = |task: &Instance| {
        let images = locked.get(&task.id).ok_or_else(|| unpinned(format!("task `{}`", task.id)))?;
        Ok((task.id.clone(), Layered::clone(images)))
    };
    tasks.map(pinned).collect()
}

impl Pins {
    pub async fn make(engine: &Engine, study: &Study) -> Result<Self, Error> {
        let guest = guest_image(engine).await?;
        let tasks = tasks(engine, &study.plan.tasks).await?;
        let wanted = (study.sidecars.iter())
            .map(|(key, (image, files))| ((format!("`{key}`"), Some(files)), image));
        let sidecars =
            study.sidecars.keys().cloned().zip(workspaces(engine, wanted).await?).collect();
        let mut agents = BTreeMap::new();
        for (name, recipe) in &study.recipes {
            agents.insert(name.clone(), build(engine, "agent", &recipe.context).await?);
        }
        Ok(Self { guest, agents, tasks, sidecars })
    }

    pub async fn mount(self, backend: Backend) -> Result<Images, Error> {
        let mut agents = BTreeMap::new();
        for (name, image) in self.agents {
            agents.insert(name, backend.mount(image, AGENT_DIR).await?);
        }
        let guest = backend.mount(self.guest, GUEST_DIR).await?;
        Ok(Images { backend, guest, agents, tasks: self.tasks, sidecars: self.sidecars })
    }

    /// Fails unless every image is in a registry, and the cluster cuts sandboxes off.
    pub async fn on_cluster(mut self, settings: &Kubernetes) -> Result<Images, Error> {
        if let Some((_, image)) = self.each().find(|(_, image)| image.repo_digest.is_none()) {
            let message = format!("a cluster pulls by digest, and {} is in no registry", image.tag);
            return Err(InputError::new(message)
                .help("push it with `runner push`, and give that lock with --lock")
                .into());
        }
        runner_gateway::install_tls();
        let cluster = Cluster::connect(settings).await?;
        let images = self.mount(Backend::Kubernetes(cluster.clone())).await?;
        tracing::info!("checking that the cluster cuts sandboxes off");
        // Its pods are removed by this name, so another controller's must not share it.
        let run = format!("probe-{:016x}", RandomState::new().hash_one(0));
        let (guest, limits) = (&images.guest, Limits { cpus: PROBE_CPUS, ..Limits::default() });
        cluster
            .prove_isolation(&SandboxSpec {
                run: &run,
                image: &guest.image,
                guest,
                agent: None,
                limits,
                is_administered: false,
                stopping: None,
            })
            .await?;
        Ok(images)
    }

    pub fn of_run(study: &Study, lock: &Lock) -> Result<Self, InputError> {
        let agents = study.recipes.keys().map(|name| {
            Ok((
                name.clone(),
                lock.adapters
                    .get(name)
                    .ok_or_else(|| unpinned(format!("agent `{name}`")))?
                    .image
                    .clone(),
            ))
        });
        let sidecars = study.sidecars.keys().map(|key| {
            Ok((
                key.clone(),
                lock.sidecars.get(key).ok_or_else(|| unpinned(format!("`{key}`")))?.clone(),
            ))
        });
        Ok(Self {
            guest: lock.guest.clone().ok_or_else(|| unpinned("the guest".to_owned()))?,
            agents: agents.collect::<Result<_, InputError>>()?,
            tasks: of_tasks(study.plan.tasks.iter(), lock)?,
            sidecars: sidecars.collect::<Result<_, InputError>>()?,
        })
    }

    /// Each that a sandbox is started from, with its kind.
    pub fn each(&mut self) -> impl Iterator<Item = (&'static str, &mut Image)> {
        let workspaces = self
            .tasks
            .values_mut()
            .chain(self.sidecars.values_mut())
            .map(|layered| ("task", &mut layered.image));
        [("guest", &mut self.guest)]
            .into_iter()
            .chain(self.agents.values_mut().map(|image| ("agent", image)))
            .chain(workspaces)
    }
}
