//! Puts a verifier's rewards on a trial, as it ends or from what it has stored.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use async_trait::async_trait;
use bytes::Bytes;
use runner_model::Digest;
use runner_model::outcome::{Fault, Metric, StepOutcome, Verdict};
use runner_trial::sandbox::with_deadline;
use runner_trial::scoring::Scoring;
use runner_trial::{Criteria, Ended, Host, Measured, Scorer};

use super::rewards::{CHECK, Earned};
use super::task::{Harbor, Options, Step};
use super::verifier::Worked;
use super::{artifacts, rehearsal};

#[async_trait]
impl Scorer for Harbor {
    async fn measure(&self, ended: &Ended<'_>, measured: &mut Measured) -> io::Result<()> {
        if ended.is_error {
            return Ok(());
        }
        let mut reached = self.steps.iter().zip(&measured.steps);
        let has_stopped = reached.any(|(step, outcome)| !step.goes_on_after(outcome));
        if !has_stopped && let Err(fault) = self.verify_last(ended, measured).await {
            measured.steps.push(StepOutcome { failure: Some(fault.message), ..Default::default() });
        }
        let key = ended.attempt.run_state.experiment.suite.options::<Options>().reward;
        let Earned { rewards, metrics, check } = self.earned(&measured.steps, key.as_deref());
        measured.checks.push(check);
        metrics.into_iter().for_each(|(metric, value)| measured.metrics.set(metric, value));
        measured.rewards = rewards;
        measured.steps.retain(|_| !self.steps.is_empty());
        Ok(())
    }

    fn criteria(&self) -> Option<Criteria> {
        let graded = self.works().map(|(step, work)| {
            let step = step.map(|step| (&step.name, &step.min_reward));
            (
                step,
                &work.verifier,
                &work.tests,
                &work.separate,
                work.separate.as_ref().map(|_| &work.artifacts),
            )
        });
        let digest = Digest::of_json(&(Vec::from_iter(graded), self.strategy));
        Some(Criteria {
            digest,
            works_on_stored: self.works().all(|(_, it)| it.separate.is_some()),
        })
    }

    async fn measure_again(
        &self,
        host: Host<'_>,
        dir: &Path,
        verdict: &mut Verdict,
    ) -> Vec<(String, Bytes)> {
        let (mut reached, mut files) = (Vec::new(), Vec::new());
        for (step, work) in self.works() {
            let Some(separate) = &work.separate else { continue };
            let before =
                verdict.steps.iter().find(|it| step.is_some_and(|step| step.name == it.name));
            if let Some(before) = before.filter(|before| before.never_began) {
                reached.push(before.clone());
                break;
            }
            let collected = artifacts::load(&work.artifacts, dir, &Step::folder(step));
            let verified = separate.verify(host, (step, work), &collected).await;
            let outcome = reached.push_mut(verified.outcome(host, step, &BTreeSet::new()));
            files.extend(verified.files);
            if step.is_some_and(|step| !step.goes_on_after(outcome)) {
                break;
            }
        }
        let key = host.experiment.suite.options::<Options>().reward;
        let Earned { rewards, metrics, check } = self.earned(&reached, key.as_deref());
        verdict.checks.retain(|old| old.check != CHECK);
        verdict.checks.push(check);
        verdict.metrics.retain(|metric| !metric.is_reward());
        metrics.into_iter().for_each(|(metric, value)| verdict.metrics.set(metric, value));
        reached.retain(|_| !self.steps.is_empty());
        (verdict.rewards, verdict.steps) = (rewards, reached);
        files
    }

    /// It is mostly on work that is wrong that a verifier fails, so the other trials would give too high a rate.
    async fn score(&self, _: &Scoring<'_>, verdict: &mut Verdict) {
        if let Some(cause) = verdict.unscored.get(&Metric::TaskSuccess) {
            verdict
                .unknown
                .extend([Metric::TaskSuccess, Metric::Reward].map(|it| (it, cause.clone())));
        }
    }
}

impl Harbor {
    async fn verify_last(&self, ended: &Ended<'_>, measured: &mut Measured) -> Result<(), Fault> {
        let Ended { attempt, sandbox, session, .. } = *ended;
        let last = sandbox.zip(self.works().last());
        let (sandbox, last) = last.ok_or_else(|| Fault::setup("a Harbor task needs a sandbox"))?;
        if sandbox.is_observed {
            // The checks of an injection may have set some of the agent's files aside.
            with_deadline(sandbox.executor.channel.resume()).await?;
        }
        let container = self.agents_container(Host::of(attempt)?, attempt.task)?;
        let verified = Worked { container, sandbox, session }.verify(last, true).await;
        measured.steps.push(rehearsal::outcome(self, attempt, last.0, &verified).await?);
        measured.files.extend(verified.files);
        Ok(())
    }
}
