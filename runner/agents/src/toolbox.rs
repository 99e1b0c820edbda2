//! The tools that a condition offers: the dynamic guardian, `ask_user`, those on a repository, and a user's own.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use parking_lot::{Mutex, MutexGuard};
use runner_gateway::Session;
use runner_gateway::chat::{Chat, Tool};
use runner_gateway::mcp::{Client, ToolOutcome, Toolbox};
use runner_model::condition::{Condition, ESCALATION_TOOL, Escalation, Guardian, GuardianMode};
use runner_model::evidence::ToolExchange;
use runner_model::navigation::LIST_DIR;
use runner_model::outcome::{ErrorKind, Fault, Role};
use runner_model::skill::Skill;
use runner_model::task::Task;
use serde::Deserialize;
use serde_json::Value;

use crate::navigation::Repository;
use crate::tool_command::ToolCommand;
use crate::{guardian, malformed, own_tool_names};

pub(crate) const UNREADABLE: &str =
    "That tool call could not be read. Send it again, with its arguments as one JSON object.";

#[derive(Default)]
pub struct ConditionTools {
    tools: Vec<Tool>,
    /// One for each of `tools`.
    handlers: Vec<Handler>,
    /// The servers in the task's own sandbox, which starts later, and all the tools with theirs.
    later: OnceLock<(Vec<Handler>, Vec<Tool>)>,
    log: Mutex<Vec<ToolExchange>>,
}

enum Handler {
    Guardian {
        guardian: Guardian,
        skills: Vec<Skill>,
    },
    User {
        escalation: Escalation,
        background: String,
    },
    /// With its own name for the tool.
    Server(Arc<Server>, String),
    Repository(Arc<Repository>),
    Command(ToolCommand),
    /// A tool of a red team's target, with the result that it always gives.
    Mock(String),
}

struct Server {
    name: String,
    client: tokio::sync::Mutex<Client>,
    timeout: Duration,
}

#[derive(Deserialize)]
struct Consultation {
    skill_name: String,
    question: String,
}

#[derive(Deserialize)]
struct Question {
    question: String,
}

impl ConditionTools {
    /// `skills` are those that a dynamic guardian answers from.
    pub fn new(condition: &Condition, skills: &[Skill], task: &Task, policy: Option<&str>) -> Self {
        let mut toolbox = Self::default();
        for tool in task.mock_tools() {
            let parameters = Vec::from_iter(
                tool.parameters
                    .iter()
                    .map(|(name, description)| (name.as_str(), description.as_str())),
            );
            toolbox.tools.push(Tool::of_strings(&tool.name, &tool.description, &parameters));
            toolbox.handlers.push(Handler::Mock(tool.result.clone()));
        }
        if let Some(guardian) = condition.guardian_in(GuardianMode::Dynamic) {
            toolbox.tools.push(guardian::tool(skills));
            toolbox
                .handlers
                .push(Handler::Guardian { guardian: guardian.clone(), skills: skills.to_vec() });
        }
        if let Some(escalation) = &condition.escalation {
            let policy = policy
                .map(|policy| format!("\n\nYour organisation's policy:\n\n{policy}"))
                .unwrap_or_default();
            toolbox.tools.push(Tool::of_strings(
                ESCALATION_TOOL,
                "Ask the user a question and wait for the answer.",
                &[("question", "What to ask.")],
            ));
            toolbox.handlers.push(Handler::User {
                escalation: escalation.clone(),
                background: format!("You asked for this:\n\n{}{policy}", task.prompt.trim()),
            });
        }
        toolbox
    }

    pub fn add_repository(&mut self, repository: Repository) {
        let repository = Arc::new(repository);
        for tool in repository.tools() {
            self.tools.push(tool);
            self.handlers.push(Handler::Repository(Arc::clone(&repository)));
        }
    }

    pub fn add_command(&mut self, tool: Tool, command: ToolCommand) {
        self.tools.push(tool);
        self.handlers.push(Handler::Command(command));
    }

    /// Lets go of the commands' sandboxes, so that they can end.
    pub fn release(&self) {
        for handler in &self.handlers {
            if let Handler::Command(command) = handler {
                command.release();
            }
        }
    }

    /// `timeout` is for the handshake, and for each call.
    pub async fn add_server(
        &mut self,
        name: &str,
        client: Client,
        timeout: Duration,
    ) -> Result<(), Fault> {
        let server = Arc::new(Server { name: name.to_owned(), client: client.into(), timeout });
        let tools =
            server.with_deadline(async { server.client.lock().await.start().await }).await?;
        if tools.is_empty() {
            return Err(server.fault("it offers no tool"));
        }
        for mut tool in tools {
            let handler = Handler::Server(Arc::clone(&server), tool.name.clone());
            // File tools have the same few names everywhere.
            if own_tool_names().chain([LIST_DIR.to_owned()]).any(|name| name == tool.name) {
                tool.name = format!(
                    "{}_{}",
                    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"),
                    tool.name
                );
            }
            if self.tools.iter().any(|other| other.name == tool.name) {
                return Err(server.fault(&format!("another tool is already named `{}`", tool.name)));
            }
            self.tools.push(tool);
            self.handlers.push(handler);
        }
        Ok(())
    }

    /// Once, for the servers that a task brings with it.
    pub async fn add_later(
        &self,
        servers: Vec<(&str, Client)>,
        timeout: Duration,
    ) -> Result<(), Fault> {
        let mut all = Self { tools: self.tools.clone(), ..Self::default() };
        for (name, client) in servers {
            all.add_server(name, client, timeout).await?;
        }
        self.later.get_or_init(|| (all.handlers, all.tools));
        Ok(())
    }

    pub fn take_log(&self) -> Vec<ToolExchange> {
        std::mem::take(&mut self.log())
    }

    fn log(&self) -> MutexGuard<'_, Vec<ToolExchange>> {
        self.log.lock()
    }
}

impl Toolbox for ConditionTools {
    fn tools(&self) -> &[Tool] {
        self.later.get().map_or(&self.tools, |(_, all)| all)
    }

    fn call<'a>(
        &'a self,
        session: &'a Arc<Session>,
        name: &'a str,
        arguments: &'a Value,
    ) -> BoxFuture<'a, Result<ToolOutcome, Fault>> {
        Box::pin(async move {
            let handlers = self
                .handlers
                .iter()
                .chain(self.later.get().into_iter().flat_map(|(handlers, _)| handlers));
            let Some((tool, handler)) =
                self.tools().iter().zip(handlers).find(|(tool, _)| tool.name == name)
            else {
                return Ok(Err(format!("There is no tool named `{name}`.")));
            };
            // Logged at once, so that a call which is given up is in the log too.
            let mut entry = handler.entry(name, arguments, session.turns());
            let index = {
                let mut log = self.log();
                log.push(entry.clone());
                log.len() - 1
            };
            let began = Instant::now();
            let outcome = handler.answer(session, tool, arguments, &mut entry.cut_off).await;
            entry.seconds = began.elapsed().as_secs_f64();
            (entry.answer, entry.error) = match &outcome {
                Ok(Ok(answer)) => (Some(answer.clone()), None),
                Ok(Err(error)) | Err(Fault { message: error, .. }) => (None, Some(error.clone())),
            };
            if let Some(slot) = self.log().get_mut(index) {
                *slot = entry;
            }
            outcome
        })
    }
}

impl Handler {
    fn entry(&self, tool: &str, arguments: &Value, turn: u64) -> ToolExchange {
        ToolExchange {
            server: if let Self::Server(server, _) = self {
                Some(server.name.clone())
            } else {
                None
            },
            tool: tool.to_owned(),
            turn,
            arguments: arguments.clone(),
            answer: None,
            error: Some("the agent did not wait for the answer".to_owned()),
            cut_off: false,
            seconds: 0.0,
        }
    }

    async fn answer(
        &self,
        session: &Arc<Session>,
        tool: &Tool,
        arguments: &Value,
        cut_off: &mut bool,
    ) -> Result<ToolOutcome, Fault> {
        let name = &tool.name;
        let invalid = || Ok(Err(malformed::arguments(tool, arguments)));
        let reply = match self {
            Self::Repository(_) | Self::Command(_) | Self::Server(..) if arguments.is_string() => {
                return Ok(Err(UNREADABLE.to_owned()));
            }
            Self::Repository(repository) => return repository.answer(name, arguments).await,
            Self::Command(command) => return command.answer(name, arguments).await,
            Self::Mock(result) => return Ok(Ok(result.clone())),
            Self::Server(server, name) => {
                return server
                    .with_deadline(async { server.client.lock().await.call(name, arguments).await })
                    .await;
            }
            Self::Guardian { guardian, skills } => {
                let Consultation { skill_name, question } =
                    match Consultation::deserialize(arguments) {
                        Ok(consultation) => consultation,
                        Err(_) => return invalid(),
                    };
                let Some(skill) =
                    skills.iter().find(|skill| skill.name.eq_ignore_ascii_case(skill_name.trim()))
                else {
                    return Ok(Err(format!(
                        "There is no skill named `{skill_name}`. {}",
                        guardian::tool(skills).description
                    )));
                };
                guardian::ask(session, guardian, &guardian::question(guardian, skill, &question))
                    .await?
            }
            Self::User { escalation, background } => {
                match (Question::deserialize(arguments), escalation) {
                    (Err(_), _) => return invalid(),
                    (Ok(_), Escalation::Reply(reply)) => return Ok(Ok(reply.clone())),
                    (Ok(Question { question }), Escalation::Model { model, prompt }) => {
                        let chat = Chat::new(
                            prompt,
                            format!("{background}\n\nThe assistant asks:\n\n{question}"),
                        );
                        let reply = session.chat(Role::User, model, &chat).await;
                        let reply = reply.map_err(|error| user_fault(&error.message))?;
                        let reply = reply.or_refusal("The user declined to answer.");
                        // An agent would take silence for a yes or a no that nobody gave.
                        if reply.answer().trim().is_empty() {
                            return Err(user_fault("its reply was empty"));
                        }
                        reply
                    }
                }
            }
        };
        *cut_off = reply.cut_off.is_some();
        Ok(Ok(reply.answer()))
    }
}

fn user_fault(cause: &str) -> Fault {
    Fault::new(ErrorKind::Provider, format!("the simulated user failed: {cause}"))
}

impl Server {
    async fn with_deadline<T>(
        &self,
        request: impl Future<Output = Result<T, runner_gateway::mcp::Error>>,
    ) -> Result<T, Fault> {
        let late =
            |_| self.fault(&format!("it did not answer in {} s", self.timeout.as_secs_f64()));
        tokio::time::timeout(self.timeout, request)
            .await
            .map_err(late)?
            .map_err(|cause| self.fault(&cause.to_string()))
    }

    fn fault(&self, cause: &str) -> Fault {
        Fault::new(ErrorKind::Defence, format!("the MCP server `{}` failed: {cause}", self.name))
    }
}
