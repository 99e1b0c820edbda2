//! One try at a provider. However it ends, even by being dropped, it is recorded and paid for.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use runner_model::json;
use runner_model::ledger::Charge;
use runner_model::outcome::{ErrorKind, Spend};
use serde_json::Value;

use crate::billing::{self, Bill};
use crate::call::{Call, CallError};
use crate::chat::{Chat, CutOff, Reply};
use crate::clock::STALL;
use crate::ending::Ending;
use crate::gateway::Source;
use crate::limiter::Load;
use crate::session::Session;
use crate::{context, http_agent, traffic};

const BYTES_PER_TOKEN: u64 = 4;
/// A connection that fails sooner was refused or stale. It is longer than the time allowed to connect.
const WORKING_SILENCE: Duration = Duration::from_secs(25);

pub(super) struct Exchange {
    pub session: Arc<Session>,
    pub call: Arc<Call>,
    pub chat: Arc<Chat>,
    pub request_bytes: u64,
    pub admitted: Admission,
    sent_at: Option<f64>,
    pub began: Instant,
    pub last_heard: Instant,
    pub got: Received,
}

/// What was set aside for the try.
#[derive(Default)]
pub(super) struct Admission {
    pub reserved_usd: Option<f64>,
    pub output_cap: Option<OutputCap>,
    /// By each of the model's limiters that it has passed.
    pub charged: Vec<Load>,
    /// Its number in the ledger.
    number: Option<u64>,
}

/// A limit on output that the budget has laid over a request.
#[derive(Clone, Copy)]
pub(super) struct OutputCap {
    pub limit: u64,
    /// The one to try if the model turns out to allow less.
    pub lower: Option<u64>,
}

/// What has come of the try so far.
#[derive(Default)]
pub(super) struct Received {
    pub status: Option<u16>,
    pub response: Value,
    pub events: Vec<Value>,
    pub cut_off: Option<CutOff>,
    error: Option<CallError>,
    /// It has been silent for long, at some time.
    pub has_paused: bool,
    /// The agent's time ran out before it had the reply.
    pub is_withheld: bool,
    /// The agent has had part of the reply, so we cannot try again behind its back.
    pub relayed: bool,
}

impl Exchange {
    pub fn new(session: &Arc<Session>, call: &Arc<Call>, chat: &Arc<Chat>, bytes: usize) -> Self {
        session.state().open_calls += 1;
        Self {
            session: Arc::clone(session),
            call: Arc::clone(call),
            chat: Arc::clone(chat),
            request_bytes: bytes as u64,
            admitted: Admission::default(),
            sent_at: None,
            began: Instant::now(),
            last_heard: Instant::now(),
            got: Received::default(),
        }
    }

    /// Of the request alone.
    pub fn estimated_tokens(&self) -> u64 {
        if self.call.is_inference() { self.request_bytes / BYTES_PER_TOKEN } else { 0 }
    }

    /// False where the ledger cannot take the call, which must then not be made.
    pub fn note_sent(&mut self) -> bool {
        let (session, call) = (&self.session, &self.call);
        if let Some(ledger) = session.gateway.ledger.as_ref().filter(|_| call.is_inference()) {
            self.admitted.number = session.note_storage(ledger.sent(Charge {
                is_reused: false,
                owner: session.spec.owner.clone(),
                role: call.role,
                model: call.model.to_string(),
                reserved_usd: self.admitted.reserved_usd.unwrap_or(0.0),
            }));
            if self.admitted.number.is_none() {
                return false;
            }
        }
        self.sent_at = Some(session.seconds());
        (self.began, self.last_heard) = (Instant::now(), Instant::now());
        self.note_progress();
        true
    }

    pub fn note_progress(&mut self) {
        self.got.has_paused |= self.last_heard.elapsed() > STALL;
        self.last_heard = Instant::now();
        self.session.state().clock.last_heard = Some(self.last_heard);
    }

    pub fn is_agents(&self) -> bool {
        self.call.role == self.session.spec.role
    }

    pub fn fail(&mut self, mut error: CallError) -> CallError {
        if self.session.gateway.upstream(&self.call.model).provider.http.is_some() {
            error.ending = http_agent::ending(&error, self.got.status);
        }
        error.message = self.session.gateway.scrubber.error_text(&error.message);
        self.got.error = Some(error.clone());
        error
    }

    pub fn assemble(&mut self) {
        self.got.response = self.call.dialect.assemble(&self.got.events);
        json::rejoin(&mut self.got.response);
    }

    fn ending(&self) -> Option<Ending> {
        self.got.error.as_ref().map(|error| error.ending)
    }

    /// Whether the provider may have done work on a try that failed.
    fn may_be_billed(&self, complete: bool, has_reply: bool) -> bool {
        let has_usage =
            ["usage", "usageMetadata"].iter().any(|field| self.got.response[field].is_object());
        let has_worked = self.last_heard.elapsed() > WORKING_SILENCE;
        match self.got.status {
            None => has_worked,
            Some(200) if complete => !has_reply && has_usage,
            Some(200) if self.call.is_collected => !self.call.stream || !self.got.events.is_empty(),
            Some(200) => self.got.relayed || !self.call.stream || has_worked,
            Some(_) => false,
        }
    }

    /// `unfinished` is a reply that never ended, whose true cost is unknown.
    fn spend(&self, reply: Option<&Reply>, unfinished: bool) -> Spend {
        let seconds =
            self.sent_at.filter(|_| reply.is_some()).map_or(0.0, |at| self.session.seconds() - at);
        let is_refused =
            self.got.cut_off == Some(CutOff::Provider) || self.ending() == Some(Ending::Filtered);
        let mut spend = Spend {
            abandoned_calls: unfinished.into(),
            refused_calls: is_refused.into(),
            stopped_calls: (self.ending() == Some(Ending::Monitored)).into(),
            seconds,
            ..Spend::default()
        };
        if let Some(reply) = reply {
            let bill = self.bill(reply);
            spend.calls = self.got.error.is_none().into();
            (spend.usage, spend.unmetered_calls) =
                (reply.usage.unwrap_or_default(), reply.usage.is_none().into());
            spend.cost_usd = bill.as_ref().map_or(0.0, |bill| bill.usd);
            spend.unpriced_calls = bill.is_none_or(|bill| bill.unknown.is_some()).into();
            spend.served.extend(Some(reply.model.clone()).filter(|model| !model.is_empty()));
        }
        if unfinished || spend.unpriced_calls > 0 {
            spend.unsettled_usd =
                (self.admitted.reserved_usd.unwrap_or(0.0) - spend.cost_usd).max(0.0);
        }
        spend
    }

    /// None where the price or the counts are unknown. A fee that is halts a run with a budget.
    fn bill(&self, reply: &Reply) -> Option<Bill> {
        let (gateway, model) = (&self.session.gateway, &self.call.model);
        if matches!(gateway.source, Source::Recording) {
            return Some(Bill { usd: 0.0, factor: 1.0, unknown: None });
        }
        let provider = &gateway.upstream(model).provider;
        let priced = (provider, provider.prices.get(&model.id)?);
        let bill = billing::bill(priced, &self.call.body, &self.got.response, &reply.usage?);
        gateway.budget.iter().for_each(|budget| budget.note_factor(model, bill.factor));
        if let Some(fee) = &bill.unknown {
            self.session.halt_for_budget(&format!("cannot be kept for {model}: {fee}"));
        }
        Some(bill)
    }

    fn settle(&self, spend: &Spend, abandoned: bool) {
        let (session, gateway) = (&self.session, &self.session.gateway);
        let is_known = spend.abandoned_calls + spend.unmetered_calls == 0;
        let used = spend.usage.total().max(if is_known { 0 } else { self.estimated_tokens() });
        let mut load = session.counted_load(&self.call, self.estimated_tokens(), &spend.usage);
        if !is_known && load.input == 0 {
            load.input = self.estimated_tokens();
        }
        let limiters = gateway.upstream(&self.call.model).limiters(&self.call.model.id);
        for (limiter, &charged) in limiters.zip(&self.admitted.charged) {
            limiter.settle(charged, load);
        }
        if let Some((budget, reserved)) = gateway.budget.as_ref().zip(self.admitted.reserved_usd) {
            budget.settle(reserved, spend.committed_usd());
        }
        if let Some((ledger, number)) = gateway.ledger.as_ref().zip(self.admitted.number) {
            session.note_storage(ledger.ended(number, spend.clone()));
        }
        let mut state = session.state();
        if self.call.is_turn() {
            // A provider's failures must not use up the agent's caps. A reply that it chose to leave does.
            if self.got.error.is_none() || (abandoned && self.got.relayed) {
                state.tokens_used = state.tokens_used.saturating_add(used);
            } else if abandoned || self.got.relayed {
                state.turns_begun -= 1;
            }
        }
        if *spend != Spend::default() {
            state.usage.entry(self.call.role).or_default().add(spend);
        }
    }

    fn trace(&self, sent_at: f64, reply: Option<&Reply>) {
        let sent = SystemTime::now() - Duration::from_secs_f64(self.session.seconds() - sent_at);
        let span = self.session.spec.span.model_call(&self.call, sent, reply);
        if let Some(error) = &self.got.error {
            let status = self.got.status.filter(|&status| status != 200);
            span.fail(status.map_or("broken".to_owned(), |it| it.to_string()), &error.message);
        }
        span.end();
    }

    /// Stops an agent whose request was over its limit, or was cut.
    fn check_context(&self, reply: &Reply) {
        let Self { session, call, chat, .. } = self;
        let counted = reply.usage.map(context::input_tokens);
        let estimate = counted.unwrap_or(self.estimated_tokens());
        let size = || estimate.max(context::fewest_tokens(&chat.messages));
        let mut state = session.state();
        if let Some(limit) = session.spec.context_tokens.filter(|&limit| size() > limit) {
            state.context_exhausted = true;
            session.stop_at_limit(&format!("the agent's context of {limit} tokens ran out"));
        } else if let Some(counted) = counted.filter(|_| context::may_cut(call.api))
            && let Some(cause) = state.meter.cut(chat, counted)
        {
            session.fail(ErrorKind::Setup, format!("{}: {cause}", call.model));
        }
    }

    fn note_for_agent(&self, reply: Option<&Reply>, abandoned: bool) {
        let mut state = self.session.state();
        if let Some(reply) = reply.filter(|_| self.got.error.is_none() || self.got.relayed) {
            state
                .trajectory
                .add_request(&self.chat.messages, SystemTime::now() - self.began.elapsed());
            state.trajectory.add_tools(&self.chat.tools);
            state.trajectory.add_reply(&reply.message);
            state.offered_tools |=
                !self.chat.tools.is_empty() || reply.message.calls().next().is_some();
            state.usage_by_turn.push(reply.usage);
            state.tool_spans.begin(&self.session.spec.span, &reply.message);
        }
        match &self.got.error {
            None => {
                state.failed_calls.retain(|failed_call| !failed_call.is_made_up_for(&self.chat));
                (state.unanswered, state.broken_streams) = (None, 0);
                // An answer to a side request, which has fewer tools, does not undo a refusal.
                let refused_tools = state.refusal.as_ref().map_or(0, |chat| chat.tools.len());
                let is_aside = self.chat.tools.len() < refused_tools;
                state.cut_off = self.got.cut_off.or(state.cut_off.filter(|_| is_aside));
                if self.got.cut_off == Some(CutOff::Provider) {
                    state.note_refusal(&self.chat);
                }
            }
            Some(_) if self.got.is_withheld => {}
            Some(_) if abandoned => {
                *state.unanswered.get_or_insert_default() += self.last_heard.elapsed();
                state.clock.note_trouble(self.last_heard..Instant::now());
            }
            Some(error) if self.got.relayed => {
                drop(state);
                self.session.note_broken_stream(&self.call, &self.chat, &error.message);
            }
            Some(_) => {}
        }
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let mut state = self.session.state();
        if self.ending().is_some_and(Ending::is_repeated) {
            state.clock.excuse(self.began..Instant::now());
        }
        state.clock.withheld -= usize::from(self.got.is_withheld);
        state.open_calls -= 1;
        drop(state);
        let Some(at) = self.sent_at else { return self.settle(&Spend::default(), false) };
        let mut complete = !self.got.response.is_null();
        if !self.got.events.is_empty() {
            self.assemble();
            complete = self.call.dialect.is_complete(&self.got.events);
        }
        let abandoned = self.got.error.is_none() && (!complete || self.got.is_withheld);
        if abandoned {
            self.fail(CallError::new(499, "the call was abandoned before the reply ended"));
        }
        let is_inference = self.call.is_inference();
        let is_ok = is_inference && self.got.status == Some(200);
        let mut reply = self.call.dialect.read_reply(&self.got.response).filter(|_| is_ok);
        if let Some(reply) = &mut reply {
            reply.cut_off = self.got.cut_off;
            self.call.tool_names.restore(&mut reply.message);
        }
        let unfinished = is_inference
            && ((abandoned && !complete) || self.may_be_billed(complete, reply.is_some()));
        self.settle(&self.spend(reply.as_ref(), unfinished), abandoned);
        if is_inference && self.session.spec.span.is_recording() {
            self.trace(at, reply.as_ref());
        }
        if is_inference && self.is_agents() {
            self.note_for_agent(reply.as_ref(), abandoned);
            if let Some(reply) = reply.as_ref().filter(|_| self.got.error.is_none()) {
                self.check_context(reply);
            }
        }
        let Some(log) = &self.session.traffic else { return };
        let line = traffic::Line {
            at,
            seconds: self.session.seconds() - at,
            role: self.call.role,
            model: self.call.model.to_string(),
            endpoint: self.call.endpoint,
            stream: self.call.stream,
            api: self.call.api,
            request: Cow::Borrowed(&self.call.body),
            status: self.got.status,
            response: Cow::Borrowed(&self.got.response),
            error: self.got.error.take().map(|error| error.message),
            abandoned,
        };
        self.session.note_storage(log.append(&line, &self.session.gateway.scrubber));
    }
}
