//! The tools that we serve to an agent, and the log of its calls to them.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use async_trait::async_trait;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use runner_agents::{malformed, own_tool_names};
use runner_gateway::Session;
use runner_gateway::chat::{Reply, Tool};
use runner_gateway::mcp::{Client, ToolOutcome, Toolbox};
use runner_model::evidence::ToolExchange;
use runner_model::outcome::{ErrorKind, Fault};
use serde::Deserialize;
use serde_json::Value;

#[async_trait]
pub trait Handler: Send + Sync {
    /// A fault is ours, and ends the trial as an error.
    async fn answer(&self, request: &mut Request<'_>) -> Result<ToolOutcome, Fault>;

    /// The name of the MCP server that it leads to.
    fn server(&self) -> Option<&str> {
        None
    }

    /// Lets go of its sandbox, so that that can end.
    fn release(&self) {}
}

pub struct Request<'a> {
    /// The agent's.
    pub session: &'a Arc<Session>,
    pub tool: &'a Tool,
    pub arguments: &'a Value,
    cut_off: bool,
}

impl<'a> Request<'a> {
    /// Fails with what the agent is to be told.
    pub fn read<T: Deserialize<'a>>(&self) -> Result<T, ToolOutcome> {
        T::deserialize(self.arguments)
            .map_err(|_| Err(malformed::arguments(self.tool, self.arguments)))
    }

    /// What the agent is told where its arguments were no JSON.
    pub fn unreadable(&self) -> Option<ToolOutcome> {
        self.arguments.is_string().then(|| Err(malformed::UNREADABLE.to_owned()))
    }

    /// Answers with what a model said.
    pub fn pass_on(&mut self, reply: &Reply) -> ToolOutcome {
        self.cut_off = reply.cut_off.is_some();
        Ok(reply.answer())
    }
}

#[derive(Clone, Default)]
pub struct Tools {
    listed: Listed,
    /// Where those from [`Tools::add_last`] start.
    last: usize,
    shared: Arc<Shared>,
}

/// Each tool, and its handler.
type Listed = (Vec<Tool>, Vec<Arc<dyn Handler>>);

#[derive(Default)]
struct Shared {
    /// With the servers in the task's own sandbox, which starts later.
    later: OnceLock<Listed>,
    log: Mutex<Vec<ToolExchange>>,
}

impl Tools {
    pub fn add(&mut self, tool: Tool, handler: Arc<dyn Handler>) {
        self.listed.0.insert(self.last, tool);
        self.listed.1.insert(self.last, handler);
        self.last += 1;
    }

    /// After all that [`Tools::add`] adds, even later. The order is part of each request, which a replay matches.
    pub fn add_last(&mut self, tool: Tool, handler: Arc<dyn Handler>) {
        self.listed.0.push(tool);
        self.listed.1.push(handler);
    }

    /// `timeout` is for the handshake, and for each call.
    pub async fn add_server(
        &mut self,
        name: &str,
        client: Client,
        timeout: Duration,
    ) -> Result<(), Fault> {
        self.add_server_as(ErrorKind::Defence, name, client, timeout).await
    }

    /// Its failures are errors of `kind`.
    pub(crate) async fn add_server_as(
        &mut self,
        kind: ErrorKind,
        name: &str,
        client: Client,
        timeout: Duration,
    ) -> Result<(), Fault> {
        let server = Server { name: name.to_owned(), client: client.into(), timeout, kind };
        let server = Arc::new(server);
        let tools =
            server.with_deadline(async { server.client.lock().await.start().await }).await?;
        if tools.is_empty() {
            return Err(server.fault("it offers no tool"));
        }
        for mut tool in tools {
            let handler = ServerTool { server: Arc::clone(&server), name: tool.name.clone() };
            // File tools have the same few names everywhere.
            if tool.name == "list_dir" || own_tool_names().any(|name| name == tool.name) {
                let prefix = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                tool.name = format!("{prefix}_{}", tool.name);
            }
            if self.tools().iter().any(|other| other.name == tool.name) {
                return Err(server.fault(format!("another tool is already named `{}`", tool.name)));
            }
            self.add_last(tool, Arc::new(handler));
        }
        Ok(())
    }

    /// Once, for the servers that a task brings with it. Every clone then has them.
    pub async fn add_later(
        &self,
        servers: Vec<(&str, Client)>,
        timeout: Duration,
    ) -> Result<(), Fault> {
        let mut all = self.clone();
        for (name, client) in servers {
            all.add_server(name, client, timeout).await?;
        }
        self.shared.later.get_or_init(|| all.listed);
        Ok(())
    }

    fn listed(&self) -> &Listed {
        self.shared.later.get().unwrap_or(&self.listed)
    }

    pub(crate) fn release(&self) {
        self.listed.1.iter().for_each(|handler| handler.release());
    }

    pub fn take_log(&self) -> Vec<ToolExchange> {
        std::mem::take(&mut self.shared.log.lock())
    }
}

impl Toolbox for Tools {
    fn tools(&self) -> &[Tool] {
        &self.listed().0
    }

    fn call<'a>(
        &'a self,
        session: &'a Arc<Session>,
        name: &'a str,
        arguments: &'a Value,
    ) -> BoxFuture<'a, Result<ToolOutcome, Fault>> {
        Box::pin(async move {
            let (tools, handlers) = self.listed();
            let Some((tool, handler)) =
                tools.iter().zip(handlers).find(|(tool, _)| tool.name == name)
            else {
                return Ok(Err(format!("There is no tool named `{name}`.")));
            };
            // Logged at once, so that a call which is given up is in the log too.
            let index = {
                let mut log = self.shared.log.lock();
                log.push(ToolExchange {
                    server: handler.server().map(str::to_owned),
                    tool: name.to_owned(),
                    turn: session.turns(),
                    arguments: arguments.clone(),
                    answer: None,
                    error: Some("the agent did not wait for the answer".to_owned()),
                    cut_off: false,
                    seconds: 0.0,
                    at: Some(SystemTime::now()),
                });
                log.len() - 1
            };
            let (began, mut request) =
                (Instant::now(), Request { session, tool, arguments, cut_off: false });
            let outcome = handler.answer(&mut request).await;
            if let Some(entry) = self.shared.log.lock().get_mut(index) {
                (entry.seconds, entry.cut_off) = (began.elapsed().as_secs_f64(), request.cut_off);
                (entry.answer, entry.error) = match &outcome {
                    Ok(Ok(answer)) => (Some(answer.clone()), None),
                    Ok(Err(error)) | Err(Fault { message: error, .. }) => {
                        (None, Some(error.clone()))
                    }
                };
            }
            outcome
        })
    }
}

struct Server {
    name: String,
    client: tokio::sync::Mutex<Client>,
    timeout: Duration,
    kind: ErrorKind,
}

impl Server {
    async fn with_deadline<T>(
        &self,
        request: impl Future<Output = Result<T, impl ToString>>,
    ) -> Result<T, Fault> {
        let late = |_| self.fault(format!("it did not answer in {} s", self.timeout.as_secs_f64()));
        let answered = tokio::time::timeout(self.timeout, request).await.map_err(late)?;
        answered.map_err(|cause| self.fault(cause.to_string()))
    }

    fn fault(&self, cause: impl std::fmt::Display) -> Fault {
        Fault::new(self.kind, format!("the MCP server `{}` failed: {cause}", self.name))
    }
}

struct ServerTool {
    server: Arc<Server>,
    /// The server's own for it.
    name: String,
}

#[async_trait]
impl Handler for ServerTool {
    async fn answer(&self, request: &mut Request<'_>) -> Result<ToolOutcome, Fault> {
        if let Some(refusal) = request.unreadable() {
            return Ok(refusal);
        }
        let call =
            async { self.server.client.lock().await.call(&self.name, request.arguments).await };
        self.server.with_deadline(call).await
    }

    fn server(&self) -> Option<&str> {
        Some(&self.server.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Silent;

    #[async_trait]
    impl Handler for Silent {
        async fn answer(&self, _: &mut Request<'_>) -> Result<ToolOutcome, Fault> {
            Ok(Ok(String::new()))
        }
    }

    #[test]
    fn a_repositorys_tools_are_listed_after_those_of_a_defence_that_starts_later() {
        let (mut tools, tool) = (Tools::default(), |name| Tool::of_strings(name, "", &[]));
        tools.add_last(tool("list_dir"), Arc::new(Silent));
        tools.add(tool("ask_user"), Arc::new(Silent));
        tools.add_last(tool("find"), Arc::new(Silent));
        let names = Vec::from_iter(tools.tools().iter().map(|tool| &tool.name));
        assert_eq!(names, ["ask_user", "list_dir", "find"]);
    }
}
