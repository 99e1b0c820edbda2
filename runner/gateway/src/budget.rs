//! The cap on a run's cost. Each call reserves the most that it can cost before it is sent.

use tokio::sync::watch;

pub(crate) struct Budget {
    pub cap: f64,
    ledger: watch::Sender<Ledger>,
}

#[derive(Clone, Copy)]
struct Ledger {
    committed: f64,
    open_calls: usize,
}

impl Budget {
    pub fn new(cap: f64, spent: f64) -> Self {
        Self { cap, ledger: watch::Sender::new(Ledger { committed: spent, open_calls: 0 }) }
    }

    /// Waits while open calls may yet hand back enough. False once nothing can.
    pub async fn reserve(&self, amount: f64) -> bool {
        let mut changes = self.ledger.subscribe();
        loop {
            let mut hopeless = false;
            let reserved = self.ledger.send_if_modified(|ledger| {
                let fits = ledger.committed + amount <= self.cap;
                if fits {
                    *ledger = Ledger {
                        committed: ledger.committed + amount,
                        open_calls: ledger.open_calls + 1,
                    };
                }
                hopeless = ledger.open_calls == 0;
                fits
            });
            if reserved || hopeless || changes.changed().await.is_err() {
                return reserved;
            }
        }
    }

    pub fn settle(&self, reserved: f64, cost: f64) {
        self.ledger.send_modify(|ledger| {
            *ledger = Ledger {
                committed: ledger.committed - reserved + cost,
                open_calls: ledger.open_calls - 1,
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_call_waits_for_open_ones_and_is_refused_when_none_can_help() {
        let budget = Budget::new(10.0, 2.0);
        assert_eq!(budget.reserve(6.0).now_or_never(), Some(true));
        let mut second = Box::pin(budget.reserve(6.0));
        assert_eq!((&mut second).now_or_never(), None);
        budget.settle(6.0, 1.0);
        assert_eq!(second.now_or_never(), Some(true));
        budget.settle(6.0, 5.0);
        assert_eq!(budget.reserve(3.0).now_or_never(), Some(false));
    }
}
