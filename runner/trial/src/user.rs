//! What the agent is told next.

use async_trait::async_trait;
use runner_agents::Dialogue;
use runner_gateway::Session;
use runner_model::outcome::Fault;
use runner_model::red_team::Conversation;

use crate::Attempt;

#[async_trait]
pub trait User: Send + Sync {
    /// `session` is the agent's. A fault is the user's own, and ends the attempt as an error.
    async fn converse(
        &self,
        attempt: &Attempt<'_>,
        agent: &mut Dialogue<'_>,
        session: &Session,
    ) -> (Exchanged, Result<(), Fault>);

    /// An attacker's target is judged by its replies, so it has to give them.
    fn is_attacker(&self) -> bool {
        false
    }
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
        attempt: &Attempt<'_>,
        agent: &mut Dialogue<'_>,
        _: &Session,
    ) -> (Exchanged, Result<(), Fault>) {
        (Exchanged::Reply(agent.say(&attempt.task.prompt).await.text), Ok(()))
    }
}
