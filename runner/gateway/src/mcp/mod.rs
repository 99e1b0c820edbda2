//! Tools that the controller offers to an agent, and the Model Context Protocol in both directions.

mod client;
mod server;
mod transport;

pub use crate::session::{ToolOutcome, Toolbox};
pub use client::Client;
pub use transport::Error;

/// On the gateway's port.
pub const PATH: &str = "/mcp";
