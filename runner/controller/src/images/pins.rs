//! Which image each part of a study runs in.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

use runner_model::cluster::Kubernetes;
use runner_model::experiment::Limits;
use runner_model::lock::{Image, Layered, Lock};
use runner_model::{Digest, InputError};
use runner_sandbox::docker::Engine;
use runner_sandbox::kubernetes::Cluster;
use runner_sandbox::{AGENT_DIR, Backend, GUEST_DIR, Mounted, SandboxSpec};
use runner_trial::Images;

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
}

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

/// Of a sandbox with no agent.
pub(crate) fn sandbox_spec<'a>(
    run: &'a str,
    image: &'a Image,
    guest: &'a Mounted,
    limits: Limits,
) -> SandboxSpec<'a> {
    SandboxSpec { run, image, guest, agent: None, stopping: None, limits, is_administered: false }
}

impl Pins {
    pub async fn make(engine: &Engine, study: &Study) -> Result<Self, Error> {
        let guest = guest_image(engine).await?;
        let tasks = workspaces(engine, study.task_workspaces()).await?;
        let sidecars = workspaces(engine, study.sidecar_workspaces()).await?;
        let mut agents = BTreeMap::new();
        for (name, recipe) in &study.recipes {
            agents.insert(name.clone(), build(engine, "agent", &recipe.context).await?);
        }
        for (name, program) in &study.programs {
            agents.insert(name.clone(), agent::make(engine, name, program).await?);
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
        cluster.prove_isolation(&sandbox_spec(&run, &guest.image, guest, limits)).await?;
        Ok(images)
    }

    /// Fails where a lock lacks one.
    pub fn find<'a>(
        study: &Study,
        guest: Option<&Image>,
        agent: impl Fn(&String, &Digest) -> Option<&'a Image>,
        workspace: impl Fn(&Workspace<'_>) -> Option<&'a Layered>,
    ) -> Result<Self, InputError> {
        let (guest, mut agents) = (pinned(guest, "the guest")?, BTreeMap::new());
        for (name, source) in study.agent_sources() {
            agents.insert(name.clone(), pinned(agent(name, &source), &format!("agent `{name}`"))?);
        }
        let tasks = look_up(study.task_workspaces(), &workspace)?;
        Ok(Self { guest, agents, tasks, sidecars: look_up(study.sidecar_workspaces(), workspace)? })
    }

    pub fn of_run(study: &Study, lock: &Lock) -> Result<Self, InputError> {
        let locked = BTreeMap::from_iter(locked(lock));
        let agent = |name: &String, _: &Digest| Some(&lock.adapters.get(name)?.image);
        Self::find(study, lock.guest.as_ref(), agent, |wanted| locked.get(&wanted.name).copied())
    }

    /// Each that a sandbox is started from, with its kind.
    pub fn each(&mut self) -> impl Iterator<Item = (&'static str, &mut Image)> {
        let agents = self.agents.values_mut().map(|image| ("agent", image));
        let workspaces = self.tasks.values_mut().chain(self.sidecars.values_mut());
        let workspaces = workspaces.map(|layered| ("task", &mut layered.image));
        [("guest", &mut self.guest)].into_iter().chain(agents).chain(workspaces)
    }
}
