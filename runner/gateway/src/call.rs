//! A model call from start to finish: budget, quota, the provider, and retries.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::stream::BoxStream;
use runner_spec::outcome::{ErrorKind, Fault, Role, Usage};
use runner_spec::provider::Model;
use runner_spec::text::excerpt;
use serde_json::Value;

use crate::chat::{Chat, Reply};
use crate::dialect::{self, Dialect, Endpoint};
use crate::exchange::Exchange;
use crate::session::{Session, Setback, Stop};
use crate::stand_in;
use crate::upstream::{Refusal, backoff, classify};

/// Reserved for a request that sets no limit on its output.
const ASSUMED_OUTPUT_TOKENS: u64 = 16_384;

pub(crate) struct Call {
    pub role: Role,
    pub model: Model,
    pub dialect: &'static dyn Dialect,
    pub endpoint: Endpoint,
    pub stream: bool,
    pub body: Value,
    /// Those of the agent's headers that the provider needs to see.
    pub headers: Vec<(String, String)>,
}

pub(crate) enum Answer {
    Whole { body: Bytes, reply: Option<Reply> },
    Events(BoxStream<'static, Result<Bytes, String>>),
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct CallError {
    pub message: String,
    pub(crate) status: u16,
    /// The provider's own words, which an agent CLI may know how to act on.
    pub(crate) body: Option<Bytes>,
}

impl CallError {
    pub(crate) fn new(status: u16, message: impl Into<String>) -> Self {
        Self { message: message.into(), status, body: None }
    }
}

/// One try that did not bring an answer.
pub(crate) struct Failure {
    pub refusal: Refusal,
    pub retry_after: Option<Duration>,
    pub error: CallError,
}

impl Failure {
    pub fn passing(cause: &str) -> Self {
        Self { refusal: Refusal::Passing, retry_after: None, error: CallError::new(502, cause) }
    }

    pub fn refused(status: u16, body: Bytes, retry_after: Option<Duration>) -> Self {
        let text = String::from_utf8_lossy(&body).into_owned();
        let message = format!("status {status}: {}", excerpt(&text, 400));
        Self {
            refusal: classify(status, &text),
            retry_after,
            error: CallError { message, status, body: Some(body) },
        }
    }
}

impl Session {
    /// A call from the controller's own side: the built-in agent, a guardian or the judge.
    pub async fn chat(
        self: &Arc<Self>,
        role: Role,
        model: &Model,
        chat: &Chat,
    ) -> Result<Reply, CallError> {
        let dialect = dialect::of(self.gateway.upstream(model).provider.api);
        let body = dialect.write_request(chat, &model.id);
        let call = Call {
            role,
            model: model.clone(),
            dialect,
            endpoint: Endpoint::Inference,
            stream: false,
            body,
            headers: Vec::new(),
        };
        match self.call(call).await? {
            Answer::Whole { reply: Some(reply), .. } => Ok(reply),
            _ => Err(CallError::new(502, format!("{model} sent no reply"))),
        }
    }

    pub(crate) async fn call(self: &Arc<Self>, mut call: Call) -> Result<Answer, CallError> {
        let upstream = self.gateway.upstream(&call.model);
        if call.endpoint == Endpoint::Inference {
            self.check_turns(call.role)?;
            call.dialect.lay_over(&mut call.body, &call.model.params);
        }
        let hide_usage = call.stream && call.dialect.ask_for_usage(&mut call.body);
        let chat = Arc::new(call.dialect.read_request(&call.body));
        let body = Bytes::from(call.body.to_string());
        let call = Arc::new(call);

        let mut failures = 0;
        loop {
            let mut exchange = Exchange::new(self, &call, &chat, hide_usage);
            self.admit(&mut exchange, body.len()).await?;
            let began = Instant::now();
            let response = match &self.gateway.client {
                Some(client) => upstream.send(client, &call, body.clone()).await,
                None => Ok(stand_in::respond(&call, &chat, &self.spec.script, body.len())),
            };
            let Failure { refusal, retry_after, mut error } = match exchange.receive(response).await
            {
                Ok(answer) => return Ok(answer),
                Err(failure) => failure,
            };
            error.message = format!("{}: {}", call.model, error.message);
            // An agent counts tokens as a convenience, and copes without.
            if call.endpoint == Endpoint::CountTokens {
                return Err(error);
            }
            failures += 1;
            if refusal != Refusal::Passing || failures > upstream.provider.limits.retries {
                return Err(self.give_up(&call, refusal, error));
            }
            self.refund(began.elapsed());
            upstream.limiter.pause(backoff(failures, retry_after));
        }
    }

    fn check_turns(&self, role: Role) -> Result<(), CallError> {
        let Some(max) =
            self.spec.max_turns.filter(|&max| role == Role::Agent && self.turns() >= max)
        else {
            return Ok(());
        };
        let message = format!("the agent used up its {max} turns");
        self.stop().raise(Stop::Limit(message.clone()));
        Err(CallError::new(400, message))
    }

    async fn admit(&self, exchange: &mut Exchange, request_bytes: usize) -> Result<(), CallError> {
        let gateway = &self.gateway;
        if gateway.client.is_some() && gateway.halt.get().is_none() {
            let model = &exchange.call.model;
            let upstream = gateway.upstream(model);
            let is_billed = exchange.call.endpoint == Endpoint::Inference;
            let input_tokens = if is_billed { request_bytes as u64 / 4 } else { 0 };
            if let (Some(budget), Some(price), true) =
                (&gateway.budget, upstream.provider.prices.get(&model.id), is_billed)
            {
                let output_tokens = exchange.chat.max_tokens.unwrap_or(ASSUMED_OUTPUT_TOKENS);
                let most = price.cost(&Usage {
                    input_tokens: input_tokens * 2,
                    output_tokens,
                    ..Usage::default()
                });
                if self.hold(budget.reserve(most)).await {
                    exchange.reserved_usd = Some(most);
                } else {
                    let message = format!(
                        "the budget of ${} has no room for a call that may cost ${most:.4}",
                        budget.cap
                    );
                    gateway.halt.raise(Fault::new(ErrorKind::Budget, message));
                }
            }
            if gateway.halt.get().is_none() {
                self.hold(upstream.limiter.admit(input_tokens)).await;
                exchange.estimated_tokens = input_tokens;
            }
        }
        if let Some(fault) = gateway.halt.get() {
            self.stop().raise(Stop::Fault(fault.clone()));
            return Err(CallError::new(400, &fault.message));
        }
        exchange.sent();
        Ok(())
    }

    fn give_up(&self, call: &Call, refusal: Refusal, mut error: CallError) -> CallError {
        match refusal {
            Refusal::Account => {
                let variable = self
                    .gateway
                    .upstream(&call.model)
                    .provider
                    .key_env
                    .as_deref()
                    .unwrap_or("key_env");
                error.message = format!(
                    "the provider refused the key or the account (check {variable}): {}",
                    error.message
                );
                let fault = Fault::new(ErrorKind::Provider, &error.message);
                self.stop().raise(Stop::Fault(fault.clone()));
                self.gateway.halt.raise(fault);
            }
            _ if call.role != self.spec.role => {}
            Refusal::Passing => {
                self.stop().raise(Stop::Fault(Fault::new(ErrorKind::Provider, &error.message)))
            }
            Refusal::Overflow | Refusal::Request => {
                let setback = Setback {
                    message: error.message.clone(),
                    overflow: refusal == Refusal::Overflow,
                    place: None,
                };
                self.state().setbacks.push(setback);
            }
        }
        error
    }
}
