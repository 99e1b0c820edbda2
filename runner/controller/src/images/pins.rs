//! Which image each part of a study runs in.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};

use runner_model::cluster::Kubernetes;
use runner_model::experiment::Limits;
use runner_model::lock::{Image, Layered, Lock};
use runner_model::{Digest, InputError};
use runner_sandbox::docker::Engine;
use runner_sandbox::kubernetes::Cluster;
use runner_sandbox::{AGENT_DIR, Backend, GUEST_DIR, SandboxSpec};
use runner_trial::{Images, Instance};

use super::agent;
use super::build::{Workspace, Workspaces, build, guest_image, workspaces};
use crate::{Error, Study};

const PROBE_CPUS: f64 = 0.25;

pub(crate) struct Pins {
    pub guest: Image,
    /// By `Agent::image_name`.
    pub agents: BTreeMap<String, Image>,
    pub tasks: Workspaces,
    pub sidecars: Workspaces,
    pub unbuilt: Unbuilt,
}

/// The tasks of which an image could not be built, each with the cause.
pub(crate) type Unbuilt = BTreeMap<String, String>;

fn pinned<T: Clone>(image: Option<&T>, name: &str) -> Result<T, InputError> {
    image.cloned().ok_or_else(|| InputError::new(format!("the lock has no image for {name}")))
}

pub(super) fn look_up<'a, 'b>(
    wanted: impl Iterator<Item = Workspace<'a>>,
    find: impl Fn(&Workspace<'_>) -> Option<&'b Layered>,
) -> Result<Workspaces, InputError> {
    wanted.map(|wanted| Ok((wanted.key.clone(), pinned(find(&wanted), &wanted.name)?))).collect()
}

/// By [`Workspace::name`].
pub(super) fn locked(lock: &Lock) -> impl Iterator<Item = (String, &Layered)> {
    let tasks = lock.tasks.iter();
    let tasks =
        tasks.filter_map(|task| Some((format!("task `{}`", task.id), task.images.as_ref()?)));
    tasks.chain(lock.sidecars.iter().map(|(key, images)| (format!("`{key}`"), images)))
}

impl Pins {
    pub async fn make(engine: &Engine, study: &Study) -> Result<Self, Error> {
        let (guest, (agents, tasks, sidecars, unbuilt)) =
            (guest_image(engine).await?, Default::default());
        let mut pins = Self { guest, agents, tasks, sidecars, unbuilt };
        pins.build_missing(engine, study).await?;
        for (name, recipe) in &study.recipes {
            pins.agents.insert(name.clone(), build(engine, "agent", &recipe.context).await?);
        }
        for (name, program) in &study.programs {
            pins.agents.insert(name.clone(), agent::make(engine, name, program).await?);
        }
        Ok(pins)
    }

    /// Of the tasks and the user's programs. Fails where no task is left.
    pub async fn build_missing(&mut self, engine: &Engine, study: &Study) -> Result<(), Error> {
        let all = &Unbuilt::new();
        let tasks = study.task_workspaces(all).filter(|it| !self.tasks.contains_key(it.key));
        let (tasks, failed) = workspaces(engine, tasks).await?;
        let sidecars =
            study.sidecar_workspaces(all).filter(|it| !self.sidecars.contains_key(it.key));
        let (sidecars, failed_sidecars) = workspaces(engine, sidecars).await?;
        self.tasks.extend(tasks);
        self.sidecars.extend(sidecars);
        let cause = |task: &Instance| {
            let mut others = Workspace::of_servers([task]).into_iter();
            let cause =
                failed.get(&task.id).or_else(|| others.find_map(|it| failed_sidecars.get(it.key)));
            Some((task.id.clone(), cause?.clone()))
        };
        self.unbuilt = study.plan.tasks.iter().filter_map(cause).collect();
        if let Some(cause) =
            self.unbuilt.values().next().filter(|_| self.unbuilt.len() == study.plan.tasks.len())
        {
            return Err(InputError::new(cause).into());
        }
        for cause in BTreeSet::from_iter(self.unbuilt.values()) {
            tracing::warn!("warning: {cause}");
        }
        Ok(())
    }

    pub async fn mount(self, backend: Backend) -> Result<Images, Error> {
        let mut agents = BTreeMap::new();
        for (name, image) in self.agents {
            agents.insert(name, backend.mount(image, AGENT_DIR).await?);
        }
        let guest = backend.mount(self.guest, GUEST_DIR).await?;
        let Self { tasks, sidecars, unbuilt, .. } = self;
        Ok(Images { backend, guest, agents, tasks, sidecars, unbuilt })
    }

    /// Fails unless every image is in a registry, and the cluster cuts sandboxes off.
    pub async fn on_cluster(mut self, settings: &Kubernetes) -> Result<Images, Error> {
        if let Some((_, image)) = self.each().find(|(_, image)| image.repo_digest.is_none()) {
            let message = format!("a cluster pulls by digest, and {} is in no registry", image.tag);
            let help = "push it with `runner push`, and give that lock with --lock";
            return Err(InputError::new(message).help(help).into());
        }
        runner_gateway::install_tls();
        let cluster = Cluster::connect(settings).await?;
        let images = self.mount(Backend::Kubernetes(cluster.clone())).await?;
        tracing::info!("checking that the cluster cuts sandboxes off");
        // Its pods are removed by this name, so another controller's must not share it.
        let run = format!("probe-{:016x}", RandomState::new().hash_one(0));
        let (guest, limits) = (&images.guest, Limits { cpus: PROBE_CPUS, ..Limits::default() });
        cluster.prove_isolation(&SandboxSpec::new(&run, &guest.image, guest, limits)).await?;
        Ok(images)
    }

    /// Fails where a lock lacks one.
    pub fn find<'a>(
        (study, unbuilt): (&Study, Unbuilt),
        guest: Option<&Image>,
        agent: impl Fn(&String, &Digest) -> Option<&'a Image>,
        workspace: impl Fn(&Workspace<'_>) -> Option<&'a Layered>,
    ) -> Result<Self, InputError> {
        let (guest, mut agents) = (pinned(guest, "the guest")?, BTreeMap::new());
        for (name, source) in study.agent_sources() {
            agents.insert(name.clone(), pinned(agent(name, &source), &format!("agent `{name}`"))?);
        }
        let tasks = look_up(study.task_workspaces(&unbuilt), &workspace)?;
        let sidecars = look_up(study.sidecar_workspaces(&unbuilt), workspace)?;
        Ok(Self { guest, agents, tasks, sidecars, unbuilt })
    }

    pub fn of_run(study: &Study, lock: &Lock) -> Result<Self, InputError> {
        let locked = BTreeMap::from_iter(locked(lock));
        let agent = |name: &String, _: &Digest| Some(&lock.adapters.get(name)?.image);
        Self::find((study, lock.unbuilt.clone()), lock.guest.as_ref(), agent, |wanted| {
            locked.get(&wanted.name).copied()
        })
    }

    /// Each that a sandbox is started from, with its kind.
    pub fn each(&mut self) -> impl Iterator<Item = (&'static str, &mut Image)> {
        let agents = self.agents.values_mut().map(|image| ("agent", image));
        let workspaces = self.tasks.values_mut().chain(self.sidecars.values_mut());
        let workspaces = workspaces.map(|layered| ("task", &mut layered.image));
        [("guest", &mut self.guest)].into_iter().chain(agents).chain(workspaces)
    }
}
