//! A model call from start to finish: budget, quota, the provider, and retries.

use std::sync::Arc;

use bytes::Bytes;
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use runner_model::outcome::Role;
use runner_model::provider::{Api, Model};
use serde_json::Value;
use tokio::time::timeout_at;

use crate::chat::{Chat, Reply};
use crate::dialect::{self, Dialect, Endpoint};
use crate::exchange::Exchange;
pub(crate) use crate::failure::CallError;
use crate::replay::ReplayedCall;
use crate::session::{Session, Stop};
use crate::tool_names::ToolNames;
use crate::upstream::Response;
use crate::{Source, stand_in};

/// A request in the provider's dialect.
#[derive(Clone)]
pub(crate) struct Call {
    pub role: Role,
    pub model: Model,
    pub api: Api,
    pub dialect: &'static dyn Dialect,
    pub endpoint: Endpoint,
    pub stream: bool,
    pub body: Value,
    /// Those of the agent's headers that the provider needs to see.
    pub headers: Vec<(String, String)>,
    /// It came from a program in a sandbox.
    pub is_sandboxed: bool,
    /// The caller gets the reply whole, even where the provider streams it.
    pub is_collected: bool,
    /// It is tried once, and its failure holds back no other call.
    pub is_probe: bool,
    pub tool_names: ToolNames,
}

impl Call {
    pub fn new(role: Role, model: &Model, api: Api, endpoint: Endpoint, body: Value) -> Self {
        Self {
            role,
            model: model.clone(),
            api,
            dialect: dialect::of(api),
            endpoint,
            stream: false,
            body,
            headers: Vec::new(),
            is_sandboxed: false,
            is_collected: false,
            is_probe: false,
            tool_names: ToolNames::default(),
        }
    }

    /// Whether it counts towards the agent's caps.
    pub fn is_turn(&self) -> bool {
        self.role == Role::Agent && self.endpoint == Endpoint::Inference
    }
}

pub(crate) enum Answer {
    Whole { body: Bytes, reply: Option<Reply> },
    Events(BoxStream<'static, Result<Bytes, String>>),
}

impl Answer {
    /// The stream that adds up to a whole `body`.
    pub fn streaming(dialect: &dyn Dialect, body: &Value) -> Self {
        let events: String =
            dialect.write_stream(body).iter().map(|event| event.encode()).collect();
        Self::Events(stream::iter([Ok(events.into())]).boxed())
    }
}

impl Session {
    pub(crate) async fn call(self: &Arc<Self>, mut call: Call) -> Result<Answer, CallError> {
        let is_turn = call.is_turn();
        if is_turn {
            self.begin_turn()?;
        }
        if call.endpoint == Endpoint::Inference {
            let profile = self.gateway.upstream(&call.model).provider.profile(&call.model);
            call.dialect.lay_over(&mut call.body, &call.model.params, &profile);
        }
        let answer = self.keep_trying(call).await;
        self.state().turns_begun -= u64::from(is_turn && answer.is_err());
        answer
    }

    async fn keep_trying(self: &Arc<Self>, mut call: Call) -> Result<Answer, CallError> {
        let upstream = self.gateway.upstream(&call.model);
        let hide_usage = call.stream && call.dialect.ask_for_usage(&mut call.body);
        let chat = Arc::new(call.dialect.read_request(&call.body));
        self.state().tool_spans.end(&chat.messages);
        // Some CLIs ask again by themselves, which would be to draw until the model complies.
        if call.is_turn() && call.is_sandboxed && self.state().refusal.as_ref() == Some(&*chat) {
            let reason = "the provider refused this request, and the agent only repeats it";
            self.stop().raise(Stop::Limit(reason.to_owned()));
            return Err(CallError::new(400, reason));
        }
        let body = Bytes::from(call.body.to_string());
        let call = Arc::new(call);
        let retries = if self.gateway.is_live() { upstream.provider.limits.retries } else { 0 };
        let (mut failures, mut ceiling) = (0, u64::MAX);
        loop {
            if call.role == self.spec.role {
                self.wait_out_doubt().await;
            }
            let mut exchange = Exchange::new(self, &call, &chat, body.len(), hide_usage);
            self.admit(&mut exchange, ceiling).await?;
            let output_cap = exchange.output_cap;
            let response = match &self.gateway.source {
                Source::Providers(client) => {
                    let sent = &exchange.call;
                    let body = output_cap.map_or(body.clone(), |_| sent.body.to_string().into());
                    self.within_deadline(upstream.send(client, sent, body)).await
                }
                Source::StandIn => {
                    Ok(stand_in::respond(&call, &chat, &self.spec.script, body.len()))
                }
                Source::Tapes => {
                    self.play(&call, &chat).await.map_err(|error| exchange.fail(error))?
                }
            };
            let mut error = match exchange.receive(response).await {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            };
            error.message = format!("{}: {}", call.model, error.message);
            // An agent counts tokens as a convenience, and copes without.
            if call.endpoint == Endpoint::CountTokens {
                return Err(error);
            }
            // A limit of our own making must not fail the call.
            let output_cap = output_cap.filter(|_| chat.max_tokens.is_none());
            if let Some(lower) =
                output_cap.and_then(|output_cap| self.retry_lower(output_cap, &error))
            {
                ceiling = lower;
                continue;
            }
            if call.is_probe {
                return Err(self.give_up(&call, &chat, error));
            }
            failures += 1;
            // A call that is giving up would only add its long back-off to the waits of others.
            self.back_off(&call, error.ending, if failures > retries { 1 } else { failures });
            if !error.ending.is_repeated() || failures > retries {
                return Err(self.give_up(&call, &chat, error));
            }
        }
    }

    /// The deadline is for the whole reply, since keep-alive bytes can go on for ever.
    async fn within_deadline(
        &self,
        sending: impl Future<Output = Result<Response, String>>,
    ) -> Result<Response, String> {
        let allowed = self.gateway.call_timeout;
        let deadline = tokio::time::Instant::now() + allowed;
        let late = move |_| {
            format!(
                "the reply did not end within {} s (`limits.call_timeout`)",
                allowed.as_secs_f64()
            )
        };
        let response = timeout_at(deadline, sending).await.map_err(late)??;
        let body = stream::try_unfold(response.body, move |mut body| async move {
            let chunk = timeout_at(deadline, body.next()).await.map_err(late)?.transpose()?;
            Ok(chunk.map(|chunk| (chunk, body)))
        });
        Ok(Response { body: body.boxed(), ..response })
    }

    async fn play(&self, call: &Call, chat: &Chat) -> Result<Result<Response, String>, CallError> {
        let stop = match self.spec.recorded_calls.clone().unwrap_or_default().play(call, chat) {
            ReplayedCall::Response(response) => return Ok(response),
            ReplayedCall::Silence => return std::future::pending().await,
            ReplayedCall::TimeIsUp => Stop::Timeout,
            ReplayedCall::Miss(fault) => Stop::Fault(fault),
        };
        self.stop().raise(stop);
        Err(CallError::new(400, "the recording has no reply for this call"))
    }

    /// Counts the turn at once, so that calls made side by side cannot slip under the cap.
    fn begin_turn(&self) -> Result<(), CallError> {
        let mut state = self.state();
        let caps = [
            (self.spec.max_turns, state.turns_begun, "turns"),
            (self.spec.max_tokens, state.tokens_used, "tokens"),
        ];
        let reached = caps.into_iter().find_map(|(cap, used, what)| {
            cap.filter(|&cap| used >= cap).map(|cap| format!("the agent used up its {cap} {what}"))
        });
        let Some(message) = reached else {
            state.turns_begun += 1;
            return Ok(());
        };
        self.stop().raise(Stop::Limit(message.clone()));
        Err(CallError::new(400, message))
    }
}
