//! The runs that `not_worse_than` gates name. Their scores are copied in when a run begins.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use runner_model::experiment::Experiment;
use runner_model::gate::{PREVIOUS, Reference, Rule};
use runner_model::journal::{Detail, StoredRun};
use runner_model::lock::RUN_FORMAT;
use runner_model::{Digest, InputError};
use runner_report::gates;
use runner_store::durable::write_json;
use runner_store::files::LOCK_FILE;
use runner_store::remote::{self, Extent, Place};
use runner_store::run_dir;

/// By the path that the manifest wrote.
pub type References = BTreeMap<String, Reference>;

pub(crate) fn names(experiment: &Experiment) -> impl Iterator<Item = &String> {
    experiment.expect.iter().filter_map(|gate| match &gate.rule {
        Rule::NotWorseThan(name) => Some(name),
        _ => None,
    })
}

fn file(run: &Path, name: &str) -> PathBuf {
    run.join(format!("references/{}.json", Digest::of(name).short()))
}

/// The latest run in `runs` that is of the same kind and has finished. Among `own`'s siblings, it is also of the same experiment.
pub fn latest_finished(
    runs: &Path,
    own: Option<(Option<&Path>, &str)>,
    simulated: bool,
) -> Result<Option<(PathBuf, StoredRun)>, InputError> {
    latest(runs, own, simulated, false)
}

fn latest(
    runs: &Path,
    own: Option<(Option<&Path>, &str)>,
    simulated: bool,
    must_have_passed: bool,
) -> Result<Option<(PathBuf, StoredRun)>, InputError> {
    let mut all = remote::locks(runs)?;
    all.retain(|(lock, dir)| {
        own.is_none_or(|(own, name)| {
            lock.experiment.name == name && own.and_then(Path::file_name) != dir.file_name()
        })
    });
    all.sort_by(|(a, _), (b, _)| a.created.cmp(&b.created));
    for (_, dir) in all.into_iter().rev() {
        let place = Place::of(&dir, Extent::Scores)?;
        let run = run_dir::read(place.path(), Detail::Scores)?;
        let has_passed = || -> Result<bool, InputError> {
            let overrides = run_dir::read_overrides(place.path(), &run)?;
            Ok(gates::all_pass(&run, &overrides, &load(place.path(), &run.lock.experiment)))
        };
        if run.lock.simulated == simulated
            && run.has_every_result()
            && !run.lock.is_replay()
            && (!must_have_passed || has_passed()?)
        {
            return Ok(Some((dir, run)));
        }
    }
    Ok(None)
}

/// None for a run of the other kind.
fn read(dir: &Path, simulated: bool) -> Result<Option<Reference>, InputError> {
    let place = Place::of(dir, Extent::Scores)?;
    let run = run_dir::read(place.path(), Detail::Scores)?;
    let scores = gates::scores(&run, &run_dir::read_overrides(place.path(), &run)?);
    let reference = Reference { format: RUN_FORMAT, created: Some(run.lock.created), scores };
    Ok((run.lock.simulated == simulated).then_some(reference))
}

/// Fails before anything runs where a gate names no run. `own_runs` is where this run and its siblings are.
pub(crate) fn resolve(
    experiment: &Experiment,
    base: &Path,
    (own_runs, own): (&Path, Option<&Path>),
    simulated: bool,
) -> Result<References, InputError> {
    let find = |name: &String| {
        let path = match name.as_str() {
            PREVIOUS => own_runs.to_owned(),
            _ if remote::is_remote(Path::new(name)) => name.into(),
            _ => base.join(name),
        };
        let is_ours = path == own_runs
            || (!remote::is_remote(own_runs)
                && fs::create_dir_all(own_runs).is_ok()
                && path.canonicalize().ok() == own_runs.canonicalize().ok());
        let is_one_run = match remote::is_remote(&path) {
            true => remote::folders(&path)? == [path.as_path()],
            false => path.join(LOCK_FILE).exists(),
        };
        let run = match is_one_run {
            true => read(&path, simulated)?,
            // Otherwise a worsening would pass when it is run again, and an outage would fail the next run.
            false => latest(&path, is_ours.then_some((own, &experiment.name)), simulated, is_ours)?
                .map_or(Ok(None), |(dir, _)| read(&dir, simulated))?,
        };
        if run.is_none() && !is_ours {
            let kind = if simulated { "simulated" } else { "live" };
            let place = path.display();
            let message = format!(
                "`not_worse_than: {name}` needs a {kind} run, and there is none at {place}"
            );
            let help = "or a run or a folder of runs, relative to the manifest";
            return Err(InputError::new(message).help(format!("it names `{PREVIOUS}`, {help}")));
        }
        let first = Reference { format: RUN_FORMAT, created: None, scores: Vec::new() };
        Ok((name.clone(), run.unwrap_or(first)))
    };
    names(experiment).map(find).collect()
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
