//! The controller's image, which carries an experiment into a cluster, and the folder of each night's run.

use std::path::{Path, PathBuf};

use crate::plan::Filters;
use runner_model::experiment::Experiment;
use runner_model::files::{Entry, FileTree};
use runner_model::gate::{PREVIOUS, Rule};
use runner_model::lock::{Image, now};
use runner_model::task::ImageSource;
use runner_model::{Digest, InputError};
use runner_sandbox::docker::{Engine, Layer};
use serde::{Deserialize, Serialize};

use crate::pushed::{Pushed, fingerprint};
use crate::{Error, Study, images};
use runner_store::files::INPUTS_FILE;
use runner_store::inputs::Packed;
use runner_store::{remote, run_dir};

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
    let failed =
        |error: std::io::Error| InputError::new(format!("cannot pack the experiment: {error}"));
    let packed_study =
        PackedStudy { experiment: study.plan.experiment.clone(), study: inputs.digest() };
    let contents = [
        (EXPERIMENT, serde_json::to_vec(&packed_study).map_err(|error| failed(error.into()))?),
        (LOCK, serde_json::to_vec(pushed).map_err(|error| failed(error.into()))?),
        (INPUTS_FILE, inputs.archive().map_err(failed)?),
    ];
    let files: FileTree = contents
        .map(|(name, bytes)| {
            (name.to_owned(), Entry::File { content: bytes.into(), executable: false })
        })
        .into();
    let program = FileTree::from([(
        "runner".to_owned(),
        images::linux_program("runner", "RUNNER_CONTROLLER")?,
    )]);
    // In two layers, so that a changed experiment does not upload the program again.
    let mut image = images::base(engine, &ImageSource::Named("controller".to_owned())).await?;
    for files in [&program, &files] {
        image = engine
            .assemble("controller", Some(&image), &[Layer { files, root: HOME, owner: 0 }])
            .await?
            .remove(0);
    }
    let help = "set RUNNER_CONTROLLER to a build of runner that starts on Debian 12";
    engine
        .try_command(&image, &[PROGRAM, "--version"])
        .await
        .map_err(|error| InputError::new(error.to_string()).help(help))?;
    Ok(image)
}

/// The experiment in `home`, as a controller's image has it, and the lock of its images.
pub fn unpack(home: &Path, filters: &Filters) -> Result<(Study, PathBuf), InputError> {
    let path = home.join(EXPERIMENT);
    let packed_study =
        std::fs::read(&path).and_then(|bytes| Ok(serde_json::from_slice::<PackedStudy>(&bytes)?));
    let packed_study = packed_study.map_err(|error| {
        InputError::io("read", &path, error)
            .help("`runner nightly` is for the CronJob that `runner cron` prints")
    })?;
    Ok((
        Study::unpack(home, &packed_study.study, &packed_study.experiment)?.narrow(filters)?,
        home.join(LOCK),
    ))
}

/// What a CronJob has to know. Fails unless `lock` was pushed from the manifest as it is now.
pub fn schedule(
    manifest: &Path,
    filters: &Filters,
    lock: &Path,
) -> Result<(Experiment, String), InputError> {
    let (whole, pushed) = (Study::load(manifest, &Filters::default())?, Pushed::read(lock)?);
    let current = fingerprint(&whole.plan.experiment, &whole.pack());
    let image = pushed
        .controller
        .as_ref()
        .filter(|controller| controller.experiment == current)
        .and_then(|controller| controller.image.repo_digest.clone());
    let image = image.ok_or_else(|| {
        InputError::new(format!(
            "the manifest or its tasks have changed since {} was written",
            lock.display()
        ))
        .help("run `runner push` again")
    })?;
    let study = whole.narrow(filters)?;
    if study.plan.experiment.needs_engine() {
        pushed.pins(&study)?;
    }
    for gate in &study.plan.experiment.expect {
        if let Rule::NotWorseThan(name) = &gate.rule
            && name != PREVIOUS
            && !name.starts_with('/')
            && !remote::is_remote(Path::new(name))
        {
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
    let begun = match remote::is_remote(runs) {
        true => remote::folders(runs)?,
        false => run_dir::runs_in(runs).unwrap_or_default(),
    };
    let begun = begun.into_iter().rfind(|run| run.to_string_lossy().ends_with(&ending));
    Ok(begun.unwrap_or_else(|| runs.join(now().replace([':', '-'], "") + &ending)))
}
