//! The controller's image, which carries an experiment into a cluster, and the folder of each night's run.

use std::io;
use std::path::{Path, PathBuf};

use runner_model::experiment::Experiment;
use runner_model::files::{Entry, FileTree};
use runner_model::gate::PREVIOUS;
use runner_model::lock::{Image, now};
use runner_model::task::ImageSource;
use runner_model::{Digest, InputError};
use runner_sandbox::docker::{Engine, Layer};
use runner_store::files::INPUTS_FILE;
use runner_store::inputs::Packed;
use runner_store::remote;
use serde::{Deserialize, Serialize};

use crate::plan::Filters;
use crate::pushed::{Pushed, fingerprint};
use crate::{Error, Study, images, references};

/// In the controller's image: the program, and the experiment.
pub const HOME: &str = "/opt/runner/controller";
pub const PROGRAM: &str = "/opt/runner/controller/runner";
const EXPERIMENT: &str = "experiment.json";
const LOCK: &str = "images.lock.json";

/// Read only by the program that it was packed with.
#[derive(Serialize, Deserialize)]
struct PackedStudy {
    experiment: Experiment,
    study: Digest,
}

pub(crate) async fn controller_image(
    engine: &Engine,
    study: &Study,
    inputs: &Packed,
    pushed: &Pushed,
) -> Result<Image, Error> {
    let packed = PackedStudy { experiment: study.plan.experiment.clone(), study: inputs.digest() };
    let file = |name: &str, bytes: io::Result<Vec<u8>>| {
        let failed = |error| InputError::new(format!("cannot pack the experiment: {error}"));
        let file = |bytes: Vec<u8>| Entry::File { content: bytes.into(), executable: false };
        bytes.map(|bytes| (name.to_owned(), file(bytes))).map_err(failed)
    };
    let files = FileTree::from([
        file(EXPERIMENT, serde_json::to_vec(&packed).map_err(Into::into))?,
        file(LOCK, serde_json::to_vec(pushed).map_err(Into::into))?,
        file(INPUTS_FILE, inputs.archive())?,
    ]);
    let program = images::linux_program("runner", "RUNNER_CONTROLLER")?;
    let program = FileTree::from([("runner".to_owned(), program)]);
    // In two layers, so that a changed experiment does not upload the program again.
    let mut image = images::base(engine, &ImageSource::Named("controller".to_owned())).await?;
    for files in [&program, &files] {
        let layer = Layer { files, root: HOME, owner: 0 };
        image = engine.assemble("controller", Some(&image), &[layer]).await?.remove(0);
    }
    let help = "set RUNNER_CONTROLLER to a build of runner that starts on Debian 12";
    let tried = engine.try_command(&image, &[PROGRAM, "--version"]).await;
    tried.map_err(|error| InputError::new(error.to_string()).help(help))?;
    Ok(image)
}

/// The experiment in `home`, as a controller's image has it, and the lock of its images.
pub fn unpack(home: &Path, filters: &Filters) -> Result<(Study, PathBuf), InputError> {
    let path = home.join(EXPERIMENT);
    let help = "`runner nightly` is for the CronJob that `runner cron` prints";
    let packed = std::fs::read(&path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
    let PackedStudy { experiment, study } =
        packed.map_err(|error| InputError::io("read", &path, error).help(help))?;
    Ok((Study::unpack(home, &study, &experiment)?.narrow(filters)?, home.join(LOCK)))
}

/// What a CronJob has to know. Fails unless `lock` was pushed from the manifest as it is now.
pub fn schedule(
    manifest: &Path,
    filters: &Filters,
    lock: &Path,
) -> Result<(Experiment, String), InputError> {
    let (whole, pushed) = (Study::load(manifest, &Filters::default())?, Pushed::read(lock)?);
    let current = fingerprint(&whole.plan.experiment, &whole.pack());
    let controller = pushed.controller.as_ref().filter(|it| it.experiment == current);
    let image = controller.and_then(|it| it.image.repo_digest.clone()).ok_or_else(|| {
        let lock = lock.display();
        InputError::new(format!("the manifest or its tasks have changed since {lock} was written"))
            .help("run `runner push` again")
    })?;
    let study = whole.narrow(filters)?;
    if study.plan.needs_engine() {
        pushed.pins(&study)?;
    }
    for name in references::names(&study.plan.experiment) {
        if name != PREVIOUS && !name.starts_with('/') && !remote::is_remote(Path::new(name)) {
            let message = format!(
                "`not_worse_than: {name}` is beside the manifest, which a CronJob does not have"
            );
            return Err(InputError::new(message)
                .help(format!("use `{PREVIOUS}`, or a run at an s3:// address")));
        }
    }
    Ok((study.plan.experiment, image))
}

/// The folder in `runs` that `job` has begun, or else a new one. They sort by time.
pub fn folder(runs: &Path, job: &str, simulated: bool) -> Result<PathBuf, InputError> {
    let ending =
        format!("{}-{:.8}", if simulated { "-simulated" } else { "" }, Digest::of(job).hex());
    let begun =
        remote::folders(runs)?.into_iter().rfind(|run| run.to_string_lossy().ends_with(&ending));
    Ok(begun.unwrap_or_else(|| runs.join(now().replace([':', '-'], "") + &ending)))
}
