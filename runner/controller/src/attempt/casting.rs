//! Turns a manifest's agent into something that can be started in a sandbox.

use std::collections::BTreeMap;

use runner_agents::adapter::{Context, Launch};
use runner_agents::{Brief, DEFAULT_SKILLS_DIR, Driver, gateway_url, model_env};
use runner_sandbox::docker::Volume;
use runner_spec::HOME;
use runner_spec::experiment::{Agent, AgentKind};
use runner_spec::files::FileTree;
use runner_spec::outcome::{ErrorKind, Fault};
use runner_spec::skill::Skill;

use crate::run::Stage;

pub(super) struct Cast<'a> {
    pub driver: Driver<'a>,
    pub env: BTreeMap<String, String>,
    pub files: FileTree,
    pub skills_dir: String,
    pub volume: Option<&'a Volume>,
}

impl<'a> Cast<'a> {
    pub fn new(stage: &'a Stage, agent: &'a Agent, skills: &'a [Skill]) -> Result<Self, Fault> {
        let setup = |message: String| Fault::new(ErrorKind::Setup, message);
        let access = agent.model.as_ref().map(|model| {
            (
                model,
                &stage.study.plan.experiment.providers[&model.provider],
                stage.gateway.sandbox_key(model),
            )
        });
        let required = || access.ok_or_else(|| setup("this agent needs a model".to_owned()));

        let mut env: BTreeMap<String, String> = access
            .iter()
            .flat_map(|(model, provider, key)| model_env(provider, model, key))
            .collect();
        let (mut files, mut volume) = (FileTree::new(), None);
        let mut skills_dir = format!("{HOME}/{DEFAULT_SKILLS_DIR}");
        let driver = match &agent.kind {
            AgentKind::Builtin => Driver::Builtin(Brief {
                model: required()?.0,
                skills,
                skills_dir: skills_dir.clone(),
            }),
            AgentKind::Command(argv) => Driver::Process { argv: argv.clone(), events: None },
            AgentKind::Cli { adapter: name, output_format } => {
                let ((model, provider, key), adapter) =
                    (required()?, &stage.study.recipes[name].adapter);
                let output_format = output_format
                    .as_ref()
                    .or(adapter.output_formats.first())
                    .map_or("", String::as_str);
                let context = Context {
                    model: &model.id,
                    api: provider.api,
                    gateway_url: &gateway_url(),
                    key,
                    output_format,
                };
                let launch: Launch = adapter.launch(&context).map_err(setup)?;
                env.extend(launch.env);
                (files, volume) = (launch.files, Some(&stage.agents[name].volume));
                skills_dir = format!("{HOME}/{}", adapter.skills_dir);
                Driver::Process { argv: launch.argv, events: Some(&adapter.events) }
            }
        };
        env.extend(agent.env.clone());
        Ok(Self { driver, env, files, skills_dir, volume })
    }
}
