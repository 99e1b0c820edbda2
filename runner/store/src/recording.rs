//! A stored run, as the source of a rerun, a replay or a shell.

use std::path::{Path, PathBuf};

use runner_gateway::RecordedCalls;
use runner_model::journal::{Detail, StoredRun};
use runner_model::lock::Origin;
use runner_model::outcome::{ErrorKind, Fault, Status, Verdict};
use runner_model::plan::TrialId;
use runner_model::{InputError, VERSION};

use crate::bundle::Unpacked;
use crate::files::{ANSWERS_FILE, TRAFFIC_FILE};
use crate::remote::{Extent, Place};
use crate::run_dir;

pub struct Recording {
    pub dir: PathBuf,
    pub run: StoredRun,
    pub bundle: Option<Unpacked>,
    /// Holds the copy of a run in a bucket.
    _place: Place,
}

impl Recording {
    /// `path` is a run, a folder of runs, or a bundle.
    pub fn open(path: &Path, any_runner: bool) -> Result<Self, InputError> {
        let place = Place::of(path, Extent::Everything)?;
        let path = place.path();
        let bundle = path.is_file().then(|| Unpacked::new(path)).transpose()?;
        let dir =
            bundle.as_ref().map_or_else(|| locate_source(path), |bundle| Ok(bundle.run_dir()))?;
        let run = run_dir::read(&dir, Detail::Scores)?;
        if run.lock.runner != VERSION && !any_runner {
            let pinned = &run.lock.runner;
            let message =
                format!("this run is pinned to runner {pinned}, and this is runner {VERSION}");
            return Err(InputError::new(message).help("install that version, or add --any-runner"));
        }
        Ok(Self { dir, run, bundle, _place: place })
    }

    pub fn origin(&self, replay: bool) -> Origin {
        let (lock, served) = (&self.run.lock, self.run.spending.served.clone());
        Origin { created: lock.created.clone(), runner: lock.runner.clone(), replay, served }
    }

    /// Of the trial's last attempt, as its own judge graded it.
    pub fn verdict(&self, trial: &TrialId) -> Option<&Verdict> {
        self.run.trials.get(trial).map(|record| &**record.original)
    }

    /// Where the trial's last attempt has what hosts and servers answered, if it asked any.
    pub fn answers(&self, trial: &TrialId) -> Option<PathBuf> {
        self.verdict(trial).map(|verdict| self.dir.join(&verdict.dir).join(ANSWERS_FILE))
    }

    pub fn recorded_calls(&self, trial: &TrialId) -> Result<RecordedCalls, Fault> {
        let fault = |message: String| Fault::new(ErrorKind::Replay, message);
        let verdict = self
            .verdict(trial)
            .ok_or_else(|| fault("the recorded run never came to this trial".to_owned()))?;
        let path = self.dir.join(&verdict.dir).join(TRAFFIC_FILE);
        RecordedCalls::read(&path, verdict.status == Status::Timeout)
            .map_err(|error| fault(InputError::io("read", &path, error).to_string()))
    }
}

/// In a folder of runs, passes over the unfinished rerun that the same command is about to resume.
fn locate_source(path: &Path) -> Result<PathBuf, InputError> {
    let latest = run_dir::locate(path)?;
    if latest == path {
        return Ok(latest);
    }
    let is_unfinished =
        || run_dir::read(&latest, Detail::Scores).is_ok_and(|it| !it.has_every_result());
    let origin = run_dir::read_lock(&latest)?.origin.filter(|_| is_unfinished());
    let Some(origin) = origin else { return Ok(latest) };
    let is_origin = |dir: &PathBuf| {
        *dir != latest && run_dir::read_lock(dir).is_ok_and(|lock| lock.created == origin.created)
    };
    Ok(run_dir::runs_in(path)?.into_iter().rfind(is_origin).unwrap_or(latest))
}
