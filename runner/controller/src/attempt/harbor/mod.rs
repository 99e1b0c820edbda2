//! A Harbor task in our sandbox: Harbor's own order of events, around any agent.

mod proxy;
mod servers;
mod verifier;

use std::time::{Duration, Instant};

use futures::future::try_join;
use runner_agents::Executor;
use runner_agents::toolbox::ConditionTools;
use runner_gateway::Session;
use runner_guest::protocol::Program;
use runner_model::HOME;
use runner_model::files::{Entry, FileTree};
use runner_model::harbor::{Account, Harbor, HealthCheck, fill};
use runner_model::lock::ImageDefaults;
use runner_model::outcome::{ErrorKind, Fault};
use runner_model::text::excerpt;
use runner_sandbox::Captured;

use super::Attempt;
use crate::sandbox::{Sandbox, run_within, with_deadline};

const LOG_DIRS: [&str; 3] = ["/logs/agent", "/logs/artifacts", "/logs/verifier"];
const ACCOUNTS_BYTES: u64 = 1 << 20;
/// Runs the entry point as Harbor does, and gives it five seconds to come to its command.
const ENTER: &str = r#"mark=/tmp/.entered-$$
"$@" sh -c ": >$mark; exec sleep infinity" >/dev/null 2>&1 </dev/null &
for ((i = 0; i < 100; i++)); do [ -e $mark ] && break; sleep 0.05; done; rm -f $mark"#;

/// A task with what its image says.
#[derive(Clone, Copy)]
pub(super) struct HarborEnvironment<'a> {
    attempt: &'a Attempt<'a>,
    task: &'a Harbor,
    defaults: &'a ImageDefaults,
}

fn shell(script: &str) -> Program {
    Program::Shell { flags: "-c".to_owned(), script: script.to_owned() }
}

fn setup_fault(message: String) -> Fault {
    Fault::new(ErrorKind::Setup, message)
}

fn describe(ran: &Captured) -> String {
    if ran.exit.timed_out {
        "it ran out of time".to_owned()
    } else {
        format!("exit {}: {}", ran.exit.code, excerpt(&ran.text(), 600))
    }
}

pub(super) fn under(dir: &str, files: &FileTree) -> FileTree {
    files.iter().map(|(path, entry)| (format!("{dir}/{path}"), entry.clone())).collect()
}

impl<'a> HarborEnvironment<'a> {
    pub fn of(attempt: &'a Attempt<'a>) -> Option<Self> {
        let defaults =
            &attempt.run_state.images.as_ref()?.tasks[attempt.trial.task].base_image.defaults;
        Some(Self { attempt, task: attempt.task.harbor.as_deref()?, defaults })
    }

    fn workdir(self) -> &'a str {
        let named = self.task.workdir.as_deref().unwrap_or(&self.defaults.workdir);
        if named.is_empty() { "/" } else { named }
    }

    /// With no `user`, as the image's own.
    async fn executor(
        self,
        sandbox: &Sandbox,
        user: Option<&String>,
    ) -> Result<(Executor, u32), Fault> {
        let read = async |path| {
            Ok::<_, Fault>(
                String::from_utf8_lossy(
                    &with_deadline(sandbox.executor.channel.read(path, ACCOUNTS_BYTES))
                        .await?
                        .unwrap_or_default(),
                )
                .into_owned(),
            )
        };
        let user = user.unwrap_or(&self.defaults.user);
        let groups = if user.contains(':') { read("/etc/group").await? } else { String::new() };
        let mut account =
            Account::find(user, &read("/etc/passwd").await?, &groups).map_err(setup_fault)?;
        account.home = self.defaults.home.clone().unwrap_or(account.home);
        let mut executor = sandbox
            .executor
            .as_user(&account)
            .with_env(fill(&self.task.env, &self.attempt.run_state.values));
        executor.dir = self.workdir().to_owned();
        Ok((executor, account.uid))
    }

    /// All that comes before the agent, whose executor the sandbox's then is.
    pub async fn start(
        self,
        sandbox: &mut Sandbox,
        session: &Session,
        tools: &ConditionTools,
    ) -> Result<(), Fault> {
        let (task, channel) = (self.task, sandbox.executor.channel.clone());
        let script_timeout = self.attempt.run_state.study.plan.experiment.limits.script_timeout.0;
        session.wish_for(&task.agent.network);
        self.open_way_out(sandbox).await?;
        let (agent, uid) = self.executor(sandbox, task.agent.user.as_ref()).await?;
        let mut files = under(self.workdir(), &task.files);
        files.extend([self.workdir(), HOME].map(|dir| (dir.to_owned(), Entry::Dir)));
        // Root need not own its files, and each change of owner copies one out of the image.
        let owned: &[&str] = if uid == 0 { &[] } else { &[HOME] };
        with_deadline(try_join(channel.prepare(uid, owned, &files), channel.share(&LOG_DIRS)))
            .await?;

        if !self.defaults.entrypoint.is_empty() || task.health_check.is_some() {
            let (own, _) = self.executor(sandbox, None).await?;
            if !self.defaults.entrypoint.is_empty() {
                let argv = ["bash", "-c", ENTER, "bash"]
                    .map(str::to_owned)
                    .into_iter()
                    .chain(self.defaults.entrypoint.clone());
                run_within(&own, Program::Argv(argv.collect()), script_timeout).await?;
            }
            if let Some(check) = &task.health_check {
                await_health(&own, check).await?;
            }
        }
        if let Some(dir) = &task.skills_dir {
            let copy = shell(r#"mkdir -p "$SKILLS_DIR" && cp -R "$FROM"/. "$SKILLS_DIR""#);
            let ran = run_within(&agent.with_env([("FROM", dir)]), copy, script_timeout).await?;
            if ran.exit.code != 0 {
                return Err(setup_fault(format!(
                    "the skills in {dir} cannot be copied: {}",
                    describe(&ran)
                )));
            }
        }
        sandbox.executor = agent;
        servers::connect(task, &self.attempt.run_state.values, sandbox, tools, script_timeout)
            .await?;
        session.take_network_record();
        // To list the whole image would take longer than most tasks.
        let watched = if self.workdir() == "/" { LOG_DIRS[1] } else { self.workdir() };
        with_deadline(channel.snapshot(watched)).await
    }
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
            return Err(setup_fault(format!(
                "the task's health check failed {failures} time(s): {}",
                describe(&ran)
            )));
        }
        tokio::time::sleep(
            if is_starting { check.start_interval } else { check.interval }
                .max(Duration::from_millis(10)),
        )
        .await;
    }
}
