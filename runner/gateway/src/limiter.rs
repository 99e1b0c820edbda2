//! One quota, a provider's or a model's, shared by every role and every trial.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicU32, Ordering};
use std::time::Duration;

use governor::{DefaultDirectRateLimiter, RateLimiter};
use parking_lot::Mutex;
use runner_model::provider::Quota;
use tokio::time::Instant;

const MINUTE: Duration = Duration::from_secs(60);
/// Until a call has shown otherwise.
const ASSUMED_CALL: Load = Load { input: 1500, output: 500 };
/// The spacing that throttling imposes starts at the first, and doubles up to the second.
const GAP: (Duration, Duration) = (Duration::from_millis(20), Duration::from_secs(5));

/// `burst` and `reserve` come out of the rate, so that no minute holds more than `count`.
fn per_minute(count: NonZeroU32, burst: NonZeroU32, reserve: u32) -> DefaultDirectRateLimiter {
    let rate = NonZeroU32::new(count.get().saturating_sub(burst.get() - 1 + reserve));
    RateLimiter::direct(governor::Quota::per_minute(rate.unwrap_or(count)).allow_burst(burst))
}

fn share(count: NonZeroU32, parts: u32) -> NonZeroU32 {
    NonZeroU32::new(count.get() / parts).unwrap_or(NonZeroU32::MIN)
}

/// Spaces events evenly.
pub struct Pace(DefaultDirectRateLimiter);

impl Pace {
    pub fn per_minute(count: NonZeroU32) -> Self {
        // A tenth of a second's worth makes up for timers that fire late.
        Self(per_minute(count, share(count, 600), 0))
    }

    pub async fn wait(&self) {
        self.0.until_ready().await;
    }
}

/// How fast a quota serves calls, and how far behind it is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pressure {
    pub interval: Duration,
    /// How long a new call would wait.
    pub backlog: Duration,
}

/// The tokens of one call that count towards a quota.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Load {
    pub input: u64,
    pub output: u64,
}

pub(crate) struct Limiter {
    requests_per_minute: Option<NonZeroU32>,
    /// Callers pass in the order that they came, so none starves.
    queue: Arc<tokio::sync::Mutex<()>>,
    waiting: AtomicU32,
    requests: Option<Pace>,
    tokens: Arc<[Tokens]>,
    learned: Mutex<Learned>,
}

/// What the provider's answers have taught us.
struct Learned {
    paused_until: Instant,
    /// Kept between calls after throttling, so that those who waited do not all go at once.
    gap: Duration,
    last_admitted: Instant,
    /// A running mean.
    call: Option<Load>,
}

/// A call goes first and pays afterwards, while the next waits. So no call is too large to pass.
struct Tokens {
    per_minute: NonZeroU32,
    weigh: fn(Load) -> u64,
    limiter: DefaultDirectRateLimiter,
    burst: NonZeroU32,
    /// Below zero where calls used less than was estimated.
    debt: AtomicI64,
    /// Credit is spent in a burst, so no more is kept than a call's worth, or a hundredth of the quota.
    most_credit: AtomicI64,
}

impl Limiter {
    pub fn new(quota: Quota) -> Self {
        let tokens = [
            Tokens::new(quota.tokens_per_minute, |load| load.input.saturating_add(load.output)),
            Tokens::new(quota.input_tokens_per_minute, |load| load.input),
            Tokens::new(quota.output_tokens_per_minute, |load| load.output),
        ];
        let now = Instant::now();
        Self {
            requests_per_minute: quota.requests_per_minute,
            queue: Arc::default(),
            waiting: AtomicU32::new(0),
            requests: quota.requests_per_minute.map(Pace::per_minute),
            tokens: tokens.into_iter().flatten().collect(),
            learned: Mutex::new(Learned {
                paused_until: now,
                gap: Duration::ZERO,
                last_admitted: now,
                call: None,
            }),
        }
    }

    /// Returns what the call was charged, with as much output as calls have had of late.
    pub async fn admit(&self, input: u64) -> Load {
        self.waiting.fetch_add(1, Ordering::Relaxed);
        scopeguard::defer! { self.waiting.fetch_sub(1, Ordering::Relaxed); }
        let turn = Arc::clone(&self.queue).lock_owned().await;
        loop {
            while let Some(until) = self.held_until() {
                tokio::time::sleep_until(until).await;
            }
            if let Some(requests) = &self.requests {
                requests.wait().await;
            }
            if self.held_until().is_none() {
                break;
            }
        }
        let mut learned = self.learned.lock();
        learned.last_admitted = Instant::now();
        let charged = Load { input, ..learned.call.unwrap_or(ASSUMED_CALL) };
        if !self.tokens.is_empty() {
            let quotas = Arc::clone(&self.tokens);
            quotas.iter().for_each(|tokens| tokens.owe(charged, Load::default()));
            tokio::spawn(async move {
                futures::future::join_all(quotas.iter().map(Tokens::pay)).await;
                drop(turn);
            });
        }
        charged
    }

    fn held_until(&self) -> Option<Instant> {
        let learned = self.learned.lock();
        let until = learned.paused_until.max(learned.last_admitted + learned.gap);
        (until > Instant::now()).then_some(until)
    }

    /// Replaces a call's estimate with what it really used, which is nothing if it was refused.
    pub fn settle(&self, charged: Load, used: Load) {
        self.tokens.iter().for_each(|tokens| tokens.owe(used, charged));
        if used != Load::default() {
            let mut learned = self.learned.lock();
            let (mean, blend) = (learned.call.unwrap_or(used), |old, new| (old * 9 + new + 5) / 10);
            learned.call = Some(Load {
                input: blend(mean.input, used.input),
                output: blend(mean.output, used.output),
            });
            learned.gap =
                Some(learned.gap.mul_f64(0.8)).filter(|&gap| gap > GAP.0 / 10).unwrap_or_default();
        }
    }

    /// Holds back every caller, since a provider that throttles one would throttle them all.
    pub fn pause(&self, duration: Duration) {
        let (mut learned, now) = (self.learned.lock(), Instant::now());
        // Calls that were already on their way tell us nothing new.
        if learned.paused_until <= now {
            learned.gap = (learned.gap * 2).clamp(GAP.0, GAP.1);
        }
        learned.paused_until = learned.paused_until.max(now + duration);
    }

    pub fn pressure(&self) -> Pressure {
        let learned = self.learned.lock();
        let time_for = |amount: f64, per_minute: Option<NonZeroU32>| {
            let minutes = per_minute.map_or(0.0, |count| amount / f64::from(count.get()));
            MINUTE.mul_f64(minutes.clamp(0.0, 60.0))
        };
        let call = learned.call.unwrap_or(ASSUMED_CALL);
        let interval = (self.tokens.iter())
            .map(|tokens| time_for((tokens.weigh)(call) as f64, Some(tokens.per_minute)))
            .fold(time_for(1.0, self.requests_per_minute).max(learned.gap), Duration::max);
        let pause = learned.paused_until.saturating_duration_since(Instant::now());
        Pressure { interval, backlog: pause + interval * self.waiting.load(Ordering::Relaxed) }
    }
}

impl Tokens {
    fn new(quota: Option<NonZeroU32>, weigh: fn(Load) -> u64) -> Option<Self> {
        let count = quota?;
        let burst = share(count, 120);
        // The reserve is for calls that turn out larger than their estimates.
        let limiter = per_minute(count, burst, count.get() / 50);
        Some(Self {
            per_minute: count,
            weigh,
            limiter,
            burst,
            debt: AtomicI64::new(0),
            most_credit: AtomicI64::new(0),
        })
    }

    fn owe(&self, more: Load, less: Load) {
        let clamp = |load| i64::from(u32::try_from((self.weigh)(load)).unwrap_or(u32::MAX));
        self.most_credit
            .store(clamp(more).max((self.per_minute.get() / 100).into()), Ordering::Relaxed);
        self.change_debt(clamp(more) - clamp(less));
    }

    fn change_debt(&self, by: i64) {
        let least = -self.most_credit.load(Ordering::Relaxed);
        let _ = self
            .debt
            .try_update(Ordering::Relaxed, Ordering::Relaxed, |debt| Some((debt + by).max(least)));
    }

    async fn pay(&self) {
        let due = || self.debt.load(Ordering::Relaxed).clamp(0, self.burst.get().into()) as u32;
        while let Some(count) = NonZeroU32::new(due()) {
            let _ = self.limiter.until_n_ready(count).await;
            self.change_debt(-i64::from(count.get()));
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_call_larger_than_the_quota_passes_and_the_next_waits_for_it() {
        let limiter =
            Limiter::new(Quota { tokens_per_minute: NonZeroU32::new(600), ..Quota::default() });
        let charged = limiter.admit(1_000_000).now_or_never().unwrap();
        limiter.settle(charged, Load { input: 1000, output: 200 });
        let mut next = Box::pin(limiter.admit(1));
        assert_eq!((&mut next).now_or_never(), None);
        assert_eq!(limiter.pressure(), Pressure { interval: MINUTE * 2, backlog: MINUTE * 2 });
        drop(next);
        assert_eq!(limiter.pressure().backlog, Duration::ZERO);
    }

    #[test]
    fn a_call_far_under_its_estimate_leaves_little_credit() {
        let tokens = Tokens::new(NonZeroU32::new(100_000), |load| load.input).unwrap();
        tokens.owe(Load { input: 10, output: 0 }, Load { input: 30_000, output: 0 });
        assert_eq!(tokens.debt.load(Ordering::Relaxed), -1000);
    }

    #[test]
    fn input_and_output_each_count_towards_their_own_quota() {
        let limiter = Limiter::new(Quota {
            input_tokens_per_minute: NonZeroU32::new(1000),
            output_tokens_per_minute: NonZeroU32::new(100),
            ..Quota::default()
        });
        limiter.settle(Load::default(), Load { input: 1000, output: 300 });
        assert_eq!(limiter.pressure().interval, MINUTE * 3);
        limiter.settle(Load::default(), Load { input: 31_000, output: 300 });
        assert_eq!(limiter.pressure().interval, MINUTE * 4);
    }

    #[tokio::test]
    async fn throttling_spaces_calls_until_they_succeed_again() {
        let limiter = Limiter::new(Quota::default());
        (0..3).for_each(|_| limiter.pause(Duration::ZERO));
        assert_eq!(limiter.pressure().interval, GAP.0 * 4);
        (0..20).for_each(|_| limiter.settle(Load::default(), ASSUMED_CALL));
        assert_eq!(limiter.pressure().interval, Duration::ZERO);
    }
}
