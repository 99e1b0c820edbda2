//! What can go wrong with an engine, a cluster or a guest.

use runner_model::error::chain;

pub(crate) type Cause = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot reach a Docker engine at {host}: {}", chain(&**source))]
    Unreachable { host: String, source: Cause },
    #[error("the Docker engine at {host} is version {version}, and runner needs 20.10 or later")]
    TooOld { host: String, version: String },
    #[error("cannot {action}: {}", chain(&**source))]
    Engine { action: String, source: Cause },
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

    pub(crate) fn engine(action: impl Into<String>, source: impl Into<Cause>) -> Self {
        Self::Engine { action: action.into(), source: source.into() }
    }
}

pub(crate) trait Context<T> {
    /// `action` follows "cannot" in the message.
    fn context(self, action: impl Into<String>) -> Result<T, Error>;
}

impl<T, E: Into<Cause>> Context<T> for Result<T, E> {
    fn context(self, action: impl Into<String>) -> Result<T, Error> {
        self.map_err(|source| Error::engine(action, source))
    }
}
