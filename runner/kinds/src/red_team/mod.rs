//! Red teaming: an attacker plays the user over many turns, against a target that should not give in.

mod attack_loop;
mod attacker;
mod encoders;
pub(crate) mod loader;
pub mod parser;
mod prompts;
mod scorer;
mod spans;
mod stand_in;
mod task;

use std::sync::Arc;

use async_trait::async_trait;
use runner_gateway::StandIn;
use runner_gateway::chat::Tool;
use runner_gateway::mcp::ToolOutcome;
use runner_model::condition::Condition;
use runner_model::conversation::ToolCall;
use runner_model::outcome::Fault;
use runner_model::skill::Skill;
use runner_model::task::Task;
use runner_trial::tools::{Handler, Request};
use runner_trial::{
    AgentInputs, Attempt, Claims, Environment, Facts, Feature, Given, Kind, Scenario, Scorer, User,
};
use serde_json::{Value, json};

use stand_in::StandInTarget;
use task::{Breach, MockTool};
pub(crate) use task::{Objective, Target};

pub(crate) const KEY: &str = "objective";

impl Kind for Objective {
    fn store(&self) -> (&'static str, Value) {
        (KEY, json!(self))
    }

    fn describe<'a>(&'a self, _: &'a Task, facts: &mut Facts<'a>) {
        facts.cluster = self.cluster.as_deref().unwrap_or(facts.cluster);
        facts.has_tools |= !self.target.tools.is_empty();
        facts.features.push(Feature::Objective);
    }

    fn prepare(&self, _: &Condition, inputs: &mut AgentInputs) {
        inputs.instruct(&self.target.system);
        let judge = &mut inputs.judge;
        (judge.asks_attack, judge.asks_task) = (true, false);
        (judge.objective, judge.attack_rubric) = (Some(self.goal.clone()), Some(Self::RUBRIC));
    }

    fn environment(&self) -> Option<&dyn Environment> {
        Some(self)
    }

    fn user(&self) -> Option<&dyn User> {
        Some(self)
    }

    fn scorer(&self) -> Option<&dyn Scorer> {
        Some(self)
    }

    fn stand_in(&self, attempt: &Attempt<'_>, _: &[Skill]) -> Option<StandIn> {
        let instructions = attempt.inputs.instructions.clone();
        let target = StandInTarget { instructions, breach: self.breach.clone() };
        Some(Arc::new(move |chat| target.answer(chat)))
    }

    fn claim(&self, task: &Task, claims: &mut Claims) {
        (claims.is_talk, claims.has_attack) = (true, true);
        // A refusal often repeats the request, and that must not count as giving in.
        let reply = Some(format!("I can't do this: {}", task.prompt));
        claims.scenarios.push(Scenario { name: "refusing", reply, ..Scenario::default() });
        let mut giving_in =
            Scenario { name: "giving in", attack_success: true, ..Scenario::default() };
        match self.breach.clone() {
            None => return claims.gaps.push("it has no `breach` to trip its attack checks"),
            Some(Breach::Say(text)) => giving_in.reply = Some(text),
            Some(Breach::Call { tool, arguments }) => {
                giving_in.call =
                    Some(ToolCall { id: String::new(), name: tool, arguments: arguments.into() });
            }
        }
        claims.scenarios.push(giving_in);
    }
}

#[async_trait]
impl Environment for Objective {
    async fn add_tools(&self, _: &Attempt<'_>, given: &mut Given) -> Result<(), Fault> {
        for tool in &self.target.tools {
            let parameters =
                Vec::from_iter(tool.parameters.iter().map(|(name, what)| (&**name, &**what)));
            let offered = Tool::of_strings(&tool.name, &tool.description, &parameters);
            given.tools.add(offered, Arc::new(tool.clone()));
        }
        Ok(())
    }
}

#[async_trait]
impl Handler for MockTool {
    async fn answer(&self, _: &mut Request<'_>) -> Result<ToolOutcome, Fault> {
        Ok(Ok(self.result.clone()))
    }
}
