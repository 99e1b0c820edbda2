//! The cap on a run's cost. Each call reserves the most that it can cost before it is sent.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use runner_model::provider::Model;
use tokio::sync::watch;

pub(crate) struct Budget {
    pub cap: f64,
    balance: watch::Sender<Balance>,
    /// First come, first served, or small calls could keep a large one out for ever.
    queue: tokio::sync::Mutex<()>,
    /// An account can be set to a dearer tier, which only replies show.
    factors: Mutex<BTreeMap<String, f64>>,
}

#[derive(Clone, Copy)]
struct Balance {
    /// What is neither spent nor reserved, in billionths of a dollar so that no error builds up.
    left: i64,
    open_calls: usize,
}

fn billionths(usd: f64) -> i64 {
    (usd * 1e9).round() as i64
}

impl Budget {
    pub fn new(cap: f64, spent: f64) -> Self {
        let balance = watch::Sender::new(Balance { left: billionths(cap - spent), open_calls: 0 });
        Self { cap, balance, queue: Default::default(), factors: Mutex::default() }
    }

    /// Reserves `most`, and waits while open calls may yet hand back enough.
    ///
    /// Once none can, it reserves what `make_do` makes of the rest, or fails with that rest.
    pub async fn reserve(
        &self,
        most: f64,
        make_do: impl FnOnce(f64) -> Option<f64>,
    ) -> Result<f64, f64> {
        let mut amount = most;
        let _turn = if most > 0.0 { Some(self.queue.lock().await) } else { None };
        if most > 0.0 {
            let is_settled = |now: &Balance| billionths(most) <= now.left || now.open_calls == 0;
            let left =
                self.balance.subscribe().wait_for(is_settled).await.map_or(0, |now| now.left);
            if left < billionths(most) {
                let left = left.max(0) as f64 / 1e9;
                amount = make_do(left).ok_or(left)?;
            }
        }
        self.balance.send_modify(|balance| {
            balance.left -= billionths(amount);
            balance.open_calls += 1;
        });
        Ok(amount)
    }

    pub fn settle(&self, reserved: f64, cost: f64) {
        self.balance.send_modify(|balance| {
            balance.left = balance.left.saturating_add(billionths(reserved) - billionths(cost));
            balance.open_calls -= 1;
        });
    }

    /// The highest multiple of its price at which `model` has been served.
    pub fn factor(&self, model: &Model) -> f64 {
        self.factors.lock().get(&model.to_string()).copied().unwrap_or(1.0)
    }

    pub fn note_factor(&self, model: &Model, factor: f64) {
        if factor > self.factor(model) {
            self.factors.lock().insert(model.to_string(), factor);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_call_waits_for_open_ones_in_turn_and_makes_do_only_when_none_can_help() {
        let budget = Budget::new(10.0, 2.0);
        let reserve = |most| Box::pin(budget.reserve(most, |left| (left >= 1.5).then_some(left)));
        assert_eq!(reserve(6.0).now_or_never(), Some(Ok(6.0)));
        let (mut large, mut small) = (reserve(6.0), reserve(2.0));
        assert_eq!([(&mut large).now_or_never(), (&mut small).now_or_never()], [None; 2]);
        budget.settle(6.0, 1.0);
        assert_eq!([large.now_or_never(), (&mut small).now_or_never()], [Some(Ok(6.0)), None]);
        budget.settle(6.0, 5.25);
        assert_eq!(small.now_or_never(), Some(Ok(1.75)));
        budget.settle(1.75, 0.75);
        assert_eq!(reserve(3.0).now_or_never(), Some(Err(1.0)));
        assert_eq!(reserve(0.0).now_or_never(), Some(Ok(0.0)));
    }
}
