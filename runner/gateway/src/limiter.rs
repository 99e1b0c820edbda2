//! One provider's quota, shared by every role and every trial.

use std::num::NonZeroU32;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use runner_spec::provider::ProviderLimits;
use tokio::time::Instant;

use crate::lock;

/// Spaces events evenly. With a burst, the first minute could hold twice the limit.
pub struct Pace(DefaultDirectRateLimiter);

impl Pace {
    pub fn per_minute(count: NonZeroU32) -> Self {
        Self(RateLimiter::direct(Quota::per_minute(count).allow_burst(NonZeroU32::MIN)))
    }

    pub async fn wait(&self) {
        self.0.until_ready().await;
    }
}

pub(crate) struct Limiter {
    /// Callers pass in the order that they came, so none starves.
    queue: Arc<tokio::sync::Mutex<()>>,
    requests: Option<Pace>,
    tokens: Option<Arc<Tokens>>,
    paused_until: Mutex<Instant>,
}

/// A call goes first and pays afterwards, while the next waits. So no call is too large to pass.
struct Tokens {
    limiter: DefaultDirectRateLimiter,
    burst: NonZeroU32,
    /// Below zero where calls used less than was estimated.
    debt: AtomicI64,
}

impl Limiter {
    pub fn new(limits: &ProviderLimits) -> Self {
        let tokens = |per_minute: NonZeroU32| {
            let burst = NonZeroU32::new(per_minute.get() / 60).unwrap_or(NonZeroU32::MIN);
            Arc::new(Tokens {
                limiter: RateLimiter::direct(Quota::per_minute(per_minute).allow_burst(burst)),
                burst,
                debt: AtomicI64::new(0),
            })
        };
        Self {
            queue: Arc::default(),
            requests: limits.requests_per_minute.map(Pace::per_minute),
            tokens: limits.tokens_per_minute.map(tokens),
            paused_until: Mutex::new(Instant::now()),
        }
    }

    pub async fn admit(&self, estimated_tokens: u64) {
        let turn = Arc::clone(&self.queue).lock_owned().await;
        let pause = || Some(*lock(&self.paused_until)).filter(|&until| until > Instant::now());
        while let Some(until) = pause() {
            tokio::time::sleep_until(until).await;
        }
        if let Some(requests) = &self.requests {
            requests.wait().await;
        }
        if let Some(tokens) = self.tokens.clone() {
            self.correct(0, estimated_tokens);
            tokio::spawn(async move {
                tokens.pay().await;
                drop(turn);
            });
        }
    }

    /// Replaces a call's estimate with what it really used.
    pub fn correct(&self, estimated: u64, used: u64) {
        if let Some(tokens) = &self.tokens {
            let clamp = |count: u64| i64::from(u32::try_from(count).unwrap_or(u32::MAX));
            tokens.debt.fetch_add(clamp(used) - clamp(estimated), Ordering::Relaxed);
        }
    }

    /// Holds back every caller, since a provider that throttles one would throttle them all.
    pub fn pause(&self, duration: Duration) {
        let mut until = lock(&self.paused_until);
        *until = (*until).max(Instant::now() + duration);
    }
}

impl Tokens {
    async fn pay(&self) {
        while let Some(count) = NonZeroU32::new(
            self.debt.load(Ordering::Relaxed).clamp(0, self.burst.get().into()) as u32,
        ) {
            let _ = self.limiter.until_n_ready(count).await;
            self.debt.fetch_sub(count.get().into(), Ordering::Relaxed);
        }
    }
}
