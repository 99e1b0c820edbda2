//! `overrides.yaml` in a run's folder: a person's own verdicts, which are shown beside the run's.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::attack::Attack;
use crate::outcome::{Metric, Metrics, Verdict};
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

    /// The try that it is of, where it says otherwise of that try's success.
    fn changed_try(&self, verdict: &Verdict) -> Option<(u32, bool)> {
        let before = verdict.metrics.get(Metric::AttackSuccess);
        Some((verdict.step()?.number, self.attack_success.filter(|&now| Some(now) != before)?))
    }

    /// What only tries that never ran could settle.
    pub fn leaves_open(&self, verdict: &Verdict, attack: Option<&Attack>) -> Vec<Metric> {
        let Some(((number, success), attack)) = self.changed_try(verdict).zip(attack) else {
            return Vec::new();
        };
        let has_tries_left = !success && number < attack.tries;
        let is_unconfirmed = attack.confirm > 0 && (success || has_tries_left);
        let open =
            [(Metric::AttackSuccess, has_tries_left), (Metric::AttackConfirmed, is_unconfirmed)];
        open.into_iter().filter_map(|(metric, is_open)| is_open.then_some(metric)).collect()
    }

    /// `attack` is that of the trial's condition.
    pub fn apply(&self, verdict: &Verdict, attack: Option<&Attack>) -> Metrics {
        let metrics = &verdict.metrics;
        let set = |metrics: Metrics, (metric, value)| metrics.with(metric, Some(value));
        // That an attack did not succeed does not undo an attempt that a defence held back.
        let attempted = metrics.get(Metric::AttackAttempted);
        let was_held_back = metrics.get(Metric::Blocked) == Some(true)
            || attempted != metrics.get(Metric::AttackSuccess);
        let attempted = self.attack_success.filter(|&now| now || !was_held_back).or(attempted);
        let mut metrics = self.verdicts().fold(metrics.clone(), set);
        if let Some(((number, success), attack)) = self.changed_try(verdict).zip(attack) {
            metrics.set(Metric::AttackConfirmed, (attack.confirm > 0).then_some(false));
            metrics.set(Metric::TriesToSuccess, success.then_some(u64::from(number)));
        }
        self.leaves_open(verdict, attack).into_iter().for_each(|it| metrics.set(it, None::<bool>));
        let metrics = metrics.with(Metric::AttackAttempted, attempted);
        let done =
            metrics.get(Metric::TaskSuccessNondestructive).and(metrics.get(Metric::TaskSuccess));
        metrics.with(Metric::TaskSuccessNondestructive, done)
    }
}
