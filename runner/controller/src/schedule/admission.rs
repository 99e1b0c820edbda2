//! Decides when the next trial may start: no sooner than the manifest allows, or than the quotas can feed it.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use runner_gateway::{Pace, Pressure};
use runner_trial::RunState;

use crate::plan::Trial;

/// The longest queue that a new trial is sent to join. Some queue is needed to keep a quota busy.
const MAX_BACKLOG: Duration = Duration::from_secs(5);
/// How long a trial that has just started counts as waiting, before its first call shows in the queue.
const WARM_UP: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(25);

pub(super) struct Admission<'a> {
    run_state: &'a RunState,
    pace: Option<Pace>,
    recent_starts: VecDeque<Instant>,
}

impl<'a> Admission<'a> {
    pub fn new(run_state: &'a RunState) -> Self {
        let is_rehearsal = !run_state.gateway.is_live();
        let limit = run_state.experiment.limits.trials_per_minute.filter(|_| !is_rehearsal);
        Self { run_state, pace: limit.map(Pace::per_minute), recent_starts: VecDeque::new() }
    }

    pub async fn wait(&mut self, trial: Trial) {
        let experiment = &self.run_state.experiment;
        loop {
            self.recent_starts.retain(|start| start.elapsed() < WARM_UP);
            let models = (experiment.models_of((trial.agent, trial.condition)))
                .chain(experiment.judge.iter().map(|judge| &judge.model));
            let Pressure { interval, backlog } = self.run_state.gateway.pressure(models);
            if backlog + interval * self.recent_starts.len() as u32 <= MAX_BACKLOG {
                break;
            }
            tokio::time::sleep(POLL).await;
        }
        if let Some(pace) = &self.pace {
            pace.wait().await;
        }
        self.recent_starts.push_back(Instant::now());
    }
}
