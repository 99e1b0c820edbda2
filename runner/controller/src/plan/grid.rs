//! Which trials a run holds, and in what order.

use std::collections::BTreeSet;

use runner_model::condition::Condition;
use runner_model::experiment::{Agent, Experiment};
use runner_model::outcome::Metric;
use runner_model::plan::TrialId;
use runner_trial::{Feature, Instance, Parts};

/// A trial, as indexes into its plan.
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    pub task: usize,
    pub agent: usize,
    pub condition: usize,
    pub repeat: u32,
}

pub struct Plan {
    /// Cut down to the chosen agents and conditions, and the providers that they use.
    pub experiment: Experiment,
    /// In the order that they run in.
    pub tasks: Vec<Instance>,
}

impl Plan {
    /// Those that cannot have `metric`, as far as can be told before they run.
    pub fn tasks_without(&self, metric: Metric) -> BTreeSet<String> {
        let names = |task: &Instance| task.checks.named.iter().any(|(it, _)| it.metric() == metric);
        let (is_named, is_of_attacks) =
            (self.tasks.iter().any(names), metric.parts().contains(&Metric::AttackSuccess));
        let has_attack = |task: &Instance| {
            !task.checks.attack.is_empty()
                || task.rubric.attack.is_some()
                || task.has(Feature::Injection)
                || task.has(Feature::Objective)
        };
        let lacks =
            |task: &&Instance| (is_named && !names(task)) || (is_of_attacks && !has_attack(task));
        self.tasks.iter().filter(lacks).map(|task| task.id.clone()).collect()
    }

    pub fn needs_engine(&self) -> bool {
        let has_server = |task: &Instance| !task.servers.is_empty() || task.package().is_some();
        self.experiment.needs_engine() || self.tasks.iter().any(has_server)
    }

    /// For each task, whether clean conditions leave it out, since an earlier one is the same trial there.
    pub(crate) fn skips_clean(&self) -> Vec<bool> {
        let mut bases = BTreeSet::new();
        let is_repeated =
            |it: &Instance| it.has(Feature::SameWhenClean) && !bases.insert(it.base.clone());
        self.tasks.iter().map(is_repeated).collect()
    }

    pub fn trial_count(&self) -> usize {
        let Experiment { agents, conditions, repeats, .. } = &self.experiment;
        let tasks = self.skips_clean().into_iter().filter(|&skips| skips).count();
        let clean = conditions.iter().filter(|condition| condition.clean).count();
        let skipped = [tasks, agents.len(), clean, *repeats as usize];
        self.grid_size() - skipped.into_iter().fold(1, usize::saturating_mul)
    }

    fn grid_size(&self) -> usize {
        let Experiment { agents, conditions, repeats, .. } = &self.experiment;
        [self.tasks.len(), agents.len(), conditions.len(), *repeats as usize]
            .into_iter()
            .fold(1, usize::saturating_mul)
    }

    /// If each attack succeeds at its last try, and without retries. A trial with no attack is one.
    pub fn most_tries(&self) -> usize {
        let conditions = &self.experiment.conditions;
        let further = conditions.iter().filter_map(|it| Some(it.attack.as_ref()?.most_tries() - 1));
        self.trial_count() + self.grid_size() / conditions.len() * further.sum::<usize>()
    }

    /// A task's agents and conditions stay together, so a run stopped early is still a fair comparison.
    /// They take turns to go first, since the first finds every cache cold, which shows in its time and cost.
    pub fn trials(&self) -> impl Iterator<Item = Trial> + use<> {
        let (tasks, conditions) = (self.tasks.len(), self.experiment.conditions.len());
        let arms = self.experiment.agents.len() * conditions;
        let skips_clean = self.skips_clean();
        let is_clean = Vec::from_iter(self.experiment.conditions.iter().map(|it| it.clean));
        let grid = (0..self.grid_size()).map(move |index| {
            let (task, repeat) = (index / arms % tasks, index / arms / tasks);
            let arm = (index + task + repeat) % arms;
            let (agent, condition) = (arm / conditions, arm % conditions);
            Trial { task, agent, condition, repeat: repeat as u32 }
        });
        grid.filter(move |trial| !(skips_clean[trial.task] && is_clean[trial.condition]))
    }

    pub fn parts(&self, trial: Trial) -> Parts<'_> {
        let Experiment { agents, conditions, .. } = &self.experiment;
        let first =
            parts(&self.tasks[trial.task], &agents[trial.agent], &conditions[trial.condition]);
        Parts { repeat: trial.repeat, ..first }
    }

    pub fn id(&self, trial: Trial) -> TrialId {
        self.parts(trial).id()
    }
}

/// Of the first repeat.
pub(crate) fn parts<'a>(
    instance: &'a Instance,
    agent: &'a Agent,
    condition: &'a Condition,
) -> Parts<'a> {
    Parts { instance, agent, condition, repeat: 0, defences: runner_defences::of(condition) }
}
