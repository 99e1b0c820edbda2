//! Sandboxes with no agent and no model, in which only a task's own scripts run.

use std::collections::BTreeMap;
use std::sync::Arc;

use runner_gateway::{Gateway, Session, SessionSpec};
use runner_model::Digest;
use runner_model::experiment::Limits;
use runner_model::lock::Layered;
use runner_model::outcome::Fault;
use runner_model::task::Task;
use runner_sandbox::docker::Engine;
use runner_sandbox::{Backend, Mounted};
use runner_trial::checks;
use runner_trial::sandbox::{Sandbox, SandboxSetup};
use runner_trial::servers::{ServerHost, Servers};
use runner_trial::tools::Tools;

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

    /// The task's servers with their tools, and a session through which to call those.
    pub async fn serve(
        &self,
        task: &Task,
        images: &BTreeMap<String, Layered>,
        limits: Limits,
    ) -> Result<(Servers, Tools, Arc<Session>), Fault> {
        let (mut servers, mut tools) = (Servers::default(), Tools::default());
        let host = ServerHost {
            backend: &self.backend,
            spec: images::sandbox_spec(&self.run, &self.guest.image, &self.guest, limits),
            images,
            session: Session::new(&self.gateway, SessionSpec::default()),
        };
        if let Err(fault) = servers.start(task, host, &mut tools).await {
            return servers.close(Err(fault)).await;
        }
        let spec = SessionSpec { toolbox: Some(Arc::new(tools.clone())), ..SessionSpec::default() };
        Ok((servers, tools, Session::new(&self.gateway, spec)))
    }

    /// Removes whatever containers are left.
    pub async fn sweep(&self) -> Result<(), Error> {
        Ok(self.backend.sweep(&self.run).await?)
    }
}
