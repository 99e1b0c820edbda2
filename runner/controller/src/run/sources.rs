//! Where a run gets its images: from a push, from an earlier run, or from a build.

use std::path::{Path, PathBuf};

use runner_model::InputError;
use runner_model::cluster::BackendKind;
use runner_model::lock::Lock;
use runner_sandbox::Backend;
use runner_store::recording::Recording;
use runner_trial::Images;

use crate::images::Pins;
use crate::pushed::Pushed;
use crate::{Error, RunOptions, Study, connect};

/// Those of the lock that was given, or of the run that is resumed, or else new ones.
pub(super) async fn images(
    study: &Study,
    begun: Option<(PathBuf, Lock)>,
    options: &RunOptions,
) -> Result<Images, Error> {
    let pushed = options.lock.as_deref().map(|path| Pushed::read(path)?.pins(study)).transpose()?;
    if options.backend == BackendKind::Kubernetes {
        let pins = pushed
            .ok_or_else(|| InputError::new("a cluster needs the lock that `runner push` writes"))?;
        return pins.on_cluster(&study.plan.experiment.kubernetes).await;
    }
    let engine = connect().await?;
    let pins = match (pushed, begun) {
        (Some(pins), _) => pins.restore(&engine, study, false).await?,
        (None, Some((dir, lock))) => {
            let mut pins = Pins::of_run(study, &lock)?.resume(&engine, study, &dir).await?;
            if options.retry_errors {
                pins.build_missing(&engine, study).await?;
            }
            pins
        }
        (None, None) => Pins::make(&engine, study).await?,
    };
    pins.mount(Backend::Docker(engine)).await
}

/// `path` is a run, a folder of runs, or a bundle.
pub(crate) fn open_recording(path: &Path, any_runner: bool) -> Result<(Recording, Study), Error> {
    let recording = Recording::open(path, any_runner)?;
    let Lock { study, experiment, .. } = &recording.run.lock;
    Ok(Study::unpack(&recording.dir, study, experiment).map(|study| (recording, study))?)
}

/// None, and no engine is asked, where nothing runs in a sandbox.
pub(crate) async fn recorded_images(
    recording: &Recording,
    study: &Study,
    any_runner: bool,
    options: &RunOptions,
) -> Result<Option<Images>, Error> {
    if !study.plan.needs_engine() {
        return Ok(None);
    }
    let mut pins = Pins::of_run(study, &recording.run.lock)?;
    if let Some(path) = &options.lock {
        Pushed::read(path)?.locate(&mut pins, any_runner);
    }
    if options.backend == BackendKind::Kubernetes {
        return pins.on_cluster(&study.plan.experiment.kubernetes).await.map(Some);
    }
    let engine = connect().await?;
    if let Some(bundle) = &recording.bundle {
        tracing::info!("loading the bundle's images");
        engine.import(bundle.images()?).await?;
    }
    let pins = pins.restore(&engine, study, any_runner).await?;
    pins.mount(Backend::Docker(engine)).await.map(Some)
}
