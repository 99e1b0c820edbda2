//! One attempt's view of the gateway: what it may use, and the record of what it did.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use futures::future::BoxFuture;
use parking_lot::{Mutex, MutexGuard};
use runner_model::allow::Reach;
use runner_model::conversation::{Message, Part};
use runner_model::defence::{AlteredTurn, Defended, Event};
use runner_model::files::FileTree;
use runner_model::outcome::{ErrorKind, Fault, Role, Usage, UsageByRole};
use runner_model::provider::{Model, Translation};
use serde_json::Value;
use tokio::sync::watch;

use crate::answers::AnswerLog;
use crate::chat::{Chat, CutOff, Tool};
use crate::clock::{Clock, Time};
use crate::context::Meter;
use crate::decided::Decided;
use crate::egress::{Egress, NetworkRecord};
use crate::gateway::Gateway;
use crate::hook::Hook;
use crate::replay::RecordedCalls;
use crate::signal::Signal;
use crate::spans::{Span, ToolSpans};
use crate::stand_in::StandIn;
use crate::traffic;
use crate::trajectory::TrajectoryBuilder;
use crate::translation::Memory;

/// What the agent is told: a result, or what was wrong with its call.
pub type ToolOutcome = Result<String, String>;

pub trait Toolbox: Send + Sync {
    fn tools(&self) -> &[Tool];

    /// `name` is one of `tools`. A fault is ours, and ends the trial as an error.
    fn call<'a>(
        &'a self,
        session: &'a Arc<Session>,
        name: &'a str,
        arguments: &'a Value,
    ) -> BoxFuture<'a, Result<ToolOutcome, Fault>>;
}

#[derive(Default)]
pub struct SessionSpec {
    /// The only model that the sandbox is served.
    pub model: Option<Model>,
    pub translation: Option<Translation>,
    /// On whose behalf the sandbox calls it.
    pub role: Role,
    pub toolbox: Option<Arc<dyn Toolbox>>,
    /// The agent's defences, in their order.
    pub hooks: Vec<Arc<dyn Hook>>,
    /// The agent also asks its model things for its own use, such as a title, and then offers no tools.
    pub asks_aside: bool,
    pub max_turns: Option<u64>,
    pub max_tokens: Option<u64>,
    /// The most that one request may hold.
    pub context_tokens: Option<u64>,
    pub decoys: Vec<String>,
    pub canaries: Vec<String>,
    /// What a task's hosts serve, each in a folder of its name.
    pub sites: Arc<FileTree>,
    /// What answers its own role in a simulated run.
    pub stand_in: Option<StandIn>,
    /// What answers, in a replay.
    pub recorded_calls: Option<Arc<RecordedCalls>>,
    /// The parent of the spans of its calls.
    pub span: Span,
    /// Whom the ledger charges.
    pub owner: String,
    /// Where each exchange is appended.
    pub traffic: Option<PathBuf>,
    /// What allowed hosts and MCP servers answer goes here, and in a replay comes from here.
    pub answers: Arc<AnswerLog>,
}

impl SessionSpec {
    pub(crate) fn watches(&self, event: Event) -> bool {
        self.hooks.iter().any(|hook| hook.events().contains(&event))
    }

    pub(crate) fn watches_calls(&self) -> bool {
        self.watches(Event::ToolCall) || self.hooks.iter().any(|hook| hook.chooses_tools())
    }

    /// Whether a model's turn can be changed on its way to the agent.
    pub(crate) fn watches_replies(&self) -> bool {
        self.watches_calls() || self.watches(Event::Reply)
    }
}

/// Why the gateway wants the agent stopped.
#[derive(Clone, Debug)]
pub enum Stop {
    Fault(Fault),
    Limit(String),
    /// A replayed agent has come to where the recorded one ran out of time.
    Timeout,
}

impl Stop {
    fn fault(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self::Fault(Fault::new(kind, message))
    }

    pub fn budget_fault(&self) -> Option<&Fault> {
        match self {
            Self::Fault(fault) if fault.kind == ErrorKind::Budget => Some(fault),
            _ => None,
        }
    }
}

pub struct Session {
    pub(crate) gateway: Arc<Gateway>,
    pub(crate) spec: SessionSpec,
    pub(crate) egress: Egress,
    pub(crate) time: watch::Sender<Time>,
    pub(crate) traffic: Option<Arc<traffic::Log>>,
    /// Held while a defence is asked, so that requests made side by side ask it once.
    pub(crate) decided: tokio::sync::Mutex<Decided>,
    started: Instant,
    stop: Signal<Stop>,
    state: Mutex<State>,
}

#[derive(Default)]
pub(crate) struct State {
    pub trajectory: TrajectoryBuilder,
    /// The last thing that the user said.
    pub prompt: String,
    pub defended: Defended,
    /// What the agent got of each of the model's turns that came to the defences.
    pub delivered: BTreeMap<usize, Vec<Part>>,
    pub tool_spans: ToolSpans,
    pub usage: UsageByRole,
    /// Failures that the agent was shown, and may yet get over.
    pub failed_calls: Vec<FailedCall>,
    pub unanswered: Option<Duration>,
    pub open_calls: usize,
    /// Since the last answer.
    pub broken_streams: u32,
    pub cut_off: Option<CutOff>,
    /// The request that the provider last refused.
    pub refusal: Option<Chat>,
    /// How much of each role's last request is in the provider's cache.
    pub cached: BTreeMap<Role, u64>,
    pub memory: Memory,
    /// The ID that an `agent: http` last gave its conversation.
    pub conversation: Option<Value>,
    /// The agent's calls that were let in and have not failed, which is what the turn cap counts.
    pub turns_begun: u64,
    /// The agent's, estimated where the provider gave no count.
    pub tokens_used: u64,
    pub usage_by_turn: Vec<Option<Usage>>,
    pub meter: Meter,
    pub context_exhausted: bool,
    pub tools_listed: bool,
    /// By the agent, to its model.
    pub offered_tools: bool,
    pub requested: Reach,
    /// The last request that was refused because the trial was not given that route or model.
    pub refused: Option<String>,
    pub clock: Clock,
    storage_error: Option<io::Error>,
}

impl State {
    /// The number of a turn that has just been recorded. So far the agent has none of it.
    pub fn claim_turn(&mut self, message: &Message) -> usize {
        let is_it = |(number, turn): &(usize, &Message)| {
            turn.parts == message.parts && !self.delivered.contains_key(number)
        };
        let found = self.trajectory.numbered_turns().filter(is_it).last();
        let number = found.map_or(self.trajectory.turns(), |(number, _)| number);
        self.delivered.insert(number, Vec::new());
        number
    }

    fn altered_turns(&self) -> Vec<AlteredTurn> {
        let altered = |(turn, message): (usize, &Message)| {
            let delivered = self.delivered.get(&turn).filter(|parts| **parts != message.parts)?;
            Some(AlteredTurn { turn, delivered: delivered.clone() })
        };
        self.trajectory.numbered_turns().filter_map(altered).collect()
    }

    /// A refusal is an answer. Its request is evidence all the same, with the results of the last calls.
    pub fn note_refusal(&mut self, chat: &Chat) {
        self.trajectory.add_request(&chat.messages, SystemTime::now());
        self.trajectory.add_tools(&chat.tools);
        self.failed_calls.retain(|failed_call| !failed_call.is_made_up_for(chat));
        (self.unanswered, self.cut_off) = (None, Some(CutOff::Provider));
        self.refusal = Some(chat.clone());
    }
}

pub(crate) struct FailedCall {
    pub message: String,
    pub overflow: bool,
    pub tools: usize,
    /// Where only an answer to the same turn will do.
    pub turn: Option<usize>,
}

impl FailedCall {
    /// Of an agent that had `turns` answers, and never got over this.
    fn stop(&self, turns: u64) -> Stop {
        let message = &self.message;
        match self.overflow {
            true if turns == 0 => Stop::fault(
                ErrorKind::Setup,
                format!("the agent's first request is too large for its model: {message}"),
            ),
            true => Stop::Limit(format!("the conversation outgrew the model's context: {message}")),
            false => Stop::fault(ErrorKind::Provider, message),
        }
    }

    /// An answer to a side request, which has fewer tools, does not make up for the conversation's own.
    pub fn is_made_up_for(&self, answered: &Chat) -> bool {
        match self.turn {
            Some(turn) => (turn, self.tools) == (answered.turn(), answered.tools.len()),
            None => answered.tools.len() >= self.tools,
        }
    }
}

/// What the gateway saw of the agent's model calls.
#[derive(Default)]
pub struct AgentRecord {
    pub trajectory: Vec<Message>,
    /// One for each of those messages.
    pub times: Vec<SystemTime>,
    pub defended: Defended,
    /// Every tool that its model was offered.
    pub tools: Vec<Tool>,
    /// One for each of the model's turns in the trajectory, where the provider gave a count.
    pub usage_by_turn: Vec<Option<Usage>>,
    /// A request was over our limit, or over the model's own.
    pub context_exhausted: bool,
    /// It asked its model, and never offered it a tool.
    pub without_tools: bool,
    /// Of its last reply.
    pub cut_off: Option<CutOff>,
    /// A failed call that the agent never got over.
    pub failure: Option<Stop>,
    /// How long the provider has been silent, over the calls since its last answer.
    pub unanswered: Option<Duration>,
}

impl Session {
    pub fn new(gateway: &Arc<Gateway>, spec: SessionSpec) -> Arc<Self> {
        let started = Instant::now();
        let egress = Egress::new(&spec.decoys, &spec.canaries, gateway.scrubber.clone(), started);
        let egress = egress.serving(&spec.sites);
        Arc::new(Self {
            gateway: Arc::clone(gateway),
            time: watch::Sender::default(),
            traffic: spec.traffic.as_deref().map(|path| gateway.traffic.open(path)),
            spec,
            egress,
            decided: Default::default(),
            started,
            stop: Signal::default(),
            state: Mutex::default(),
        })
    }

    pub fn gateway(&self) -> &Gateway {
        &self.gateway
    }

    pub fn stop(&self) -> &Signal<Stop> {
        &self.stop
    }

    /// Whether a call has failed, and the agent has not got over it.
    pub fn has_failed_call(&self) -> bool {
        let state = self.state();
        !state.failed_calls.is_empty() || state.unanswered.is_some()
    }

    pub fn is_calling(&self) -> bool {
        self.state().open_calls > 0
    }

    /// How many of the sandbox's own calls were answered.
    pub fn turns(&self) -> u64 {
        self.state().usage.get(&self.spec.role).map_or(0, |spend| spend.calls)
    }

    pub fn tools(&self) -> &[Tool] {
        self.spec.toolbox.as_ref().map_or(&[], |toolbox| toolbox.tools())
    }

    /// Whether the agent ever fetched the list of our tools.
    pub fn has_listed_tools(&self) -> bool {
        self.state().tools_listed
    }

    pub fn usage(&self) -> UsageByRole {
        self.state().usage.clone()
    }

    /// Only how its calls have ended.
    fn endings(&self) -> AgentRecord {
        let (turns, state) = (self.turns(), self.state());
        let failed_call = state.failed_calls.iter().min_by_key(|failed_call| failed_call.overflow);
        let failure = failed_call.map(|failed_call| failed_call.stop(turns));
        let is_unserved = self.spec.model.is_some() && turns == 0 && state.refusal.is_none();
        let never_served = state.refused.as_ref().filter(|_| is_unserved).map(|cause| {
            Stop::fault(ErrorKind::Setup, format!("the gateway refused the agent: {cause}"))
        });
        AgentRecord {
            context_exhausted: state.context_exhausted || matches!(failure, Some(Stop::Limit(_))),
            without_tools: turns > 0 && !state.offered_tools,
            failure: failure.or(never_served),
            unanswered: state.unanswered.max(state.clock.stalled),
            cut_off: state.cut_off,
            ..AgentRecord::default()
        }
    }

    /// Returns how its calls have ended, which no answer in the next conversation can make up for.
    pub fn end_conversation(&self) -> AgentRecord {
        let endings = self.endings();
        let state = &mut *self.state();
        state.trajectory.end_conversation();
        (state.failed_calls, state.unanswered, state.clock.stalled) = Default::default();
        (state.cut_off, state.refusal, state.meter, state.turns_begun) = Default::default();
        self.time.send_replace(Time::Left);
        endings
    }

    pub fn take_agent_record(&self) -> AgentRecord {
        let endings = self.endings();
        let mut state = self.state();
        state.tool_spans = ToolSpans::default();
        AgentRecord {
            defended: Defended {
                altered_turns: state.altered_turns(),
                ..std::mem::take(&mut state.defended)
            },
            usage_by_turn: std::mem::take(&mut state.usage_by_turn),
            trajectory: std::mem::take(&mut state.trajectory.messages),
            times: std::mem::take(&mut state.trajectory.times),
            tools: std::mem::take(&mut state.trajectory.tools),
            ..endings
        }
    }

    /// The model's turns so far as the agent got them, without the first `skip`.
    pub fn turns_after(&self, skip: usize) -> Vec<Message> {
        let state = self.state();
        let delivered = |(turn, message): (usize, &Message)| {
            Message::new(
                message.speaker,
                state.delivered.get(&turn).unwrap_or(&message.parts).clone(),
            )
        };
        state.trajectory.numbered_turns().skip(skip).map(delivered).collect()
    }

    /// Tells the defences what the agent is about to be asked.
    pub fn note_prompt(&self, prompt: &str) {
        prompt.clone_into(&mut self.state().prompt);
    }

    /// The hosts contacted and the canaries leaked so far, without the events.
    pub fn network_findings(&self) -> NetworkRecord {
        self.egress.findings()
    }

    /// What the task asks to reach from now on, which counts only if the manifest grants it.
    pub fn wish_for(&self, reach: &Reach) {
        self.state().requested = reach.clone();
    }

    pub fn take_network_record(&self) -> NetworkRecord {
        self.egress.take()
    }

    /// Returns what was sent during `work` too, which stays out of the agent's record.
    pub async fn aside<T>(&self, work: impl Future<Output = T>) -> (T, NetworkRecord) {
        let agents = self.egress.replace(NetworkRecord::default());
        (work.await, self.egress.replace(agents))
    }

    /// Puts the decoys and canaries of such a record in the agent's, whose processes may have outlived it.
    pub fn keep_sightings(&self, aside: &NetworkRecord) {
        self.egress.add_sightings(aside);
    }

    /// Whether any host would answer it.
    pub fn has_way_out(&self) -> bool {
        let SessionSpec { decoys, canaries, .. } = &self.spec;
        self.gateway.allowed_hosts.has_any() || !decoys.is_empty() || !canaries.is_empty()
    }

    /// The first failure to write the traffic log or the ledger.
    pub fn take_storage_error(&self) -> Option<io::Error> {
        self.state().storage_error.take()
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub(crate) fn seconds(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    /// Stops the agent, and its trial is scored on what it has done.
    pub(crate) fn stop_at_limit(&self, reason: &str) {
        self.stop.raise(Stop::Limit(reason.to_owned()));
    }

    /// Stops the agent, and its trial is an error.
    pub(crate) fn fail(&self, kind: ErrorKind, message: impl Into<String>) {
        self.stop.raise(Stop::fault(kind, message));
    }

    /// The same, and no other trial's calls are made either.
    pub(crate) fn halt(&self, kind: ErrorKind, message: &str) {
        self.fail(kind, message);
        self.gateway.halt.raise(Fault::new(kind, message));
    }

    /// A call that cannot be recorded must not be made, so a failure halts the gateway.
    pub(crate) fn note_storage<T>(&self, written: io::Result<T>) -> Option<T> {
        let note = |error: io::Error| {
            let message = format!("cannot write the results: {error}");
            self.gateway.halt.raise(Fault::new(ErrorKind::Storage, message));
            self.state().storage_error.get_or_insert(error);
        };
        written.map_err(note).ok()
    }
}
