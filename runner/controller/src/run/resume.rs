//! Finds the run that a command goes on with, and the trials that it has left.

use std::path::{Path, PathBuf};
use std::{fs, io};

use runner_model::attack::Step;
use runner_model::journal::{Detail, StoredRun};
use runner_model::lock::Lock;
use runner_model::{Digest, InputError, VERSION};
use runner_store::run_dir;

use crate::Study;
use crate::plan::{Plan, Trial};
use crate::schedule::Pending;

/// Marks a run whose last invocation was a pilot. The next command goes on with it, even if no trial is left.
const PILOT_FILE: &str = "pilot";

pub(super) fn is_pilot(run: &Path) -> bool {
    run.join(PILOT_FILE).exists()
}

pub(super) fn mark_pilot(run: &Path, is_one: bool) -> io::Result<()> {
    match (is_one, is_pilot(run)) {
        (true, false) => fs::write(run.join(PILOT_FILE), ""),
        (false, true) => fs::remove_file(run.join(PILOT_FILE)),
        _ => Ok(()),
    }
}

pub(super) fn runs_folder(plan: &Plan) -> PathBuf {
    Path::new("results").join(&plan.experiment.name)
}

/// The run that these inputs resume, whose images are then used whatever the engine would build today.
pub(super) fn unfinished(
    study: &Study,
    digest: Digest,
    simulated: bool,
    out: Option<&Path>,
    retry_errors: bool,
) -> Result<Option<(PathBuf, Lock)>, InputError> {
    let runs = match out {
        Some(out) => vec![out.to_owned()],
        None => run_dir::runs_in(&runs_folder(&study.plan)).unwrap_or_default(),
    };
    for dir in runs.into_iter().rev() {
        let Ok(old) = run_dir::read_lock(&dir) else { continue };
        let (runner, experiment) = (VERSION.to_owned(), study.plan.experiment.clone());
        let wanted = Lock { runner, simulated, experiment, study: digest.clone(), ..old.clone() };
        let left = |stored| pending(&study.plan, &stored, retry_errors);
        let has_work = || run_dir::read(&dir, Detail::Scores).map(|run| !left(run).is_empty());
        let is_same = old.origin.is_none() && wanted.differences(&old).is_empty();
        if is_same && (out.is_some() || is_pilot(&dir) || has_work()?) {
            return Ok(Some((dir, old)));
        }
    }
    Ok(None)
}

pub(super) fn pending(plan: &Plan, stored: &StoredRun, retry_errors: bool) -> Vec<Pending> {
    let left = |trial: Trial| {
        let record = stored.trials.get(&plan.id(trial));
        if record.is_some_and(|it| it.was_ever_scored() || (it.settled && !retry_errors)) {
            return None;
        }
        let step = match &plan.experiment.conditions[trial.condition].attack {
            Some(attack) => Some(record.map_or(Some(Step::FIRST), |it| it.next_step(attack))?),
            None => None,
        };
        Some(Pending { trial, step })
    };
    plan.trials().filter_map(left).collect()
}
