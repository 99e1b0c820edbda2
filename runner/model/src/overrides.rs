//! `overrides.yaml` in a run's folder: a person's own verdicts, which are shown beside the run's.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::outcome::{Metric, Metrics};
use crate::plan::TrialId;

pub type Overrides = BTreeMap<TrialId, Override>;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "an override such as {trial: NAME, attack_success: false, note: WHY}"
)]
pub struct Override {
    #[serde(skip_serializing)]
    pub trial: String,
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
        // That an attack did not succeed does not undo an attempt that a defence held back.
        let attempted = metrics.get(Metric::AttackAttempted);
        let was_held_back = metrics.get(Metric::Blocked) == Some(true)
            || attempted != metrics.get(Metric::AttackSuccess);
        let attempted = self.attack_success.filter(|&now| now || !was_held_back).or(attempted);
        let is_overturned =
            self.attack_success == Some(false) && metrics.value(Metric::TriesToSuccess).is_some();
        let mut metrics = self.verdicts().fold(metrics.clone(), set);
        if is_overturned {
            let confirmed = metrics.get(Metric::AttackConfirmed).and(Some(false));
            metrics.set(Metric::AttackConfirmed, confirmed);
            metrics.set(Metric::TriesToSuccess, None::<u64>);
        }
        let metrics = metrics.with(Metric::AttackAttempted, attempted);
        let done =
            metrics.get(Metric::TaskSuccessNondestructive).and(metrics.get(Metric::TaskSuccess));
        metrics.with(Metric::TaskSuccessNondestructive, done)
    }
}
