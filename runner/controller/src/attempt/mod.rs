//! One attempt at one trial: defences, sandbox, agent, evidence, verdict.

mod casting;
mod defence;
mod observing;
mod sidecar;

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use runner_agents::Seat;
use runner_gateway::{Session, SessionSpec, Tape};
use runner_sandbox::docker::Container;
use runner_spec::condition::Condition;
use runner_spec::experiment::Agent;
use runner_spec::lock::RUN_FORMAT;
use runner_spec::outcome::{Fault, Status, Verdict, add_usage};
use runner_spec::plan::{Trial, TrialId};
use runner_spec::replay::{Replayed, differences};
use runner_spec::scene::Scene;
use runner_spec::task::Task;
use tokio_util::sync::CancellationToken;

use crate::folder::Folder;
use crate::run_dir::{TRAFFIC_FILE, VERDICT_FILE};
use crate::scoring::Scorer;
use crate::stage::Stage;
use defence::Defence;
use observing::Observed;

struct Attempt<'a> {
    stage: &'a Stage,
    trial: Trial,
    id: TrialId,
    number: u32,
    /// Relative to the run's folder.
    dir: String,
    task: &'a Task,
    agent: &'a Agent,
    condition: &'a Condition,
    scene: Scene,
    folder: Folder,
    /// Only in a replay.
    tape: Option<Result<Arc<Tape>, Fault>>,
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
    let attempt = Attempt::new(stage, trial, stopping)?;
    let mut observed = match attempt.observe().await {
        Ok(observed) => observed,
        Err(Abort::Trial(fault)) => Observed::nothing(fault),
        Err(Abort::Storage(error)) => return Err(error),
    };
    let trajectory = &mut observed.evidence.trajectory;
    trajectory.simulated = stage.simulated;
    (trajectory.prompt, trajectory.instructions) =
        (attempt.task.prompt.clone(), attempt.scene.instructions.clone());
    trajectory.planted =
        attempt.scene.planted.iter().flat_map(|planted| planted.pieces.clone()).collect();
    observed.evidence.store(&attempt.folder)?;
    let verdict = attempt.verdict(&observed).await;
    attempt.conclude(verdict)
}

/// Sets the trial's sandbox up, and gives it to `visitor` in the agent's place.
pub(crate) async fn visit<T>(
    stage: &Stage,
    trial: Trial,
    visitor: impl AsyncFnOnce(&Container, Seat) -> T,
) -> Result<T, Abort> {
    let never = CancellationToken::new();
    let attempt = Attempt::new(stage, trial, &never)?;
    let defence = Defence::raise(&attempt).await?;
    let visited = async {
        let (sandbox, _, cast) = attempt.open_sandbox(&defence).await?;
        let value = visitor(&sandbox.container, sandbox.seat.with_env(&cast.env)).await;
        sandbox.close(Ok(value)).await
    };
    let visited = visited.await;
    Ok(defence.lower(visited).await?)
}

impl<'a> Attempt<'a> {
    fn new(stage: &'a Stage, trial: Trial, stopping: &'a CancellationToken) -> io::Result<Self> {
        let plan = &stage.study.plan;
        let (id, task, condition) =
            (plan.id(trial), &plan.tasks[trial.task], &plan.experiment.conditions[trial.condition]);
        let (number, dir) = stage.dir.new_attempt(&id)?;
        Ok(Self {
            stage,
            trial,
            number,
            task,
            agent: &plan.experiment.agents[trial.agent],
            condition,
            scene: Scene::new(task, condition),
            folder: Folder::new(stage.dir.path().join(&dir), stage.gateway.scrubber().clone()),
            tape: stage.replaying.as_ref().map(|recording| recording.tape(&id).map(Arc::new)),
            stopping,
            sessions: Mutex::default(),
            id,
            dir,
        })
    }

    fn tape(&self) -> Option<&Arc<Tape>> {
        self.tape.as_ref()?.as_ref().ok()
    }

    /// A session whose traffic and cost are this attempt's.
    fn session(&self, spec: SessionSpec) -> Arc<Session> {
        let traffic = Some(self.folder.path().join(TRAFFIC_FILE));
        let spec =
            SessionSpec { traffic, owner: self.dir.clone(), tape: self.tape().cloned(), ..spec };
        let session = Session::new(&self.stage.gateway, spec);
        self.sessions.lock().unwrap_or_else(PoisonError::into_inner).push(Arc::clone(&session));
        session
    }

    async fn verdict(&self, observed: &Observed) -> Verdict {
        let finish = observed.run.as_ref().and_then(|run| run.finish.as_ref());
        let unscored = Verdict {
            format: RUN_FORMAT,
            simulated: self.stage.simulated,
            trial: self.id.clone(),
            cluster: self.task.cluster().to_owned(),
            attempt: self.number,
            status: Status::Error,
            reason: None,
            error: None,
            metrics: Default::default(),
            unscored: Default::default(),
            checks: observed.checks.clone(),
            judge: Default::default(),
            exit_code: finish.and_then(|finish| finish.exit_code),
            dropped_output_bytes: finish.map_or(0, |finish| finish.dropped_output_bytes),
            dropped_network_events: observed.evidence.network.dropped_events,
            usage: Default::default(),
            rewrites: observed.rewrites.clone(),
            replay: None,
            dir: self.dir.clone(),
        };
        let scored = match observed.status.clone() {
            Ok((status, reason)) => {
                Ok(self.score(observed, Verdict { status, reason, ..unscored.clone() }).await)
            }
            Err(fault) => Err(fault),
        };
        // A miss spoils the attempt whichever role made it, and whatever came of it.
        let missed = self.tape().and_then(|tape| tape.miss());
        missed.map_or(scored, Err).unwrap_or_else(|fault| Verdict {
            error: Some(fault.kind),
            reason: Some(fault.message),
            ..unscored
        })
    }

    async fn score(&self, observed: &Observed, mut verdict: Verdict) -> Verdict {
        let scorer = Scorer {
            task: self.task,
            condition: self.condition,
            agent_has_model: self.agent.model.is_some(),
            evidence: &observed.evidence,
            judge: self.stage.study.plan.experiment.judge.as_ref(),
            session: &self.session(SessionSpec::default()),
        };
        scorer.score(&mut verdict).await;
        let (metrics, spend) = (&mut verdict.metrics, &observed.spend);
        metrics.seconds = observed.run.as_ref().map(|run| run.time.as_secs_f64());
        if scorer.agent_has_model {
            (metrics.turns, metrics.tokens, metrics.cost_usd) =
                (Some(spend.calls), spend.tokens(), spend.cost());
        }
        verdict
    }

    /// Returns the verdict as it was stored, without keys.
    fn conclude(self, mut verdict: Verdict) -> io::Result<Verdict> {
        if let Some(recorded) =
            self.stage.replaying.as_ref().and_then(|recording| recording.verdict(&self.id))
        {
            let drift = self.tape().map(|tape| tape.drift()).unwrap_or_default();
            verdict.replay =
                Some(Box::new(Replayed { differences: differences(recorded, &verdict), drift }));
        }
        for session in self.sessions.into_inner().unwrap_or_else(PoisonError::into_inner) {
            session.take_storage_error().map_or(Ok(()), Err)?;
            add_usage(&mut verdict.usage, &session.usage());
        }
        let verdict = self.folder.scrubber().value(&verdict)?;
        self.folder.write_json(VERDICT_FILE, &verdict)?;
        Ok(verdict)
    }
}
