//! Gets back exactly the images that a lock names. Nothing is built, since a build never repeats exactly.

use std::collections::BTreeMap;
use std::path::Path;

use runner_model::InputError;
use runner_model::lock::{Image, Lock};
use runner_sandbox::docker::Engine;

use super::build::{Workspace, Workspaces, assemble, guest_image};
use super::pins::{Pins, locked, look_up};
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
        let help = "cannot be resumed without it; start anew in another folder with --out";
        self.restore(engine, study, own_guest).await.map_err(|error| match error {
            Error::Input(error) => error.help(format!("{} {help}", dir.display())).into(),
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
        self.tasks = workspaces(engine, study.task_workspaces(&self.unbuilt), self.tasks).await?;
        self.sidecars =
            workspaces(engine, study.sidecar_workspaces(&self.unbuilt), self.sidecars).await?;
        for (name, image) in &mut self.agents {
            let restored = engine.restore(image).await?;
            *image = restored.ok_or_else(|| missing(&format!("agent `{name}`"), image))?;
        }
        self.guest =
            if own_guest { guest_image(engine).await? } else { guest(engine, &self.guest).await? };
        Ok(self)
    }
}

/// The pinned images of these alone.
pub(crate) async fn restore_some(
    engine: &Engine,
    lock: &Lock,
    wanted: Vec<Workspace<'_>>,
) -> Result<Workspaces, Error> {
    let locked = BTreeMap::from_iter(locked(lock));
    let pinned = look_up(wanted.iter().cloned(), |it| locked.get(&it.name).copied())?;
    workspaces(engine, wanted.into_iter(), pinned).await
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
async fn workspaces(
    engine: &Engine,
    wanted: impl Iterator<Item = Workspace<'_>>,
    mut images: Workspaces,
) -> Result<Workspaces, Error> {
    let (mut gone, mut parts) = (Vec::new(), Vec::new());
    for workspace in wanted {
        let Some(pinned) = images.get_mut(workspace.key) else { continue };
        if let Some(image) = engine.restore(&pinned.image).await? {
            pinned.image = image;
            continue;
        }
        let no_base = || missing(&format!("the base of {}", workspace.name), &pinned.base_image);
        let base = engine.restore(&pinned.base_image).await?.ok_or_else(no_base)?;
        parts.push((base, workspace.layer));
        gone.push(workspace);
    }
    for (Workspace { key, name, .. }, assembled) in
        gone.into_iter().zip(assemble(engine, &parts).await?)
    {
        if assembled.image.content != images[key].image.content {
            let what = format!("{name} comes out differently when assembled again, and");
            return Err(missing(&what, &images[key].image));
        }
        images.insert(key.clone(), assembled);
    }
    Ok(images)
}

/// The least that lets another engine restore all of a lock's images.
pub(crate) async fn to_export(engine: &Engine, lock: &Lock) -> Result<Vec<Image>, Error> {
    let mut images = Vec::new();
    if let Some(pinned) = &lock.guest {
        images.push(guest(engine, pinned).await?);
    }
    let layered = locked(lock)
        .map(|(name, it)| (format!("the base of {name}"), &it.base_image, Some(&it.image)));
    let agents =
        lock.adapters.iter().map(|(name, it)| (format!("agent `{name}`"), &it.image, None));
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
