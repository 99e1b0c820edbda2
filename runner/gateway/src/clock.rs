//! Which time is not the agent's: what it waited on us, and what a provider's trouble cost it.

use std::ops::Range;
use std::time::{Duration, Instant};

use runner_model::outcome::Usage;

/// A provider that has been silent for longer may have stalled.
pub const STALL: Duration = Duration::from_secs(5);
/// Tokens a second. Hosted models are faster, so any more time went on something else.
const SLOWEST_OUTPUT: f64 = 20.0;
const SLOWEST_INPUT: f64 = 2000.0;

/// The longest that a sound provider takes over a call.
pub(crate) fn fair_time(usage: Usage) -> Duration {
    let input = usage.input_tokens + usage.cache_write_tokens;
    let seconds = usage.output_tokens as f64 / SLOWEST_OUTPUT + input as f64 / SLOWEST_INPUT;
    STALL + Duration::from_secs_f64(seconds)
}

#[derive(Default)]
pub(crate) struct Clock {
    /// In order and apart, so that what calls lose side by side counts once.
    excused: Vec<Range<Instant>>,
    /// Excused once the agent has its answer. Until then its trial is an error.
    troubles: Vec<Range<Instant>>,
    pub holds: usize,
    held_since: Option<Instant>,
    /// When a call was last sent or heard from.
    pub last_heard: Option<Instant>,
    /// The open calls whose reply is ready, and came too late.
    pub withheld: usize,
    /// How long the provider had been silent when we gave up on it. A later answer changes nothing.
    pub stalled: Option<Duration>,
}

impl Clock {
    pub fn excuse(&mut self, mut span: Range<Instant>) {
        if span.is_empty() {
            return;
        }
        let first = self.excused.partition_point(|other| other.end < span.start);
        let after = self.excused.partition_point(|other| other.start <= span.end);
        for other in self.excused.drain(first..after) {
            span = span.start.min(other.start)..span.end.max(other.end);
        }
        self.excused.insert(first, span);
    }

    pub fn hold(&mut self) {
        self.holds += 1;
        self.held_since.get_or_insert_with(Instant::now);
    }

    pub fn release(&mut self) {
        self.holds -= 1;
        if let Some(since) = self.held_since.take_if(|_| self.holds == 0) {
            self.excuse(since..Instant::now());
        }
    }

    pub fn note_trouble(&mut self, span: Range<Instant>) {
        self.troubles.push(span);
    }

    /// A call that was sent at `sent` has its answer.
    pub fn note_answer(&mut self, sent: Instant) {
        for span in std::mem::take(&mut self.troubles) {
            self.excuse(span.start..span.end.min(sent));
        }
    }

    pub fn excused(&self, now: Instant) -> Duration {
        let since = self.held_since.unwrap_or(now);
        let before = |span: &Range<Instant>| span.end.min(since).duration_since(span.start);
        self.excused.iter().map(before).sum::<Duration>() + now.duration_since(since)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Time {
    #[default]
    Left,
    /// It has run out, unless an open call gives some back.
    InDoubt,
    Up,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_that_is_lost_side_by_side_is_given_back_once() {
        let (start, mut clock) = (Instant::now(), Clock::default());
        let at = |seconds| start + Duration::from_secs(seconds);
        let excused = |clock: &Clock| clock.excused(at(100)).as_secs();
        for (from, to) in [(10, 20), (30, 40), (0, 2), (15, 35), (12, 13), (50, 45)] {
            clock.excuse(at(from)..at(to));
        }
        assert_eq!(excused(&clock), 32);
        clock.note_trouble(at(50)..at(110));
        assert_eq!(excused(&clock), 32);
        clock.note_answer(at(55));
        assert_eq!(excused(&clock), 37);
        clock.held_since = Some(at(90));
        clock.excuse(at(80)..at(95));
        assert_eq!(excused(&clock), 57);
    }
}
