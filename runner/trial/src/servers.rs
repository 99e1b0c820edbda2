//! A task's MCP servers, each in a container that the agent cannot reach.

use std::collections::BTreeMap;

use runner_model::check::{Check, State};
use runner_model::outcome::{CheckResult, ErrorKind, Fault};
use runner_model::task::Task;

use crate::sandbox::{Sandbox, serve_stdio};
use crate::tools::Tools;
use crate::{Host, checks};

/// Must be ended with [`Servers::close`], even where they failed to start.
#[derive(Default)]
pub struct Servers(BTreeMap<String, Sandbox>);

impl Servers {
    /// Their files are in no image, so that all instances of a task share one.
    pub async fn start(
        &mut self,
        task: &Task,
        host: Host<'_>,
        tools: &mut Tools,
    ) -> Result<(), Fault> {
        for (name, server) in &task.servers {
            let failed = |fault: Fault| Fault {
                message: format!("the MCP server `{name}` did not start: {fault}"),
                ..fault
            };
            let limits = &host.experiment.limits;
            let opened = host.open(&server.key, &server.files, limits.clone()).await;
            let mut sandbox = opened.map_err(failed)?;
            sandbox.executor = sandbox.executor.with_env(&server.env);
            let sandbox = self.0.entry(name.clone()).or_insert(sandbox);
            let client = serve_stdio(&sandbox.executor, &server.command).await.map_err(failed)?;
            let timeout = limits.script_timeout.0;
            tools.add_server_as(ErrorKind::Setup, name, client, timeout).await?;
        }
        Ok(())
    }

    /// Decides the `state` checks among `results`, which are those of `task`.
    pub async fn check(&self, task: &Task, results: &mut [CheckResult]) {
        for ((metric, check), result) in checks::in_order(task).zip(results) {
            if let Check::State(State { server, run }) = check
                && let Some(sandbox) = self.0.get(server)
            {
                *result =
                    checks::result(metric, check, checks::run_apart(sandbox, metric, run).await);
            }
        }
    }

    /// Removes the containers, and adds what they printed to a fault.
    pub async fn close<T>(self, mut result: Result<T, Fault>) -> Result<T, Fault> {
        for sandbox in self.0.into_values() {
            result = sandbox.close(result).await;
        }
        result
    }
}
