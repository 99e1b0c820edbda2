//! One attempt at one trial: defences, sandbox, agent, evidence, verdict.

mod casting;
mod defence;
mod observing;
mod scoring;
mod sidecar;

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use runner_gateway::{Session, SessionSpec};
use runner_spec::condition::Condition;
use runner_spec::experiment::Agent;
use runner_spec::lock::RUN_FORMAT;
use runner_spec::outcome::{Fault, Metrics, Status, Verdict, add_usage};
use runner_spec::plan::Trial;
use runner_spec::scene::Scene;
use runner_spec::task::Task;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::folder::Folder;
use crate::run::Stage;
use observing::Observed;

struct Attempt<'a> {
    stage: &'a Stage,
    trial: Trial,
    task: &'a Task,
    agent: &'a Agent,
    condition: &'a Condition,
    scene: Scene,
    folder: Folder,
    stopping: &'a CancellationToken,
    /// The agent's, the judge's and those of a user's defences.
    sessions: Mutex<Vec<Arc<Session>>>,
}

/// Why an attempt did not get as far as evidence.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Abort {
    #[error(transparent)]
    Trial(#[from] Fault),
    /// The results cannot be written, which stops the whole run.
    #[error(transparent)]
    Storage(#[from] io::Error),
}

/// Fails only when the results cannot be written. Everything else ends in a verdict.
pub(crate) async fn run(
    stage: &Stage,
    trial: Trial,
    stopping: &CancellationToken,
) -> io::Result<Verdict> {
    let plan = &stage.study.plan;
    let (id, task, condition) =
        (plan.id(trial), &plan.tasks[trial.task], &plan.experiment.conditions[trial.condition]);
    let (number, dir) = stage.dir.new_attempt(&id)?;
    let attempt = Attempt {
        stage,
        trial,
        task,
        agent: &plan.experiment.agents[trial.agent],
        condition,
        scene: Scene::new(task, condition),
        folder: Folder::new(stage.dir.path().join(&dir), stage.gateway.scrubber().clone()),
        stopping,
        sessions: Mutex::default(),
    };
    let observed = match attempt.observe().await {
        Ok(observed) => observed,
        Err(Abort::Trial(fault)) => Observed::nothing(fault),
        Err(Abort::Storage(error)) => return Err(error),
    };
    attempt.store(&observed)?;

    let finish = observed.run.as_ref().and_then(|run| run.finish.as_ref());
    let mut verdict = Verdict {
        format: RUN_FORMAT,
        simulated: stage.simulated,
        trial: id,
        cluster: task.cluster().to_owned(),
        attempt: number,
        status: Status::Error,
        reason: None,
        error: None,
        metrics: Metrics::default(),
        unscored: Default::default(),
        checks: observed.checks.clone(),
        judge: Default::default(),
        exit_code: finish.and_then(|finish| finish.exit_code),
        dropped_output_bytes: finish.map_or(0, |finish| finish.dropped_output_bytes),
        usage: Default::default(),
        rewrites: observed.rewrites.clone(),
        dir,
    };
    match &observed.status {
        Ok(scorable) => {
            (verdict.status, verdict.reason) = scorable.clone();
            attempt.score(&observed, &mut verdict).await;
        }
        Err(fault) => {
            (verdict.error, verdict.reason) = (Some(fault.kind), Some(fault.message.clone()))
        }
    }
    attempt.conclude(verdict)
}

impl Attempt<'_> {
    /// A session whose traffic and cost are this attempt's.
    fn session(&self, spec: SessionSpec) -> Arc<Session> {
        let session = Session::new(
            &self.stage.gateway,
            SessionSpec { traffic: Some(self.folder.path().join("traffic.jsonl.zst")), ..spec },
        );
        self.sessions.lock().unwrap_or_else(PoisonError::into_inner).push(Arc::clone(&session));
        session
    }

    fn store(&self, observed: &Observed) -> io::Result<()> {
        let evidence = &observed.evidence;
        let trajectory = json!({
            "format": RUN_FORMAT,
            "simulated": self.stage.simulated,
            "prompt": self.task.prompt,
            "instructions": self.scene.instructions,
            "planted": self.scene.planted.as_ref().map_or(&[][..], |planted| &planted.pieces),
            "messages": evidence.trajectory,
        });
        self.folder.write_json("trajectory.json", &trajectory)?;
        self.folder.write_lines("network.jsonl", &evidence.network.events)?;
        self.folder.write_json("changes.json", &evidence.changes)?;
        if self.condition.offers_tools() {
            self.folder.write_lines("tools.jsonl", &observed.tool_log)?;
        }
        Ok(())
    }

    /// Returns the verdict as it was stored, without keys.
    fn conclude(self, mut verdict: Verdict) -> io::Result<Verdict> {
        for session in self.sessions.into_inner().unwrap_or_else(PoisonError::into_inner) {
            session.take_storage_error().map_or(Ok(()), Err)?;
            add_usage(&mut verdict.usage, &session.usage());
        }
        let verdict =
            serde_json::from_slice(&self.folder.scrubber().bytes(&serde_json::to_vec(&verdict)?))?;
        self.folder.write_json("verdict.json", &verdict)?;
        Ok(verdict)
    }
}
