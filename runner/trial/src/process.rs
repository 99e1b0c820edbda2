//! A user's program in its sandbox, which is given a line and prints one.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use runner_agents::sandbox_fault;
use runner_gateway::Session;
use runner_guest::protocol::{Exit, Program};
use runner_model::outcome::{ErrorKind, Fault};
use runner_sandbox::Output;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::{mpsc, oneshot};

use crate::sandbox::with_deadline;
use crate::{Attempt, RunningSidecar};

/// Of one line, and of the lines that nobody has asked for.
const MOST_LINE_BYTES: usize = 64 << 20;
const MOST_UNREAD_LINES: usize = 4;
const STDERR_IN_FAULT: usize = 600;
const TICK: Duration = Duration::from_millis(100);

pub struct Process {
    /// Its own.
    session: Arc<Session>,
    timeout: Duration,
    /// Of its failures.
    error: ErrorKind,
    stdin: Box<dyn AsyncWrite + Send + Unpin>,
    lines: mpsc::Receiver<Vec<u8>>,
    exit: Option<oneshot::Receiver<Result<Exit, Fault>>>,
    /// The end of it.
    pub stderr: Arc<Mutex<Vec<u8>>>,
}

impl Process {
    pub async fn start(
        attempt: &Attempt<'_>,
        running: &RunningSidecar,
        argv: &[String],
    ) -> Result<Self, Fault> {
        let (sandbox, stderr_cap) = (&running.sandbox, attempt.limits().output.0);
        let (line_sender, lines) = mpsc::channel(MOST_UNREAD_LINES);
        let (stderr, mut line) = (Arc::<Mutex<Vec<u8>>>::default(), Vec::new());
        let log = Arc::clone(&stderr);
        let on_output = move |output| match output {
            Output::Stderr(bytes) => {
                let mut log = log.lock();
                log.extend(bytes);
                let excess = log.len().saturating_sub(stderr_cap as usize);
                log.drain(..excess);
            }
            Output::Stdout(bytes) => {
                for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
                    line.extend(piece);
                    if piece.ends_with(b"\n") || line.len() > MOST_LINE_BYTES {
                        let whole = std::mem::take(&mut line).trim_ascii().to_vec();
                        let _ = whole.is_empty() || line_sender.try_send(whole).is_ok();
                    }
                }
            }
        };
        // Python would otherwise keep each answer in its buffer.
        let executor = sandbox.executor.with_env([("PYTHONUNBUFFERED", "1")]);
        let exec = executor.exec(Program::Argv(argv.to_vec()), None, u64::MAX);
        let (stdin, following) = with_deadline(executor.channel.converse(exec, on_output)).await?;
        let (exit_sender, exit) = oneshot::channel();
        sandbox
            .spawn(async move { drop(exit_sender.send(following.await.map_err(sandbox_fault))) });
        let (session, timeout) = (Arc::clone(&running.session), attempt.limits().script_timeout.0);
        Ok(Self {
            session,
            timeout,
            error: running.error,
            stdin: Box::new(stdin),
            lines,
            exit: Some(exit),
            stderr,
        })
    }

    /// `what` is for the message where it gives no answer in time.
    pub async fn ask(&mut self, what: &str, line: &[u8]) -> Result<Vec<u8>, Fault> {
        let (session, timeout, error) = (Arc::clone(&self.session), self.timeout, self.error);
        let (mut asking, mut left) = (std::pin::pin!(self.exchange(line)), timeout);
        loop {
            match tokio::time::timeout(TICK, &mut asking).await {
                Ok(answer) => return answer,
                // Its model's time is not its own, and the gateway sees to a provider that stalls.
                Err(_) if session.is_calling() => {}
                Err(_) if left > TICK => left -= TICK,
                Err(_) => break,
            }
        }
        let seconds = timeout.as_secs_f64();
        let cause = format!(
            "it did not answer {what} in {seconds} s; it has to print one line for each that it reads, and flush it"
        );
        Err(Fault::new(error, cause))
    }

    async fn exchange(&mut self, line: &[u8]) -> Result<Vec<u8>, Fault> {
        // It would be taken for the answer to this event, and every later answer would be one late.
        if let Ok(stray) = self.lines.try_recv() {
            let stray = runner_model::text::excerpt(&String::from_utf8_lossy(&stray), 200);
            let cause =
                format!("it printed `{stray}` unasked; print anything but answers to stderr");
            return Err(Fault::new(self.error, cause));
        }
        let Self { stdin, lines, .. } = self;
        let writing = async {
            // If it has ended, its exit says more than this would.
            let _ = stdin.write_all(line).await.and(stdin.flush().await);
            std::future::pending().await
        };
        let answer = tokio::select! {
            answer = lines.recv() => answer,
            never = writing => never,
        };
        match answer {
            Some(answer) => Ok(answer),
            None => Err(self.ending().await),
        }
    }

    async fn ending(&mut self) -> Fault {
        let exit = match self.exit.take() {
            Some(exit) => exit.await.ok(),
            None => None,
        };
        let how = match exit {
            Some(Err(fault)) => return fault,
            Some(Ok(Exit { out_of_memory: true, .. })) => "it ran out of memory".to_owned(),
            Some(Ok(Exit { code: 0, .. })) | None => {
                "it ended without an answer; it has to read lines until there are no more"
                    .to_owned()
            }
            Some(Ok(Exit { code, .. })) => format!("it exited with {code}"),
        };
        let stderr = self.stderr.lock();
        let end = String::from_utf8_lossy(&stderr[stderr.len().saturating_sub(STDERR_IN_FAULT)..]);
        let said = if end.trim().is_empty() { String::new() } else { format!(": {}", end.trim()) };
        Fault::new(self.error, how + &said)
    }
}
