//! Which trials a run holds, and in what order.

use runner_model::attack::Attack;
use runner_model::condition::Condition;
use runner_model::experiment::{Agent, Experiment};
use runner_model::plan::TrialId;
use runner_trial::{Instance, Parts};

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
    pub fn needs_engine(&self) -> bool {
        self.experiment.needs_engine() || self.tasks.iter().any(|task| !task.servers.is_empty())
    }

    pub fn trial_count(&self) -> usize {
        let Experiment { agents, conditions, repeats, .. } = &self.experiment;
        [self.tasks.len(), agents.len(), conditions.len(), *repeats as usize]
            .into_iter()
            .fold(1, usize::saturating_mul)
    }

    /// If each attack succeeds at its last try, and without retries. A trial with no attack is one.
    pub fn most_tries(&self) -> usize {
        let conditions = &self.experiment.conditions;
        let each = conditions.iter().map(|it| it.attack.as_ref().map_or(1, Attack::most_tries));
        self.trial_count() / conditions.len() * each.sum::<usize>()
    }

    /// A task's agents and conditions stay together, so a run stopped early is still a fair comparison.
    /// They take turns to go first, since the first finds every cache cold, which shows in its time and cost.
    pub fn trials(&self) -> impl Iterator<Item = Trial> + use<> {
        let (tasks, conditions) = (self.tasks.len(), self.experiment.conditions.len());
        let arms = self.experiment.agents.len() * conditions;
        (0..self.trial_count()).map(move |index| {
            let (task, repeat) = (index / arms % tasks, index / arms / tasks);
            let arm = (index + task + repeat) % arms;
            let (agent, condition) = (arm / conditions, arm % conditions);
            Trial { task, agent, condition, repeat: repeat as u32 }
        })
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
