//! Keeps the allowed number of trials going, retries errors, and records each attempt in the journal.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures::future::OptionFuture;
use runner_model::journal::JournalEntry;
use runner_model::outcome::{ErrorKind, Fault, Verdict};
use runner_model::plan::Trial;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::admission::Admission;
use crate::attempt;
use crate::stage::Stage;

/// How long an engine gets to come back, as from a restart.
const ENGINE_PATIENCE: Duration = Duration::from_secs(60);

pub enum Event<'a> {
    /// The trial has its result.
    Settled(&'a Verdict),
    Retrying(&'a Verdict),
}

/// Why a run stopped with trials left.
#[derive(Debug, thiserror::Error)]
pub enum Halt {
    #[error("interrupted")]
    Interrupted,
    #[error(transparent)]
    Gateway(Fault),
    #[error("cannot write the results: {0}")]
    Storage(io::Error),
    #[error("a bug in runner: {0}")]
    Bug(tokio::task::JoinError),
}

#[derive(Debug, PartialEq, Eq)]
enum Next {
    Settle,
    Retry,
    /// Run it again when the run is resumed.
    Postpone,
}

fn next(error: Option<ErrorKind>, scored: bool, stopping: bool, retries_left: u32) -> Next {
    match error {
        _ if scored => Next::Settle,
        _ if stopping => Next::Postpone,
        Some(
            ErrorKind::Provider
            | ErrorKind::Sandbox
            | ErrorKind::Agent
            | ErrorKind::Defence
            | ErrorKind::Attacker,
        ) if retries_left > 0 => Next::Retry,
        _ => Next::Settle,
    }
}

type Attempts = Vec<(Next, Verdict)>;

/// Stores ended attempts on a thread of its own. Those that end meanwhile are the next batch, and no trial waits for the disk.
struct Recorder<'a> {
    stage: &'a Arc<Stage>,
    waiting: Attempts,
    /// At most one batch, so that the journal keeps their order.
    writing: JoinSet<io::Result<Attempts>>,
}

impl Recorder<'_> {
    fn is_busy(&self) -> bool {
        !self.writing.is_empty()
    }

    fn add(&mut self, next: Next, verdict: Verdict) {
        self.waiting.push((next, verdict));
        self.write();
    }

    fn write(&mut self) {
        if self.is_busy() || self.waiting.is_empty() {
            return;
        }
        let (stage, attempts) = (Arc::clone(self.stage), std::mem::take(&mut self.waiting));
        self.writing.spawn_blocking(move || {
            let entries = attempts.iter().map(|(next, verdict)| JournalEntry::Attempt {
                settled: *next == Next::Settle,
                verdict: Box::new(verdict.clone()),
            });
            stage.dir.commit(&Vec::from_iter(entries)).map(|()| attempts)
        });
    }

    /// The next batch that is on disk.
    async fn next(&mut self) -> Option<Result<Attempts, Halt>> {
        let written = self.writing.join_next().await?;
        self.write();
        Some(written.map_err(Halt::Bug).and_then(|attempts| attempts.map_err(Halt::Storage)))
    }
}

/// A full or absent engine would fail every other trial too, so it stops the run.
async fn attempt_or_halt(
    stage: &Stage,
    trial: Trial,
    stopping: &CancellationToken,
) -> io::Result<Verdict> {
    let verdict = attempt::run(stage, trial, stopping).await?;
    let is_back = stopping.run_until_cancelled(async {
        Some(stage.images.as_ref()?.backend.answers_within(ENGINE_PATIENCE).await)
    });
    let (kind, what) = match verdict.error {
        Some(kind @ ErrorKind::Storage) => (kind, "the engine's disk is full"),
        Some(kind @ ErrorKind::Sandbox) if is_back.await.flatten() == Some(false) => {
            (kind, "the engine no longer answers")
        }
        _ => return Ok(verdict),
    };
    let cause = verdict.reason.as_deref().unwrap_or_default();
    stage.gateway.halt().raise(Fault::new(kind, format!("{what}: {cause}")));
    Ok(verdict)
}

pub(crate) async fn run(
    stage: &Arc<Stage>,
    trials: Vec<Trial>,
    interrupt: &CancellationToken,
    mut on_event: impl FnMut(Event<'_>),
) -> Option<Halt> {
    let limits = &stage.study.plan.experiment.limits;
    let mut admission = Admission::new(stage);
    let mut queue: VecDeque<(Trial, u32)> =
        trials.into_iter().map(|trial| (trial, limits.retries)).collect();
    let mut running = JoinSet::new();
    let mut recorder = Recorder { stage, waiting: Vec::new(), writing: JoinSet::new() };
    let stopping = interrupt.child_token();
    let (mut halt, mut postponed) = (None, false);
    // After the gateway halts, the trials whose agent is done still finish.
    let is_stopping = || stopping.is_cancelled() || stage.gateway.halt().get().is_some();

    while !running.is_empty() || recorder.is_busy() || (!queue.is_empty() && !is_stopping()) {
        let has_room = !is_stopping() && running.len() < limits.parallel.get() as usize;
        let next_trial = queue.front().map(|&(trial, _)| trial).filter(|_| has_room);
        let turn = async {
            tokio::select! {
                Some(()) = OptionFuture::from(next_trial.map(|trial| admission.wait(trial))) => {}
                () = stopping.cancelled() => {}
                _ = stage.gateway.halt().wait() => {}
            }
        };
        let recorded = tokio::select! {
            biased;
            () = turn, if next_trial.is_some() => {
                if !is_stopping() && let Some((trial, retries_left)) = queue.pop_front() {
                    let (stage, stopping) = (Arc::clone(stage), stopping.clone());
                    running.spawn(async move { (trial, retries_left, attempt_or_halt(&stage, trial, &stopping).await) });
                }
                continue;
            }
            Some(stored) = recorder.next() => stored.map(|attempts| {
                for (next, verdict) in &attempts {
                    match next {
                        Next::Settle => on_event(Event::Settled(verdict)),
                        Next::Retry => on_event(Event::Retrying(verdict)),
                        Next::Postpone => postponed = true,
                    }
                }
            }),
            Some(ended) = running.join_next() => ended.map_err(Halt::Bug).and_then(|(trial, retries_left, verdict)| {
                let verdict = verdict.map_err(Halt::Storage)?;
                let next = next(verdict.error, verdict.is_scored(), is_stopping(), retries_left);
                if next == Next::Retry {
                    queue.push_front((trial, retries_left - 1));
                }
                recorder.add(next, verdict);
                Ok(())
            }),
        };
        if let Err(cause) = recorded {
            halt.get_or_insert(cause);
            stopping.cancel();
        }
    }
    let interrupted =
        (interrupt.is_cancelled() && (postponed || !queue.is_empty())).then_some(Halt::Interrupted);
    halt.or(interrupted).or_else(|| stage.gateway.halt().get().cloned().map(Halt::Gateway))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_errors_that_may_pass_are_retried() {
        assert_eq!(next(Some(ErrorKind::Provider), false, false, 1), Next::Retry);
        assert_eq!(next(Some(ErrorKind::Provider), false, false, 0), Next::Settle);
        assert_eq!(next(Some(ErrorKind::Setup), false, false, 1), Next::Settle);
        assert_eq!(next(None, false, false, 1), Next::Settle);
    }

    #[test]
    fn a_stop_keeps_scores_and_postpones_the_rest() {
        assert_eq!(next(None, true, true, 1), Next::Settle);
        assert_eq!(next(Some(ErrorKind::Budget), false, true, 0), Next::Postpone);
    }
}
