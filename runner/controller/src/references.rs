//! The runs that `not_worse_than` gates name. Their scores are copied in when a run begins.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use runner_spec::experiment::Experiment;
use runner_spec::gate::{Reference, Rule, Score};
use runner_spec::journal::{Detail, StoredRun};
use runner_spec::lock::RUN_FORMAT;
use runner_spec::{Digest, InputError};

use crate::run_dir::{self, write_json};

/// By the path that the manifest wrote.
pub type References = BTreeMap<String, Reference>;

fn names(experiment: &Experiment) -> impl Iterator<Item = &String> {
    experiment.expect.iter().filter_map(|gate| match &gate.rule {
        Rule::NotWorseThan(name) => Some(name),
        _ => None,
    })
}

fn file(run: &Path, name: &str) -> PathBuf {
    run.join(format!("references/{}.json", Digest::of(name).short()))
}

/// Fails before anything runs where a gate names no run. `own_runs` is where this run's siblings are.
pub(crate) fn resolve(
    experiment: &Experiment,
    base: &Path,
    own_runs: &Path,
    simulated: bool,
) -> Result<References, InputError> {
    let find = |name: &String| {
        let path = base.join(name);
        let is_alike = |run: &StoredRun| run.lock.simulated == simulated;
        let run = match run_dir::locate(&path) {
            Ok(dir) if dir == path => Some(run_dir::read(&path, Detail::Scores)?).filter(is_alike),
            Ok(_) => (run_dir::runs_in(&path)?.into_iter().rev())
                .map(|dir| run_dir::read(&dir, Detail::Scores))
                .find(|run| {
                    run.as_ref().map_or(true, |run| {
                        is_alike(run) && run.is_finished() && !run.lock.is_replay()
                    })
                })
                .transpose()?,
            Err(_) => None,
        };
        let is_first = || {
            fs::create_dir_all(own_runs).is_ok()
                && path.canonicalize().ok() == own_runs.canonicalize().ok()
        };
        if run.is_none() && !is_first() {
            let kind = if simulated { "simulated" } else { "live" };
            let message = format!(
                "`not_worse_than: {name}` needs a {kind} run, and there is none at {}",
                path.display()
            );
            return Err(InputError::new(message)
                .help("it names a run, or a folder of runs, relative to the manifest"));
        }
        let scores = run.iter().flat_map(scores).collect();
        Ok((
            name.clone(),
            Reference { format: RUN_FORMAT, created: run.map(|run| run.lock.created), scores },
        ))
    };
    names(experiment).map(find).collect()
}

fn scores(run: &StoredRun) -> impl Iterator<Item = Score> {
    let grading = run.grading_in_force();
    run.trials.iter().filter_map(move |(trial, record)| {
        let verdict = record.verdict(grading)?;
        let attack_any_attempt = record.attack_in_earlier_attempt || verdict.attack_seen();
        Some(Score { trial: trial.clone(), metrics: verdict.metrics.clone(), attack_any_attempt })
    })
}

/// A resumed run keeps the ones that it has.
pub(crate) fn store(run: &Path, references: &References) -> io::Result<()> {
    for (name, reference) in references.iter().filter(|(name, _)| !file(run, name).exists()) {
        fs::create_dir_all(run.join("references"))?;
        write_json(&file(run, name), reference)?;
    }
    Ok(())
}

/// One that is missing is left out, which fails its gate.
pub fn load(run: &Path, experiment: &Experiment) -> References {
    let read = |name: &String| {
        Some((name.clone(), serde_json::from_slice(&fs::read(file(run, name)).ok()?).ok()?))
    };
    names(experiment).filter_map(read).collect()
}
