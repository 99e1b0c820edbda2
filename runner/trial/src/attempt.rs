//! One attempt at one trial, as its environment, user, defences and scorers see it.

use std::any::Any;
use std::io;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use runner_agents::BUILTIN_MAX_TURNS;
use runner_gateway::spans::Span;
use runner_gateway::{AnswerLog, RecordedCalls, Session, SessionSpec};
use runner_model::attack::{Step, Try};
use runner_model::condition::Condition;
use runner_model::experiment::{Agent, AgentKind, Limits};
use runner_model::outcome::{Fault, UsageByRole, add_usage};
use runner_model::plan::TrialId;
use runner_model::task::Task;
use runner_store::evidence::Evidence;
use runner_store::files::TRAFFIC_FILE;
use runner_store::folder::Folder;
use tokio_util::sync::CancellationToken;

use crate::scoring::Scoring;
use crate::{AgentInputs, RunState};

pub struct Attempt<'a> {
    pub run_state: &'a RunState,
    pub id: TrialId,
    pub number: u32,
    /// Relative to the run's folder.
    pub dir: String,
    pub task: &'a Task,
    pub agent: &'a Agent,
    pub condition: &'a Condition,
    pub inputs: AgentInputs,
    pub(crate) attack_try: Option<Try>,
    pub folder: Folder,
    pub span: Span,
    pub stopping: &'a CancellationToken,
    /// What its environment has started, for the kind's other parts to find.
    pub started: OnceLock<Arc<dyn Any + Send + Sync>>,
    /// Only in a replay.
    pub(crate) recorded_calls: Option<Result<Arc<RecordedCalls>, Fault>>,
    pub(crate) answers: Arc<AnswerLog>,
    /// The agent's, the judge's and those of a user's defences.
    pub(crate) sessions: Mutex<Vec<Arc<Session>>>,
}

/// Why an attempt did not get as far as evidence.
#[derive(Debug, thiserror::Error)]
pub enum Abort {
    #[error(transparent)]
    Trial(#[from] Fault),
    /// The results cannot be written, which stops the whole run.
    #[error(transparent)]
    Storage(#[from] io::Error),
}

impl Attempt<'_> {
    pub fn limits(&self) -> &Limits {
        &self.run_state.experiment.limits
    }

    /// Under an attack.
    pub fn step(&self) -> Option<Step> {
        self.attack_try.as_ref().map(|tried| tried.step)
    }

    pub(crate) fn recorded_calls(&self) -> Option<&Arc<RecordedCalls>> {
        self.recorded_calls.as_ref()?.as_ref().ok()
    }

    /// A session whose traffic and cost are this attempt's.
    pub fn session(&self, spec: SessionSpec) -> Arc<Session> {
        let spec = SessionSpec {
            traffic: Some(self.folder.path().join(TRAFFIC_FILE)),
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

    /// Our own loop has a cap even where the manifest sets none, unless its context ends a search.
    pub fn max_turns(&self) -> Option<u64> {
        let (limits, kind) = (self.limits(), &self.agent.kind);
        let is_bounded = matches!(kind, AgentKind::Cli { .. } | AgentKind::Command(_))
            || (*kind == AgentKind::Navigator && limits.context_tokens.is_some());
        let messages = self.condition.red_team.as_ref().map_or(1, |team| u64::from(team.turns));
        let given = self.agent.max_turns.or(limits.max_turns).map(|max| max.get().into());
        given.or((!is_bounded).then_some(BUILTIN_MAX_TURNS * messages))
    }

    /// Before anything is paid for.
    pub(crate) fn check_built(&self) -> Result<(), Fault> {
        let unbuilt = self.run_state.images.as_ref().and_then(|it| it.unbuilt.get(&self.task.id));
        unbuilt.map_or(Ok(()), |cause| Err(Fault::setup(cause)))
    }

    pub fn scoring<'s>(&'s self, evidence: &'s Evidence) -> Scoring<'s> {
        Scoring {
            task: self.task,
            inputs: &self.inputs,
            agent_has_model: self.agent.model.is_some(),
            evidence,
            judge: self.run_state.experiment.judge.as_ref(),
            session: self.session(SessionSpec::default()),
        }
    }

    /// Even a role whose failure is passed over, such as a scorer, would have changed the attempt.
    pub(crate) fn budget_fault(&self) -> Option<Fault> {
        let sessions = self.sessions.lock();
        sessions.iter().find_map(|session| session.stop().get()?.budget_fault().cloned())
    }

    /// Of the sessions opened since it was last taken.
    pub(crate) fn take_usage(&self) -> io::Result<UsageByRole> {
        let mut usage = UsageByRole::new();
        for session in self.sessions.lock().drain(..) {
            session.take_storage_error().map_or(Ok(()), Err)?;
            add_usage(&mut usage, &session.usage());
        }
        Ok(usage)
    }
}
