//! A running sandbox, wired to its session of the gateway.

use std::sync::Arc;
use std::time::Duration;

use runner_agents::{CA_FILE, Seat, sandbox_fault};
use runner_gateway::Session;
use runner_guest::mux::{Incoming, Stream};
use runner_guest::protocol::{OUTSIDE_ADDRESS, Program, Tunnel, receive, send};
use runner_sandbox::Captured;
use runner_sandbox::docker::{ContainerSpec, Engine};
use runner_spec::files::{Entry, FileTree};
use runner_spec::outcome::{ErrorKind, Fault};
use runner_spec::skill::Skill;
use runner_spec::task::Task;
use runner_spec::text::excerpt;
use tokio::io::AsyncWriteExt;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// The longest that a guest may take over anything but running a program.
const PATIENCE: Duration = Duration::from_secs(180);
const SCRIPT_OUTPUT_BYTES: u64 = 16 << 10;

/// What a sandbox holds when the agent starts, besides its image.
pub(crate) struct Furnishing<'a> {
    pub task: &'a Task,
    pub skills: &'a [Skill],
    pub skills_dir: &'a str,
    /// By absolute path.
    pub files: &'a FileTree,
}

pub(crate) struct Sandbox {
    pub seat: Seat,
    script_timeout: Duration,
    tunnels: TaskTracker,
}

/// Starts a sandbox, sets the task up in it, does `work`, and removes it however that went.
pub(crate) async fn within<T, F: Future<Output = Result<T, Fault>>>(
    engine: &Engine,
    spec: &ContainerSpec<'_>,
    session: &Arc<Session>,
    furnishing: &Furnishing<'_>,
    work: impl FnOnce(Sandbox) -> F,
) -> Result<T, Fault> {
    let container = engine.create(spec).await.map_err(sandbox_fault)?;
    let closed = CancellationToken::new();
    let mut result = async {
        let (channel, incoming) = patiently(container.start()).await?;
        let seat = Seat::new(channel, furnishing.task.user.uid(), furnishing.skills_dir);
        let sandbox = Sandbox {
            seat,
            script_timeout: spec.limits.script_timeout.0,
            tunnels: TaskTracker::new(),
        };
        tokio::spawn(serve_tunnels(
            incoming,
            Arc::clone(session),
            sandbox.tunnels.clone(),
            closed.clone(),
        ));
        sandbox.furnish(furnishing, session).await?;
        work(sandbox).await
    }
    .await;
    closed.cancel();
    if let (Err(fault), Some(stderr)) = (&mut result, container.stderr()) {
        fault.message = format!("{} ({})", fault.message, excerpt(&stderr, 400));
    }
    if let Err(error) = container.remove().await {
        tracing::warn!("{error}");
    }
    result
}

pub(crate) async fn patiently<T>(
    request: impl Future<Output = Result<T, runner_sandbox::Error>>,
) -> Result<T, Fault> {
    within_time(PATIENCE, request).await
}

async fn within_time<T>(
    time: Duration,
    request: impl Future<Output = Result<T, runner_sandbox::Error>>,
) -> Result<T, Fault> {
    match tokio::time::timeout(time, request).await {
        Ok(result) => result.map_err(sandbox_fault),
        Err(_) => Err(Fault::new(
            ErrorKind::Sandbox,
            format!("the sandbox did not answer for {} s", time.as_secs()),
        )),
    }
}

impl Sandbox {
    async fn furnish(&self, furnishing: &Furnishing<'_>, session: &Session) -> Result<(), Fault> {
        let Furnishing { task, skills, skills_dir, files } = *furnishing;
        let mut files = files.clone();
        files.insert(CA_FILE.to_owned(), Entry::text(session.gateway().ca_certificate()));
        for skill in skills {
            files.extend(
                skill
                    .tree()
                    .into_iter()
                    .map(|(path, entry)| (format!("{skills_dir}/{}/{path}", skill.name), entry)),
            );
        }
        patiently(self.seat.channel.prepare(task.user.uid(), &files)).await?;
        if let Some(setup) = &task.setup {
            let ran = self.script("-ec", setup).await?;
            if let Some(cause) = self.failure(&ran) {
                return Err(Fault::new(
                    ErrorKind::Setup,
                    format!("the task's setup failed: {cause}"),
                ));
            }
            // What the setup sent is not the agent's doing.
            session.take_network_record();
        }
        patiently(self.seat.channel.snapshot()).await
    }

    pub async fn script(&self, flags: &str, script: &str) -> Result<Captured, Fault> {
        let program = Program::Shell { flags: flags.to_owned(), script: script.to_owned() };
        let exec = self.seat.exec(program, Some(self.script_timeout), SCRIPT_OUTPUT_BYTES);
        within_time(self.script_timeout + PATIENCE, self.seat.channel.capture(exec, &[])).await
    }

    /// How a script failed, if it did.
    pub fn failure(&self, ran: &Captured) -> Option<String> {
        let output = excerpt(&ran.text(), 1000);
        match ran.exit.code {
            _ if ran.exit.timed_out => {
                Some(format!("it ran for over {} s", self.script_timeout.as_secs_f64()))
            }
            0 => None,
            code if output.is_empty() => Some(format!("exit {code}")),
            code => Some(format!("exit {code}: {output}")),
        }
    }

    /// Kills every process, and lets the gateway see out their connections. After this the evidence is still.
    pub async fn quiesce(&self) -> Result<(), Fault> {
        let killed = patiently(self.seat.channel.kill_all()).await;
        self.tunnels.close();
        let _ = tokio::time::timeout(Duration::from_secs(10), self.tunnels.wait()).await;
        killed.map_err(|fault| Fault { kind: ErrorKind::Sandbox, ..fault })
    }
}

async fn serve_tunnels(
    mut incoming: Incoming,
    session: Arc<Session>,
    tasks: TaskTracker,
    closed: CancellationToken,
) {
    while let Some(stream) = incoming.recv().await {
        tasks.spawn(
            closed.clone().run_until_cancelled_owned(serve_tunnel(stream, Arc::clone(&session))),
        );
    }
}

async fn serve_tunnel(mut stream: Stream, session: Arc<Session>) -> std::io::Result<()> {
    match receive(&mut stream).await? {
        (Tunnel::Gateway, _) => session.serve_gateway(stream).await,
        (Tunnel::Http, _) => session.serve_http(stream).await,
        (Tunnel::Https, _) => session.serve_https(stream).await,
        (Tunnel::Dns, query) => {
            if let Some(answer) = session.answer_dns(&query, OUTSIDE_ADDRESS) {
                send(&mut stream, &Tunnel::Dns, &answer).await?;
            }
            stream.shutdown().await?;
        }
    }
    Ok(())
}
