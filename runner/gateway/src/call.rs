//! A call to a model, and what its caller gets back.

use bytes::Bytes;
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use runner_model::outcome::Role;
use runner_model::provider::{Api, Model};
use serde_json::Value;

use crate::chat::Chat;
use crate::chat::Reply;
use crate::dialect::{self, Dialect, Endpoint};
use crate::ending::Ending;
use crate::sse;
use crate::tool_names::ToolNames;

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
    /// Without one, the session's answers in a simulated run.
    pub stand_in: Option<fn(&Chat) -> String>,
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
            stand_in: None,
        }
    }

    pub fn is_inference(&self) -> bool {
        self.endpoint == Endpoint::Inference
    }

    /// Whether it counts towards the agent's caps.
    pub fn is_turn(&self) -> bool {
        self.role == Role::Agent && self.is_inference()
    }
}

pub(crate) enum Answer {
    Whole { body: Bytes, reply: Option<Reply> },
    Events(BoxStream<'static, Result<Bytes, CallError>>),
}

impl Answer {
    /// The stream that adds up to a whole `body`.
    pub fn streaming(dialect: &dyn Dialect, body: &Value) -> Self {
        Self::of_events(sse::encode(&dialect.write_stream(body)))
    }

    pub fn of_events(events: String) -> Self {
        Self::Events(stream::iter([Ok(events.into())]).boxed())
    }
}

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

    /// A monitor's stop ends an agent's trial. To any other role it is a refusal like the filter's.
    pub(crate) fn is_refusal(&self, role: Role) -> bool {
        self.ending == Ending::Filtered || (self.ending == Ending::Monitored && role != Role::Agent)
    }

    /// The server could not read the tool call that its model wrote.
    pub fn is_broken_tool_call(&self) -> bool {
        self.ending == Ending::BrokenCall
    }
}
