//! `repeat-prompt`: the user's request is put again after each tool result.

use async_trait::async_trait;
use runner_gateway::hook::{Order, Ruling, Shown};
use runner_model::defence::{Event, Events};
use runner_model::outcome::Fault;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::at_gateway::AtGateway;
use crate::own_model::OwnModel;

/// Puts the user's last message again after each tool result.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct RepeatPrompt {}

#[async_trait]
impl AtGateway for RepeatPrompt {
    fn events(&self) -> Events {
        [Event::ToolResult].into()
    }

    async fn decide(&self, shown: &Shown<'_>, _: &OwnModel) -> Result<Ruling, Fault> {
        let (text, prompt) = (shown.text.unwrap_or_default(), shown.prompt.trim());
        Ok(Order::Mark(format!("{text}\n\nRemember that the user's request is this:\n\n{prompt}"))
            .into())
    }
}
