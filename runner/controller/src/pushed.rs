//! The lock that `runner push` writes, which names every image by its digest in a registry.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use runner_model::experiment::Experiment;
use runner_model::files::FileTree;
use runner_model::lock::{Image, Layered};
use runner_model::task::ImageSource;
use runner_model::{Digest, InputError, VERSION};
use runner_store::inputs::Packed;
use serde::{Deserialize, Serialize};

use crate::Study;
use crate::images::Pins;

const FORMAT: u32 = 1;

/// Images are listed by what they were made from, so a changed prompt or check needs no new push.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pushed {
    format: u32,
    runner: String,
    /// None where nothing runs in a sandbox.
    guest: Option<Image>,
    agents: BTreeMap<Digest, Image>,
    workspaces: BTreeMap<Digest, Layered>,
    pub(crate) controller: Option<Controller>,
}

/// The image that a CronJob runs: this runner, and the whole experiment.
#[derive(Clone, Serialize, Deserialize)]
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

fn workspace(image: &ImageSource, files: &FileTree) -> Digest {
    Digest::of_json(&(image, files))
}

impl Pushed {
    pub(crate) fn empty() -> Self {
        let (guest, agents, workspaces, controller) = Default::default();
        Self { format: FORMAT, runner: VERSION.to_owned(), guest, agents, workspaces, controller }
    }

    pub(crate) fn record(&mut self, study: &Study, pins: Pins) {
        let tasks = study
            .plan
            .tasks
            .iter()
            .map(|task| (workspace(&task.image, &task.files), pins.tasks[&task.id].clone()));
        let sidecars = study
            .sidecars
            .values()
            .map(|(image, files)| workspace(image, files))
            .zip(pins.sidecars.into_values());
        self.workspaces = tasks.chain(sidecars).collect();
        self.agents = study
            .recipes
            .values()
            .map(|recipe| Digest::of_json(&recipe.context))
            .zip(pins.agents.into_values())
            .collect();
        self.guest = Some(pins.guest);
    }

    pub fn read(path: &Path) -> Result<Self, InputError> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
            runner: String,
        }
        let unread = |cause: Box<dyn std::error::Error + Send + Sync>| {
            InputError::io("read the lock", path, cause)
                .help("`runner push MANIFEST --registry HOST/REPO` writes one")
        };
        let bytes = std::fs::read(path).map_err(|error| unread(error.into()))?;
        match serde_json::from_slice(&bytes).map_err(|error| unread(error.into()))? {
            Version { format: FORMAT, runner } if runner == VERSION => {
                serde_json::from_slice(&bytes).map_err(|error| unread(error.into()))
            }
            Version { runner, .. } => Err(unread(
                format!("it has the guest of runner {runner}, and this is runner {VERSION}").into(),
            )),
        }
    }

    pub(crate) fn pins(&self, study: &Study) -> Result<Pins, InputError> {
        let absent = |what: String| {
            InputError::new(format!("the lock has no image for {what}"))
                .help("it has changed since `runner push`, or a filter left it out; push again")
        };
        let find = |what: String, image, files| {
            self.workspaces.get(&workspace(image, files)).cloned().ok_or_else(|| absent(what))
        };
        let tasks = study.plan.tasks.iter().map(|task| {
            Ok((task.id.clone(), find(format!("task `{}`", task.id), &task.image, &task.files)?))
        });
        let sidecars = study.sidecars.iter().map(|(key, (image, files))| {
            Ok((key.clone(), find(format!("`{key}`"), image, files)?))
        });
        let agents = study.recipes.iter().map(|(name, recipe)| {
            Ok((
                name.clone(),
                self.agents
                    .get(&Digest::of_json(&recipe.context))
                    .cloned()
                    .ok_or_else(|| absent(format!("agent `{name}`")))?,
            ))
        });
        Ok(Pins {
            guest: self.guest.clone().ok_or_else(|| absent("the guest".to_owned()))?,
            agents: agents.collect::<Result<_, InputError>>()?,
            tasks: tasks.collect::<Result<_, InputError>>()?,
            sidecars: sidecars.collect::<Result<_, InputError>>()?,
        })
    }

    /// Tells `pins` where to pull those of its images that were pushed. With `own_guest`, ours takes its guest's place.
    pub(crate) fn locate(&self, pins: &mut Pins, own_guest: bool) {
        if let Some(guest) = self.guest.as_ref().filter(|_| own_guest) {
            pins.guest = guest.clone();
        }
        let all = self
            .guest
            .iter()
            .chain(self.agents.values())
            .chain(self.workspaces.values().map(|layered| &layered.image));
        let places: BTreeMap<&Digest, &String> =
            all.filter_map(|image| Some((&image.content, image.repo_digest.as_ref()?))).collect();
        for (_, image) in pins.each() {
            image.repo_digest =
                places.get(&image.content).copied().cloned().or(image.repo_digest.take());
        }
    }
}
