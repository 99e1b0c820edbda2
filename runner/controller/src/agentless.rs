//! Sandboxes with no agent and no model, in which only a task's own scripts run.

use std::sync::Arc;

use runner_gateway::{Gateway, Session};
use runner_model::Digest;
use runner_model::experiment::Limits;
use runner_model::lock::Layered;
use runner_model::outcome::Fault;
use runner_model::task::Task;
use runner_sandbox::docker::Engine;
use runner_sandbox::{Backend, Mounted};
use runner_trial::checks;
use runner_trial::sandbox::{Sandbox, SandboxSetup};

use crate::{Error, images};

pub(crate) struct Agentless {
    backend: Backend,
    gateway: Arc<Gateway>,
    guest: Mounted,
    run: String,
}

impl Agentless {
    pub async fn on(engine: Engine) -> Result<Self, Error> {
        let unique = format!("{:?}{}", std::time::SystemTime::now(), std::process::id());
        Ok(Self {
            guest: images::guest(&engine).await?,
            backend: Backend::Docker(engine),
            gateway: Arc::new(Gateway::without_providers()?),
            run: Digest::of(unique).short().to_owned(),
        })
    }

    pub async fn open(
        &self,
        task: &Task,
        image: &Layered,
        limits: Limits,
        sandbox_setup: SandboxSetup<'_>,
    ) -> Result<(Sandbox, Arc<Session>), Fault> {
        let session = Session::new(&self.gateway, checks::watch_list(task, &[]));
        let spec = images::sandbox_spec(&self.run, &image.image, &self.guest, limits);
        Ok((Sandbox::open(&self.backend, &spec, &session, sandbox_setup).await?, session))
    }

    /// Removes whatever containers are left.
    pub async fn sweep(&self) -> Result<(), Error> {
        Ok(self.backend.sweep(&self.run).await?)
    }
}
