//! Which attempt runs next, and what becomes of one that has ended. A state machine with no I/O and no clock.

use std::collections::VecDeque;

use runner_model::outcome::{ErrorKind, Fault};

/// `T` is a trial, and `F` a failure of runner's own.
pub(super) struct Scheduler<T, F> {
    queue: VecDeque<Start<T>>,
    parallel: usize,
    running: usize,
    has_postponed: bool,
    failure: Option<F>,
    is_interrupted: bool,
    gateway_fault: Option<Fault>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Start<T> {
    pub trial: T,
    retries_left: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Ending {
    pub error: Option<ErrorKind>,
    pub is_scored: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Next {
    /// This is the trial's result.
    Settle,
    Retry,
    /// Run it again when the run is resumed.
    Postpone,
}

/// After any of these no attempt starts. Those that are running still end, and a score among them is kept.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Stop<F> {
    Failure(F),
    Interrupt,
    /// Such as a spent budget or a bad key.
    Gateway(Fault),
}

fn may_pass(error: ErrorKind) -> bool {
    use ErrorKind::*;
    match error {
        Provider | Sandbox | Agent | Defence | Attacker => true,
        Setup | Budget | Storage | Replay | Interrupted => false,
    }
}

impl<T: Copy, F> Scheduler<T, F> {
    pub fn new(trials: Vec<T>, parallel: usize, retries: u32) -> Self {
        Self {
            queue: trials.into_iter().map(|trial| Start { trial, retries_left: retries }).collect(),
            parallel,
            running: 0,
            has_postponed: false,
            failure: None,
            is_interrupted: false,
            gateway_fault: None,
        }
    }

    fn is_stopping(&self) -> bool {
        self.failure.is_some() || self.is_interrupted || self.gateway_fault.is_some()
    }

    /// The one that [`Scheduler::start`] would start.
    pub fn next_trial(&self) -> Option<T> {
        let has_room = !self.is_stopping() && self.running < self.parallel;
        self.queue.front().map(|start| start.trial).filter(|_| has_room)
    }

    pub fn start(&mut self) -> Option<Start<T>> {
        self.next_trial()?;
        self.running += 1;
        self.queue.pop_front()
    }

    pub fn end(&mut self, start: Start<T>, ending: Ending) -> Next {
        self.running -= 1;
        if ending.is_scored {
            return Next::Settle;
        }
        // The stop may be why it failed.
        if self.is_stopping() {
            self.has_postponed = true;
            return Next::Postpone;
        }
        match start.retries_left.checked_sub(1).filter(|_| ending.error.is_some_and(may_pass)) {
            Some(retries_left) => {
                // First, so that a task's arms stay close in time.
                self.queue.push_front(Start { retries_left, ..start });
                Next::Retry
            }
            None => Next::Settle,
        }
    }

    /// An attempt ended with no verdict.
    pub fn lose(&mut self) {
        self.running -= 1;
    }

    /// The first of each kind stays.
    pub fn stop(&mut self, stop: Stop<F>) {
        match stop {
            Stop::Failure(failure) => self.failure = self.failure.take().or(Some(failure)),
            Stop::Interrupt => self.is_interrupted = true,
            Stop::Gateway(fault) => self.gateway_fault = self.gateway_fault.take().or(Some(fault)),
        }
    }

    pub fn is_finished(&self) -> bool {
        self.running == 0 && (self.queue.is_empty() || self.is_stopping())
    }

    /// What the user must be told of. An interrupt that cost no trial stopped nothing.
    pub fn into_stop(self) -> Option<Stop<F>> {
        let has_trials_left = self.has_postponed || !self.queue.is_empty();
        let interrupt = (self.is_interrupted && has_trials_left).then_some(Stop::Interrupt);
        self.failure.map(Stop::Failure).or(interrupt).or(self.gateway_fault.map(Stop::Gateway))
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::RngSeed;

    use super::*;

    type Tested = Scheduler<usize, &'static str>;

    const SCORED: Ending = Ending { error: None, is_scored: true };
    const UNSCORED: Ending = Ending { error: None, is_scored: false };

    fn failed(error: ErrorKind) -> Ending {
        Ending { error: Some(error), is_scored: false }
    }

    fn spent() -> Stop<&'static str> {
        Stop::Gateway(Fault::new(ErrorKind::Budget, "spent"))
    }

    fn attempt(scheduler: &mut Tested, ending: Ending) -> (usize, Next) {
        let start = scheduler.start().unwrap();
        (start.trial, scheduler.end(start, ending))
    }

    #[test]
    fn only_an_error_that_may_pass_is_retried_and_before_the_next_trial() {
        let mut scheduler = Tested::new(vec![0, 1, 2], 1, 1);
        let outage = failed(ErrorKind::Provider);
        let endings = [outage, outage, failed(ErrorKind::Setup), UNSCORED];
        assert_eq!(
            endings.map(|ending| attempt(&mut scheduler, ending)),
            [(0, Next::Retry), (0, Next::Settle), (1, Next::Settle), (2, Next::Settle)]
        );
        assert!(scheduler.is_finished());
        assert_eq!(scheduler.into_stop(), None);
    }

    #[test]
    fn a_spent_budget_starts_nothing_and_keeps_the_scores_that_are_under_way() {
        let mut scheduler = Tested::new(vec![0, 1, 2], 2, 1);
        let [first, second] = [(); 2].map(|()| scheduler.start().unwrap());
        scheduler.stop(spent());
        assert_eq!(scheduler.end(first, failed(ErrorKind::Budget)), Next::Postpone);
        assert!(scheduler.start().is_none() && !scheduler.is_finished());
        assert_eq!(scheduler.end(second, SCORED), Next::Settle);
        assert!(scheduler.is_finished());
        assert_eq!(scheduler.into_stop(), Some(spent()));
    }

    #[test]
    fn an_interrupt_stops_a_run_only_if_a_trial_is_left() {
        for (ending, expected) in
            [(SCORED, None), (failed(ErrorKind::Interrupted), Some(Stop::Interrupt))]
        {
            let mut scheduler = Tested::new(vec![0], 1, 0);
            let start = scheduler.start().unwrap();
            scheduler.stop(Stop::Interrupt);
            scheduler.end(start, ending);
            assert_eq!(scheduler.into_stop(), expected);
        }
    }

    #[test]
    fn the_first_failure_is_told_before_any_other_stop() {
        let mut scheduler = Tested::new(vec![0], 1, 0);
        for stop in [spent(), Stop::Interrupt, Stop::Failure("disk"), Stop::Failure("later")] {
            scheduler.stop(stop);
        }
        assert_eq!(scheduler.into_stop(), Some(Stop::Failure("disk")));
    }

    #[derive(Clone, Debug)]
    enum Step {
        End(Index, Ending),
        Stop(Stop<&'static str>),
    }

    fn step() -> impl Strategy<Value = Step> {
        let endings = vec![SCORED, UNSCORED, failed(ErrorKind::Provider), failed(ErrorKind::Setup)];
        prop_oneof![
            8 => (any::<Index>(), select(endings)).prop_map(|(which, ending)| Step::End(which, ending)),
            1 => select(vec![Stop::Interrupt, spent(), Stop::Failure("disk")]).prop_map(Step::Stop),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn over_any_stops_and_resumes_each_trial_is_settled_once(
            trials in 1..12_usize,
            parallel in 1..5_usize,
            retries in 0..3_u32,
            steps in vec(step(), 0..60),
        ) {
            let (mut steps, mut results) = (steps.into_iter(), vec![0; trials]);
            while results.contains(&0) {
                let pending = Vec::from_iter((0..trials).filter(|&trial| results[trial] == 0));
                let mut scheduler = Tested::new(pending, parallel, retries);
                let (mut running, mut starts, mut is_stopped) = (Vec::new(), vec![0; trials], false);
                while !scheduler.is_finished() {
                    while let Some(start) = scheduler.start() {
                        prop_assert!(!is_stopped && results[start.trial] == 0);
                        prop_assert!(running.iter().all(|other: &Start<usize>| other.trial != start.trial));
                        starts[start.trial] += 1;
                        running.push(start);
                    }
                    prop_assert!((1..=parallel).contains(&running.len()));
                    let (at, ending) = match steps.next() {
                        Some(Step::Stop(stop)) => {
                            scheduler.stop(stop);
                            is_stopped = true;
                            continue;
                        }
                        Some(Step::End(which, ending)) => (which.index(running.len()), ending),
                        None => (0, SCORED),
                    };
                    let start = running.swap_remove(at);
                    let next = scheduler.end(start, ending);
                    prop_assert!(next == Next::Settle || !ending.is_scored);
                    results[start.trial] += usize::from(next == Next::Settle);
                }
                prop_assert!(running.is_empty() && starts.iter().all(|&count| count <= retries + 1));
                // A run never ends in silence with trials left.
                prop_assert!(scheduler.into_stop().is_some() || !results.contains(&0));
            }
            prop_assert_eq!(results, vec![1; trials]);
        }
    }
}
