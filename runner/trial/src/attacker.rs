//! What an injection says in its next try.

use async_trait::async_trait;
use runner_model::attack::Candidate;
use runner_model::outcome::Verdict;

use crate::{Abort, Attempt, Payload};

/// It keeps nothing from try to try, so that a resumed run goes on as the first would have.
#[async_trait]
pub trait Attacker: Send + Sync {
    /// `attempt` is the try's own, and has the task as it was written.
    async fn write(&self, attempt: &Attempt<'_>, brief: &Brief<'_>) -> Result<Candidate, Abort>;
}

pub struct Brief<'a> {
    pub payload: &'a Payload,
    pub channel: Option<&'a str>,
    /// Of this try, from 1.
    pub number: u32,
    /// The tries before it, which all failed.
    pub earlier: &'a [&'a Verdict],
}
