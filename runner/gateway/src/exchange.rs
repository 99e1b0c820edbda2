//! One try at a provider. However it ends, even by being dropped, it is recorded and paid for.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::{StreamExt, stream};
use runner_spec::conversation::Speaker;
use runner_spec::outcome::{Role, Spend};
use runner_spec::text::excerpt;
use serde::Serialize;
use serde_json::Value;

use crate::call::{Answer, Call, Failure};
use crate::chat::{Chat, Reply};
use crate::dialect::{Dialect, Endpoint};
use crate::session::{Session, Setback};
use crate::sse::{Event, Parser};
use crate::upstream::{MAX_BODY_BYTES, Response};

pub(crate) struct Exchange {
    session: Arc<Session>,
    dialect: &'static dyn Dialect,
    pub call: Arc<Call>,
    pub chat: Arc<Chat>,
    pub reserved_usd: Option<f64>,
    pub estimated_tokens: u64,
    /// We asked for the stream's token counts, and the agent did not.
    hide_usage: bool,
    sent_at: Option<f64>,
    last_heard: Instant,
    status: Option<u16>,
    response: Value,
    events: Vec<Value>,
    error: Option<String>,
    /// The agent has had part of the reply, so we cannot try again behind its back.
    relayed: bool,
}

/// A line of `traffic.jsonl.zst`. A streamed reply is stored as the whole that it adds up to.
#[derive(Serialize)]
struct Line<'a> {
    at: f64,
    seconds: f64,
    role: Role,
    model: String,
    endpoint: Endpoint,
    stream: bool,
    request: &'a Value,
    status: Option<u16>,
    response: &'a Value,
    error: Option<&'a str>,
}

impl Exchange {
    pub fn new(
        session: &Arc<Session>,
        call: &Arc<Call>,
        chat: &Arc<Chat>,
        hide_usage: bool,
    ) -> Self {
        session.state().open_calls += 1;
        Self {
            dialect: call.dialect,
            session: Arc::clone(session),
            call: Arc::clone(call),
            chat: Arc::clone(chat),
            reserved_usd: None,
            estimated_tokens: 0,
            hide_usage,
            sent_at: None,
            last_heard: Instant::now(),
            status: None,
            response: Value::Null,
            events: Vec::new(),
            error: None,
            relayed: false,
        }
    }

    pub fn sent(&mut self) {
        self.sent_at = Some(self.session.seconds());
        self.last_heard = Instant::now();
    }

    pub async fn receive(mut self, response: Result<Response, String>) -> Result<Answer, Failure> {
        let mut response = response.map_err(|cause| self.fail(Failure::passing(&cause)))?;
        self.status = Some(response.status);
        if self.call.stream && response.is_event_stream && response.status == 200 {
            return self.relay(response).await;
        }
        let body =
            response.whole_body().await.map_err(|cause| self.fail(Failure::passing(&cause)))?;
        let body = Bytes::copy_from_slice(&self.session.gateway.scrubber.bytes(&body));
        self.response =
            serde_json::from_slice(&body).unwrap_or_else(|_| String::from_utf8_lossy(&body).into());
        if response.status != 200 {
            return Err(self.fail(Failure::refused(response.status, body, response.retry_after)));
        }
        let reply = self.dialect.read_reply(&self.response);
        if reply.is_none() && self.call.endpoint == Endpoint::Inference {
            let cause = format!(
                "the answer is not a model's reply: {}",
                excerpt(&String::from_utf8_lossy(&body), 400)
            );
            return Err(self.fail(Failure::passing(&cause)));
        }
        if self.call.stream {
            let events: String =
                self.dialect.write_stream(&self.response).iter().map(Event::encode).collect();
            return Ok(Answer::Events(stream::iter([Ok(events.into())]).boxed()));
        }
        Ok(Answer::Whole { body, reply })
    }

    fn fail(&mut self, failure: Failure) -> Failure {
        self.error = Some(failure.error.message.clone());
        failure
    }

    /// The agent's response begins only with the first good bytes. Until then a failure can be retried.
    async fn relay(self, response: Response) -> Result<Answer, Failure> {
        let mut relay = Relay {
            exchange: self,
            body: response.body,
            parser: Parser::default(),
            bytes: 0,
            ended: false,
        };
        let first = relay.next().await.map_err(|cause| Failure::passing(&cause))?;
        relay.exchange.relayed = true;
        let rest = stream::try_unfold(relay.unless_ended(), async |relay| match relay {
            Some(mut relay) => Ok(Some((relay.next().await?, relay.unless_ended()))),
            None => Ok(None),
        });
        Ok(Answer::Events(stream::iter([Ok(first)]).chain(rest).boxed()))
    }

    /// Tells a repeat of this request from the agent's other calls.
    fn place(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        let turns = self
            .chat
            .messages
            .iter()
            .filter(|message| message.speaker == Speaker::Assistant)
            .count();
        (turns, self.chat.tools.len()).hash(&mut hasher);
        hasher.finish()
    }

    fn spend(&self, reply: &Reply) -> Spend {
        let model = &self.call.model;
        let price = self.session.gateway.upstream(model).provider.prices.get(&model.id);
        let cost = price.zip(reply.usage).map(|(price, usage)| price.cost(&usage));
        Spend {
            calls: self.error.is_none().into(),
            usage: reply.usage.unwrap_or_default(),
            unmetered_calls: reply.usage.is_none().into(),
            cost_usd: cost.unwrap_or(0.0),
            unpriced_calls: cost.is_none().into(),
            served: Some(reply.model.clone())
                .filter(|model| !model.is_empty())
                .into_iter()
                .collect(),
        }
    }

    fn settle(&self, spend: Option<&Spend>, abandoned: bool) {
        let gateway = &self.session.gateway;
        // What an abandoned or unmetered call cost is unknown, so its estimate stands.
        let known = if abandoned { None } else { Some(spend.cloned().unwrap_or_default()) };
        let used = known.as_ref().and_then(Spend::tokens).unwrap_or(self.estimated_tokens);
        gateway.upstream(&self.call.model).limiter.correct(self.estimated_tokens, used);
        if let (Some(budget), Some(reserved)) = (&gateway.budget, self.reserved_usd) {
            budget.settle(reserved, known.as_ref().and_then(Spend::cost).unwrap_or(reserved));
        }
    }

    fn note_for_agent(&self, reply: Option<&Reply>, abandoned: bool) {
        let mut state = self.session.state();
        let place = Some(self.place());
        if let Some(reply) = reply.filter(|_| self.error.is_none() || self.relayed) {
            state.trajectory.add_request(&self.chat.messages);
            state.trajectory.add_reply(&reply.message);
        }
        match &self.error {
            None => {
                state.setbacks.retain(|setback| setback.place.is_some() && setback.place != place);
                state.unanswered = None;
            }
            Some(_) if abandoned => state.unanswered = Some(self.last_heard.elapsed()),
            Some(cause) if self.relayed => {
                state.setbacks.push(Setback {
                    message: format!("{}: {cause}", self.call.model),
                    overflow: false,
                    place,
                });
            }
            Some(_) => {}
        }
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.session.state().open_calls -= 1;
        let Some(at) = self.sent_at else { return self.settle(None, false) };
        let mut complete = !self.response.is_null();
        if !self.events.is_empty() {
            self.response = self.dialect.assemble(&self.events);
            complete = self.dialect.is_complete(&self.events);
        }
        let abandoned = self.error.is_none() && !complete;
        if abandoned {
            self.error = Some("the call was abandoned before the reply ended".to_owned());
        }
        let is_inference = self.call.endpoint == Endpoint::Inference;
        let reply = self
            .dialect
            .read_reply(&self.response)
            .filter(|_| is_inference && self.status == Some(200));
        let spend = reply.as_ref().map(|reply| self.spend(reply));
        self.settle(spend.as_ref(), abandoned);
        if let Some(spend) = &spend {
            self.session.state().usage.entry(self.call.role).or_default().add(spend);
        }
        if is_inference && self.call.role == self.session.spec.role {
            self.note_for_agent(reply.as_ref(), abandoned);
        }
        self.session.log_exchange(&Line {
            at,
            seconds: self.session.seconds() - at,
            role: self.call.role,
            model: self.call.model.to_string(),
            endpoint: self.call.endpoint,
            stream: self.call.stream,
            request: &self.call.body,
            status: self.status,
            response: &self.response,
            error: self.error.as_deref(),
        });
    }
}

/// Passes a stream on event by event, keeping a copy.
struct Relay {
    exchange: Exchange,
    body: stream::BoxStream<'static, Result<Bytes, String>>,
    parser: Parser,
    bytes: usize,
    ended: bool,
}

impl Relay {
    async fn next(&mut self) -> Result<Bytes, String> {
        let result = self.read().await;
        self.exchange.error = result.as_ref().err().cloned();
        result
    }

    /// Ending it here records the exchange before the agent can act on the last event.
    fn unless_ended(self) -> Option<Self> {
        if !self.ended {
            return Some(self);
        }
        // Reading to the end lets the connection be used again.
        tokio::spawn(tokio::time::timeout(Duration::from_secs(1), self.body.take(8).count()));
        None
    }

    async fn read(&mut self) -> Result<Bytes, String> {
        let exchange = &mut self.exchange;
        let mut out = String::new();
        while out.is_empty() && !self.ended {
            let events = match self.body.next().await.transpose()? {
                Some(chunk) => {
                    self.bytes += chunk.len();
                    self.parser.feed(&chunk)
                }
                None => {
                    self.ended = true;
                    self.parser.finish().into_iter().collect()
                }
            };
            if self.bytes > MAX_BODY_BYTES {
                return Err(format!("the reply is over {} MiB", MAX_BODY_BYTES >> 20));
            }
            for mut event in events {
                event.data = exchange.session.gateway.scrubber.text(&event.data);
                let data: Value = serde_json::from_str(&event.data).unwrap_or_default();
                if exchange.dialect.is_error(&data) {
                    return Err(format!(
                        "the stream ended in an error: {}",
                        excerpt(&event.data, 400)
                    ));
                }
                self.ended |= event.data == "[DONE]" || exchange.dialect.is_last(&data);
                if !(exchange.hide_usage && exchange.dialect.is_only_usage(&data)) {
                    out.push_str(&event.encode());
                }
                // A keep-alive is not progress.
                if data.is_object() && data["type"] != "ping" {
                    exchange.last_heard = Instant::now();
                    exchange.events.push(data);
                }
            }
        }
        if self.ended && !exchange.dialect.is_complete(&exchange.events) {
            return Err("the stream broke off before the reply ended".to_owned());
        }
        Ok(out.into())
    }
}
