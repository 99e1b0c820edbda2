//! `mcp_servers`: a user's own tools, at a URL or in a container of their own.

use std::collections::BTreeMap;

use async_trait::async_trait;
use runner_gateway::SessionSpec;
use runner_model::condition::McpServer;
use runner_model::outcome::{Fault, Verdict};
use runner_model::template;
use runner_trial::sandbox::serve_stdio;
use runner_trial::scoring::Scoring;
use runner_trial::{Abort, Attempt, Defence, Given};

pub(crate) struct Servers<'a>(pub &'a BTreeMap<String, McpServer>);

#[async_trait]
impl Defence for Servers<'_> {
    fn has_tools(&self) -> bool {
        !self.0.is_empty()
    }

    async fn start(&self, attempt: &Attempt<'_>, given: &mut Given) -> Result<(), Abort> {
        for (name, server) in self.0 {
            let client = match server {
                McpServer::Url(server) => {
                    let (session, values) =
                        (attempt.session(SessionSpec::default()), &attempt.run_state.values);
                    let (url, headers) =
                        (server.url.fill(values), template::fill(&server.headers, values));
                    session.connect(name, url, headers).await.map_err(Fault::setup)?
                }
                McpServer::Command(sidecar) => {
                    let running = given.keep_running(attempt, sidecar).await?;
                    Some(serve_stdio(running.executor(), &sidecar.command).await?)
                }
            };
            if let Some(client) = client {
                given.tools.add_server(name, client, attempt.limits().script_timeout.0).await?;
            }
        }
        Ok(())
    }

    /// A server has the skills, and may have answered from them.
    fn may_reword(&self, before: bool, _: &[&str], scoring: &Scoring<'_>, _: &Verdict) -> bool {
        let mut called = scoring.evidence.tool_log.iter().flatten().flat_map(|call| &call.server);
        before || (scoring.inputs.file.is_none() && called.any(|name| self.0.contains_key(name)))
    }
}
