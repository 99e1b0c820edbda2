//! An agent that is a process in the sandbox.

use std::time::Duration;

use runner_guest::protocol::Program;
use runner_model::outcome::{ErrorKind, Fault};
use runner_model::text::excerpt;
use runner_sandbox::Output;
use tokio::sync::watch;

use crate::ending::{Claim, Finish};
use crate::trace::{Events, Report, Watcher};
use crate::{Job, sandbox_fault};

/// How long a CLI may stay silent after its closing event before it is taken to be done.
const LINGER: Duration = Duration::from_secs(5);
const KEPT_STDERR_BYTES: usize = 2000;
const KILLED: i32 = 128 + 9;

/// A CLI with its closing events, or a user's own command, which has none.
#[derive(Default)]
pub struct Process<'a> {
    pub argv: Vec<String>,
    /// For each message after the first.
    pub next_argv: Vec<String>,
    /// Goes before the first message, since that is the one thing that every command reads.
    pub preface: String,
    /// A reference solution is given nothing on stdin.
    pub reads_messages: bool,
    pub events: Option<&'a Events>,
}

/// `turn` is counted from 1.
pub(crate) async fn run(
    process: &Process<'_>,
    job: &Job<'_>,
    (turn, message): (u32, &str),
    mut on_output: impl FnMut(Output),
) -> Finish {
    let Some(executor) = job.executor else {
        return Claim::Fault(Fault::setup("this agent needs a sandbox")).into();
    };
    let executor = executor.with_env([("RUNNER_TURN", turn.to_string())]);
    let (argv, preface) =
        if turn == 1 { (&process.argv, &*process.preface) } else { (&process.next_argv, "") };
    let exec = executor.exec(Program::Argv(argv.clone()), None, job.output_cap);
    let input = if process.reads_messages { format!("{preface}{message}") } else { String::new() };
    let mut watcher = process.events.map(Watcher::new);
    let mut stderr = Vec::new();
    let closed = watch::Sender::new(false);
    let running = executor.channel.exec(exec, input.as_bytes(), |output| {
        match (&output, &mut watcher) {
            (Output::Stdout(bytes), Some(watcher)) => {
                watcher.feed(bytes);
                closed.send_replace(watcher.report.is_some());
            }
            (Output::Stdout(_), None) => {}
            (Output::Stderr(bytes), _) => {
                stderr.extend(bytes);
                stderr.drain(..stderr.len().saturating_sub(KEPT_STDERR_BYTES));
            }
        }
        on_output(output);
    });
    let exit = tokio::select! {
        exit = running => match exit {
            Ok(exit) => Some(exit),
            Err(error) => return Claim::Fault(sandbox_fault(error)).into(),
        },
        () = lingering(closed.subscribe(), job) => None,
    };

    let out_of_memory = exit.as_ref().is_some_and(|exit| exit.out_of_memory && exit.code == KILLED);
    let claim = match watcher {
        _ if out_of_memory => Claim::Limit("the agent ran out of memory".to_owned()),
        None => Claim::Exited,
        Some(mut watcher) => {
            watcher.end_line();
            let stderr = excerpt(&String::from_utf8_lossy(&stderr), KEPT_STDERR_BYTES);
            let code = exit.as_ref().map_or(0, |exit| exit.code);
            let failed = |message| Claim::Fault(Fault::new(ErrorKind::Agent, message));
            match watcher.report {
                Some(Report::Finished) if job.session.turns() == 0 && message.starts_with('/') => {
                    Claim::Fault(Fault::setup(
                        "the agent made no call to its model: it took the prompt, which starts with `/`, for a command of its own",
                    ))
                }
                Some(Report::Finished) => Claim::Finished,
                Some(Report::Limit(words)) => Claim::Limit(words),
                Some(Report::Failed(words)) => failed(format!("the agent failed: {words}")),
                None if exit.as_ref().is_some_and(|exit| exit.dropped_stdout > 0) => Claim::Limit(
                    "the agent's output went over `limits.output`, so its result was not seen"
                        .to_owned(),
                ),
                None if !watcher.saw_event && job.session.turns() == 0 => Claim::Fault(
                    Fault::setup(format!("the agent refused to start (exit {code}): {stderr}")),
                ),
                None => failed(format!("the agent ended with no result (exit {code}): {stderr}")),
            }
        }
    };
    Finish {
        claim,
        exit_code: exit.as_ref().map(|exit| exit.code),
        dropped_output_bytes: exit.map_or(0, |exit| exit.dropped_stdout + exit.dropped_stderr),
    }
}

/// Returns once the CLI has printed its closing event and then done nothing for a while.
async fn lingering(mut closed: watch::Receiver<bool>, job: &Job<'_>) {
    loop {
        let is_silent = tokio::time::timeout(LINGER, closed.changed()).await.is_err();
        if is_silent && *closed.borrow() && !job.session.is_calling() {
            return;
        }
    }
}
