//! One attempt at one trial: defences, sandbox, agent, evidence, verdict.

mod agent_setup;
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
use runner_agents::Executor;
use runner_gateway::spans::Span;
use runner_gateway::{AnswerLog, RecordedCalls, Session, SessionSpec};
use runner_input::agent_inputs::AgentInputs;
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
use crate::run_state::RunState;
use crate::scoring::Scorer;
use crate::spans;
use agent_setup::AgentSetup;
use defence::Defence;
use observing::Observed;

struct Attempt<'a> {
    run_state: &'a RunState,
    trial: Trial,
    id: TrialId,
    number: u32,
    /// Relative to the run's folder.
    dir: String,
    task: &'a Task,
    agent: &'a Agent,
    condition: &'a Condition,
    agent_inputs: AgentInputs,
    folder: Folder,
    span: Span,
    /// Only in a replay.
    recorded_calls: Option<Result<Arc<RecordedCalls>, Fault>>,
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
    run_state: &RunState,
    trial: Trial,
    stopping: &CancellationToken,
) -> io::Result<Verdict> {
    let id = run_state.study.plan.id(trial);
    if let Some((verdict, evidence)) = unjudged(run_state, trial, &id) {
        let attempt =
            Attempt::at(run_state, trial, stopping, (verdict.attempt, verdict.dir.clone()));
        let verdict = attempt.judge(&evidence, verdict).await;
        return attempt.conclude(verdict);
    }
    let attempt = Attempt::new(run_state, trial, stopping)?;
    let mut observed = match attempt.observe().await {
        Ok(observed) => observed,
        Err(Abort::Trial(fault)) => Observed::nothing(fault),
        Err(Abort::Storage(error)) => return Err(error),
    };
    let trajectory = &mut observed.evidence.trajectory;
    trajectory.simulated = run_state.simulated;
    (trajectory.prompt, trajectory.instructions) =
        (attempt.task.prompt.clone(), attempt.agent_inputs.instructions.clone());
    if let Some(planted) = attempt.agent_inputs.planted.clone() {
        (trajectory.planted, trajectory.markers) = (planted.pieces, planted.markers);
    }
    observed.evidence.store(&attempt.folder)?;
    attempt.export(&observed)?;
    let verdict = attempt.verdict(&observed).await?;
    attempt.conclude(verdict)
}

/// The trial's last attempt, if its agent finished and its judge was killed, stopped or failed.
fn unjudged(run_state: &RunState, trial: Trial, id: &TrialId) -> Option<(Verdict, Evidence)> {
    let (root, dir) = (run_state.dir.path(), run_state.dir.last_attempt(id)?);
    let verdict =
        read_verdict(&root.join(&dir).join(UNJUDGED_FILE)).filter(|verdict| verdict.dir == dir)?;
    // A bucket keeps that file even after the judge has answered.
    if read_verdict(&root.join(&dir).join(VERDICT_FILE)).is_some_and(|last| last.is_judged()) {
        return None;
    }
    let plan = &run_state.study.plan;
    let has_tools =
        plan.experiment.conditions[trial.condition].offers_tools(&plan.tasks[trial.task]);
    Evidence::load(root, &verdict, has_tools).ok().map(|evidence| (verdict, evidence))
}

/// Sets the trial's sandbox up, and gives it to `visitor` in the agent's place.
pub(crate) async fn visit<T>(
    run_state: &RunState,
    trial: Trial,
    visitor: impl AsyncFnOnce(&Instance, Executor) -> T,
) -> Result<T, Abort> {
    let never = CancellationToken::new();
    let attempt = Attempt::new(run_state, trial, &never)?;
    let defence = Defence::start(&attempt).await?;
    let visited = async {
        let agent_setup = AgentSetup::new(&attempt, &defence.skills)?;
        let sandbox =
            attempt.open_sandbox(&defence, &attempt.agent_session(&defence), &agent_setup).await?;
        let value = visitor(&sandbox.instance, sandbox.executor.with_env(&agent_setup.env)).await;
        sandbox.close(Ok(value)).await
    };
    let visited = visited.await;
    Ok(defence.stop(visited).await?)
}

impl<'a> Attempt<'a> {
    fn new(
        run_state: &'a RunState,
        trial: Trial,
        stopping: &'a CancellationToken,
    ) -> io::Result<Self> {
        Ok(Self::at(
            run_state,
            trial,
            stopping,
            run_state.dir.new_attempt(&run_state.study.plan.id(trial))?,
        ))
    }

    fn at(
        run_state: &'a RunState,
        trial: Trial,
        stopping: &'a CancellationToken,
        (number, dir): (u32, String),
    ) -> Self {
        let plan = &run_state.study.plan;
        let (id, task, condition) =
            (plan.id(trial), &plan.tasks[trial.task], &plan.experiment.conditions[trial.condition]);
        let (agent, mut agent_inputs) =
            (&plan.experiment.agents[trial.agent], AgentInputs::new(task, condition));
        if let Some(own) = &agent.instructions {
            agent_inputs.instructions =
                format!("{}\n\n{own}", agent_inputs.instructions).trim().to_owned();
        }
        Self {
            run_state,
            trial,
            number,
            task,
            agent,
            condition,
            agent_inputs,
            folder: Folder::new(
                run_state.dir.path().join(&dir),
                run_state.gateway.scrubber().clone(),
            ),
            recorded_calls: run_state
                .replaying
                .as_ref()
                .map(|recording| recording.recorded_calls(&id).map(Arc::new)),
            answers: Arc::new(AnswerLog::new(
                run_state.dir.path().join(&dir).join(ANSWERS_FILE),
                run_state.replaying.as_ref().and_then(|recording| recording.answers(&id)),
            )),
            stopping,
            sessions: Mutex::default(),
            span: spans::attempt(&run_state.span, &id, number),
            id,
            dir,
        }
    }

    fn recorded_calls(&self) -> Option<&Arc<RecordedCalls>> {
        self.recorded_calls.as_ref()?.as_ref().ok()
    }

    /// A session whose traffic and cost are this attempt's.
    fn session(&self, spec: SessionSpec) -> Arc<Session> {
        let traffic = Some(self.folder.path().join(TRAFFIC_FILE));
        let spec = SessionSpec {
            traffic,
            owner: self.dir.clone(),
            span: self.span.clone(),
            recorded_calls: self.recorded_calls().cloned(),
            answers: Arc::clone(&self.answers),
            ..spec
        };
        let session = Session::new(&self.run_state.gateway, spec);
        self.sessions.lock().push(Arc::clone(&session));
        session
    }

    async fn verdict(&self, observed: &Observed) -> io::Result<Verdict> {
        let finish = observed.run.as_ref().and_then(|run| run.finish.as_ref());
        let mut unscored = Verdict {
            format: RUN_FORMAT,
            simulated: self.run_state.simulated,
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
                if self.run_state.study.plan.experiment.judge.is_some()
                    && self.recorded_calls.is_none()
                {
                    // A resume judges the evidence beside this file, which must therefore be whole.
                    let paths = self.run_state.dir.evidence_paths(&self.dir)?;
                    tokio::task::spawn_blocking(move || durable::sync(&paths)).await??;
                    self.folder.write_json(UNJUDGED_FILE, &verdict)?;
                    self.run_state.mirror.iter().for_each(|mirror| mirror.add_unjudged(&self.dir));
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
        let missed = self.answers.miss().or_else(|| self.recorded_calls()?.miss());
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
            judge: self.run_state.study.plan.experiment.judge.as_ref(),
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
            self.run_state.replaying.as_ref().and_then(|recording| recording.verdict(&self.id))
        {
            let mut drift = self
                .recorded_calls()
                .map(|recorded_calls| recorded_calls.drift())
                .unwrap_or_default();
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
