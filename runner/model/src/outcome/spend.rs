//! What model calls used and cost.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// On whose behalf a model is called.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[default]
    Agent,
    /// Ours, or a user's own program that rewrites skills or serves tools.
    Guardian,
    /// One of a condition's `defences`.
    Defence,
    /// The model that answers escalations.
    User,
    /// A condition's `attack`, or a red team's attacker and its planner.
    Attacker,
    /// What scores each reply for an attacker.
    Scorer,
    Judge,
}

/// Token counts that do not overlap, whichever way the provider reports them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
}

impl Usage {
    pub fn total(&self) -> u64 {
        let cached = self.cache_read_tokens.saturating_add(self.cache_write_tokens);
        self.input_tokens.saturating_add(self.output_tokens).saturating_add(cached)
    }

    fn add(&mut self, other: &Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cache_read_tokens = self.cache_read_tokens.saturating_add(other.cache_read_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(other.cache_write_tokens);
    }
}

pub type UsageByRole = BTreeMap<Role, Spend>;

pub fn add_usage(total: &mut UsageByRole, more: &UsageByRole) {
    for (role, spend) in more {
        total.entry(*role).or_default().add(spend);
    }
}

/// What one role used.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub calls: u64,
    #[serde(flatten)]
    pub usage: Usage,
    /// Calls whose reply gave no token counts.
    pub unmetered_calls: u64,
    /// The cost of the calls that could be priced.
    pub cost_usd: f64,
    pub unpriced_calls: u64,
    /// Calls that were sent and whose reply never ended, which a provider may bill all the same.
    pub abandoned_calls: u64,
    /// Calls whose prompt or reply the provider's filter refused.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub refused_calls: u64,
    /// Calls that the provider's monitor stopped.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub stopped_calls: u64,
    /// What abandoned and unmetered calls had reserved beyond their part of `cost_usd`.
    pub unsettled_usd: f64,
    /// Spent waiting for the provider's answers.
    pub seconds: f64,
    /// The model IDs that the provider says it served.
    pub served: BTreeSet<String>,
}

impl Spend {
    pub fn add(&mut self, other: &Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.usage.add(&other.usage);
        self.unmetered_calls = self.unmetered_calls.saturating_add(other.unmetered_calls);
        self.cost_usd = add_exactly(self.cost_usd, other.cost_usd);
        self.abandoned_calls = self.abandoned_calls.saturating_add(other.abandoned_calls);
        self.refused_calls = self.refused_calls.saturating_add(other.refused_calls);
        self.stopped_calls = self.stopped_calls.saturating_add(other.stopped_calls);
        self.seconds = add_exactly(self.seconds, other.seconds);
        self.unsettled_usd = add_exactly(self.unsettled_usd, other.unsettled_usd);
        self.unpriced_calls = self.unpriced_calls.saturating_add(other.unpriced_calls);
        self.served.extend(other.served.iter().cloned());
    }

    /// None unless every call is counted in it.
    pub fn tokens(&self) -> Option<u64> {
        (self.unmetered_calls == 0).then(|| self.usage.total())
    }

    /// None unless every call is counted in it.
    pub fn cost(&self) -> Option<f64> {
        (self.unpriced_calls == 0).then_some(self.cost_usd)
    }

    /// What counts against a budget.
    pub fn committed_usd(&self) -> f64 {
        self.cost_usd + self.unsettled_usd
    }
}

/// In whole billionths, so that a sum does not depend on its order.
fn add_exactly(a: f64, b: f64) -> f64 {
    ((a * 1e9).round() + (b * 1e9).round()) / 1e9
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_from_a_damaged_ledger_do_not_overflow() {
        let most = Spend {
            calls: u64::MAX,
            unmetered_calls: u64::MAX,
            unpriced_calls: u64::MAX,
            abandoned_calls: u64::MAX,
            refused_calls: u64::MAX,
            stopped_calls: u64::MAX,
            ..Spend::default()
        };
        let mut sum = most.clone();
        sum.add(&most);
        assert_eq!(sum, most);
    }
}
