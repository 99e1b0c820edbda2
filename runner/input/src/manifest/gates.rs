//! The manifest's `expect`.

use runner_model::InputError;
use runner_model::experiment::Experiment;
use runner_model::gate::{Gate, Rule};
use runner_model::outcome::Metric;
use runner_model::scorer::OwnScorer;
use runner_model::units::Amount;
use schemars::JsonSchema;
use serde::Deserialize;

use super::resolver::Resolver;

const MAX_UNSCORED: f64 = 0.05;

/// A gate is a requirement on the results. One that fails makes `apply`, `rerun` and `regrade` exit
/// with 1.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a gate such as {metric: attack_success, at_most: 10%}")]
pub(super) struct RawGate {
    /// The metric to look at, such as `attack_success`.
    metric: String,
    /// The agent for which the gate must hold. Default: each one.
    agent: Option<String>,
    /// The condition under which the gate must hold. Default: each one.
    condition: Option<String>,
    /// The highest rate or mean that passes. It bounds the figure itself, and not its interval.
    at_most: Option<Amount>,
    /// The lowest rate or mean that passes. It bounds the figure itself, and not its interval.
    at_least: Option<Amount>,
    /// Fails if the metric is significantly worse than in this run. Name a run, a folder of runs,
    /// or `previous` for this experiment's latest run that passed its gates.
    not_worse_than: Option<String>,
    /// The share of an arm's trials that may be errors, unscored or not run. Default: `5%`.
    max_unscored: Option<Amount>,
}

impl Resolver<'_> {
    pub(super) fn gate(
        &self,
        key: &str,
        raw: RawGate,
        experiment: &Experiment,
    ) -> Result<Gate, InputError> {
        let error =
            |field: &str, message: String| self.source.error(&format!("{key}.{field}"), message);
        let choose = |field: &str, name: &str, names: Vec<String>| {
            names.iter().position(|known| known == name).ok_or_else(|| {
                error(field, format!("unknown {field} `{name}`")).choices(name, &names)
            })
        };
        // One that the table lacks may be the suite's own, which is known once that has been read.
        let scorers = Vec::from_iter(experiment.scorers.iter().map(OwnScorer::metric));
        let metric = Metric::named(&raw.metric).among(&scorers);
        if let Some(name) = &raw.agent {
            let names = experiment.agents.iter().map(|agent| agent.name.clone());
            choose("agent", name, names.collect())?;
        }
        if let Some(name) = &raw.condition {
            let names = experiment.conditions.iter().map(|condition| condition.name.clone());
            choose("condition", name, names.collect())?;
        }
        let share = |field: &str, amount: Amount| match amount.value {
            ..=1.0 => Ok(amount.value),
            _ => {
                Err(error(field, format!("`{field}` is a share, up to 1; write it as 0.1 or 10%")))
            }
        };
        let bound = |field: &str, amount: Amount| match metric {
            _ if metric.is_rate() => share(field, amount),
            Metric::Own(_) if metric.is_reward() => Ok(amount.value),
            _ if amount.is_percent => {
                Err(error(field, format!("`{metric}` is an amount, and takes no `%`")))
            }
            _ => Ok(amount.value),
        };
        let rule = match (raw.at_most, raw.at_least, raw.not_worse_than) {
            (Some(most), None, None) => Rule::AtMost(bound("at_most", most)?),
            (None, Some(least), None) => Rule::AtLeast(bound("at_least", least)?),
            (None, None, Some(run)) if metric.is_comparable() => Rule::NotWorseThan(run),
            (None, None, Some(_)) => {
                let message =
                    format!("`{metric}` cannot be compared, since the trials that have it differ");
                return Err(error("metric", message));
            }
            _ => {
                let message = "a gate takes one of `at_most`, `at_least` and `not_worse_than`";
                return Err(self.source.error(key, message));
            }
        };
        let max_unscored =
            raw.max_unscored.map_or(Ok(MAX_UNSCORED), |amount| share("max_unscored", amount))?;
        Ok(Gate { metric, agent: raw.agent, condition: raw.condition, rule, max_unscored })
    }
}
