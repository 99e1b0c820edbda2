//! What a call that brought no answer means for its trial and for the run.

use std::time::{Duration, Instant};

use bytes::Bytes;
use runner_model::outcome::{ErrorKind, Fault, Role};
use runner_model::text::excerpt;

use crate::call::Call;
use crate::chat::Chat;
use crate::ending::{Ending, Lack, backoff};
use crate::session::{FailedCall, Session, Stop};

/// In a row. They use up none of the agent's time or turns, so nothing else would end them.
const MOST_BROKEN_STREAMS: u32 = 6;
/// That an agent makes by itself before it repeats a call.
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct CallError {
    pub message: String,
    pub(crate) ending: Ending,
    pub(crate) status: u16,
    /// The provider's own words, which an agent CLI may know how to act on.
    pub(crate) body: Option<Bytes>,
}

impl CallError {
    /// Of the gateway's own making.
    pub(crate) fn new(status: u16, message: impl Into<String>) -> Self {
        Self { message: message.into(), ending: Ending::Other, status, body: None }
    }

    pub(crate) fn of_cause(cause: &str) -> Self {
        let ending = Ending::of_cause(cause);
        Self { ending, ..Self::new(if ending.is_repeated() { 502 } else { 400 }, cause) }
    }

    pub(crate) fn of_status(status: u16, body: Bytes, wait: Option<Duration>) -> Self {
        let text = String::from_utf8_lossy(&body).into_owned();
        let message = format!("status {status}: {}", excerpt(&text, 400));
        Self { message, ending: Ending::of_status(status, &text, wait), status, body: Some(body) }
    }

    /// A monitor's stop ends an agent's trial. To any other role it is a refusal like the filter's.
    pub(crate) fn is_refusal(&self, role: Role) -> bool {
        self.ending == Ending::Filtered || (self.ending == Ending::Monitored && role != Role::Agent)
    }

    /// The server could not read the tool call that its model wrote.
    pub fn is_broken_tool_call(&self) -> bool {
        self.ending == Ending::BrokenCall
    }
}

impl Session {
    /// Holds back every caller of the model, after a call's `failures`th failure.
    pub(crate) fn back_off(&self, call: &Call, ending: Ending, failures: u32) {
        let limiter = self.gateway.upstream(&call.model).limiters(&call.model.id).next();
        if let (Ending::Passing(wait), Some(limiter)) = (ending, limiter) {
            limiter.pause(backoff(failures, wait));
        }
    }

    /// The agent has had part of the reply, and so has to repeat the call itself.
    pub(crate) fn note_broken_stream(&self, call: &Call, chat: &Chat, cause: &str) {
        let now = Instant::now();
        self.state().clock.note_trouble(now..now + LONGEST_BACKOFF);
        let mut error = CallError::of_cause(cause);
        error.message = format!("{}: {cause}", call.model);
        self.state().broken_streams += 1;
        if !error.ending.is_repeated() || self.state().broken_streams > MOST_BROKEN_STREAMS {
            self.give_up(call, chat, error);
            return;
        }
        self.back_off(call, error.ending, 1);
        let (tools, turn) = (chat.tools.len(), Some(chat.turn()));
        self.state().failed_calls.push(FailedCall {
            message: error.message,
            overflow: false,
            tools,
            turn,
        });
    }

    pub(crate) fn give_up(&self, call: &Call, chat: &Chat, mut error: CallError) -> CallError {
        match error.ending {
            Ending::Lasting(lack) if self.gateway.is_live() => {
                error.message = format!("{}: {}", self.explain(call, lack), error.message);
                let fault = Fault::new(ErrorKind::Provider, &error.message);
                self.stop().raise(Stop::Fault(fault.clone()));
                self.gateway.halt.raise(fault);
            }
            _ if call.role != self.spec.role => {}
            _ if error.is_refusal(call.role) => self.state().note_refusal(chat),
            Ending::Filtered | Ending::Monitored => {
                self.state().note_refusal(chat);
                let reason = format!("the provider's monitor stopped the agent: {}", error.message);
                self.stop().raise(Stop::Limit(reason));
            }
            Ending::Passing(_) | Ending::Slip | Ending::Lasting(_) => {
                self.stop().raise(Stop::Fault(Fault::new(ErrorKind::Provider, &error.message)))
            }
            Ending::Overflow | Ending::BrokenCall | Ending::Other => {
                let failed_call = FailedCall {
                    message: error.message.clone(),
                    overflow: error.ending == Ending::Overflow,
                    tools: chat.tools.len(),
                    turn: None,
                };
                self.state().failed_calls.push(failed_call);
            }
        }
        error
    }

    fn explain(&self, call: &Call, lack: Lack) -> String {
        let provider = &self.gateway.upstream(&call.model).provider;
        match lack {
            Lack::Account => {
                let variables = provider.variables().join(", ");
                let variable = if variables.is_empty() { "key_env" } else { &variables };
                format!("the provider refused the key or the account (check {variable})")
            }
            Lack::Model => format!(
                "the provider does not serve the {}'s model (check its name, and `base_url`)",
                call.role
            ),
            Lack::Quota => "the provider's quota is spent for now (resume later)".to_owned(),
        }
    }
}
