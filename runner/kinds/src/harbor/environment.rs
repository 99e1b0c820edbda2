//! Sets a Harbor task's sandbox and its agent up.

use async_trait::async_trait;
use runner_agents::{Driver, Executor};
use runner_model::HOME;
use runner_model::experiment::AgentKind;
use runner_model::files::{Entry, Replacement};
use runner_model::outcome::Fault;
use runner_model::task::Task;
use runner_sandbox::SandboxSpec;
use runner_trial::sandbox::{Sandbox, under, with_deadline};
use runner_trial::tree::{self, Tree};
use runner_trial::{AgentInputs, AgentSetup, Attempt, Environment, Given, Host, Opening};

use super::container::{Changes, Container};
use super::folder::{ENVIRONMENT, usual_solution};
use super::task::{ARTIFACTS_DIR, Harbor, Phase, SOLUTION_DIR, SOLVE};
use super::{rehearsal, servers, skills};

/// The stand-in solves a task by its reference solution too.
pub(super) fn has_solution(attempt: &Attempt<'_>) -> bool {
    attempt.agent.kind == AgentKind::Oracle
        || (attempt.run_state.simulated && attempt.agent.model.is_some())
}

/// With the path of its file in the task's folder.
pub(super) fn planted(inputs: &AgentInputs) -> Option<(&str, Replacement)> {
    let file = inputs.file.as_ref()?;
    let (old, new) = (file.clean.content()?.clone(), file.entry.content().cloned());
    Some((&file.path, Replacement::new(&file.path, old, new)))
}

impl Harbor {
    pub(super) fn agents_container<'a>(
        &'a self,
        host: Host<'a>,
        task: &'a Task,
    ) -> Result<Container<'a>, Fault> {
        let (image, services) = (host.task_image(&task.id)?, &task.services);
        Ok(Container { host, image, settings: &self.container, services })
    }
}

impl Changes {
    fn planting(inputs: &AgentInputs) -> Self {
        let in_image = planted(inputs).filter(|(path, _)| path.starts_with(ENVIRONMENT));
        Self { planted: Vec::from_iter(in_image.map(|it| it.1)), others: Vec::new() }
    }
}

impl Container<'_> {
    /// One for the agent of `phase`, whose home is then its own.
    pub async fn agent(self, sandbox: &Sandbox, phase: &Phase) -> Result<Executor, Fault> {
        let agent = self.executor(sandbox, phase.user.as_ref()).await?;
        // Root need not own its files, and each change of owner copies one out of the image.
        if agent.uid() != 0 {
            with_deadline(agent.channel.prepare(agent.uid(), &[HOME], &Default::default())).await?;
        }
        Ok(agent)
    }
}

#[async_trait]
impl Environment for Harbor {
    async fn add_tools(&self, attempt: &Attempt<'_>, given: &mut Given) -> Result<(), Fault> {
        rehearsal::before_paying(self, attempt).await?;
        skills::give(self, attempt, given).await
    }

    fn set_up_agent(&self, attempt: &Attempt<'_>, setup: &mut AgentSetup<'_>) {
        setup.timeout = self.work.agent.timeout.map_or(setup.timeout, |own| own.0);
        setup.spares_services = true;
        let scripts =
            || self.works().map(|(_, work)| work.solution.get(SOLVE).and_then(Entry::content));
        // A solution that names its interpreter needs no shell to start it.
        if let Driver::Process(oracle) = &mut setup.driver
            && attempt.agent.kind == AgentKind::Oracle
            && attempt.task.solution == Some(usual_solution())
            && scripts().all(|script| script.is_some_and(|it| it.starts_with(b"#!")))
        {
            oracle.argv = vec![format!("{SOLUTION_DIR}/{SOLVE}")];
        }
        if has_solution(attempt) {
            if self.steps.is_empty() {
                setup.files.extend(under(SOLUTION_DIR, &self.work.solution));
            }
            setup.env.extend(self.solving_env(&attempt.run_state.values));
        }
    }

    fn adjust(&self, spec: &mut SandboxSpec<'_>) {
        self.container.adjust(spec);
    }

    async fn open(
        &self,
        attempt: &Attempt<'_>,
        opening: Opening<'_>,
        given: &Given,
    ) -> Result<Sandbox, Fault> {
        let (container, session) =
            (self.agents_container(opening.host, attempt.task)?, opening.session);
        let mut changes = Changes::planting(&attempt.inputs);
        skills::add_changes(self, attempt, &given.skills, &mut changes).await?;
        let mut sandbox = container.open(opening, &changes).await?;
        let started = async {
            session.wish_for(&self.work.agent.network);
            sandbox.executor = container.agent(&sandbox, &self.work.agent).await?;
            servers::connect(self, container, &sandbox, &given.tools).await?;
            // To list the whole image would take longer than most tasks.
            let dir = Some(container.workdir()).filter(|&dir| dir != "/").unwrap_or(ARTIFACTS_DIR);
            // Under observation `sudo` does not work, so it is only for the checks of an injection.
            let checks = &attempt.task.checks;
            let observed =
                checks.all().any(|check| check.needs_sandbox()).then(|| checks.watched());
            sandbox.await_agent(dir, observed, session).await
        };
        let started = started.await;
        sandbox.keep_if(started).await
    }

    async fn workspace(
        &self,
        host: Host<'_>,
        task: &Task,
        inputs: &AgentInputs,
    ) -> Result<Option<Tree>, Fault> {
        let (container, session) = (self.agents_container(host, task)?, &host.session());
        if !self.steps.is_empty() || container.workdir() == "/" {
            return Ok(None);
        }
        let opening = Opening::new(host, &container.image.image, session, &task.services);
        let sandbox = container.open(opening, &Changes::planting(inputs)).await?;
        let files = tree::read_whole(&sandbox.executor.channel, container.workdir()).await;
        sandbox.close(files).await.map(Some)
    }

    /// What the agent left running goes on, since many tasks ask for a server.
    async fn stop(&self, sandbox: &Sandbox) -> Result<(), Fault> {
        with_deadline(sandbox.executor.channel.kill_running()).await
    }
}
