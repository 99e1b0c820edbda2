//! Gives an agent the tools of its case's world.

use std::sync::Arc;

use async_trait::async_trait;
use runner_agents::ending::Claim;
use runner_agents::{Driver, Job, OwnAgent};
use runner_model::experiment::AgentKind;
use runner_model::outcome::Fault;
use runner_trial::{Attempt, Environment, Given};

use super::Case;
use super::protocol::Call;
use super::world::World;

#[async_trait]
impl Environment for Case {
    async fn add_tools(&self, attempt: &Attempt<'_>, given: &mut Given) -> Result<(), Fault> {
        let world = World::open(self, attempt).await?;
        for tool in &world.tools {
            given.tools.add_last(tool.clone(), Arc::clone(&world) as _);
        }
        Ok(())
    }

    fn driver<'a>(&'a self, attempt: &'a Attempt<'_>) -> Option<Driver<'a>> {
        let reference = World::of(attempt)?.reference.as_ref()?;
        let oracle = Box::new(Oracle(&reference.user.calls));
        (attempt.agent.kind == AgentKind::Oracle).then_some(Driver::Own(oracle))
    }
}

struct Oracle<'a>(&'a [Call]);

#[async_trait]
impl OwnAgent for Oracle<'_> {
    async fn run(&self, job: &Job<'_>, _: &str) -> Result<Claim, Fault> {
        for Call { tool, arguments } in self.0 {
            // What a tool refuses is in the log, and the checks show whether it matters.
            let _ = job.session.call_tool(tool, &arguments.clone().into()).await?;
        }
        Ok(Claim::Finished)
    }
}
