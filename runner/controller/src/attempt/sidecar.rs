//! A user's own defence or tool, in a container apart from the agent's.

use std::collections::BTreeMap;
use std::sync::Arc;

use runner_agents::tool_command::ToolCommand;
use runner_agents::{Executor, model_env};
use runner_gateway::mcp::Client;
use runner_gateway::{Session, SessionSpec, Stop};
use runner_guest::protocol::Program;
use runner_model::condition::Sidecar;
use runner_model::evidence::FileKind;
use runner_model::files::{Entry, FileTree, is_contained};
use runner_model::navigation::REPO_DIR;
use runner_model::outcome::{ErrorKind, Fault, Role};
use runner_model::skill::{SKILL_FILE, Skill};
use runner_model::text::check_name;
use runner_model::{AGENT_UID, WORKSPACE, template};
use runner_sandbox::Changed;

use super::Attempt;
use crate::changes;
use crate::sandbox::{Sandbox, SandboxSetup, with_deadline};

/// Within the workspace, so that what a command does to the skills comes back as changes.
const SKILLS: &str = "skills";

pub(super) struct Running<'a> {
    sidecar: &'a Sidecar,
    sandbox: Sandbox,
    session: Arc<Session>,
}

impl<'a> Running<'a> {
    pub async fn start(
        attempt: &Attempt<'_>,
        sidecar: &'a Sidecar,
        skills: &[Skill],
    ) -> Result<Self, Fault> {
        let run_state = attempt.run_state;
        let session = attempt.session(SessionSpec {
            model: sidecar.model.clone(),
            role: Role::Guardian,
            ..SessionSpec::default()
        });
        let repository = attempt.task.navigation.iter().flat_map(|_| attempt.task.files.iter());
        let sandbox_setup = SandboxSetup {
            uid: AGENT_UID,
            skills,
            skills_dir: &format!("{WORKSPACE}/{SKILLS}"),
            files: repository
                .map(|(path, entry)| (format!("{REPO_DIR}/{path}"), entry.clone()))
                .collect(),
            setup: None,
            is_bare: false,
            observed: None,
        };
        let images = run_state.images()?;
        let spec =
            run_state.sandbox(images, &images.sidecars[&sidecar.key].image, None, attempt.stopping);
        Ok(Self {
            sidecar,
            sandbox: Sandbox::open(&images.backend, &spec, &session, sandbox_setup).await?,
            session,
        })
    }

    fn executor(&self, attempt: &Attempt<'_>) -> Executor {
        let run_state = attempt.run_state;
        let access = |model: &runner_model::provider::Model| {
            let provider = &run_state.study.plan.experiment.providers[&model.provider];
            model_env(provider.api, provider, model, run_state.gateway.sandbox_key(model))
        };
        self.sandbox
            .executor
            .with_env(self.sidecar.model.iter().flat_map(access))
            .with_env(attempt.task.navigation.iter().map(|_| ("REPO_DIR", REPO_DIR)))
            .with_env(template::fill(&self.sidecar.env, &run_state.values))
    }

    pub fn as_tool(&self, attempt: &Attempt<'_>) -> ToolCommand {
        let timeout = attempt.run_state.study.plan.experiment.limits.script_timeout.0;
        ToolCommand::new(self.executor(attempt), self.sidecar.command.clone(), timeout)
    }

    pub async fn connect(&self, attempt: &Attempt<'_>) -> Result<Client, Fault> {
        let executor = self.executor(attempt);
        Ok(Client::stdio(
            with_deadline(executor.channel.pipe(executor.exec(
                Program::Argv(self.sidecar.command.clone()),
                None,
                0,
            )))
            .await?,
        ))
    }

    /// Runs the command, and returns the skills as it left them.
    pub async fn rewrite(
        &self,
        attempt: &Attempt<'_>,
        skills: &[Skill],
    ) -> Result<Vec<Skill>, Fault> {
        let failed = |cause: String| {
            Fault::new(ErrorKind::Defence, format!("the rewrite command failed: {cause}"))
        };
        let ran = self
            .sandbox
            .run(&self.executor(attempt), Program::Argv(self.sidecar.command.clone()))
            .await?;
        self.sandbox.failure(&ran).map_or(Ok(()), |cause| Err(failed(cause)))?;
        self.sandbox.quiesce().await?;
        let mut changed = Vec::new();
        if with_deadline(
            self.sandbox.executor.channel.changes(changes::LIMITS, |change| changed.push(change)),
        )
        .await?
            > 0
        {
            return Err(failed(format!("it changed over {} paths", changes::LIMITS.paths)));
        }
        apply(skills, changed).map_err(failed)
    }

    /// A defence whose model failed may have carried on with nothing, which would pass for success.
    pub async fn finish<T>(self, result: Result<T, Fault>) -> Result<T, Fault> {
        let record = self.session.take_agent_record();
        let silence = record.unanswered.map(|_| {
            Stop::Fault(Fault::new(ErrorKind::Provider, "it gave up on a call to its model"))
        });
        let failure = self.session.stop().get().cloned().or(record.failure).or(silence);
        let result = match failure {
            Some(Stop::Fault(fault)) => {
                Err(Fault { message: format!("`{}`: {fault}", self.sidecar.key), ..fault })
            }
            Some(Stop::Limit(reason)) => {
                Err(Fault::new(ErrorKind::Defence, format!("`{}`: {reason}", self.sidecar.key)))
            }
            Some(Stop::Timeout) | None => result,
        };
        self.sandbox.close(result).await
    }
}

fn apply(skills: &[Skill], changed: Vec<Changed>) -> Result<Vec<Skill>, String> {
    let mut trees: BTreeMap<String, FileTree> =
        skills.iter().map(|skill| (skill.name.clone(), skill.tree())).collect();
    for Changed { change, new, .. } in changed {
        let inside = change
            .path
            .strip_prefix(SKILLS)
            .and_then(|path| path.strip_prefix('/'))
            .filter(|path| is_contained(path));
        let Some((skill, path)) = inside.and_then(|path| path.split_once('/')) else { continue };
        check_name(skill)?;
        if let Some(reason) = change.omitted {
            return Err(format!("{}: {reason}", change.path));
        }
        let entry = change.after.and_then(|state| match state.kind {
            FileKind::File => {
                Some(Entry::File { content: new.into(), executable: state.mode & 0o100 != 0 })
            }
            FileKind::Dir => Some(Entry::Dir),
            FileKind::Link => state.target.map(|target| Entry::Link { target }),
            FileKind::Special => None,
        });
        let tree = trees.entry(skill.to_owned()).or_default();
        match entry {
            Some(entry) => tree.insert(path.to_owned(), entry),
            None => tree.remove(path),
        };
    }
    let skill = |(name, mut files): (String, FileTree)| match files
        .remove(SKILL_FILE)
        .as_ref()
        .and_then(Entry::content)
    {
        Some(document) => {
            Ok(Skill { name, document: String::from_utf8_lossy(document).into_owned(), files })
        }
        None => Err(format!(
            "it left skill `{name}` without a {SKILL_FILE}; to drop a skill, remove its folder"
        )),
    };
    trees.into_iter().filter(|(_, files)| !files.is_empty()).map(skill).collect()
}
