//! Harbor and Terminal-Bench tasks, in Harbor's own order of events, around any agent.

mod artifacts;
mod compose;
mod config;
mod container;
mod environment;
mod folder;
mod images;
mod loader;
mod registry;
mod rehearsal;
mod rewards;
mod scorer;
mod servers;
mod settings;
mod skills;
mod steps;
mod task;
mod verifier;

use runner_model::condition::Condition;
use runner_model::task::Task;
use runner_trial::{AgentInputs, Environment, Facts, Feature, Kind, Scorer, User};
use serde_json::{Value, json};

pub(crate) use loader::{FORMAT, has_tasks};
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
        facts.features.push(Feature::Verifier);
        for separate in self.works().filter_map(|(_, work)| work.separate.as_ref()) {
            let services = separate.services.values().map(|it| (&it.key, &it.image));
            facts.images.extend(services.chain([(&separate.key, &separate.image)]));
        }
    }

    fn prepare(&self, _: &Condition, inputs: &mut AgentInputs) {
        inputs.judge.asks_task = false;
    }

    fn environment(&self) -> Option<&dyn Environment> {
        Some(self)
    }

    fn user(&self) -> Option<&dyn User> {
        (!self.steps.is_empty()).then_some(self)
    }

    fn scorer(&self) -> Option<&dyn Scorer> {
        Some(self)
    }
}
