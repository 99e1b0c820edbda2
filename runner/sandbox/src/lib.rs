//! Images, the Docker and Kubernetes back ends, and the controller's end of the channel to a guest.

mod archive;
mod backend;
mod channel;
pub mod docker;
mod error;
pub mod kubernetes;
mod owner;
mod spec;

pub use backend::{Backend, Workload};
pub use channel::{Captured, Changed, Channel, Output};
pub use error::Error;
pub use spec::{Mounted, SandboxSpec};

/// Where the guest's volume is mounted.
pub const GUEST_DIR: &str = "/opt/runner/guest";
/// Where an agent recipe puts its files, and where they are mounted in a sandbox.
pub const AGENT_DIR: &str = "/opt/runner/agent";
/// Where a command's `files` are.
pub const AGENT_FILES_DIR: &str = "/opt/runner/agent/files";

const GUEST: &str = "/opt/runner/guest/runner-guest";
/// On everything that we make, with the kind of thing as its value.
const LABEL: &str = "runner.kind";
/// On a sandbox, with its run's ID.
const RUN_LABEL: &str = "runner.run";
