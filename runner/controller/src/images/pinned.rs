//! Gets back exactly the images that a lock names. Nothing is built, since a build never repeats exactly.

use std::collections::BTreeMap;
use std::path::Path;

use runner_sandbox::docker::Engine;

use runner_model::InputError;
use runner_model::files::FileTree;
use runner_model::lock::{Image, Layered, Lock};
use runner_trial::Instance;

use super::Pins;
use super::build::{assemble, guest_image, workspace};
use crate::{Error, Study};

fn missing(what: &str, image: &Image) -> Error {
    let message =
        format!("{what}, the pinned image {} ({}), is not on this engine", image.tag, image.id);
    let help = "where it still is, pack it with `runner export RUN --bundle FILE`, and rerun that file; \
                `runner apply` would build another image, for a run of its own";
    InputError::new(message).help(help).into()
}

impl Pins {
    /// For the unfinished run in `dir`.
    pub async fn resume(self, engine: &Engine, study: &Study, dir: &Path) -> Result<Self, Error> {
        let own_guest = guest(engine, &self.guest).await.is_err();
        if own_guest {
            tracing::warn!(
                "warning: the run's guest is gone, and this runner's takes its place in the lock"
            );
        }
        self.restore(engine, study, own_guest).await.map_err(|error| match error {
            Error::Input(error) => error
                .help(format!(
                    "{} cannot be resumed without it; start anew in another folder with --out",
                    dir.display()
                ))
                .into(),
            other => other,
        })
    }

    /// With `own_guest`, this runner's guest takes the place of the pinned one.
    pub async fn restore(
        mut self,
        engine: &Engine,
        study: &Study,
        own_guest: bool,
    ) -> Result<Self, Error> {
        self.tasks = tasks(engine, study.plan.tasks.iter(), &self.tasks).await?;
        let sidecars = study
            .sidecars
            .iter()
            .zip(self.sidecars.into_values())
            .map(|((key, (_, files)), pinned)| ((format!("`{key}`"), Some(files)), pinned));
        self.sidecars =
            study.sidecars.keys().cloned().zip(workspaces(engine, sidecars).await?).collect();
        for (name, image) in &mut self.agents {
            *image = engine
                .restore(image)
                .await?
                .ok_or_else(|| missing(&format!("agent `{name}`"), image))?;
        }
        self.guest =
            if own_guest { guest_image(engine).await? } else { guest(engine, &self.guest).await? };
        Ok(self)
    }
}

/// The pinned images of these tasks alone, by their IDs.
pub(crate) async fn restore_tasks(
    engine: &Engine,
    lock: &Lock,
    tasks: &[&Instance],
) -> Result<BTreeMap<String, Layered>, Error> {
    let pinned = super::pins::of_tasks(tasks.iter().copied(), lock)?;
    self::tasks(engine, tasks.iter().copied(), &pinned).await
}

async fn tasks<'a>(
    engine: &Engine,
    tasks: impl Iterator<Item = &'a Instance> + Clone,
    pinned: &BTreeMap<String, Layered>,
) -> Result<BTreeMap<String, Layered>, Error> {
    let wanted = tasks.clone().map(|task| (workspace(task), pinned[&task.id].clone()));
    Ok(tasks.map(|task| task.id.clone()).zip(workspaces(engine, wanted).await?).collect())
}

async fn guest(engine: &Engine, pinned: &Image) -> Result<Image, Error> {
    if let Some(image) = engine.restore(pinned).await? {
        return Ok(image);
    }
    Some(guest_image(engine).await?).filter(|ours| ours.content == pinned.content).ok_or_else(|| {
        let message = format!("the pinned guest {} is not on this engine, and this runner has another build of it", pinned.tag);
        InputError::new(message).help("rerun from a bundle, or add --any-runner to use this runner's guest").into()
    })
}

/// Those that are gone, and in no registry, are assembled again from their bases, and must come out the same.
async fn workspaces<'a>(
    engine: &Engine,
    wanted: impl Iterator<Item = ((String, Option<&'a FileTree>), Layered)>,
) -> Result<Vec<Layered>, Error> {
    let (mut images, mut gone, mut parts) = (Vec::new(), Vec::new(), Vec::new());
    for ((what, files), mut pinned) in wanted {
        match engine.restore(&pinned.image).await? {
            Some(image) => pinned.image = image,
            None => {
                let base = engine.restore(&pinned.base_image).await?;
                parts.push((
                    base.ok_or_else(|| {
                        missing(&format!("the base of {what}"), &pinned.base_image)
                    })?,
                    files,
                ));
                gone.push((images.len(), what));
            }
        }
        images.push(pinned);
    }
    for ((index, what), assembled) in gone.into_iter().zip(assemble(engine, &parts).await?) {
        if assembled.image.content != images[index].image.content {
            return Err(missing(
                &format!("{what} comes out differently when assembled again, and"),
                &images[index].image,
            ));
        }
        images[index] = assembled;
    }
    Ok(images)
}

/// The least that lets another engine restore all of a lock's images.
pub(crate) async fn to_export(engine: &Engine, lock: &Lock) -> Result<Vec<Image>, Error> {
    let mut images = Vec::new();
    if let Some(pinned) = &lock.guest {
        images.push(guest(engine, pinned).await?);
    }
    let tasks = lock.tasks.iter().filter_map(|task| {
        Some((format!("the base of task `{}`", task.id), task.images.as_ref()?))
    });
    let sidecars =
        lock.sidecars.iter().map(|(key, images)| (format!("the base of `{key}`"), images));
    let layered =
        tasks.chain(sidecars).map(|(what, images)| (what, &images.base_image, Some(&images.image)));
    let agents = lock
        .adapters
        .iter()
        .map(|(name, adapter)| (format!("agent `{name}`"), &adapter.image, None));
    for (what, pinned, built_on_it) in layered.chain(agents) {
        let is_taken = |image: &Image| images.iter().any(|taken| taken.content == image.content);
        if is_taken(pinned) || built_on_it.is_some_and(is_taken) {
            continue;
        }
        let found = match (engine.restore(pinned).await?, built_on_it) {
            (None, Some(image)) => engine.restore(image).await?,
            (found, _) => found,
        };
        images.push(found.ok_or_else(|| missing(&what, pinned))?);
    }
    Ok(images)
}
