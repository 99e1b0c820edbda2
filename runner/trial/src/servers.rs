//! A task's MCP servers, each in a container that the agent cannot reach.

use std::collections::BTreeMap;
use std::sync::Arc;

use runner_gateway::Session;
use runner_model::check::{Check, State};
use runner_model::lock::Layered;
use runner_model::outcome::{CheckResult, ErrorKind, Fault};
use runner_model::task::Task;
use runner_model::{AGENT_UID, WORKSPACE};
use runner_sandbox::{Backend, SandboxSpec};

use crate::checks;
use crate::sandbox::{Sandbox, SandboxSetup, serve_stdio, under};
use crate::tools::Tools;

/// Must be ended with [`Servers::close`], even where they failed to start.
#[derive(Default)]
pub struct Servers(BTreeMap<String, Sandbox>);

/// Where they run.
pub struct ServerHost<'a> {
    pub backend: &'a Backend,
    /// But for its image.
    pub spec: SandboxSpec<'a>,
    /// By each server's key.
    pub images: &'a BTreeMap<String, Layered>,
    /// Not the agent's, since what a server sends out is not the agent's doing.
    pub session: Arc<Session>,
}

impl Servers {
    /// Their files are in no image, so that all instances of a task share one.
    pub async fn start(
        &mut self,
        task: &Task,
        host: ServerHost<'_>,
        tools: &mut Tools,
    ) -> Result<(), Fault> {
        for (name, server) in &task.servers {
            let failed = |fault: Fault| Fault {
                message: format!("the MCP server `{name}` did not start: {fault}"),
                ..fault
            };
            let image = host.images.get(&server.key);
            let image = &image.ok_or_else(|| failed(Fault::setup("it has no image")))?.image;
            let spec = SandboxSpec { image, limits: host.spec.limits.clone(), ..host.spec };
            let setup = SandboxSetup {
                uid: AGENT_UID,
                skills: &[],
                skills_dir: "",
                files: under(WORKSPACE, &server.files),
                setup: None,
                is_bare: false,
                observed: None,
            };
            let mut sandbox =
                Sandbox::open(host.backend, &spec, &host.session, setup).await.map_err(failed)?;
            sandbox.executor = sandbox.executor.with_env(&server.env);
            let sandbox = self.0.entry(name.clone()).or_insert(sandbox);
            let client = serve_stdio(&sandbox.executor, &server.command).await.map_err(failed)?;
            let timeout = spec.limits.script_timeout.0;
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
