//! Sandboxes with no agent and no model, in which only a task's own scripts run.

use std::sync::Arc;

use runner_gateway::{Gateway, Session, SessionSpec};
use runner_model::Digest;
use runner_model::experiment::Experiment;
use runner_model::outcome::Fault;
use runner_model::task::Task;
use runner_model::template::Values;
use runner_sandbox::Backend;
use runner_sandbox::docker::Engine;
use runner_trial::sandbox::{Sandbox, SandboxSetup};
use runner_trial::servers::Servers;
use runner_trial::tools::Tools;
use runner_trial::{Host, Images, Opening, checks};

use crate::images::Workspaces;
use crate::{Error, images};

pub(crate) struct Agentless {
    experiment: Experiment,
    images: Images,
    gateway: Arc<Gateway>,
    values: Values,
    run: String,
}

impl Agentless {
    /// With the images of tasks, and those of their other containers.
    pub async fn on(
        engine: Engine,
        experiment: &Experiment,
        (tasks, sidecars): (Workspaces, Workspaces),
    ) -> Result<Self, Error> {
        let unique = format!("{:?}{}", std::time::SystemTime::now(), std::process::id());
        let (guest, (agents, unbuilt)) = (images::guest(&engine).await?, Default::default());
        Ok(Self {
            experiment: experiment.clone(),
            images: Images {
                backend: Backend::Docker(engine),
                guest,
                agents,
                tasks,
                sidecars,
                unbuilt,
            },
            gateway: Arc::new(Gateway::without_providers()?),
            values: Values::new(),
            run: Digest::of(unique).short().to_owned(),
        })
    }

    pub fn host(&self) -> Host<'_> {
        let Self { experiment, images, gateway, values, run } = self;
        Host { experiment, images, gateway, values, run, attempt: None }
    }

    pub async fn open(
        &self,
        task: &Task,
        setup: SandboxSetup<'_>,
    ) -> Result<(Sandbox, Arc<Session>), Fault> {
        let session = Session::new(&self.gateway, checks::watch_list(task, &[]));
        let image = &self.host().task_image(&task.id)?.image;
        let opening =
            Opening { setup, ..Opening::new(self.host(), image, &session, &task.services) };
        Ok((opening.open().await?, session))
    }

    /// The task's servers with their tools, and a session through which to call those.
    pub async fn serve(&self, task: &Task) -> Result<(Servers, Tools, Arc<Session>), Fault> {
        let (mut servers, mut tools) = (Servers::default(), Tools::default());
        if let Err(fault) = servers.start(task, self.host(), &mut tools).await {
            return servers.close(Err(fault)).await;
        }
        let spec = SessionSpec { toolbox: Some(Arc::new(tools.clone())), ..SessionSpec::default() };
        Ok((servers, tools, Session::new(&self.gateway, spec)))
    }

    /// Removes whatever containers are left.
    pub async fn sweep(&self) -> Result<(), Error> {
        Ok(self.images.backend.sweep(&self.run).await?)
    }
}
