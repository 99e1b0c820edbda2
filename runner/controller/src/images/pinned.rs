//! Gets back exactly the images that a lock names. Nothing is built, since a build never repeats exactly.

use std::collections::BTreeMap;
use std::path::Path;

use runner_sandbox::docker::Engine;
use runner_sandbox::{AGENT_DIR, GUEST_DIR};
use runner_spec::InputError;
use runner_spec::files::FileTree;
use runner_spec::lock::{Image, Layered, Lock};

use super::{Images, Mounted, assemble, guest_image};
use crate::{Error, Study};

fn missing(what: &str, image: &Image) -> Error {
    let message =
        format!("{what}, the pinned image {} ({}), is not on this engine", image.tag, image.id);
    let help = "where it still is, pack it with `runner export RUN --bundle FILE`, and rerun that file; \
                `runner apply` would build another image, for a run of its own";
    InputError::new(message).help(help).into()
}

fn unpinned(what: &str) -> InputError {
    InputError::new(format!("the lock has no image for {what}"))
}

impl Images {
    /// For the unfinished run in `dir`.
    pub async fn resume(
        engine: &Engine,
        study: &Study,
        lock: &Lock,
        dir: &Path,
    ) -> Result<Self, Error> {
        let own_guest = guest(engine, lock).await.is_err();
        if own_guest {
            tracing::warn!(
                "warning: the run's guest is gone, and this runner's takes its place in the lock"
            );
        }
        Self::restore(engine, study, lock, own_guest).await.map_err(|error| match error {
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
        engine: &Engine,
        study: &Study,
        lock: &Lock,
        own_guest: bool,
    ) -> Result<Self, Error> {
        let locked: BTreeMap<&String, &Layered> =
            lock.tasks.iter().filter_map(|task| Some((&task.id, task.images.as_ref()?))).collect();
        let tasks = study.plan.tasks.iter().map(|task| {
            (format!("task `{}`", task.id), locked.get(&task.id).copied(), task.files.as_ref())
        });
        let tasks = workspaces(engine, tasks).await?;
        let sidecars = study
            .sidecars
            .iter()
            .map(|(key, (_, files))| (format!("`{key}`"), lock.sidecars.get(key), files));
        let sidecars =
            study.sidecars.keys().cloned().zip(workspaces(engine, sidecars).await?).collect();
        let mut agents = BTreeMap::new();
        for name in study.recipes.keys() {
            let what = format!("agent `{name}`");
            let pinned = &lock.adapters.get(name).ok_or_else(|| unpinned(&what))?.image;
            let image = engine.restore(pinned).await?.ok_or_else(|| missing(&what, pinned))?;
            agents.insert(name.clone(), Mounted::new(engine, image, AGENT_DIR).await?);
        }
        let guest =
            if own_guest { guest_image(engine).await? } else { guest(engine, lock).await? };
        Ok(Self {
            engine: engine.clone(),
            guest: Mounted::new(engine, guest, GUEST_DIR).await?,
            agents,
            tasks,
            sidecars,
        })
    }
}

async fn guest(engine: &Engine, lock: &Lock) -> Result<Image, Error> {
    let pinned = lock.guest.as_ref().ok_or_else(|| unpinned("the guest"))?;
    if let Some(image) = engine.find_pinned(pinned).await? {
        return Ok(image);
    }
    Some(guest_image(engine).await?).filter(|ours| ours.content == pinned.content).ok_or_else(|| {
        let message = format!("the pinned guest {} is not on this engine, and this runner has another build of it", pinned.tag);
        InputError::new(message).help("rerun from a bundle, or add --any-runner to use this runner's guest").into()
    })
}

/// Those that are gone are assembled again from their bases, and must come out the same.
async fn workspaces<'a>(
    engine: &Engine,
    wanted: impl Iterator<Item = (String, Option<&'a Layered>, &'a FileTree)>,
) -> Result<Vec<Layered>, Error> {
    let (mut images, mut gone, mut parts) = (Vec::new(), Vec::new(), Vec::new());
    for (what, pinned, files) in wanted {
        let mut pinned = pinned.ok_or_else(|| unpinned(&what))?.clone();
        match engine.find_pinned(&pinned.image).await? {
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
    let mut images = vec![guest(engine, lock).await?];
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
            (None, Some(image)) => engine.find_pinned(image).await?,
            (found, _) => found,
        };
        images.push(found.ok_or_else(|| missing(&what, pinned))?);
    }
    Ok(images)
}
