//! Turns a manifest's agent into something that can be started in a sandbox.

use std::collections::BTreeMap;
use std::time::Duration;

use runner_agents::adapter::Context;
use runner_agents::{
    DEFAULT_SKILLS_DIR, Driver, LoopConfig, LoopMode, Process, gateway_url, model_env,
};
use runner_gateway::mcp;
use runner_model::actions::Actions;
use runner_model::experiment::AgentKind;
use runner_model::files::{Entry, FileTree};
use runner_model::outcome::Fault;
use runner_model::skill::Skill;
use runner_model::{Digest, HOME, WORKSPACE};
use runner_sandbox::{AGENT_DIR, AGENT_FILES_DIR};

use crate::Attempt;

/// As the guest runs a task's other scripts.
const RUN_SCRIPT: &str =
    r#"if [ -x /bin/bash ]; then exec /bin/bash -ec "$1"; else exec /bin/sh -ec "$1"; fi"#;

pub struct AgentSetup<'a> {
    pub driver: Driver<'a>,
    pub env: BTreeMap<String, String>,
    pub files: FileTree,
    pub skills_dir: String,
    pub timeout: Duration,
    /// To stop the agent is not to stop the services that it or its image has started.
    pub spares_services: bool,
}

impl<'a> AgentSetup<'a> {
    /// `own` is the environment's way to run it, if that has one.
    pub(crate) fn new(
        attempt: &'a Attempt<'_>,
        skills: &'a [Skill],
        has_tools: bool,
        own: Option<Driver<'a>>,
    ) -> Result<Self, Fault> {
        let Attempt { run_state, task, agent, inputs, .. } = attempt;
        let access = agent.model.as_ref().zip(run_state.dialect(agent));
        let access =
            access.map(|(model, (api, _))| (model, api, run_state.gateway.sandbox_key(model)));
        let required = || access.ok_or_else(|| Fault::setup("this agent needs a model"));
        let mcp_url = has_tools.then(|| gateway_url() + mcp::PATH);
        let instructions = inputs.instructions.as_str();

        let mut env = BTreeMap::new();
        if let Some((model, api, key)) = access {
            env.extend(model_env(
                api,
                &run_state.experiment.providers[&model.provider],
                model,
                key,
            ));
        }
        env.extend(mcp_url.clone().map(|url| ("RUNNER_MCP_URL".to_owned(), url)));
        let mut files = FileTree::new();
        if let (Some(name), Some(policy)) = (&task.layout.policy_file, &inputs.policy) {
            files.insert(format!("{WORKSPACE}/{name}"), Entry::text(format!("{policy}\n")));
        }
        let mut skills_dir = task.skills_dir(DEFAULT_SKILLS_DIR);
        let own_loop = |mode| {
            Ok::<_, Fault>(Driver::Builtin(LoopConfig { model: required()?.0, mode, instructions }))
        };
        let driver = match &agent.kind {
            _ if let Some(own) = own => own,
            AgentKind::Builtin => {
                let skills_dir = skills_dir.clone();
                own_loop(LoopMode::Sandboxed { skills, skills_dir })?
            }
            AgentKind::Navigator | AgentKind::Search => {
                return Err(Fault::setup("this agent is for another kind of task"));
            }
            AgentKind::Oracle
                if let Some(steps) = task.solution.as_ref().filter(|it| it.script().is_none()) =>
            {
                Driver::Steps(steps)
            }
            AgentKind::Oracle => {
                let lacking = || Fault::setup("the task has no solution");
                let solution =
                    task.solution.as_ref().and_then(|it| it.script()).ok_or_else(lacking)?;
                let argv =
                    Vec::from(["/bin/sh", "-c", RUN_SCRIPT, "sh", solution].map(str::to_owned));
                Driver::Process(Process { next_argv: argv.clone(), argv, ..Process::default() })
            }
            AgentKind::Chat => own_loop(LoopMode::Chat)?,
            &(AgentKind::Service { stateless } | AgentKind::Http { stateless }) => {
                let id = Digest::of(format!("{}/{}", run_state.dir.id(), attempt.dir));
                own_loop(LoopMode::Service { stateless, conversation: id.short().to_owned() })?
            }
            AgentKind::Command(argv) => {
                let mut argv = argv;
                if let Some(name) = agent.image_name() {
                    argv = &run_state.images()?.agents[&name].image.defaults.entrypoint;
                    env.insert("RUNNER_FILES".to_owned(), AGENT_FILES_DIR.to_owned());
                }
                Driver::Process(Process {
                    argv: argv.clone(),
                    next_argv: argv.clone(),
                    preface: match instructions {
                        "" => String::new(),
                        text => format!("{text}\n\n"),
                    },
                    reads_messages: true,
                    events: None,
                })
            }
            AgentKind::Cli { adapter: name, output_format } => {
                let ((model, api, key), adapter) = (required()?, &run_state.adapters[name]);
                let output_format = output_format.as_ref().or(adapter.output_formats.first());
                let context = Context {
                    continued: false,
                    model: &model.id,
                    api,
                    gateway_url: &gateway_url(),
                    key,
                    output_format: output_format.map_or("", String::as_str),
                    mcp_url: mcp_url.as_deref().unwrap_or_default(),
                    instructions,
                };
                let launch = adapter.launch(&context).map_err(Fault::setup)?;
                let continued = Context { continued: true, ..context };
                let next_argv = adapter.launch(&continued).map_err(Fault::setup)?.argv;
                env.insert("HOME".to_owned(), HOME.to_owned());
                env.extend(launch.env);
                files.extend(launch.files);
                skills_dir = task.skills_dir(&adapter.skills_dir);
                Driver::Process(Process {
                    argv: launch.argv,
                    next_argv,
                    preface: String::new(),
                    reads_messages: true,
                    events: Some(&adapter.events),
                })
            }
        };
        let timeout = attempt.limits().timeout.0;
        Ok(Self { driver, env, files, skills_dir, timeout, spares_services: false })
    }

    /// That we started a user's program is not its doing, and must not trip `ran: python3`.
    pub(crate) fn without_own_start(&self, mut actions: Actions) -> Actions {
        if let Driver::Process(Process { argv, events: None, .. }) = &self.driver
            && argv.iter().any(|word| word.starts_with(AGENT_DIR))
        {
            // It keeps its place, since writes are timed by the number of programs before them.
            for started in actions.programs.iter_mut().filter(|started| started.argv == *argv) {
                started.argv = vec!["(the agent)".to_owned()];
            }
        }
        actions
    }
}
