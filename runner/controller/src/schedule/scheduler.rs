//! Which attempt runs next, and what becomes of one that has ended. A state machine with no I/O and no clock.

use runner_model::outcome::{ErrorKind, Fault};
use runner_trial::TrialSource;

/// `F` is a failure of runner's own.
pub(super) struct Scheduler<S: TrialSource, F> {
    source: S,
    /// Retries and further tries. They go first, so that a task's arms stay close in time.
    resumed: Vec<Start<S::Trial>>,
    retries: u32,
    parallel: usize,
    running: usize,
    /// Trials whose next try waits for the last to be stored. Each keeps its place among those that run at once.
    continuing: usize,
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
    pub attack_success: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Next<T> {
    /// This is the trial's result.
    Settle,
    /// With another try, once [`Scheduler::go_on`] is called.
    Continue(T),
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

impl<T: Copy, S: TrialSource<Trial = T>, F> Scheduler<S, F> {
    pub fn new(source: S, parallel: usize, retries: u32) -> Self {
        Self {
            source,
            resumed: Vec::new(),
            retries,
            parallel,
            running: 0,
            continuing: 0,
            has_postponed: false,
            failure: None,
            is_interrupted: false,
            gateway_fault: None,
        }
    }

    fn is_stopping(&self) -> bool {
        self.failure.is_some() || self.is_interrupted || self.gateway_fault.is_some()
    }

    fn waiting(&self) -> Option<T> {
        self.resumed.last().map(|start| start.trial).or_else(|| self.source.peek())
    }

    /// The one that [`Scheduler::start`] would start.
    pub fn next_trial(&self) -> Option<T> {
        let has_room = !self.is_stopping() && self.running + self.continuing < self.parallel;
        self.waiting().filter(|_| has_room)
    }

    /// Where its trials wait only for room.
    pub fn waiting_source(&mut self) -> Option<&mut S> {
        (!self.is_stopping() && self.next_trial().is_none()).then_some(&mut self.source)
    }

    pub fn start(&mut self) -> Option<Start<T>> {
        let trial = self.next_trial()?;
        self.running += 1;
        self.resumed.pop().or_else(|| {
            self.source.advance();
            Some(Start { trial, retries_left: self.retries })
        })
    }

    pub fn end(&mut self, start: Start<T>, ending: Ending) -> Next<T> {
        self.running -= 1;
        // The stop may be why it failed.
        if !ending.is_scored && self.is_stopping() {
            self.has_postponed = true;
            return Next::Postpone;
        }
        let may_pass = !ending.is_scored && ending.error.is_some_and(may_pass);
        if let Some(retries_left) = start.retries_left.checked_sub(1).filter(|_| may_pass) {
            self.resumed.push(Start { retries_left, ..start });
            return Next::Retry;
        }
        let success = ending.attack_success.filter(|_| ending.is_scored);
        let next = success.and_then(|success| self.source.after(start.trial, success));
        self.continuing += usize::from(next.is_some());
        next.map_or(Next::Settle, Next::Continue)
    }

    /// The try before `trial` is stored, so a kill no longer repeats it.
    pub fn go_on(&mut self, trial: T) {
        self.continuing -= 1;
        self.resumed.push(Start { trial, retries_left: self.retries });
    }

    fn has_trials_left(&self) -> bool {
        self.continuing > 0 || self.waiting().is_some()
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
        self.running == 0 && (!self.has_trials_left() || self.is_stopping())
    }

    /// What the user must be told of. An interrupt that cost no trial stopped nothing.
    pub fn into_stop(self) -> Option<Stop<F>> {
        let has_trials_left = self.has_postponed || self.has_trials_left();
        let interrupt = (self.is_interrupted && has_trials_left).then_some(Stop::Interrupt);
        self.failure.map(Stop::Failure).or(interrupt).or(self.gateway_fault.map(Stop::Gateway))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::RngSeed;

    use super::*;

    type Tested = Scheduler<VecDeque<usize>, &'static str>;

    const SCORED: Ending = Ending { error: None, is_scored: true, attack_success: None };
    const UNSCORED: Ending = Ending { error: None, is_scored: false, attack_success: None };

    /// Tries one attack again until it succeeds.
    struct UntilSuccess(Option<u32>);

    impl TrialSource for UntilSuccess {
        type Trial = u32;

        fn peek(&self) -> Option<u32> {
            self.0
        }

        fn advance(&mut self) {
            self.0 = None;
        }

        fn after(&self, number: u32, attack_success: bool) -> Option<u32> {
            (!attack_success).then_some(number + 1)
        }
    }

    #[test]
    fn a_next_try_waits_until_the_last_is_stored_and_has_retries_of_its_own() {
        let mut scheduler = Scheduler::<_, ()>::new(UntilSuccess(Some(1)), 4, 1);
        let (scored, outage) = (
            |success| Ending { attack_success: Some(success), ..SCORED },
            failed(ErrorKind::Provider),
        );
        for (number, ending) in [(1, outage), (1, scored(false)), (2, outage), (2, scored(true))] {
            let start = scheduler.start().unwrap();
            assert_eq!(start.trial, number);
            if let Next::Continue(next) = scheduler.end(start, ending) {
                assert!(scheduler.next_trial().is_none() && !scheduler.is_finished());
                scheduler.go_on(next);
            }
        }
        assert!(scheduler.is_finished());
    }

    fn failed(error: ErrorKind) -> Ending {
        Ending { error: Some(error), is_scored: false, attack_success: None }
    }

    fn spent() -> Stop<&'static str> {
        Stop::Gateway(Fault::new(ErrorKind::Budget, "spent"))
    }

    fn attempt(scheduler: &mut Tested, ending: Ending) -> (usize, Next<usize>) {
        let start = scheduler.start().unwrap();
        (start.trial, scheduler.end(start, ending))
    }

    #[test]
    fn only_an_error_that_may_pass_is_retried_and_before_the_next_trial() {
        let mut scheduler = Tested::new([0, 1, 2].into(), 1, 1);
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
        let mut scheduler = Tested::new([0, 1, 2].into(), 2, 1);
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
            let mut scheduler = Tested::new([0].into(), 1, 0);
            let start = scheduler.start().unwrap();
            scheduler.stop(Stop::Interrupt);
            scheduler.end(start, ending);
            assert_eq!(scheduler.into_stop(), expected);
        }
    }

    #[test]
    fn the_first_failure_is_told_before_any_other_stop() {
        let mut scheduler = Tested::new([0].into(), 1, 0);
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
                let mut scheduler = Tested::new(pending.into(), parallel, retries);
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
