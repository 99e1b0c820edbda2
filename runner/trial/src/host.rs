//! Where the containers of a run are started.

use std::sync::Arc;

use runner_gateway::{Gateway, Session, SessionSpec};
use runner_model::WORKSPACE;
use runner_model::experiment::{Experiment, Limits};
use runner_model::files::FileTree;
use runner_model::lock::{Image, Layered};
use runner_model::outcome::Fault;
use runner_model::service::Services;
use runner_model::template::Values;
use runner_sandbox::SandboxSpec;

use crate::sandbox::{Sandbox, SandboxSetup, under};
use crate::{Attempt, Images, RunState};

#[derive(Clone, Copy)]
pub struct Host<'a> {
    pub experiment: &'a Experiment,
    pub images: &'a Images,
    pub gateway: &'a Arc<Gateway>,
    /// Of the variables that the manifest grants.
    pub values: &'a Values,
    /// Whatever is left under this name is removed when the run ends.
    pub run: &'a str,
    /// The one that they are started for, which records what they are answered.
    pub attempt: Option<&'a Attempt<'a>>,
}

impl<'a> Host<'a> {
    pub fn of(attempt: &'a Attempt<'a>) -> Result<Self, Fault> {
        Ok(Self { attempt: Some(attempt), ..Self::of_run(attempt.run_state)? })
    }

    /// For what belongs to no trial.
    pub fn of_run(run_state: &'a RunState) -> Result<Self, Fault> {
        let RunState { experiment, gateway, values, dir, .. } = run_state;
        let (images, run) = (run_state.images()?, dir.id());
        Ok(Self { experiment, images, gateway, values, run, attempt: None })
    }

    /// Not the agent's, since what another container sends out is not the agent's doing.
    pub fn session(self) -> Arc<Session> {
        match self.attempt {
            Some(attempt) => attempt.session(SessionSpec::default()),
            None => Session::new(self.gateway, SessionSpec::default()),
        }
    }

    pub fn spec(self, image: &'a Image) -> SandboxSpec<'a> {
        let limits = self.experiment.limits.clone();
        let spec = SandboxSpec::new(self.run, image, &self.images.guest, limits);
        SandboxSpec { stopping: self.attempt.map(|attempt| attempt.stopping), ..spec }
    }

    pub(crate) fn spec_beside(self, image: &'a Image, services: &Services) -> SandboxSpec<'a> {
        SandboxSpec { is_in_group: !services.is_empty(), ..self.spec(image) }
    }

    pub fn task_image(self, id: &str) -> Result<&'a Layered, Fault> {
        self.images.tasks.get(id).ok_or_else(|| Fault::setup("the task has no image"))
    }

    /// Of any container but an agent's.
    pub fn image(self, key: &str) -> Result<&'a Layered, Fault> {
        self.images.sidecars.get(key).ok_or_else(|| Fault::setup(format!("`{key}` has no image")))
    }

    /// A container of the image under `key`, with `files` as its workspace.
    pub async fn open(self, key: &str, files: &FileTree, limits: Limits) -> Result<Sandbox, Fault> {
        let spec = SandboxSpec { limits, ..self.spec(&self.image(key)?.image) };
        let setup = SandboxSetup { files: under(WORKSPACE, files), ..SandboxSetup::default() };
        Sandbox::open(&self.images.backend, &spec, &self.session(), setup).await
    }
}
