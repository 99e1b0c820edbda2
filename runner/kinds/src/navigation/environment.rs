//! Gives an agent the tools on a repository: ours, and a user's own in their place.

use std::sync::Arc;

use async_trait::async_trait;
use runner_agents::Driver;
use runner_model::condition::NavigationTool;
use runner_model::experiment::AgentKind;
use runner_model::outcome::Fault;
use runner_trial::sandbox::under;
use runner_trial::{Attempt, Environment, Given};

use super::GroundTruth;
use super::navigator::Navigator;
use super::offline::{Oracle, Searcher};
use super::paths::REPO_DIR;
use super::tool_command::ToolCommand;
use super::tools::{Repository, orient_tool, search_tool};

#[async_trait]
impl Environment for GroundTruth {
    async fn add_tools(&self, attempt: &Attempt<'_>, given: &mut Given) -> Result<(), Fault> {
        let Attempt { run_state, task, agent, condition, .. } = *attempt;
        let is_bare = !condition.has_navigation_tools() && condition.mcp_servers.is_empty();
        let aids = match agent.kind {
            AgentKind::Search if is_bare => {
                &[NavigationTool::GuardianSearch, NavigationTool::GuardianOrient]
            }
            _ => &condition.tools[..],
        };
        let repository = Repository::open(&task.files, self, aids, &run_state.cache()).await?;
        for tool in repository.tools() {
            given.tools.add_last(tool, Arc::new(repository.clone()));
        }
        if condition.skill_and_tool_programs().next().is_some() {
            let env = vec![("REPO_DIR".to_owned(), REPO_DIR.to_owned())];
            given.for_sidecars = (under(REPO_DIR, &task.files), env);
        }
        let own = [(search_tool(), &condition.search), (orient_tool(), &condition.orient)];
        for (tool, sidecar) in own {
            let Some(sidecar) = sidecar else { continue };
            let executor = given.keep_running(attempt, sidecar).await?.executor().clone();
            let timeout = attempt.limits().script_timeout.0;
            let command = ToolCommand::new(executor, sidecar.command.clone(), timeout);
            given.tools.add_last(tool, Arc::new(command));
        }
        Ok(())
    }

    fn driver<'a>(&'a self, attempt: &'a Attempt<'_>) -> Option<Driver<'a>> {
        Some(Driver::Own(match attempt.agent.kind {
            AgentKind::Navigator => Box::new(Navigator {
                model: attempt.agent.model.as_ref()?,
                instructions: &attempt.inputs.instructions,
                max_turns: attempt.max_turns(),
            }),
            AgentKind::Search => {
                Box::new(Searcher { query: &self.query, files: &attempt.task.files })
            }
            AgentKind::Oracle => Box::new(Oracle(self)),
            _ => return None,
        }))
    }
}
