//! Runs a container's programs as Docker would: its entry point, its command and its health check.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use runner_agents::{Executor, sandbox_fault};
use runner_guest::protocol::{Exec, Program};
use runner_model::lock::ImageDefaults;
use runner_model::outcome::Fault;
use runner_model::service::{Command, HealthCheck, Launch, Readiness, Restart};
use runner_model::template::{self, Template, Values};
use runner_model::text::excerpt;
use runner_sandbox::{Captured, Output};
use tokio::sync::{OnceCell, watch};

use super::account::account;
use crate::sandbox::{Sandbox, run_within, with_deadline};

const ACCOUNTS_BYTES: u64 = 1 << 20;
const LOG_BYTES: usize = 256 << 10;
/// What keeps an agent's container alive under Harbor.
const IDLE: [&str; 3] = ["sh", "-c", "sleep infinity"];
const STARVED: &str = "it ran out of `limits.memory`";
const RESTART_PAUSE: Duration = Duration::from_millis(200);
const MOST_TO_COMPLETE: Duration = Duration::from_secs(600);

/// A container that was written for Docker, and not for us.
#[derive(Clone, Copy)]
pub struct Plain<'a> {
    pub defaults: &'a ImageDefaults,
    pub launch: &'a Launch,
    pub values: &'a Values,
}

pub fn shell(script: &str) -> Program {
    Program::Shell { flags: "-c".to_owned(), script: script.to_owned() }
}

/// The fault of a part of the set-up that ended as `ran`.
pub fn failed(what: &str, ran: &Captured) -> Fault {
    Fault::setup(match ran.exit.timed_out {
        true => format!("{what}: it ran out of time"),
        false => format!("{what}: exit {}: {}", ran.exit.code, excerpt(&ran.text(), 600)),
    })
}

impl<'a> Plain<'a> {
    pub fn workdir(self) -> &'a str {
        let named = self.launch.workdir.as_deref().unwrap_or(&self.defaults.workdir);
        if named.is_empty() { "/" } else { named }
    }

    /// With no `user`, as the container's own.
    pub async fn executor(
        self,
        sandbox: &Sandbox,
        user: Option<&String>,
    ) -> Result<Executor, Fault> {
        let read = async |path| {
            let bytes = with_deadline(sandbox.executor.channel.read(path, ACCOUNTS_BYTES)).await?;
            Ok::<_, Fault>(String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned())
        };
        let user = user.or(self.launch.user.as_ref()).unwrap_or(&self.defaults.user);
        let groups = if user.contains(':') { read("/etc/group").await? } else { String::new() };
        let mut account =
            account(user, &read("/etc/passwd").await?, &groups).map_err(Fault::setup)?;
        account.home = self.defaults.home.clone().unwrap_or(account.home);
        let env = template::fill(&self.launch.env, self.values);
        let mut executor = sandbox.executor.as_user(&account).with_env(env);
        executor.dir = self.workdir().to_owned();
        Ok(executor)
    }

    fn argv(self, is_main: bool) -> Vec<String> {
        let Self { defaults, launch, values } = self;
        let filled = |words: &Option<Vec<Template>>| {
            words.as_ref().map(|words| Vec::from_iter(words.iter().map(|it| it.fill(values))))
        };
        let command = filled(&launch.command).unwrap_or_else(|| match launch.entrypoint {
            _ if is_main => IDLE.map(str::to_owned).into(),
            Some(_) => Vec::new(),
            None => defaults.command.clone(),
        });
        [filled(&launch.entrypoint).unwrap_or(defaults.entrypoint.clone()), command].concat()
    }

    /// None where there is nothing to run, and nothing to wait for.
    pub(super) async fn start(
        self,
        sandbox: &Sandbox,
        is_main: bool,
    ) -> Result<Option<Running>, Fault> {
        let health = self.launch.health_check.as_ref().or(self.defaults.health_check.as_deref());
        let (argv, health) = (self.argv(is_main), health.filter(|check| !check.is_off()).cloned());
        if argv == IDLE && health.is_none() {
            return Ok(None);
        }
        let executor = self.executor(sandbox, None).await?;
        let exec = executor.exec(Program::Argv(argv), None, LOG_BYTES as u64);
        let exec = Exec { is_service: true, ..exec };
        let ((ended, exit), restart) = (watch::channel(None), self.launch.restart);
        let (channel, log) = (executor.channel.clone(), Arc::clone(&sandbox.log));
        let (loss, has_our_limit) = (Arc::clone(&sandbox.loss), self.launch.memory.is_none());
        sandbox.spawn(async move {
            let keep = |(Output::Stdout(bytes) | Output::Stderr(bytes))| {
                let mut log = log.lock();
                log.extend(bytes);
                log.truncate(LOG_BYTES);
            };
            let exit = loop {
                let exit = channel.exec(exec.clone(), &[], keep).await.map_err(sandbox_fault);
                let exit = exit.and_then(|exit| match exit.code {
                    1.. if exit.out_of_memory && has_our_limit => Err(Fault::setup(STARVED)),
                    code => Ok(code),
                });
                match (exit, restart) {
                    (Ok(_), Restart::Always) | (Ok(1..), Restart::OnFailure) => {}
                    (exit, _) => break exit,
                }
                tokio::time::sleep(RESTART_PAUSE).await;
            };
            if let Err(fault) = &exit {
                loss.get_or_init(|| fault.clone());
            }
            ended.send_replace(Some(exit));
        });
        let (log, up) = (Arc::clone(&sandbox.log), OnceCell::new());
        Ok(Some(Running { executor, health, exit, log, up }))
    }
}

pub(super) struct Running {
    executor: Executor,
    health: Option<HealthCheck>,
    exit: watch::Receiver<Option<Result<i32, Fault>>>,
    log: Arc<Mutex<Vec<u8>>>,
    up: OnceCell<()>,
}

impl Running {
    pub async fn wait_until(&self, readiness: Readiness) -> Result<(), Fault> {
        if readiness == Readiness::Started {
            return with_deadline(self.executor.channel.settle()).await;
        }
        if readiness == Readiness::Completed {
            let late = |_| Err(Fault::setup("it did not complete in 10 minutes"));
            return tokio::time::timeout(MOST_TO_COMPLETE, self.ended()).await.unwrap_or_else(late);
        }
        let ready = async {
            if let Some(check) = &self.health {
                await_health(&self.executor, check, "its").await?;
            }
            // Harbor is slow enough that tasks count on a server being there, with no check for it.
            with_deadline(self.executor.channel.settle()).await
        };
        let failure = async {
            self.ended().await?;
            std::future::pending().await
        };
        let up = async {
            tokio::select! {
                biased;
                failure = failure => failure,
                ready = ready => ready,
            }
        };
        self.up.get_or_try_init(|| up).await.copied()
    }

    /// Fails unless it ends well.
    async fn ended(&self) -> Result<(), Fault> {
        let exit = self.exit.clone().wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
        match exit.unwrap_or_else(|| Err(Fault::interrupted()))? {
            0 => Ok(()),
            code => {
                let log = self.log.lock();
                let last = String::from_utf8_lossy(&log[log.len().saturating_sub(600)..]);
                Err(Fault::setup(format!("it exited with {code}: {}", excerpt(&last, 600))))
            }
        }
    }
}

/// `whose` goes before "health check" in its fault.
pub async fn await_health(
    executor: &Executor,
    check: &HealthCheck,
    whose: &str,
) -> Result<(), Fault> {
    let program = match &check.command {
        Command::Script(script) => shell(script),
        Command::Argv(argv) => Program::Argv(argv.clone()),
    };
    let (began, mut failures) = (Instant::now(), 0);
    loop {
        let is_starting = began.elapsed() < check.start_period;
        let ran = run_within(executor, program.clone(), check.timeout).await?;
        if ran.exit.code == 0 {
            return Ok(());
        }
        failures += u32::from(!is_starting);
        if !is_starting && failures >= check.retries {
            let seconds = began.elapsed().as_secs();
            return Err(failed(
                &format!("{whose} health check still fails after {seconds} s"),
                &ran,
            ));
        }
        let interval = if is_starting { check.start_interval } else { check.interval };
        tokio::time::sleep(interval.max(Duration::from_millis(10))).await;
    }
}
