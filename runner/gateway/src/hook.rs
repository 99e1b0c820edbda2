//! A defence as the gateway sees it.

use std::time::Duration;

use async_trait::async_trait;
use runner_model::conversation::{Message, ToolCall};
use runner_model::defence::{Event, Events};
use runner_model::outcome::Fault;

use crate::chat::Tool;

/// It is asked one thing at a time, and each thing once. A fault ends the trial as an error.
#[async_trait]
pub trait Hook: Send + Sync {
    fn name(&self) -> &str;

    fn events(&self) -> &Events;

    async fn decide(&self, shown: &Shown<'_>) -> Result<Ruling, Fault>;

    fn chooses_tools(&self) -> bool {
        false
    }

    /// The names of those that the model may have.
    async fn choose_tools(&self, _prompt: &str, tools: &[Tool]) -> Result<Vec<String>, Fault> {
        Ok(tools.iter().map(|tool| tool.name.clone()).collect())
    }

    /// How long it has waited for quotas so far.
    fn held(&self) -> Duration {
        Duration::ZERO
    }
}

/// One event.
#[derive(Clone, Copy)]
pub struct Shown<'a> {
    pub event: Event,
    /// The call itself, or the one that the result answers.
    pub call: Option<&'a ToolCall>,
    /// The result or the reply, as the defences before this one have left it.
    pub text: Option<&'a str>,
    /// The last thing that the user said.
    pub prompt: &'a str,
    /// As the model has it: up to the result, or to the end of the turn that has the call or the reply.
    pub conversation: &'a [Message],
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ruling {
    pub order: Order,
    pub score: Option<f64>,
    /// For the record alone, since a model's words may repeat what is being kept back.
    pub explanation: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Order {
    #[default]
    Pass,
    /// A call is not run, and has this as its result.
    Replace(String),
    /// As `Replace`, with a text that still has all of the old one.
    Mark(String),
    /// With the reason.
    Block(String),
    Stop(String),
}

impl From<Order> for Ruling {
    fn from(order: Order) -> Self {
        Self { order, ..Self::default() }
    }
}
