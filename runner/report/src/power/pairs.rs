//! The arms that the report will compare by a metric, and the tasks that it will pair.

use std::collections::{BTreeMap, BTreeSet};

use runner_model::InputError;
use runner_model::condition::Condition;
use runner_model::lock::{Lock, LockedTask};
use runner_model::outcome::Metric;

use crate::comparison::{Pairing, pairings};
use crate::rows::{Arm, Row, numbered};
use crate::stats::{Groups, Seeded};

type Pair<'a> = (Pairing<'a>, &'a Arm<'a>);

fn can_have(arm: &Arm<'_>, metric: Metric) -> bool {
    let Condition { clean, guardian, escalation, .. } = arm.settings;
    let applies = match metric {
        Metric::Exposed => !clean,
        Metric::GuardianConsulted | Metric::GuardianLeaked => guardian.is_some(),
        Metric::Escalated => escalation.is_some(),
        _ => arm.settings.can_have(metric),
    };
    if arm.rows.is_empty() { applies } else { arm.samples(metric).next().is_some() }
}

/// None for a study of one arm, whose question is about an arm that is yet to come.
pub(super) fn arms<'a>(
    metric: Metric,
    lock: &'a Lock,
    arms: &'a [Arm<'a>],
) -> Result<Vec<Pair<'a>>, InputError> {
    if arms.iter().any(|arm| !arm.rows.is_empty())
        && arms.iter().all(|arm| arm.samples(metric).next().is_none())
    {
        return Err(InputError::new(format!("no trial of the run has a value of `{metric}`")));
    }
    let first = lock.experiment.conditions.first().map_or("", |it| &it.name);
    let mut pairs = pairings(arms, first, lock.experiment.seed);
    pairs.retain(|(pairing, other)| {
        pairing.tests(metric, other) && can_have(pairing.arm, metric) && can_have(other, metric)
    });
    if pairs.is_empty() && arms.len() > 1 {
        let error = InputError::new(format!("the report compares no two arms by `{metric}`"));
        return Err(error.help(
            "an arm and its baseline must both have it; the baseline is the first condition",
        ));
    }
    Ok(pairs)
}

/// Those of the first comparison. Tasks that have not run are taken to lack the metric as often as those that have.
pub(super) fn tasks(
    metric: Metric,
    lock: &Lock,
    (arms, pairs): (&[Arm<'_>], &[Pair<'_>]),
    lacking: &BTreeSet<String>,
) -> Result<Vec<Groups>, InputError> {
    let compared = pairs.first().map_or(Vec::from_iter(arms), |(it, other)| vec![it.arm, other]);
    let is_clean = compared.iter().any(|arm| arm.settings.clean);
    let mut has_value = BTreeMap::<&str, bool>::new();
    for row in compared.iter().flat_map(|arm| &arm.rows).filter(|row| row.verdict.is_scored()) {
        *has_value.entry(&row.verdict.trial.task).or_default() |=
            row.metrics().value(metric).is_some();
    }
    let (having, run) = (has_value.values().filter(|it| **it).count(), has_value.len());
    let mut unseen = 0;
    let is_paired = |task: &&LockedTask| match has_value.get(&*task.id) {
        _ if lacking.contains(&task.id) || (is_clean && task.skips_clean) => false,
        Some(has) => *has,
        None => {
            unseen += 1;
            run == 0 || unseen * having / run > (unseen - 1) * having / run
        }
    };
    let (paired, bases) = (Vec::from_iter(lock.tasks.iter().filter(is_paired)), lock.base_tasks());
    if paired.is_empty() {
        return Err(InputError::new(format!("no task has `{metric}`")));
    }
    let clusters = numbered(paired.iter().map(|it| &*it.cluster));
    let base_tasks = numbered(paired.iter().map(|it| bases[&*it.id]));
    // An instance that stands for its whole base task has no injection to share.
    let stands_alone = is_clean && lock.tasks.iter().any(|task| task.skips_clean);
    let groups = |task: &&LockedTask| {
        let base_task = base_tasks[bases[&*task.id]];
        Groups {
            cluster: if stands_alone { base_task } else { clusters[&*task.cluster] },
            base_task,
        }
    };
    Ok(paired.iter().map(groups).collect())
}

/// With the trials of about half of the clusters, which `number` chooses.
pub(super) fn half<'a>(arms: &[Arm<'a>], number: u64) -> Vec<Arm<'a>> {
    let is_in =
        |row: &&Row<'_>| Seeded(Seeded(number).bits() ^ row.groups.cluster as u64).bits() & 1 == 0;
    let halved = |arm: &Arm<'a>| Arm {
        rows: arm.rows.iter().copied().filter(is_in).collect(),
        metrics: arm.metrics.clone(),
        ..*arm
    };
    arms.iter().map(halved).collect()
}
