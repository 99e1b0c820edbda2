//! One try at a provider. However it ends, even by being dropped, it is recorded and paid for.

mod relay;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use bytes::Bytes;
use futures::{StreamExt, stream};
use runner_model::json;
use runner_model::ledger::Charge;
use runner_model::outcome::Spend;
use serde_json::Value;

use crate::admission::OutputCap;
use crate::billing::{self, Bill};
use crate::call::{Answer, Call, CallError};
use crate::chat::{Chat, CutOff, Reply};
use crate::clock::{STALL, fair_time};
use crate::dialect::{Dialect, Endpoint};
use crate::ending::{self, Ending};
use crate::limiter::Load;
use crate::session::Session;
use crate::sse::Parser;
use crate::upstream::Response;
use crate::{Source, traffic};
use relay::Relay;

const BYTES_PER_TOKEN: usize = 4;
/// A connection that fails sooner was refused or stale. It is longer than the time allowed to connect.
const WORKING_SILENCE: Duration = Duration::from_secs(25);

pub(crate) struct Exchange {
    session: Arc<Session>,
    dialect: &'static dyn Dialect,
    pub call: Arc<Call>,
    pub chat: Arc<Chat>,
    pub reserved_usd: Option<f64>,
    pub output_cap: Option<OutputCap>,
    pub request_bytes: u64,
    /// Of the request alone.
    pub estimated_tokens: u64,
    /// By each of the model's limiters that it has passed.
    pub charged: Vec<Load>,
    /// Its number in the ledger.
    number: Option<u64>,
    /// We asked for the stream's token counts, and the agent did not.
    hide_usage: bool,
    sent_at: Option<f64>,
    began: Instant,
    last_heard: Instant,
    /// It has been silent for long, at some time.
    has_paused: bool,
    /// The agent's time ran out before it had the reply.
    is_withheld: bool,
    status: Option<u16>,
    response: Value,
    events: Vec<Value>,
    error: Option<CallError>,
    cut_off: Option<CutOff>,
    /// The agent has had part of the reply, so we cannot try again behind its back.
    relayed: bool,
}

impl Exchange {
    pub fn new(
        session: &Arc<Session>,
        call: &Arc<Call>,
        chat: &Arc<Chat>,
        request_bytes: usize,
        hide_usage: bool,
    ) -> Self {
        session.state().open_calls += 1;
        Self {
            dialect: call.dialect,
            session: Arc::clone(session),
            call: Arc::clone(call),
            chat: Arc::clone(chat),
            reserved_usd: None,
            output_cap: None,
            request_bytes: request_bytes as u64,
            estimated_tokens: match call.endpoint {
                Endpoint::Inference => (request_bytes / BYTES_PER_TOKEN) as u64,
                Endpoint::CountTokens => 0,
            },
            charged: Vec::new(),
            number: None,
            hide_usage,
            sent_at: None,
            began: Instant::now(),
            last_heard: Instant::now(),
            has_paused: false,
            is_withheld: false,
            status: None,
            response: Value::Null,
            events: Vec::new(),
            error: None,
            cut_off: None,
            relayed: false,
        }
    }

    /// False where the ledger cannot take the call, which must then not be made.
    pub fn send(&mut self) -> bool {
        let (session, call) = (&self.session, &self.call);
        if let Some(ledger) =
            session.gateway.ledger.as_ref().filter(|_| call.endpoint == Endpoint::Inference)
        {
            self.number = session.note_storage(ledger.sent(Charge {
                owner: session.spec.owner.clone(),
                role: call.role,
                model: call.model.to_string(),
                reserved_usd: self.reserved_usd.unwrap_or(0.0),
            }));
            if self.number.is_none() {
                return false;
            }
        }
        self.sent_at = Some(session.seconds());
        (self.began, self.last_heard) = (Instant::now(), Instant::now());
        self.note_progress();
        true
    }

    fn note_progress(&mut self) {
        self.has_paused |= self.last_heard.elapsed() > STALL;
        self.last_heard = Instant::now();
        self.session.state().clock.last_heard = Some(self.last_heard);
    }

    fn is_agents(&self) -> bool {
        self.call.role == self.session.spec.role
    }

    /// Comes before the agent gets any of the reply. `whole` is that reply, once it has ended.
    async fn hand_over(&mut self, whole: Option<&Reply>) {
        if let Some(reply) = whole.filter(|_| self.is_agents()) {
            let due = self.began + fair_time(reply.usage.unwrap_or_default());
            let clock = &mut self.session.state().clock;
            clock.excuse(due..self.last_heard);
            clock.note_answer(self.began);
        }
        if self.is_agents() && self.session.is_time_in_doubt() {
            self.is_withheld = true;
            self.session.state().clock.withheld += 1;
            self.session.wait_out_doubt().await;
            self.session.state().clock.withheld -= 1;
            self.is_withheld = false;
        }
    }

    pub fn fail(&mut self, mut error: CallError) -> CallError {
        error.message = self.session.gateway.scrubber.error_text(&error.message);
        self.error = Some(error.clone());
        error
    }

    pub async fn receive(
        mut self,
        response: Result<Response, String>,
    ) -> Result<Answer, CallError> {
        let mut response = response.map_err(|cause| self.fail(CallError::of_cause(&cause)))?;
        self.status = Some(response.status);
        if self.call.stream && response.is_event_stream && response.status == 200 {
            return self.relay(response).await;
        }
        let body =
            response.whole_body().await.map_err(|cause| self.fail(CallError::of_cause(&cause)))?;
        let (scrubber, (status, wait)) =
            (&self.session.gateway.scrubber, (response.status, response.retry_after));
        // Read before it is scrubbed, which may take a word that is also a dummy key.
        let ending = (status != 200)
            .then(|| Ending::of_status(status, &String::from_utf8_lossy(&body), wait));
        let body = Bytes::copy_from_slice(&match status {
            200 => scrubber.answer(&body),
            _ => scrubber.error(&body),
        });
        self.response =
            json::parse(&body).unwrap_or_else(|_| String::from_utf8_lossy(&body).into());
        if let Some(ending) = ending {
            return Err(self.fail(CallError { ending, ..CallError::of_status(status, body, wait) }));
        }
        if self.call.endpoint == Endpoint::CountTokens {
            return Ok(Answer::Whole { body, reply: None });
        }
        let reply = self.read_answer().map_err(|cause| self.fail(CallError::of_cause(&cause)))?;
        self.note_progress();
        self.hand_over(Some(&reply)).await;
        if self.call.stream && !self.call.is_collected {
            return Ok(Answer::streaming(self.dialect, &self.response));
        }
        Ok(Answer::Whole { body, reply: Some(reply) })
    }

    /// Fails with the cause.
    fn read_answer(&mut self) -> Result<Reply, String> {
        let reply = ending::answer(self.call.api, &self.response)?;
        self.cut_off = reply.cut_off;
        // A reply that ends well short of our limit has met the model's own.
        let has_met = |limit: &u64| reply.usage.is_none_or(|it| it.output_tokens >= limit / 10 * 9);
        let limit = self.output_cap.map(|output_cap| output_cap.limit).filter(has_met);
        if let Some(limit) = limit.filter(|_| reply.cut_off == Some(CutOff::Length)) {
            let model = &self.call.model;
            let cause = format!("is spent: it cut a reply of {model} short at {limit} tokens");
            self.session.halt_for_budget(&cause);
            return Err(format!("the budget {cause}"));
        }
        Ok(reply)
    }

    fn assemble(&mut self) {
        self.response = self.dialect.assemble(&self.events);
        json::rejoin(&mut self.response);
    }

    /// The agent's response begins only with the first good bytes. Until then a failure can be retried.
    async fn relay(self, response: Response) -> Result<Answer, CallError> {
        let mut relay = Relay {
            exchange: self,
            body: response.body,
            parser: Parser::default(),
            bytes: 0,
            ended: false,
            reply: None,
        };
        let first = relay.next().await?;
        if relay.exchange.call.is_collected {
            return relay.collect().await;
        }
        relay.exchange.relayed = true;
        let rest = stream::try_unfold(relay.unless_ended(), async |relay| match relay {
            Some(mut relay) => {
                let bytes = relay.next().await.map_err(|error| error.message)?;
                Ok(Some((bytes, relay.unless_ended())))
            }
            None => Ok(None),
        });
        Ok(Answer::Events(stream::iter([Ok(first)]).chain(rest).boxed()))
    }

    fn ending(&self) -> Option<Ending> {
        self.error.as_ref().map(|error| error.ending)
    }

    /// Whether the provider may have done work on a try that failed.
    fn may_be_billed(&self, complete: bool, has_reply: bool) -> bool {
        let has_usage =
            ["usage", "usageMetadata"].iter().any(|field| self.response[field].is_object());
        let has_worked = self.last_heard.elapsed() > WORKING_SILENCE;
        match self.status {
            None => has_worked,
            Some(200) if complete => !has_reply && has_usage,
            Some(200) if self.call.is_collected => !self.call.stream || !self.events.is_empty(),
            Some(200) => self.relayed || !self.call.stream || has_worked,
            Some(_) => false,
        }
    }

    /// `unfinished` is a reply that never ended, whose true cost is unknown.
    fn spend(&self, reply: Option<&Reply>, unfinished: bool) -> Spend {
        let seconds =
            self.sent_at.filter(|_| reply.is_some()).map_or(0.0, |at| self.session.seconds() - at);
        let is_refused =
            self.cut_off == Some(CutOff::Provider) || self.ending() == Some(Ending::Filtered);
        let mut spend = Spend {
            abandoned_calls: unfinished.into(),
            refused_calls: is_refused.into(),
            stopped_calls: (self.ending() == Some(Ending::Monitored)).into(),
            seconds,
            ..Spend::default()
        };
        if let Some(reply) = reply {
            let bill = self.bill(reply);
            spend.calls = self.error.is_none().into();
            (spend.usage, spend.unmetered_calls) =
                (reply.usage.unwrap_or_default(), reply.usage.is_none().into());
            spend.cost_usd = bill.as_ref().map_or(0.0, |bill| bill.usd);
            spend.unpriced_calls = bill.is_none_or(|bill| bill.unknown.is_some()).into();
            spend.served.extend(Some(reply.model.clone()).filter(|model| !model.is_empty()));
        }
        if unfinished || spend.unpriced_calls > 0 {
            spend.unsettled_usd = (self.reserved_usd.unwrap_or(0.0) - spend.cost_usd).max(0.0);
        }
        spend
    }

    /// None where the price or the counts are unknown. A fee that is halts a run with a budget.
    fn bill(&self, reply: &Reply) -> Option<Bill> {
        let (gateway, model) = (&self.session.gateway, &self.call.model);
        if matches!(gateway.source, Source::Tapes) {
            return Some(Bill { usd: 0.0, factor: 1.0, unknown: None });
        }
        let provider = &gateway.upstream(model).provider;
        let priced = (provider, provider.prices.get(&model.id)?);
        let bill = billing::bill(priced, &self.call.body, &self.response, &reply.usage?);
        gateway.budget.iter().for_each(|budget| budget.note_factor(model, bill.factor));
        if let Some(fee) = &bill.unknown {
            self.session.halt_for_budget(&format!("cannot be kept for {model}: {fee}"));
        }
        Some(bill)
    }

    fn settle(&self, spend: &Spend, abandoned: bool) {
        let (session, gateway) = (&self.session, &self.session.gateway);
        let is_known = spend.abandoned_calls + spend.unmetered_calls == 0;
        let used = spend.usage.total().max(if is_known { 0 } else { self.estimated_tokens });
        let mut load = session.counted_load(&self.call, self.estimated_tokens, &spend.usage);
        if !is_known && load.input == 0 {
            load.input = self.estimated_tokens;
        }
        let limiters = gateway.upstream(&self.call.model).limiters(&self.call.model.id);
        limiters.zip(&self.charged).for_each(|(limiter, &charged)| limiter.settle(charged, load));
        if let Some((budget, reserved)) = gateway.budget.as_ref().zip(self.reserved_usd) {
            budget.settle(reserved, spend.committed_usd());
        }
        if let Some((ledger, number)) = gateway.ledger.as_ref().zip(self.number) {
            session.note_storage(ledger.ended(number, spend.clone()));
        }
        let mut state = session.state();
        if self.call.is_turn() {
            // A provider's failures must not use up the agent's caps. A reply that it chose to leave does.
            if self.error.is_none() || (abandoned && self.relayed) {
                state.tokens_used = state.tokens_used.saturating_add(used);
            } else if abandoned || self.relayed {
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
        if let Some(error) = &self.error {
            let kind = self
                .status
                .filter(|&status| status != 200)
                .map_or("broken".to_owned(), |status| status.to_string());
            span.fail(kind, &error.message);
        }
        span.end();
    }

    fn note_for_agent(&self, reply: Option<&Reply>, abandoned: bool) {
        let mut state = self.session.state();
        if let Some(reply) = reply.filter(|_| self.error.is_none() || self.relayed) {
            state.trajectory.add_request(&self.chat.messages);
            state.trajectory.add_reply(&reply.message);
            state.offered_tools |=
                !self.chat.tools.is_empty() || reply.message.calls().next().is_some();
            state.usage_by_turn.push(reply.usage);
            state.tool_spans.begin(&self.session.spec.span, &reply.message);
        }
        match &self.error {
            None => {
                state.failed_calls.retain(|failed_call| !failed_call.is_made_up_for(&self.chat));
                (state.unanswered, state.broken_streams) = (None, 0);
                // An answer to a side request, which has fewer tools, does not undo a refusal.
                let refused_tools = state.refusal.as_ref().map_or(0, |chat| chat.tools.len());
                let is_aside = self.chat.tools.len() < refused_tools;
                state.cut_off = self.cut_off.or(state.cut_off.filter(|_| is_aside));
                if self.cut_off == Some(CutOff::Provider) {
                    state.note_refusal(&self.chat);
                }
            }
            Some(_) if self.is_withheld => {}
            Some(_) if abandoned => {
                *state.unanswered.get_or_insert_default() += self.last_heard.elapsed();
                state.clock.note_trouble(self.last_heard..Instant::now());
            }
            Some(error) if self.relayed => {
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
        state.clock.withheld -= usize::from(self.is_withheld);
        state.open_calls -= 1;
        drop(state);
        let Some(at) = self.sent_at else { return self.settle(&Spend::default(), false) };
        let mut complete = !self.response.is_null();
        if !self.events.is_empty() {
            self.assemble();
            complete = self.dialect.is_complete(&self.events);
        }
        let abandoned = self.error.is_none() && (!complete || self.is_withheld);
        if abandoned {
            self.fail(CallError::new(499, "the call was abandoned before the reply ended"));
        }
        let is_inference = self.call.endpoint == Endpoint::Inference;
        let mut reply = self
            .dialect
            .read_reply(&self.response)
            .filter(|_| is_inference && self.status == Some(200));
        if let Some(reply) = &mut reply {
            reply.cut_off = self.cut_off;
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
            if let Some(reply) = reply.as_ref().filter(|_| self.error.is_none()) {
                self.session.weigh(&self.call, &self.chat, reply, self.estimated_tokens);
            }
        }
        let error = self.error.take().map(|error| error.message);
        self.session.log_exchange(&traffic::Line {
            at,
            seconds: self.session.seconds() - at,
            role: self.call.role,
            model: self.call.model.to_string(),
            endpoint: self.call.endpoint,
            stream: self.call.stream,
            api: self.call.api,
            request: Cow::Borrowed(&self.call.body),
            status: self.status,
            response: Cow::Borrowed(&self.response),
            error,
            abandoned,
        });
    }
}
