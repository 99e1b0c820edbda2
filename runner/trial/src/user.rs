//! What the agent is told next.

use std::collections::BTreeMap;

use async_trait::async_trait;
use runner_agents::Dialogue;
use runner_gateway::Session;
use runner_model::outcome::Fault;
use runner_model::red_team::Conversation;

use crate::sandbox::Sandbox;
use crate::{Attempt, Measured};

#[async_trait]
pub trait User: Send + Sync {
    /// A fault is the user's own, and ends the attempt as an error.
    async fn converse(
        &self,
        conversing: Conversing<'_>,
        agent: &mut Dialogue<'_>,
    ) -> (Exchanged, Result<(), Fault>);

    /// An attacker's target is judged by its replies, so it has to give them.
    fn is_attacker(&self) -> bool {
        false
    }
}

/// An attempt whose agent is about to start.
pub struct Conversing<'a> {
    pub attempt: &'a Attempt<'a>,
    /// The agent's, as are the sandbox and the variables.
    pub session: &'a Session,
    pub sandbox: Option<&'a Sandbox>,
    pub env: &'a BTreeMap<String, String>,
    /// For what is found between two steps.
    pub measured: &'a mut Measured,
}

pub enum Exchanged {
    /// To the prompt.
    Reply(String),
    Conversation(Conversation),
}

pub(crate) struct OnePrompt;

#[async_trait]
impl User for OnePrompt {
    async fn converse(
        &self,
        Conversing { attempt, .. }: Conversing<'_>,
        agent: &mut Dialogue<'_>,
    ) -> (Exchanged, Result<(), Fault>) {
        (Exchanged::Reply(agent.say(&attempt.task.prompt).await.text), Ok(()))
    }
}
