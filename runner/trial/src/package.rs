//! A published benchmark that runs from an image of its own, which no agent can read.

use std::sync::Arc;

use async_trait::async_trait;
use runner_gateway::{Gateway, Session, SessionSpec};
use runner_model::experiment::{Experiment, Limits};
use runner_model::files::FileTree;
use runner_model::outcome::Fault;
use runner_model::task::ImageSource;
use runner_model::{AGENT_UID, WORKSPACE};
use runner_sandbox::SandboxSpec;

use crate::sandbox::{Sandbox, SandboxSetup, under};
use crate::{Images, Instance, RunState};

/// A plan knows only the names of its tasks, and so needs no engine.
#[async_trait]
pub trait Package: Send + Sync {
    /// With its key in the lock.
    fn image(&self) -> (&String, &ImageSource);

    /// Gives those of `tasks` that are its own their prompts and all else that only the image has.
    async fn complete(&self, host: &PackageHost<'_>, tasks: &mut [Instance]) -> Result<(), Fault>;
}

/// Where a package's containers run.
pub struct PackageHost<'a> {
    pub experiment: &'a Experiment,
    pub images: &'a Images,
    pub gateway: &'a Arc<Gateway>,
    /// Whatever is left under this name is removed when the run ends.
    pub run: &'a str,
}

impl<'a> PackageHost<'a> {
    pub fn of(run_state: &'a RunState) -> Result<Self, Fault> {
        let RunState { experiment, gateway, dir, .. } = run_state;
        Ok(Self { experiment, images: run_state.images()?, gateway, run: dir.id() })
    }

    /// A container of the image under `key`, with `files` as its workspace. It belongs to no trial.
    pub async fn open(
        &self,
        key: &str,
        files: &FileTree,
        limits: Limits,
    ) -> Result<Sandbox, Fault> {
        let Images { backend, guest, sidecars, .. } = self.images;
        let image = &sidecars.get(key).ok_or_else(|| Fault::setup("it has no image"))?.image;
        let (run, agent, stopping) = (self.run, None, None);
        let spec =
            SandboxSpec { run, image, guest, agent, limits, is_administered: false, stopping };
        let setup = SandboxSetup {
            uid: AGENT_UID,
            skills: &[],
            skills_dir: "",
            files: under(WORKSPACE, files),
            setup: None,
            is_bare: false,
            observed: None,
        };
        let session = Session::new(self.gateway, SessionSpec::default());
        Sandbox::open(backend, &spec, &session, setup).await
    }
}
