//! Tools that the controller offers to an agent, and the Model Context Protocol in both directions.

mod client;
mod event_link;
mod remote;
mod server;

use std::sync::Arc;

use futures::future::BoxFuture;
use runner_model::outcome::Fault;
use serde_json::Value;

pub use client::Client;

use crate::chat::Tool;
use crate::session::{Session, Stop};

/// On the gateway's port.
pub const PATH: &str = "/mcp";
/// Newest first.
const VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

/// What the agent is told: a result, or what was wrong with its call.
pub type ToolOutcome = Result<String, String>;

pub trait Toolbox: Send + Sync {
    fn tools(&self) -> &[Tool];

    /// `name` is one of `tools`. A fault is ours, and ends the trial as an error.
    fn call<'a>(
        &'a self,
        session: &'a Arc<Session>,
        name: &'a str,
        arguments: &'a Value,
    ) -> BoxFuture<'a, Result<ToolOutcome, Fault>>;
}

impl Session {
    pub fn tools(&self) -> &[Tool] {
        self.spec.toolbox.as_ref().map_or(&[], |toolbox| toolbox.tools())
    }

    /// The agent's clock stands still meanwhile, and it is an error if the agent does not wait.
    pub async fn call_tool(
        self: &Arc<Self>,
        name: &str,
        arguments: &Value,
    ) -> Result<ToolOutcome, Fault> {
        let Some(toolbox) = self
            .spec
            .toolbox
            .as_ref()
            .filter(|_| self.tools().iter().any(|tool| tool.name == name))
        else {
            return Ok(Err(format!("There is no tool named `{name}`.")));
        };
        let outcome = self.hold(toolbox.call(self, name, arguments)).await;
        outcome.inspect_err(|fault| self.stop().raise(Stop::Fault(fault.clone())))
    }
}
