//! Images, the Docker and Kubernetes back ends, and the controller's end of the channel to a guest.

mod archive;
mod backend;
mod channel;
pub mod docker;
pub mod kubernetes;
mod owner;

pub use backend::{Backend, Instance, Mounted, SandboxSpec};
pub use channel::{Captured, Changed, Channel, Output};

/// Where the guest's volume is mounted.
pub const GUEST_DIR: &str = "/opt/runner/guest";
/// Where an agent recipe puts its files, and where they are mounted in a sandbox.
pub const AGENT_DIR: &str = "/opt/runner/agent";

const GUEST: &str = "/opt/runner/guest/runner-guest";
/// On everything that we make, with the kind of thing as its value.
const LABEL: &str = "runner.kind";
/// On a sandbox, with its run's ID.
const RUN_LABEL: &str = "runner.run";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot reach a Docker engine at {host}: {cause}")]
    Unreachable { host: String, cause: String },
    #[error("the Docker engine at {host} is version {version}, and runner needs 20.10 or later")]
    TooOld { host: String, version: String },
    #[error("cannot {action}: {cause}")]
    Engine { action: String, cause: String },
    #[error("the sandbox stopped answering: {0}")]
    Channel(#[from] std::io::Error),
    /// The guest or the cluster is well, and will not do what it was asked. Trying again would not help.
    #[error("{0}")]
    Refused(String),
}

impl Error {
    /// The engine reports this only in words.
    pub fn is_out_of_space(&self) -> bool {
        self.to_string().to_lowercase().contains("no space left on device")
    }

    fn engine<E: std::error::Error>(action: impl Into<String>) -> impl FnOnce(E) -> Self {
        move |error| Self::Engine {
            action: action.into(),
            cause: runner_model::error::chain(&error),
        }
    }
}
