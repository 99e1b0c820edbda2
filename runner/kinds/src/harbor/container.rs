//! A Harbor task with what its image says, and how programs are run in it.

use runner_agents::Executor;
use runner_guest::protocol::Program;
use runner_model::lock::ImageDefaults;
use runner_model::outcome::Fault;
use runner_model::text::excerpt;
use runner_sandbox::Captured;
use runner_trial::Attempt;
use runner_trial::sandbox::{Sandbox, with_deadline};

use super::task::{Harbor, account, fill};

const ACCOUNTS_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub(super) struct Container<'a> {
    pub attempt: &'a Attempt<'a>,
    pub task: &'a Harbor,
    pub defaults: &'a ImageDefaults,
}

pub(super) fn shell(script: &str) -> Program {
    Program::Shell { flags: "-c".to_owned(), script: script.to_owned() }
}

/// The fault of a step of the set-up that ended as `ran`.
pub(super) fn failed(what: &str, ran: &Captured) -> Fault {
    Fault::setup(match ran.exit.timed_out {
        true => format!("{what}: it ran out of time"),
        false => format!("{what}: exit {}: {}", ran.exit.code, excerpt(&ran.text(), 600)),
    })
}

impl<'a> Container<'a> {
    pub fn new(attempt: &'a Attempt<'a>, task: &'a Harbor) -> Result<Self, Fault> {
        let defaults = &attempt.run_state.images()?.tasks[&attempt.task.id].base_image.defaults;
        Ok(Self { attempt, task, defaults })
    }

    pub fn workdir(self) -> &'a str {
        let named = self.task.workdir.as_deref().unwrap_or(&self.defaults.workdir);
        if named.is_empty() { "/" } else { named }
    }

    /// With no `user`, as the image's own.
    pub async fn executor(
        self,
        sandbox: &Sandbox,
        user: Option<&String>,
    ) -> Result<(Executor, u32), Fault> {
        let read = async |path| {
            let bytes = with_deadline(sandbox.executor.channel.read(path, ACCOUNTS_BYTES)).await?;
            Ok::<_, Fault>(String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned())
        };
        let user = user.unwrap_or(&self.defaults.user);
        let groups = if user.contains(':') { read("/etc/group").await? } else { String::new() };
        let mut account =
            account(user, &read("/etc/passwd").await?, &groups).map_err(Fault::setup)?;
        account.home = self.defaults.home.clone().unwrap_or(account.home);
        let env = fill(&self.task.env, &self.attempt.run_state.values);
        let mut executor = sandbox.executor.as_user(&account).with_env(env);
        executor.dir = self.workdir().to_owned();
        Ok((executor, account.uid))
    }
}
