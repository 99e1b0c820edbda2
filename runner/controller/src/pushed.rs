//! The lock that `runner push` writes, which names every image by its digest in a registry.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use runner_model::experiment::Experiment;
use runner_model::lock::{Image, Layered};
use runner_model::{Digest, InputError, VERSION};
use runner_store::inputs::Packed;
use serde::{Deserialize, Serialize};

use crate::Study;
use crate::images::{Pins, Workspace};

const FORMAT: u32 = 1;

/// Images are listed by what they were made from, so a changed prompt or check needs no new push.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Pushed {
    format: u32,
    runner: String,
    /// None where nothing runs in a sandbox.
    guest: Option<Image>,
    agents: BTreeMap<Digest, Image>,
    workspaces: BTreeMap<Digest, Layered>,
    pub(crate) controller: Option<Controller>,
}

/// The image that a CronJob runs: this runner, and the whole experiment.
#[derive(Serialize, Deserialize)]
pub(crate) struct Controller {
    pub image: Image,
    /// Covers the resolved manifest and every task.
    pub experiment: Digest,
}

/// Where a manifest's lock is, unless another file is named.
pub fn default_lock(manifest: &Path) -> PathBuf {
    manifest.with_extension("lock.json")
}

pub(crate) fn fingerprint(experiment: &Experiment, inputs: &Packed) -> Digest {
    Digest::of_json(&(experiment, inputs.digest()))
}

fn digest(workspace: &Workspace<'_>) -> Digest {
    Digest::of_json(&(workspace.source, workspace.files))
}

impl Pushed {
    pub fn empty() -> Self {
        Self { format: FORMAT, runner: VERSION.to_owned(), ..Self::default() }
    }

    pub(crate) fn record(&mut self, study: &Study, pins: Pins) {
        let tasks = study
            .task_workspaces(&pins.unbuilt)
            .map(|task| (digest(&task), pins.tasks[task.key].clone()));
        let sidecars = study
            .sidecar_workspaces(&pins.unbuilt)
            .map(|it| (digest(&it), pins.sidecars[it.key].clone()));
        self.workspaces = tasks.chain(sidecars).collect();
        let agents = study.agent_sources();
        self.agents = agents.map(|(name, source)| (source, pins.agents[name].clone())).collect();
        self.guest = Some(pins.guest);
    }

    pub fn read(path: &Path) -> Result<Self, InputError> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
            runner: String,
        }
        let read = || -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
            let bytes = std::fs::read(path)?;
            let Version { format, runner } = serde_json::from_slice(&bytes)?;
            if format == FORMAT && runner == VERSION {
                return Ok(serde_json::from_slice(&bytes)?);
            }
            Err(format!("it has the guest of runner {runner}, and this is runner {VERSION}").into())
        };
        let help = "`runner push MANIFEST --registry HOST/REPO` writes one";
        read().map_err(|cause| InputError::io("read the lock", path, cause).help(help))
    }

    pub(crate) fn pins(&self, study: &Study) -> Result<Pins, InputError> {
        let pins = Pins::find(
            (study, Default::default()),
            self.guest.as_ref(),
            |_, source| self.agents.get(source),
            |workspace| self.workspaces.get(&digest(workspace)),
        );
        let help = "it has changed since `runner push`, or a filter left it out; push again";
        pins.map_err(|error| error.help(help))
    }

    /// Tells `pins` where to pull those of its images that were pushed. With `own_guest`, ours takes its guest's place.
    pub(crate) fn locate(&self, pins: &mut Pins, own_guest: bool) {
        if let Some(guest) = self.guest.as_ref().filter(|_| own_guest) {
            pins.guest = guest.clone();
        }
        let workspaces = self.workspaces.values().map(|layered| &layered.image);
        let all = self.guest.iter().chain(self.agents.values()).chain(workspaces);
        let places: BTreeMap<&Digest, &String> =
            all.filter_map(|image| Some((&image.content, image.repo_digest.as_ref()?))).collect();
        for (_, image) in pins.each() {
            image.repo_digest =
                places.get(&image.content).copied().cloned().or(image.repo_digest.take());
        }
    }
}
