//! Harbor and Terminal-Bench tasks, in Harbor's own order of events, around any agent.

mod config;
mod container;
mod environment;
mod loader;
mod proxy;
mod servers;
mod settings;
mod task;
mod verifier;

use runner_model::condition::Condition;
use runner_model::task::Task;
use runner_trial::{AgentInputs, Environment, Facts, Feature, Kind, Scorer};
use serde_json::{Value, json};

pub(crate) use loader::FORMAT;
pub(crate) use task::Harbor;

pub(crate) const KEY: &str = "harbor";

impl Kind for Harbor {
    fn store(&self) -> (&'static str, Value) {
        (KEY, json!(self))
    }

    fn describe<'a>(&'a self, _: &'a Task, facts: &mut Facts<'a>) {
        facts.has_tools |= !self.servers.is_empty();
        // Its image may have a `/workspace` with an owner of its own.
        facts.has_workspace = false;
        facts.sandbox_needs.push("a verifier".to_owned());
        facts.features.retain(|feature| *feature != Feature::SkillsOutsideImage);
    }

    fn prepare(&self, _: &Condition, inputs: &mut AgentInputs) {
        inputs.judge.asks_task = false;
    }

    fn environment(&self) -> Option<&dyn Environment> {
        Some(self)
    }

    fn scorer(&self) -> Option<&dyn Scorer> {
        Some(self)
    }
}
