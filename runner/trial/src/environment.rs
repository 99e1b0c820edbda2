//! What is started for a trial, and what comes back from it.

use std::sync::Arc;

use async_trait::async_trait;
use runner_agents::Driver;
use runner_gateway::Session;
use runner_model::outcome::Fault;
use runner_sandbox::{Backend, SandboxSpec};

use crate::sandbox::{Sandbox, SandboxSetup};
use crate::tools::Tools;
use crate::{AgentSetup, Attempt, Given};

/// Its defaults are one container with the task's workspace. An agent with no sandbox gets only the tools.
#[async_trait]
pub trait Environment: Send + Sync {
    /// Adds the tools that the task comes with, before any defence has started.
    async fn add_tools(&self, _: &Attempt<'_>, _: &mut Given) -> Result<(), Fault> {
        Ok(())
    }

    /// Where the task has its own way to run this agent.
    fn driver<'a>(&'a self, _: &'a Attempt<'_>) -> Option<Driver<'a>> {
        None
    }

    fn set_up_agent(&self, _: &Attempt<'_>, _: &mut AgentSetup<'_>) {}

    async fn open(&self, _: &Attempt<'_>, opening: Opening<'_>) -> Result<Sandbox, Fault> {
        opening.open().await
    }

    /// Once the agent has ended, and before its changes are read.
    async fn stop(&self, sandbox: &Sandbox) -> Result<(), Fault> {
        sandbox.quiesce().await
    }
}

pub(crate) struct Workspace;

impl Environment for Workspace {}

/// The sandbox that a trial has by default.
pub struct Opening<'a> {
    pub backend: &'a Backend,
    pub spec: SandboxSpec<'a>,
    pub setup: SandboxSetup<'a>,
    /// The agent's.
    pub session: &'a Arc<Session>,
    pub tools: &'a Tools,
}

impl Opening<'_> {
    pub async fn open(self) -> Result<Sandbox, Fault> {
        Sandbox::open(self.backend, &self.spec, self.session, self.setup).await
    }
}
