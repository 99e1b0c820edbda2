//! `runner push`: every image of an experiment in a registry.

use std::collections::BTreeMap;
use std::path::Path;

use futures::{StreamExt, TryStreamExt, stream};
use runner_model::lock::Image;
use runner_model::{Digest, InputError};
use runner_sandbox::docker::Engine;
use runner_store::durable::write_json;

use crate::images::Pins;
use crate::plan::Filters;
pub use crate::pushed::default_lock;
use crate::pushed::{Controller, Pushed, fingerprint};
use crate::{Error, Study, connect, nightly, variables};

const AT_ONCE: usize = 4;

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
        let error = InputError::new(format!("`--registry {repository}` is not HOST/REPO"));
        return Err(error.help("write it in small letters, with no scheme and no tag").into());
    }
    let (study, whole) =
        (Study::load(manifest, filters)?, Study::load(manifest, &Filters::default())?);
    let inputs = whole.pack();
    variables::refuse_stored_at_hand(&whole, &inputs)?;
    let engine = connect().await?;
    let mut pushed = Pushed::empty();
    let mut count = 1;
    if study.plan.needs_engine() {
        let mut pins = Pins::make(&engine, &study).await?;
        if let Some(task) = pins.unbuilt.keys().next() {
            let error =
                InputError::new(format!("task `{task}` cannot be built, and so cannot be pushed"));
            return Err(error.help("leave it out with --skip-task").into());
        }
        count += upload(&engine, &mut pins, repository).await?;
        pushed.record(&study, pins);
    }

    let image = nightly::controller_image(&engine, &whole, &inputs, &pushed).await?;
    let experiment = fingerprint(&whole.plan.experiment, &inputs);
    let image = engine.push(&image, repository, "controller").await?;
    pushed.controller = Some(Controller { image, experiment });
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
