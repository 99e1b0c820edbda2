//! What the evidence says.

use std::io;
use std::ops::ControlFlow;
use std::path::Path;

use async_trait::async_trait;
use bytes::Bytes;
use runner_gateway::{AgentRecord, Session};
use runner_model::Digest;
use runner_model::outcome::{CheckResult, Metrics, Rewards, StepOutcome, Verdict};
use runner_store::evidence::Evidence;

use crate::sandbox::Sandbox;
use crate::scoring::Scoring;
use crate::{Attempt, Host};

#[async_trait]
pub trait Scorer: Send + Sync {
    /// While the sandbox still stands. Fails only where the results cannot be written.
    async fn measure(&self, _: &Ended<'_>, _: &mut Measured) -> io::Result<()> {
        Ok(())
    }

    /// What its measuring depends on besides the agent, if a suite can change that.
    fn criteria(&self) -> Option<Criteria> {
        None
    }

    /// On the attempt that is stored in `dir`, where its criteria allow that. Returns the files that it makes.
    async fn measure_again(
        &self,
        _: Host<'_>,
        _dir: &Path,
        _: &mut Verdict,
    ) -> Vec<(String, Bytes)> {
        Vec::new()
    }

    /// On stored evidence, before the judge is asked. Breaks where there is nothing to score.
    fn screen(&self, _: &mut Verdict) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// On stored evidence, once the checks and the judge have decided.
    async fn score(&self, _: &Scoring<'_>, _: &mut Verdict) {}
}

pub struct Criteria {
    pub digest: Digest,
    /// It needs nothing but what an attempt has stored.
    pub works_on_stored: bool,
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
    pub steps: Vec<StepOutcome>,
    /// For the attempt's folder. A sandbox may have chosen their names.
    pub files: Vec<(String, Bytes)>,
}
