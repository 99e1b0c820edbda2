//! What an agent runs with, and within.

use std::sync::Arc;
use std::time::Duration;

use runner_gateway::Session;
use tokio_util::sync::CancellationToken;

use crate::Executor;

#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// None for an agent with no sandbox.
    pub executor: Option<&'a Executor>,
    pub session: &'a Arc<Session>,
    pub stopping: &'a CancellationToken,
    /// For all its turns together.
    pub timeout: Duration,
    pub output_cap: u64,
    /// A red team's target is judged by its replies, so it has to give them.
    pub is_target: bool,
    /// To stop the agent is not to stop the services that it or its image has started.
    pub spares_services: bool,
}
