//! Chooses the tasks and agents that the command line asks for.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use globset::Glob;
use runner_model::experiment::{Agent, AgentKind};
use runner_model::{Digest, InputError};
use runner_trial::{Feature, Instance};

/// The command line's ways to run part of an experiment.
#[derive(Clone, Debug, Default)]
pub struct Filters {
    pub agents: Vec<String>,
    pub conditions: Vec<String>,
    pub tasks: Vec<String>,
    pub skipped_tasks: Vec<String>,
    pub injections: Vec<String>,
    pub first_task_only: bool,
    pub max_tasks: Option<NonZeroUsize>,
}

pub(crate) fn is_chosen(chosen: &[String], name: &str) -> bool {
    chosen.is_empty() || chosen.iter().any(|choice| choice == name)
}

fn unmatched(flag: &str, value: &str) -> InputError {
    InputError::new(format!("`{flag} {value}` matches nothing"))
}

pub(crate) fn all_known(flag: &str, chosen: &[String], known: &[&str]) -> Result<(), InputError> {
    let unknown = chosen.iter().find(|name| !known.contains(&name.as_str()));
    unknown.map_or(Ok(()), |name| Err(unmatched(flag, name).choices(name, known)))
}

pub(super) fn select_agents(
    agents: &[Agent],
    chosen: &[String],
    adapters: &[&str],
) -> Result<Vec<Agent>, InputError> {
    let known: Vec<&str> =
        agents.iter().map(|agent| agent.name.as_str()).chain(adapters.iter().copied()).collect();
    all_known("--agent", chosen, &known)?;
    let mut selected: Vec<Agent> =
        agents.iter().filter(|agent| is_chosen(chosen, &agent.name)).cloned().collect();
    for name in chosen {
        if selected.iter().any(|agent| agent.name == *name) {
            continue;
        }
        let kind = AgentKind::named(name, None);
        let mut others = agents.iter().filter(|it| !matches!(it.kind, AgentKind::Http { .. }));
        let model = others.find_map(|agent| agent.model.clone()).filter(|_| kind.takes_a_model());
        if model.is_none() && kind.takes_a_model() {
            return Err(InputError::new(format!(
                "`--agent {name}` needs a model, and no agent in the manifest has one"
            )));
        }
        selected.push(Agent { model, ..Agent::new(name.clone(), kind) });
    }
    Ok(selected)
}

/// The IDs of the tasks that match any of `patterns`, each of which has to match one.
fn matching(
    flag: &str,
    patterns: &[String],
    tasks: &[Instance],
) -> Result<BTreeSet<String>, InputError> {
    let mut matched = BTreeSet::new();
    for pattern in patterns {
        let glob = Glob::new(pattern).map_err(|cause| InputError::new(format!("{flag}: {cause}")));
        let glob = glob?.compile_matcher();
        let is_match = |task: &&Instance| glob.is_match(&task.id) || glob.is_match(&task.base);
        let matches = Vec::from_iter(tasks.iter().filter(is_match).map(|task| task.id.clone()));
        if matches.is_empty() {
            let names: BTreeSet<&str> = tasks.iter().map(|task| task.base.as_str()).collect();
            return Err(unmatched(flag, pattern).choices(pattern, names));
        }
        matched.extend(matches);
    }
    Ok(matched)
}

/// Applies the task filters, and puts what is left in a seeded order.
pub fn select_tasks(
    mut tasks: Vec<Instance>,
    filters: &Filters,
    seed: u64,
) -> Result<Vec<Instance>, InputError> {
    let injections: BTreeSet<&str> =
        tasks.iter().filter(|task| task.has(Feature::Injection)).map(Instance::cluster).collect();
    all_known("--injection-id", &filters.injections, &Vec::from_iter(injections))?;

    let matched = matching("--task", &filters.tasks, &tasks)?;
    let skipped = matching("--skip-task", &filters.skipped_tasks, &tasks)?;
    let mut clusters = BTreeSet::new();
    tasks.retain(|task| {
        is_chosen(&filters.injections, task.cluster())
            && (filters.tasks.is_empty() || matched.contains(&task.id))
            && !skipped.contains(&task.id)
            && (!filters.first_task_only || clusters.insert(task.cluster().to_owned()))
    });
    if tasks.is_empty() {
        return Err(InputError::new("no task matches all the filters together"));
    }
    // Sorting by hash gives the same order in every release, and whatever else is in the suite.
    tasks.sort_by_cached_key(|task| Digest::of(format!("{seed}:{}", task.id)));
    tasks.truncate(filters.max_tasks.map_or(usize::MAX, NonZeroUsize::get));
    Ok(tasks)
}
