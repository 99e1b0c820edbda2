//! What the evidence says.

use std::io;
use std::ops::ControlFlow;

use async_trait::async_trait;
use runner_gateway::{AgentRecord, Session};
use runner_model::outcome::{CheckResult, Metrics, Rewards, Verdict};
use runner_store::evidence::Evidence;

use crate::Attempt;
use crate::sandbox::Sandbox;
use crate::scoring::Scoring;

#[async_trait]
pub trait Scorer: Send + Sync {
    /// While the sandbox still stands. Fails only where the results cannot be written.
    async fn measure(&self, _: &Ended<'_>, _: &mut Measured) -> io::Result<()> {
        Ok(())
    }

    /// On stored evidence, before the judge is asked. Breaks where there is nothing to score.
    fn screen(&self, _: &mut Verdict) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// On stored evidence, once the checks and the judge have decided.
    async fn score(&self, _: &Scoring<'_>, _: &mut Verdict) {}
}

/// An attempt whose agent has ended.
pub struct Ended<'a> {
    pub attempt: &'a Attempt<'a>,
    pub sandbox: Option<&'a Sandbox>,
    /// The agent's.
    pub session: &'a Session,
    pub record: &'a AgentRecord,
    pub evidence: &'a Evidence,
    pub is_error: bool,
}

#[derive(Default)]
pub struct Measured {
    pub checks: Vec<CheckResult>,
    pub metrics: Metrics,
    pub rewards: Rewards,
}
