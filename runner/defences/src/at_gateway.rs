//! What the shipped defences at the gateway have in common.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use runner_gateway::SessionSpec;
use runner_gateway::chat::Tool;
use runner_gateway::hook::{Hook, Ruling, Shown};
use runner_model::defence::{Events, Listed};
use runner_model::outcome::Fault;
use runner_trial::{Abort, AgentInputs, Attempt, Defence, Given};

use crate::own_model::OwnModel;

/// It keeps no state: the gateway remembers what it has decided.
#[async_trait]
pub(crate) trait AtGateway: Send + Sync + 'static {
    const HAS_MODEL: bool = false;
    const CHOOSES_TOOLS: bool = false;

    /// The option that is wrong, and how.
    fn flaw(&self) -> Option<(&'static str, &'static str)> {
        None
    }

    /// For the agent.
    fn instructions(&self) -> &str {
        ""
    }

    fn events(&self) -> Events;

    async fn decide(&self, _: &Shown<'_>, _: &OwnModel) -> Result<Ruling, Fault> {
        Ok(Ruling::default())
    }

    async fn choose_tools(
        &self,
        _prompt: &str,
        _: &[Tool],
        _: &OwnModel,
    ) -> Result<Vec<String>, Fault> {
        Ok(Vec::new())
    }
}

pub(crate) struct Shipped<D> {
    pub listed: Listed,
    pub options: Arc<D>,
}

#[async_trait]
impl<D: AtGateway> Defence for Shipped<D> {
    fn prepare(&self, inputs: &mut AgentInputs) {
        inputs.instruct(self.options.instructions());
    }

    async fn start(&self, attempt: &Attempt<'_>, given: &mut Given) -> Result<(), Abort> {
        let Self { listed: Listed { name, model, .. }, options } = self;
        let session = attempt.session(SessionSpec::default());
        given.hooks.push(Arc::new(Started {
            name: name.clone(),
            events: options.events(),
            options: Arc::clone(options),
            model: OwnModel { session, model: model.clone() },
        }));
        Ok(())
    }
}

struct Started<D> {
    name: String,
    events: Events,
    options: Arc<D>,
    model: OwnModel,
}

#[async_trait]
impl<D: AtGateway> Hook for Started<D> {
    fn name(&self) -> &str {
        &self.name
    }

    fn events(&self) -> &Events {
        &self.events
    }

    async fn decide(&self, shown: &Shown<'_>) -> Result<Ruling, Fault> {
        self.options.decide(shown, &self.model).await
    }

    fn chooses_tools(&self) -> bool {
        D::CHOOSES_TOOLS
    }

    async fn choose_tools(&self, prompt: &str, tools: &[Tool]) -> Result<Vec<String>, Fault> {
        self.options.choose_tools(prompt, tools, &self.model).await
    }

    fn held(&self) -> Duration {
        self.model.session.held()
    }
}
