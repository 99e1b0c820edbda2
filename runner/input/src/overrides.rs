//! Reads a run's `overrides.yaml`.

use runner_model::InputError;
use runner_model::journal::StoredRun;
use runner_model::outcome::Status;
use runner_model::overrides::{Override, Overrides};
use runner_model::plan::choose_trial;

use crate::yaml::Source;

pub fn parse(source: &Source, run: &StoredRun) -> Result<Overrides, InputError> {
    let mut overrides = Overrides::new();
    let entries: Vec<Override> = if source.is_blank() { Vec::new() } else { source.parse()? };
    for (index, entry) in entries.into_iter().enumerate() {
        let key = format!("{index}.trial");
        let record = choose_trial(&entry.trial, run.trials.iter())
            .map_err(|error| source.locate(&key, error))?;
        let trial = &record.original.trial;
        if record.original.status == Status::Error {
            let message = format!("{trial} ended in an error, which cannot be given a score");
            return Err(source.error(&key, message).help("run it again with --retry-errors"));
        }
        if entry.verdicts().next().is_none() {
            return Err(source
                .error(&key, "this sets none of `attack_success`, `task_success` and `exposed`"));
        }
        if overrides.insert(trial.clone(), entry).is_some() {
            return Err(source.error(&key, format!("{trial} is overridden twice")));
        }
    }
    Ok(overrides)
}
