//! Makes a metric of each check that has a name.

use runner_model::outcome::{Better, Metric, Origin, Verdict};
use runner_model::task::Task;

use crate::checks;

/// Checks of one name add up as all of their list do.
pub(crate) fn score_named_checks(task: &Task, verdict: &mut Verdict) {
    verdict.metrics.retain(|metric| metric.origin() != Some(Origin::Check));
    for (definition, _) in &task.checks.named {
        let list = match definition.better {
            Better::Higher => Metric::TaskSuccess,
            Better::Lower => Metric::AttackSuccess,
        };
        let named = task.checks.named.iter().filter(|(own, _)| own == definition);
        let results = checks::in_order(task)
            .zip(&verdict.checks)
            .filter(|((_, check), _)| named.clone().any(|(_, own)| own == *check));
        let results = Vec::from_iter(results.map(|(_, result)| result.clone()));
        let (metric, decided) = (definition.metric(), checks::decide(list, &results));
        verdict.metrics.set(metric, decided.and_then(Result::ok));
        // To run the agent again for this metric's sake would give it a second chance at the others.
        if let Some(Err(crashed)) = decided {
            verdict.unknown.insert(metric, checks::unsettled(crashed));
        }
    }
}
