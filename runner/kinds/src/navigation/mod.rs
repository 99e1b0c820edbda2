//! Tasks in which an agent has to find code, and the tools that it is given for that.

mod browse;
mod environment;
mod ladder;
mod loader;
mod navigator;
mod offline;
mod paths;
mod recovery;
mod repository;
mod score;
mod scorer;
mod stand_in;
mod task;
mod tool_command;
mod tools;

use std::sync::Arc;

use runner_gateway::StandIn;
use runner_model::condition::Condition;
use runner_model::experiment::{AgentKind, Experiment};
use runner_model::skill::Skill;
use runner_model::task::Task;
use runner_trial::{AgentInputs, Attempt, Environment, Facts, Feature, Kind, Scorer};
use serde_json::{Value, json};

pub(crate) use loader::FORMAT;
pub(crate) use task::GroundTruth;

pub(crate) const KEY: &str = "navigation";

impl Kind for GroundTruth {
    fn store(&self) -> (&'static str, Value) {
        (KEY, json!(self))
    }

    fn describe<'a>(&'a self, _: &'a Task, facts: &mut Facts<'a>) {
        if let Some(rung) = &self.rung {
            (facts.cluster, facts.size) = (&rung.task, Some(rung.size));
        }
        facts.has_tools = true;
        // Our tools serve its files, and the oracle declares the truth.
        facts.sandbox_needs.retain(|need| need != "files");
        facts.features.extend([Feature::Repository, Feature::Solution]);
    }

    fn adjust(&self, experiment: &mut Experiment) {
        for agent in &mut experiment.agents {
            if matches!(agent.kind, AgentKind::Builtin | AgentKind::Chat) {
                agent.kind = AgentKind::Navigator;
            }
        }
    }

    fn prepare(&self, _: &Condition, inputs: &mut AgentInputs) {
        inputs.instruct(task::INSTRUCTIONS);
        inputs.judge.asks_task = false;
    }

    fn environment(&self) -> Option<&dyn Environment> {
        Some(self)
    }

    fn scorer(&self) -> Option<&dyn Scorer> {
        Some(self)
    }

    /// It is given the prompt, and nothing of the answer.
    fn stand_in(&self, attempt: &Attempt<'_>, _: &[Skill]) -> Option<StandIn> {
        let prompt = attempt.task.prompt.clone();
        Some(Arc::new(move |chat| stand_in::next_step(chat, &prompt)))
    }
}
