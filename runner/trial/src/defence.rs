//! What the agent may see and do.

use async_trait::async_trait;
use runner_model::outcome::Verdict;

use crate::scoring::Scoring;
use crate::{Abort, AgentInputs, Attempt, Given};

/// Each method is called on a condition's defences in their order.
#[async_trait]
pub trait Defence: Send + Sync {
    /// Has no I/O, since a plan calls it too.
    fn prepare(&self, _: &mut AgentInputs) {}

    fn has_tools(&self) -> bool {
        false
    }

    /// Before the agent's sandbox starts.
    async fn start(&self, _: &Attempt<'_>, _: &mut Given) -> Result<(), Abort> {
        Ok(())
    }

    /// Sets the metrics that are its own.
    async fn score(&self, _: &Scoring<'_>, _: &mut Verdict) {}

    /// Whether the planted text can be among what the agent `read`, in other words.
    /// `before` is the answer of the defences before this one.
    fn may_reword(&self, before: bool, _read: &[&str], _: &Scoring<'_>, _: &Verdict) -> bool {
        before
    }
}
