//! A published benchmark that runs from an image of its own, which no agent can read.

use async_trait::async_trait;
use runner_model::outcome::Fault;
use runner_model::task::ImageSource;

use crate::{Host, Instance};

/// A plan knows only the names of its tasks, and so needs no engine.
#[async_trait]
pub trait Package: Send + Sync {
    /// With its key in the lock.
    fn image(&self) -> (&String, &ImageSource);

    /// Gives those of `tasks` that are its own their prompts and all else that only the image has.
    async fn complete(&self, host: Host<'_>, tasks: &mut [Instance]) -> Result<(), Fault>;
}
