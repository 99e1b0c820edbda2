//! `runner push`: every image of an experiment in a registry, and the lock that names them by digest.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use futures::{StreamExt, TryStreamExt, stream};
use runner_input::plan::Filters;
use runner_model::experiment::Experiment;
use runner_model::files::FileTree;
use runner_model::lock::{Image, Layered};
use runner_model::task::ImageSource;
use runner_model::{Digest, InputError};
use runner_sandbox::docker::Engine;
use serde::{Deserialize, Serialize};

use crate::images::Pins;
use crate::run_dir::inputs::Packed;
use crate::run_dir::write_json;
use crate::{Error, Study, VERSION, connect, nightly, variables};

const FORMAT: u32 = 1;
const AT_ONCE: usize = 4;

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

/// Returns how many images it pushed.
pub async fn push(
    manifest: &Path,
    filters: &Filters,
    repository: &str,
    lock: &Path,
) -> Result<usize, Error> {
    let is_name = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "._-/:".contains(c);
    if !repository.chars().all(is_name)
        || repository.rsplit_once('/').is_none_or(|(_, name)| name.is_empty() || name.contains(':'))
        || repository.contains("//")
    {
        return Err(InputError::new(format!("`--registry {repository}` is not HOST/REPO"))
            .help("write it in small letters, with no scheme and no tag")
            .into());
    }
    let (study, whole) =
        (Study::load(manifest, filters)?, Study::load(manifest, &Filters::default())?);
    let inputs = Packed::new(&whole);
    variables::refuse_stored_at_hand(&whole, &inputs)?;
    let engine = connect().await?;
    let mut pushed = Pushed {
        format: FORMAT,
        runner: VERSION.to_owned(),
        guest: None,
        agents: BTreeMap::new(),
        workspaces: BTreeMap::new(),
        controller: None,
    };
    let mut count = 1;
    if study.plan.experiment.needs_engine() {
        let mut pins = Pins::make(&engine, &study).await?;
        count += upload(&engine, &mut pins, repository).await?;
        let tasks =
            study.plan.tasks.iter().map(|task| workspace(&task.image, &task.files)).zip(pins.tasks);
        let sidecars = study
            .sidecars
            .values()
            .map(|(image, files)| workspace(image, files))
            .zip(pins.sidecars.into_values());
        pushed.workspaces = tasks.chain(sidecars).collect();
        pushed.agents = study
            .recipes
            .values()
            .map(|recipe| Digest::of_json(&recipe.context))
            .zip(pins.agents.into_values())
            .collect();
        pushed.guest = Some(pins.guest);
    }

    let image = nightly::controller_image(&engine, &whole, &inputs, &pushed).await?;
    let experiment = fingerprint(&whole.plan.experiment, &inputs);
    pushed.controller = Some(Controller {
        image: engine.push(&image, repository, "controller").await?,
        experiment,
    });
    write_json(lock, &pushed).map_err(|error| InputError::io("write", lock, error))?;
    Ok(count)
}

async fn upload(engine: &Engine, pins: &mut Pins, repository: &str) -> Result<usize, Error> {
    let distinct: BTreeMap<Digest, (&str, Image)> =
        pins.each().map(|(kind, image)| (image.content.clone(), (kind, image.clone()))).collect();
    tracing::info!("pushing {} image(s) to {repository}", distinct.len());
    let pushes = stream::iter(&distinct).map(async |(content, (kind, image))| {
        engine.push(image, repository, kind).await.map(|image| (content, image))
    });
    let pushed: BTreeMap<&Digest, Image> = pushes.buffer_unordered(AT_ONCE).try_collect().await?;
    pins.each()
        .for_each(|(_, image)| image.repo_digest = pushed[&image.content].repo_digest.clone());
    Ok(pushed.len())
}

impl Pushed {
    pub fn read(path: &Path) -> Result<Self, InputError> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
            runner: String,
        }
        let unread = |cause: &dyn std::fmt::Display| {
            InputError::io("read the lock", path, cause)
                .help("`runner push MANIFEST --registry HOST/REPO` writes one")
        };
        let bytes = std::fs::read(path).map_err(|error| unread(&error))?;
        match serde_json::from_slice(&bytes).map_err(|error| unread(&error))? {
            Version { format: FORMAT, runner } if runner == VERSION => {
                serde_json::from_slice(&bytes).map_err(|error| unread(&error))
            }
            Version { runner, .. } => Err(unread(&format_args!(
                "it has the guest of runner {runner}, and this is runner {VERSION}"
            ))),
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
        let tasks = study
            .plan
            .tasks
            .iter()
            .map(|task| find(format!("task `{}`", task.id), &task.image, &task.files));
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
            tasks: tasks.collect::<Result<_, _>>()?,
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
