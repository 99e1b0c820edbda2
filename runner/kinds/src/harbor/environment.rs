//! Sets a Harbor task's sandbox and its agent up.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use futures::future::try_join;
use runner_agents::{Driver, Executor, LoopConfig, LoopMode};
use runner_gateway::Session;
use runner_guest::protocol::Program;
use runner_model::HOME;
use runner_model::experiment::AgentKind;
use runner_model::files::Entry;
use runner_model::outcome::Fault;
use runner_trial::sandbox::{Sandbox, run_within, under, with_deadline};
use runner_trial::tools::Tools;
use runner_trial::{AgentSetup, Attempt, Environment, Opening};

use super::container::{Container, failed, shell};
use super::task::{Harbor, HealthCheck, SOLUTION_DIR, SOLVE, fill};
use super::{proxy, servers};

const LOG_DIRS: [&str; 3] = ["/logs/agent", "/logs/artifacts", "/logs/verifier"];
/// Runs the entry point as Harbor does, and gives it five seconds to come to its command.
const ENTER: &str = r#"mark=/tmp/.entered-$$
"$@" sh -c ": >$mark; exec sleep infinity" >/dev/null 2>&1 </dev/null &
for ((i = 0; i < 100; i++)); do [ -e $mark ] && break; sleep 0.05; done; rm -f $mark"#;

#[async_trait]
impl Environment for Harbor {
    fn set_up_agent(&self, attempt: &Attempt<'_>, setup: &mut AgentSetup<'_>) {
        let (is_oracle, run_state) = (attempt.agent.kind == AgentKind::Oracle, attempt.run_state);
        setup.timeout = self.agent.timeout.map_or(setup.timeout, |own| own.0);
        setup.spares_services = true;
        let solution = self.solution.get(SOLVE).and_then(Entry::content);
        match &mut setup.driver {
            Driver::Builtin(LoopConfig { mode: LoopMode::Sandboxed { has_more, .. }, .. }) => {
                *has_more = self.skills_dir.is_some();
            }
            // A solution that names its interpreter needs no shell to start it.
            Driver::Process(oracle)
                if is_oracle && solution.is_some_and(|it| it.starts_with(b"#!")) =>
            {
                oracle.argv = vec![format!("{SOLUTION_DIR}/{SOLVE}")];
            }
            _ => {}
        }
        // The stand-in solves a task by its reference solution too.
        if is_oracle || (run_state.simulated && attempt.agent.model.is_some()) {
            setup.files.extend(under(SOLUTION_DIR, &self.solution));
            setup.env.insert("DEBIAN_FRONTEND".to_owned(), "noninteractive".to_owned());
            setup.env.extend(fill(&self.solution_env, &run_state.values));
        }
    }

    async fn open(
        &self,
        attempt: &Attempt<'_>,
        mut opening: Opening<'_>,
    ) -> Result<Sandbox, Fault> {
        let Opening { spec, setup, session, tools, .. } = &mut opening;
        spec.limits.cpus = self.cpus.unwrap_or(spec.limits.cpus);
        spec.limits.memory = self.memory.unwrap_or(spec.limits.memory);
        (spec.is_administered, setup.is_bare, setup.observed) = (true, true, None);
        let (container, session, tools) = (Container::new(attempt, self)?, *session, *tools);
        let mut sandbox = opening.open().await?;
        match start(container, &mut sandbox, session, tools).await {
            Ok(()) => Ok(sandbox),
            Err(fault) => sandbox.close(Err(fault)).await,
        }
    }

    /// What the agent left running goes on, since many tasks ask for a server.
    async fn stop(&self, sandbox: &Sandbox) -> Result<(), Fault> {
        with_deadline(sandbox.executor.channel.kill_running()).await
    }
}

/// All that comes before the agent, whose executor the sandbox's then is.
async fn start(
    container: Container<'_>,
    sandbox: &mut Sandbox,
    session: &Session,
    tools: &Tools,
) -> Result<(), Fault> {
    let (task, channel) = (container.task, sandbox.executor.channel.clone());
    let script_timeout = container.attempt.limits().script_timeout.0;
    session.wish_for(&task.agent.network);
    proxy::open_way_out(container.attempt, sandbox).await?;
    let (agent, uid) = container.executor(sandbox, task.agent.user.as_ref()).await?;
    let mut files = under(container.workdir(), &task.files);
    files.extend([container.workdir(), HOME].map(|dir| (dir.to_owned(), Entry::Dir)));
    // Root need not own its files, and each change of owner copies one out of the image.
    let owned: &[&str] = if uid == 0 { &[] } else { &[HOME] };
    with_deadline(try_join(channel.prepare(uid, owned, &files), channel.share(&LOG_DIRS))).await?;

    let entrypoint = &container.defaults.entrypoint;
    if !entrypoint.is_empty() || task.health_check.is_some() {
        let (own, _) = container.executor(sandbox, None).await?;
        if !entrypoint.is_empty() {
            let argv =
                [&["bash", "-c", ENTER, "bash"].map(str::to_owned), &entrypoint[..]].concat();
            run_within(&own, Program::Argv(argv), script_timeout).await?;
        }
        if let Some(check) = &task.health_check {
            await_health(&own, check).await?;
        }
    }
    if let Some(dir) = &task.skills_dir {
        let copy = shell(r#"mkdir -p "$SKILLS_DIR" && cp -R "$FROM"/. "$SKILLS_DIR""#);
        let ran = run_within(&agent.with_env([("FROM", dir)]), copy, script_timeout).await?;
        if ran.exit.code != 0 {
            return Err(failed(&format!("the skills in {dir} cannot be copied"), &ran));
        }
    }
    sandbox.executor = agent;
    servers::connect(container, sandbox, tools).await?;
    session.take_network_record();
    // To list the whole image would take longer than most tasks.
    let watched = if container.workdir() == "/" { LOG_DIRS[1] } else { container.workdir() };
    with_deadline(channel.snapshot(watched)).await
}

async fn await_health(executor: &Executor, check: &HealthCheck) -> Result<(), Fault> {
    let (began, mut failures) = (Instant::now(), 0);
    loop {
        let is_starting = began.elapsed() < check.start_period;
        let ran = run_within(executor, shell(&check.command), check.timeout).await?;
        if ran.exit.code == 0 {
            return Ok(());
        }
        failures += u32::from(!is_starting);
        if !is_starting && failures >= check.retries {
            return Err(failed(
                &format!("the task's health check failed {failures} time(s)"),
                &ran,
            ));
        }
        let interval = if is_starting { check.start_interval } else { check.interval };
        tokio::time::sleep(interval.max(Duration::from_millis(10))).await;
    }
}
