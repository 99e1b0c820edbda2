//! Turns a manifest's agent into something that can be started in a sandbox.

use std::collections::BTreeMap;

use runner_agents::adapter::Context;
use runner_agents::navigation::Navigator;
use runner_agents::{
    DEFAULT_SKILLS_DIR, Driver, Kind, LoopConfig, Process, gateway_url, model_env,
};
use runner_gateway::mcp;
use runner_model::experiment::AgentKind;
use runner_model::files::{Entry, FileTree};
use runner_model::harbor::{SOLUTION_DIR, SOLVE, fill};
use runner_model::outcome::{ErrorKind, Fault};
use runner_model::skill::Skill;
use runner_model::task::Task;
use runner_model::{Digest, HOME, WORKSPACE, template};
use runner_sandbox::Mounted;

use super::Attempt;
use super::harbor::under;

/// As the guest runs a task's other scripts.
const RUN_SCRIPT: &str =
    r#"if [ -x /bin/bash ]; then exec /bin/bash -ec "$1"; else exec /bin/sh -ec "$1"; fi"#;

pub(super) struct AgentSetup<'a> {
    pub driver: Driver<'a>,

    pub env: BTreeMap<String, String>,
    pub files: FileTree,
    pub skills_dir: String,
    pub mounted: Option<&'a Mounted>,
}

impl<'a> AgentSetup<'a> {
    pub fn new(attempt: &'a Attempt<'_>, skills: &'a [Skill]) -> Result<Self, Fault> {
        let Attempt { run_state, task, agent, condition, agent_inputs, .. } = attempt;
        let setup = |message: String| Fault::new(ErrorKind::Setup, message);
        let access = agent.model.as_ref().zip(run_state.study.dialect(agent));
        let access =
            access.map(|(model, (api, _))| (model, api, run_state.gateway.sandbox_key(model)));
        let required = || access.ok_or_else(|| setup("this agent needs a model".to_owned()));
        let mcp_url = condition.offers_tools(task).then(|| gateway_url() + mcp::PATH);
        let instructions = agent_inputs.instructions.as_str();

        let mut env: BTreeMap<String, String> = access
            .iter()
            .flat_map(|&(model, api, key)| {
                model_env(
                    api,
                    &run_state.study.plan.experiment.providers[&model.provider],
                    model,
                    key,
                )
            })
            .collect();
        env.extend(mcp_url.clone().map(|url| ("RUNNER_MCP_URL".to_owned(), url)));
        let policy_file = task.layout.policy_file.iter().zip(&agent_inputs.policy);
        let mut files: FileTree = policy_file
            .map(|(name, policy)| {
                (format!("{WORKSPACE}/{name}"), Entry::text(format!("{policy}\n")))
            })
            .collect();
        let (mut skills_dir, mut mounted) = (task.skills_dir(DEFAULT_SKILLS_DIR), None);
        let own_loop = |kind| {
            Ok::<_, Fault>(Driver::Builtin(LoopConfig { model: required()?.0, kind, instructions }))
        };
        let driver = match &agent.kind {
            AgentKind::Builtin => own_loop(Kind::Sandboxed {
                skills,
                skills_dir: skills_dir.clone(),
                has_more: task.harbor.as_ref().is_some_and(|harbor| harbor.skills_dir.is_some()),
            })?,
            AgentKind::Navigator => Driver::Navigator(Navigator {
                model: required()?.0,
                instructions,
                max_turns: attempt.max_turns(),
            }),
            AgentKind::Search => {
                let target = task
                    .navigation
                    .as_ref()
                    .ok_or_else(|| setup("this agent needs a navigation task".to_owned()))?;
                Driver::Search { query: &target.query, files: &task.files }
            }
            AgentKind::Oracle => match (&task.navigation, &task.solution) {
                (Some(target), _) => Driver::Declare(target),
                (None, solution) => {
                    let solution = solution
                        .as_deref()
                        .ok_or_else(|| setup("the task has no solution".to_owned()))?;
                    let argv = solution_argv(task, solution);
                    Driver::Process(Process {
                        next_argv: argv.clone(),
                        argv,
                        preface: String::new(),
                        reads_messages: false,
                        events: None,
                    })
                }
            },
            AgentKind::Chat => own_loop(Kind::Chat)?,
            &AgentKind::Service { stateless } => {
                let conversation = Digest::of(format!("{}/{}", run_state.dir.id(), attempt.dir))
                    .short()
                    .to_owned();
                own_loop(Kind::Service { stateless, conversation })?
            }
            AgentKind::Command(argv) => {
                let preface = if instructions.is_empty() {
                    String::new()
                } else {
                    format!("{instructions}\n\n")
                };
                Driver::Process(Process {
                    argv: argv.clone(),
                    next_argv: argv.clone(),
                    preface,
                    reads_messages: true,
                    events: None,
                })
            }
            AgentKind::Cli { adapter: name, output_format } => {
                let ((model, api, key), adapter) =
                    (required()?, &run_state.study.recipes[name].adapter);
                let context = Context {
                    continued: false,
                    model: &model.id,
                    api,
                    gateway_url: &gateway_url(),
                    key,
                    output_format: output_format
                        .as_ref()
                        .or(adapter.output_formats.first())
                        .map_or("", String::as_str),
                    mcp_url: mcp_url.as_deref().unwrap_or_default(),
                    instructions,
                };
                let launch = adapter.launch(&context).map_err(setup)?;
                let next_argv =
                    adapter.launch(&Context { continued: true, ..context }).map_err(setup)?.argv;
                env.insert("HOME".to_owned(), HOME.to_owned());
                env.extend(launch.env);
                files.extend(launch.files);
                (skills_dir, mounted) =
                    (task.skills_dir(&adapter.skills_dir), Some(&run_state.images()?.agents[name]));
                Driver::Process(Process {
                    argv: launch.argv,
                    next_argv,
                    preface: String::new(),
                    reads_messages: true,
                    events: Some(&adapter.events),
                })
            }
        };
        // The stand-in solves a task by its reference solution too.
        if let Some(harbor) = task.harbor.as_ref().filter(|_| {
            agent.kind == AgentKind::Oracle || (run_state.simulated && agent.model.is_some())
        }) {
            files.extend(under(SOLUTION_DIR, &harbor.solution));
            env.insert("DEBIAN_FRONTEND".to_owned(), "noninteractive".to_owned());
            env.extend(fill(&harbor.solution_env, &run_state.values));
        }
        env.extend(template::fill(&agent.env, &run_state.values));
        Ok(Self { driver, env, files, skills_dir, mounted })
    }
}

/// A Harbor solution that names its interpreter needs no shell to start it.
fn solution_argv(task: &Task, solution: &str) -> Vec<String> {
    let script = task.harbor.as_ref().and_then(|harbor| harbor.solution.get(SOLVE)?.content());
    match script {
        Some(script) if script.starts_with(b"#!") => vec![solution.to_owned()],
        _ => ["/bin/sh", "-c", RUN_SCRIPT, "sh", solution].map(str::to_owned).into(),
    }
}
