//! Stops the agent's clock while it waits on us, and settles whether its time is up.

use std::time::{Duration, Instant};

use runner_model::outcome::ErrorKind;

use crate::clock::Time;
use crate::session::{Session, State};

const POLL: Duration = Duration::from_millis(10);

impl Session {
    /// The time so far that is not the agent's.
    pub fn held(&self) -> Duration {
        self.state().clock.excused(Instant::now())
    }

    /// Runs `wait` with the agent's clock stopped.
    pub(crate) async fn hold<T>(&self, wait: impl Future<Output = T>) -> T {
        self.state().clock.hold();
        let mut is_abandoned = scopeguard::guard(true, |is_abandoned| {
            self.state().clock.release();
            if is_abandoned {
                // Our own delay must not pass for an agent that chose to stop.
                let message = "the agent gave up on a call while we held it, for the provider's quota or for a tool's answer";
                self.fail(ErrorKind::Provider, message);
            }
        });
        let value = wait.await;
        *is_abandoned = false;
        value
    }

    /// Whether the agent's time is really up, now that `is_up` says so.
    ///
    /// Only an open call's end shows whether its provider had stalled. So this waits for that, or
    /// for a silence of `patience`, and meanwhile the agent is given no reply and sends no call.
    pub async fn is_out_of_time(&self, patience: Duration, is_up: impl Fn() -> bool) -> bool {
        let silence = || {
            let State { open_calls, clock, .. } = &*self.state();
            let is_awaited = *open_calls > clock.withheld + clock.holds;
            clock.last_heard.filter(|_| is_awaited).map(|at| at.elapsed())
        };
        let mut outcome =
            scopeguard::guard(Time::Up, |outcome| _ = self.time.send_replace(outcome));
        self.time.send_replace(Time::InDoubt);
        while silence().is_some_and(|silence| silence <= patience) && is_up() {
            tokio::time::sleep(POLL).await;
        }
        let stalled = silence();
        match is_up() {
            true => self.state().clock.stalled = stalled,
            false => *outcome = Time::Left,
        }
        *outcome == Time::Up
    }

    pub fn is_time_in_doubt(&self) -> bool {
        *self.time.borrow() == Time::InDoubt
    }

    /// Never returns if the doubt ends with the agent's time up.
    pub(crate) async fn wait_out_doubt(&self) {
        if self.is_time_in_doubt() {
            let _ = self.time.subscribe().wait_for(|&time| time == Time::Left).await;
        }
    }
}
