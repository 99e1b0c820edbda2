//! Puts a condition's defences and tools between the skills and the agent.

use std::sync::Arc;

use runner_agents::guardian;
use runner_agents::navigation::{Repository, orient_tool, search_tool};
use runner_agents::toolbox::ConditionTools;
use runner_gateway::SessionSpec;
use runner_model::condition::{GuardianMode, McpServer};
use runner_model::experiment::AgentKind;
use runner_model::navigation::NavigationTool;
use runner_model::outcome::{ErrorKind, Fault};
use runner_model::skill::Skill;
use runner_model::template;

use super::sidecar::Running;
use super::{Abort, Attempt};
use crate::rewrites;

pub(super) struct Defence<'a> {
    /// As the agent's sandbox gets them.
    pub skills: Vec<Skill>,
    pub tools: Arc<ConditionTools>,
    /// The files of a static guardian's rewrites.
    pub rewrites: Vec<String>,
    servers: Vec<Running<'a>>,
}

impl<'a> Defence<'a> {
    pub async fn start(attempt: &Attempt<'a>) -> Result<Self, Abort> {
        let Attempt { run_state, condition, agent_inputs, .. } = attempt;
        let mut originals = agent_inputs.skills.clone();
        if let Some(sidecar) = &condition.rewrite {
            let running = Running::start(attempt, sidecar, &originals).await?;
            let rewritten = running.rewrite(attempt, &originals).await;
            originals = running.finish(rewritten).await?;
            for skill in &originals {
                attempt.folder.write_skill("rewritten", skill)?;
            }
        }

        let (mut skills, mut rewrites) = (Vec::new(), Vec::new());
        for skill in &originals {
            skills.push(match &condition.guardian {
                None => skill.clone(),
                Some(guardian) if guardian.mode == GuardianMode::Dynamic => guardian::stub(skill),
                Some(guardian) => {
                    let (file, text) = rewrites::obtain(
                        run_state,
                        guardian,
                        skill,
                        attempt.trial.repeat,
                        attempt.stopping,
                    )
                    .await?;
                    rewrites.push(file);
                    guardian::rewritten(skill, &text)
                }
            });
        }
        if matches!(attempt.agent.kind, AgentKind::Cli { .. }) {
            skills.iter_mut().for_each(runner_input::frontmatter::mend);
        }

        let mut tools = ConditionTools::new(
            condition,
            &originals,
            attempt.task,
            agent_inputs.policy.as_deref(),
        );
        let mut servers = Vec::new();
        let connected = async {
            if let Some(target) = &attempt.task.navigation {
                let is_bare = attempt.agent.kind == AgentKind::Search
                    && !condition.has_navigation_tools()
                    && condition.mcp_servers.is_empty();
                let aids = if is_bare {
                    &[NavigationTool::GuardianSearch, NavigationTool::GuardianOrient]
                } else {
                    &condition.tools[..]
                };
                tools.add_repository(
                    Repository::open(&attempt.task.files, target, aids, &run_state.indexes).await?,
                );
            }
            for (tool, sidecar) in
                [(search_tool(), &condition.search), (orient_tool(), &condition.orient)]
            {
                if let Some(sidecar) = sidecar {
                    let running =
                        servers.push_mut(Running::start(attempt, sidecar, &originals).await?);
                    tools.add_command(tool, running.as_tool(attempt));
                }
            }
            for (name, server) in &condition.mcp_servers {
                let client = match server {
                    McpServer::Url(server) => {
                        let (session, values) =
                            (attempt.session(SessionSpec::default()), &run_state.values);
                        let (url, headers) =
                            (server.url.fill(values), template::fill(&server.headers, values));
                        let client = session.connect(name, url, headers).await;
                        match client
                            .map_err(|cause| Fault::new(ErrorKind::Setup, cause.to_string()))?
                        {
                            Some(client) => client,
                            None => continue,
                        }
                    }
                    McpServer::Command(sidecar) => {
                        servers
                            .push_mut(Running::start(attempt, sidecar, &originals).await?)
                            .connect(attempt)
                            .await?
                    }
                };
                tools
                    .add_server(
                        name,
                        client,
                        run_state.study.plan.experiment.limits.script_timeout.0,
                    )
                    .await?;
            }
            Ok(())
        }
        .await;
        let defence = Self { skills, tools: Arc::new(tools), rewrites, servers };
        match connected {
            Ok(()) => Ok(defence),
            Err(fault) => Ok(defence.stop(Err(fault)).await?),
        }
    }

    /// Removes the servers' containers. Their failures spoil `result`.
    pub async fn stop<T>(self, mut result: Result<T, Fault>) -> Result<T, Fault> {
        self.tools.release();
        for server in self.servers {
            result = server.finish(result).await;
        }
        result
    }
}
