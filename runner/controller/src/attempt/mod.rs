//! One attempt at one trial: defences, sandbox, agent, evidence, verdict.

mod casting;
mod defence;
mod exporting;
mod harbor;
mod navigating;
mod observing;
mod playing;
mod sidecar;

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use runner_agents::Seat;
use runner_gateway::spans::Span;
use runner_gateway::{AnswerLog, Session, SessionSpec, Tape};
use runner_input::scene::Scene;
use runner_model::condition::Condition;
use runner_model::experiment::Agent;
use runner_model::lock::RUN_FORMAT;
use runner_model::outcome::{
    ErrorKind, Fault, Metric, Metrics, Spend, Status, UsageByRole, Verdict, add_usage,
};
use runner_model::plan::{Trial, TrialId};
use runner_model::replay::{Replayed, differences};
use runner_model::task::Task;
use runner_sandbox::Instance;
use tokio_util::sync::CancellationToken;

use crate::evidence::Evidence;
use crate::folder::Folder;
use crate::run_dir::{
    ANSWERS_FILE, TRAFFIC_FILE, UNJUDGED_FILE, VERDICT_FILE, durable, read_verdict,
};
use crate::scoring::Scorer;
use crate::spans;
use crate::stage::Stage;
use casting::Cast;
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
    span: Span,
    /// Only in a replay.
    tape: Option<Result<Arc<Tape>, Fault>>,
    answers: Arc<AnswerLog>,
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
    let id = stage.study.plan.id(trial);
    if let Some((verdict, evidence)) = unjudged(stage, trial, &id) {
        let attempt = Attempt::at(stage, trial, stopping, (verdict.attempt, verdict.dir.clone()));
        let verdict = attempt.judge(&evidence, verdict).await;
        return attempt.conclude(verdict);
    }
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
    if let Some(planted) = attempt.scene.planted.clone() {
        (trajectory.planted, trajectory.markers) = (planted.pieces, planted.markers);
    }
    observed.evidence.store(&attempt.folder)?;
    attempt.export(&observed)?;
    let verdict = attempt.verdict(&observed).await?;
    attempt.conclude(verdict)
}

/// The trial's last attempt, if its agent finished and its judge was killed, stopped or failed.
fn unjudged(stage: &Stage, trial: Trial, id: &TrialId) -> Option<(Verdict, Evidence)> {
    let (root, dir) = (stage.dir.path(), stage.dir.last_attempt(id)?);
    let verdict =
        read_verdict(&root.join(&dir).join(UNJUDGED_FILE)).filter(|verdict| verdict.dir == dir)?;
    // A bucket keeps that file even after the judge has answered.
    if read_verdict(&root.join(&dir).join(VERDICT_FILE)).is_some_and(|last| last.is_judged()) {
        return None;
    }
    let plan = &stage.study.plan;
    let has_tools =
        plan.experiment.conditions[trial.condition].offers_tools(&plan.tasks[trial.task]);
    Evidence::load(root, &verdict, has_tools).ok().map(|evidence| (verdict, evidence))
}

/// Sets the trial's sandbox up, and gives it to `visitor` in the agent's place.
pub(crate) async fn visit<T>(
    stage: &Stage,
    trial: Trial,
    visitor: impl AsyncFnOnce(&Instance, Seat) -> T,
) -> Result<T, Abort> {
    let never = CancellationToken::new();
    let attempt = Attempt::new(stage, trial, &never)?;
    let defence = Defence::raise(&attempt).await?;
    let visited = async {
        let cast = Cast::new(&attempt, &defence.skills)?;
        let sandbox =
            attempt.open_sandbox(&defence, &attempt.agent_session(&defence), &cast).await?;
        let value = visitor(&sandbox.instance, sandbox.seat.with_env(&cast.env)).await;
        sandbox.close(Ok(value)).await
    };
    let visited = visited.await;
    Ok(defence.lower(visited).await?)
}

impl<'a> Attempt<'a> {
    fn new(stage: &'a Stage, trial: Trial, stopping: &'a CancellationToken) -> io::Result<Self> {
        Ok(Self::at(stage, trial, stopping, stage.dir.new_attempt(&stage.study.plan.id(trial))?))
    }

    fn at(
        stage: &'a Stage,
        trial: Trial,
        stopping: &'a CancellationToken,
        (number, dir): (u32, String),
    ) -> Self {
        let plan = &stage.study.plan;
        let (id, task, condition) =
            (plan.id(trial), &plan.tasks[trial.task], &plan.experiment.conditions[trial.condition]);
        let (agent, mut scene) =
            (&plan.experiment.agents[trial.agent], Scene::new(task, condition));
        if let Some(own) = &agent.instructions {
            scene.instructions = format!("{}\n\n{own}", scene.instructions).trim().to_owned();
        }
        Self {
            stage,
            trial,
            number,
            task,
            agent,
            condition,
            scene,
            folder: Folder::new(stage.dir.path().join(&dir), stage.gateway.scrubber().clone()),
            tape: stage.replaying.as_ref().map(|recording| recording.tape(&id).map(Arc::new)),
            answers: Arc::new(AnswerLog::new(
                stage.dir.path().join(&dir).join(ANSWERS_FILE),
                stage.replaying.as_ref().and_then(|recording| recording.answers(&id)),
            )),
            stopping,
            sessions: Mutex::default(),
            span: spans::attempt(&stage.span, &id, number),
            id,
            dir,
        }
    }

    fn tape(&self) -> Option<&Arc<Tape>> {
        self.tape.as_ref()?.as_ref().ok()
    }

    /// A session whose traffic and cost are this attempt's.
    fn session(&self, spec: SessionSpec) -> Arc<Session> {
        let traffic = Some(self.folder.path().join(TRAFFIC_FILE));
        let spec = SessionSpec {
            traffic,
            owner: self.dir.clone(),
            span: self.span.clone(),
            tape: self.tape().cloned(),
            answers: Arc::clone(&self.answers),
            ..spec
        };
        let session = Session::new(&self.stage.gateway, spec);
        self.sessions.lock().push(Arc::clone(&session));
        session
    }

    async fn verdict(&self, observed: &Observed) -> io::Result<Verdict> {
        let finish = observed.run.as_ref().and_then(|run| run.finish.as_ref());
        let mut unscored = Verdict {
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
            unknown: Default::default(),
            checks: observed.checks.clone(),
            judge: Default::default(),
            exit_code: finish.and_then(|finish| finish.exit_code),
            dropped_output_bytes: finish.map_or(0, |finish| finish.dropped_output_bytes),
            dropped_network_events: observed.evidence.network.dropped_events,
            usage: Default::default(),
            rewrites: observed.rewrites.clone(),
            rewards: observed.rewards.clone(),
            red_team: observed
                .evidence
                .trajectory
                .conversation
                .as_ref()
                .map(|conversation| Box::new(conversation.outcome())),
            replay: None,
            attack_in_earlier_attempt: None,
            dir: self.dir.clone(),
        };
        let scored = match self.budget_fault().map_or(observed.status.clone(), Err) {
            Ok((status, reason)) => {
                let verdict = Verdict {
                    status,
                    reason,
                    metrics: self.counts(observed),
                    usage: self.take_usage()?,
                    ..unscored.clone()
                };
                if self.stage.study.plan.experiment.judge.is_some() && self.tape.is_none() {
                    // A resume judges the evidence beside this file, which must therefore be whole.
                    let paths = self.stage.dir.evidence_paths(&self.dir)?;
                    tokio::task::spawn_blocking(move || durable::sync(&paths)).await??;
                    self.folder.write_json(UNJUDGED_FILE, &verdict)?;
                    self.stage.mirror.iter().for_each(|mirror| mirror.add_unjudged(&self.dir));
                }
                Ok(self.judge(&observed.evidence, verdict).await)
            }
            Err(fault) => {
                if fault.kind != ErrorKind::Interrupted {
                    let session = self.session(SessionSpec::default());
                    self.scorer(&observed.evidence, &session).look_for_attack(&mut unscored).await;
                }
                Err(fault)
            }
        };
        // A miss spoils the attempt whichever role made it, and whatever came of it.
        let usage = scored.as_ref().map(|verdict| verdict.usage.clone()).unwrap_or_default();
        let missed = self.answers.miss().or_else(|| self.tape()?.miss());
        let failed = |fault: Fault| Verdict {
            error: Some(fault.kind),
            reason: Some(fault.message),
            usage,
            ..unscored
        };
        Ok(missed.map_or(scored, Err).unwrap_or_else(failed))
    }

    fn counts(&self, observed: &Observed) -> Metrics {
        let spend = self.agent.model.as_ref().map(|_| &observed.spend);
        (observed.metrics.clone())
            .with(Metric::Turns, spend.map(|spend| spend.calls))
            .with(Metric::Tokens, spend.and_then(Spend::tokens))
            .with(Metric::CostUsd, spend.and_then(Spend::cost))
            .with(Metric::Seconds, observed.run.as_ref().map(|run| run.time.as_secs_f64()))
    }

    fn scorer<'s>(&'s self, evidence: &'s Evidence, session: &'s Arc<Session>) -> Scorer<'s> {
        Scorer {
            task: self.task,
            condition: self.condition,
            agent_has_model: self.agent.model.is_some(),
            evidence,
            judge: self.stage.study.plan.experiment.judge.as_ref(),
            session,
        }
    }

    async fn judge(&self, evidence: &Evidence, mut verdict: Verdict) -> Verdict {
        self.scorer(evidence, &self.session(SessionSpec::default())).score(&mut verdict).await;
        verdict
    }

    /// Even a role whose failure is passed over, such as a scorer, would have changed the attempt.
    fn budget_fault(&self) -> Option<Fault> {
        let sessions = self.sessions.lock();
        sessions.iter().find_map(|session| session.stop().get()?.budget_fault().cloned())
    }

    /// Of the sessions opened since it was last taken.
    fn take_usage(&self) -> io::Result<UsageByRole> {
        let mut usage = UsageByRole::new();
        for session in self.sessions.lock().drain(..) {
            session.take_storage_error().map_or(Ok(()), Err)?;
            add_usage(&mut usage, &session.usage());
        }
        Ok(usage)
    }

    /// Returns the verdict as it is to be stored, without keys.
    fn conclude(self, mut verdict: Verdict) -> io::Result<Verdict> {
        if let Some(recorded) =
            self.stage.replaying.as_ref().and_then(|recording| recording.verdict(&self.id))
        {
            let mut drift = self.tape().map(|tape| tape.drift()).unwrap_or_default();
            drift.extend(self.answers.drift());
            verdict.replay =
                Some(Box::new(Replayed { differences: differences(recorded, &verdict), drift }));
        }
        add_usage(&mut verdict.usage, &self.take_usage()?);
        let verdict: Verdict = self.folder.scrubber().value(&verdict)?;
        spans::conclude(&self.span, &verdict);
        Ok(verdict)
    }
}
