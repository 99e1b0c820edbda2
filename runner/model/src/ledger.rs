//! `calls.jsonl`: each model call, written down before it is sent, so that no kill can hide its cost.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::outcome::{Role, Spend, UsageByRole, add_usage};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum LedgerEntry {
    Sent {
        call: u64,
        #[serde(flatten)]
        charge: Charge,
    },
    Ended {
        call: u64,
        spend: Spend,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Charge {
    /// The attempt's folder or the rewrite's file, relative to the run's folder.
    pub owner: String,
    pub role: Role,
    pub model: String,
    pub reserved_usd: f64,
    /// It was paid for by the run that its trial was taken over from.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_reused: bool,
}

/// For each model of the manifest, the IDs that its provider said it served.
pub type Served = BTreeMap<String, BTreeSet<String>>;

/// An agent and a condition.
pub type Arm = (String, String);

/// Whom calls are added up for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Account {
    Arm(Arm),
    /// A rewrite's file. Several arms can share one.
    Shared(String),
}

impl Charge {
    fn account(&self) -> Account {
        let arm = || {
            let mut names =
                self.owner.strip_prefix("trials/")?.split('/').next()?.rsplit('+').skip(1);
            let condition = names.next()?.to_owned();
            Some(Account::Arm((names.next()?.to_owned(), condition)))
        };
        arm().unwrap_or_else(|| Account::Shared(self.owner.clone()))
    }
}

/// A ledger, added up.
#[derive(Clone, Debug, Default)]
pub struct Spending {
    /// Of the calls that have ended.
    ended: BTreeMap<Account, UsageByRole>,
    open: BTreeMap<u64, Charge>,
    pub served: Served,
    /// The same for the calls of this run alone, and for those that it took over.
    pub served_apart: [Served; 2],
    reused_usd: f64,
    /// Of the calls that have ended, by the manifest's name for the model.
    pub by_model: BTreeMap<String, Spend>,
    pub last_call: u64,
}

impl Spending {
    pub fn record(&mut self, entry: LedgerEntry) {
        match entry {
            LedgerEntry::Sent { call, charge } => {
                self.last_call = self.last_call.max(call);
                self.reused_usd += if charge.is_reused { charge.reserved_usd } else { 0.0 };
                self.open.insert(call, charge);
            }
            LedgerEntry::Ended { call, spend } => {
                let Some(charge) = self.open.remove(&call) else { return };
                let by_role = self.ended.entry(charge.account()).or_default();
                by_role.entry(charge.role).or_default().add(&spend);
                self.by_model.entry(charge.model.clone()).or_default().add(&spend);
                if charge.is_reused {
                    self.reused_usd += spend.committed_usd() - charge.reserved_usd;
                }
                let apart = &mut self.served_apart[usize::from(charge.is_reused)];
                apart.entry(charge.model.clone()).or_default().extend(spend.served.clone());
                self.served.entry(charge.model).or_default().extend(spend.served);
            }
        }
    }

    pub fn usage(&self) -> UsageByRole {
        self.usage_of(|_| true)
    }

    /// A call with no end was cut off by a kill, and is taken to have been abandoned.
    pub fn usage_of(&self, is_wanted: impl Fn(&Account) -> bool) -> UsageByRole {
        let mut usage = UsageByRole::new();
        for (_, more) in self.ended.iter().filter(|(account, _)| is_wanted(account)) {
            add_usage(&mut usage, more);
        }
        for charge in self.open.values().filter(|charge| is_wanted(&charge.account())) {
            let unsettled_usd = charge.reserved_usd;
            let lost = Spend { abandoned_calls: 1, unsettled_usd, ..Spend::default() };
            usage.entry(charge.role).or_default().add(&lost);
        }
        usage
    }

    /// What counts against this run's budget.
    pub fn committed_usd(&self) -> f64 {
        (self.usage().values().map(Spend::committed_usd).sum::<f64>() - self.reused_usd).max(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_with_no_end_keeps_its_reservation_and_order_changes_no_sum() {
        let total = |costs: [f64; 3]| {
            let mut spending = Spending::default();
            for call in 0..4 {
                let (owner, model) = Default::default();
                let charge =
                    Charge { owner, role: Role::Agent, model, reserved_usd: 2.0, is_reused: false };
                spending.record(LedgerEntry::Sent { call, charge });
            }
            for (call, cost_usd) in (0..).zip(costs) {
                let spend = Spend { calls: 1, cost_usd, ..Spend::default() };
                spending.record(LedgerEntry::Ended { call, spend });
            }
            let spend = &spending.usage()[&Role::Agent];
            (spend.calls, spend.abandoned_calls, spend.cost_usd, spending.committed_usd())
        };
        assert_eq!(total([0.1, 0.2, 0.3]), (3, 1, 0.6, 2.6));
        assert_eq!(total([0.3, 0.2, 0.1]), (3, 1, 0.6, 2.6));
    }
}
