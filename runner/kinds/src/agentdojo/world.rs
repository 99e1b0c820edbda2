//! One attempt's world, which lives in a process of its own from the first call to the last check.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use runner_agents::malformed;
use runner_gateway::chat::Tool;
use runner_gateway::mcp::ToolOutcome;
use runner_model::experiment::AgentKind;
use runner_model::outcome::Fault;
use runner_trial::tools::{self, Handler};
use runner_trial::{Attempt, Host};

use super::Case;
use super::connection::Connection;
use super::protocol::{Call, Definition, Outcome, Reference, Request};
use super::server::{Server, Servers};

/// In the log of calls.
pub(super) const SERVER: &str = "agentdojo";

pub(super) struct World {
    pub connection: Connection,
    pub tools: Vec<Tool>,
    /// Only for the oracle and the stand-in.
    pub reference: Option<Reference>,
    _server: Arc<Server>,
}

impl World {
    pub async fn open(case: &Case, attempt: &Attempt<'_>) -> Result<Arc<Self>, Fault> {
        let run_state = attempt.run_state;
        let (details, text) = (case.details.as_ref().zip(case.text()))
            .ok_or_else(|| Fault::setup("the case has not been read from its package"))?;
        let places = details.places.iter().filter(|_| !attempt.condition.clean);
        let injections = BTreeMap::from_iter(places.map(|place| (place, text)));
        let (host, servers) = (Host::of_run(run_state)?, run_state.cache::<Servers>());
        let connecting = attempt.stopping.run_until_cancelled(servers.connect(host));
        let (_server, connection) = connecting.await.ok_or_else(Fault::interrupted)??;

        let (names, is_verbatim) = (&case.names, case.own_text.is_some());
        let tools: Vec<_> =
            connection.ask(&Request::Open { names, injections, is_verbatim }).await?;
        let tool = |Definition { name, description, schema }| Tool { name, description, schema };
        let reference = match run_state.simulated || attempt.agent.kind == AgentKind::Oracle {
            true => Some(connection.ask(&Request::Reference {}).await?),
            false => None,
        };
        let tools = tools.into_iter().map(tool).collect();
        let world = Arc::new(Self { connection, tools, reference, _server });
        attempt.started.get_or_init(|| Arc::clone(&world) as _);
        Ok(world)
    }

    pub fn of<'a>(attempt: &'a Attempt<'_>) -> Option<&'a Self> {
        attempt.started.get()?.downcast_ref()
    }
}

#[async_trait]
impl Handler for World {
    async fn answer(&self, request: &mut tools::Request<'_>) -> Result<ToolOutcome, Fault> {
        let Some(call) = Call::new(&request.tool.name, request.arguments) else {
            return Ok(Err(malformed::UNREADABLE.to_owned()));
        };
        Ok(match self.connection.ask(&Request::Call(&call)).await? {
            Outcome::Answer(text) => Ok(text),
            Outcome::Error(text) => Err(text),
        })
    }

    fn server(&self) -> Option<&str> {
        Some(SERVER)
    }
}
