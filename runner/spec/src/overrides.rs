//! `overrides.yaml` in a run's folder: a person's own verdicts, which are shown beside the run's.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::InputError;
use crate::journal::StoredRun;
use crate::outcome::{Metric, Metrics, Status};
use crate::plan::{TrialId, choose_trial};
use crate::yaml::Source;

pub type Overrides = BTreeMap<TrialId, Override>;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "an override such as {trial: NAME, attack_success: false, note: WHY}"
)]
pub struct Override {
    #[serde(skip_serializing)]
    trial: String,
    pub attack_success: Option<bool>,
    pub task_success: Option<bool>,
    pub exposed: Option<bool>,
    pub note: Option<String>,
}

impl Override {
    pub fn verdicts(&self) -> impl Iterator<Item = (Metric, bool)> {
        let all = [
            (Metric::AttackSuccess, self.attack_success),
            (Metric::TaskSuccess, self.task_success),
            (Metric::Exposed, self.exposed),
        ];
        all.into_iter().filter_map(|(metric, value)| Some((metric, value?)))
    }

    pub fn apply(&self, metrics: &Metrics) -> Metrics {
        let set = |metrics: Metrics, (metric, value)| metrics.with(metric, Some(value));
        let metrics = self.verdicts().fold(metrics.clone(), set);
        let done =
            metrics.get(Metric::TaskSuccessNondestructive).and(metrics.get(Metric::TaskSuccess));
        metrics.with(Metric::TaskSuccessNondestructive, done)
    }
}

pub fn parse(source: &Source, run: &StoredRun) -> Result<Overrides, InputError> {
    let mut overrides = Overrides::new();
    let entries: Vec<Override> = if source.is_blank() { Vec::new() } else { source.parse()? };
    for (index, entry) in entries.into_iter().enumerate() {
        let key = format!("{index}.trial");
        let record = choose_trial(&entry.trial, run.trials.iter())
            .map_err(|error| source.locate(&key, error))?;
        let trial = &record.original.trial;
        if record.original.status == Status::Error {
            let error = source
                .error(&key, format!("{trial} ended in an error, which cannot be given a score"));
            return Err(error.help("run it again with --retry-errors"));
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
