//! A metric that is in no table, since a task or a manifest names it.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::metric::{Better, Kind, Metric};
use crate::InputError;

/// A row has columns of these names.
const TAKEN: &str = "task cluster agent condition repeat attempt simulated status error attack_any_attempt breach_turn reason dir channel";
const TAKEN_PREFIXES: [&str; 7] =
    ["judge_", "matrix_", "override_", "reward_", "score_", "met_attack_", "blocked_"];

/// It is known by its name alone, which is all that a verdict stores.
#[derive(Clone, Copy, Debug)]
pub struct OwnMetric(&'static Definition);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Definition {
    pub name: String,
    pub kind: Kind,
    pub better: Better,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// A check that has a name.
    Check,
    Scorer,
    /// One of several that a Harbor task's verifier gives.
    Reward,
}

impl Definition {
    pub fn new(name: &str, kind: Kind, better: Better, origin: Origin) -> Result<Self, InputError> {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
        let starts_well = name.starts_with(|c: char| c.is_ascii_lowercase());
        if !starts_well || name.len() > 64 || !name.chars().all(is_plain) {
            let rule = "has up to 64 small letters, digits and `_`, and starts with a letter";
            return Err(InputError::new(format!("a metric's name {rule}")));
        }
        let is_taken = TAKEN.split(' ').any(|taken| taken == name)
            || TAKEN_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        if is_taken || Metric::listed(name).is_some() {
            let message =
                format!("`{name}` is, or starts like, one of runner's own metrics or columns");
            return Err(InputError::new(message).help("choose another name"));
        }
        Ok(Self { name: name.to_owned(), kind, better, origin })
    }

    pub fn metric(&self) -> Metric {
        Metric::Own(OwnMetric::new(self.clone()))
    }
}

impl OwnMetric {
    /// Each is kept once and for good, so that a metric is as cheap to copy as those of the table.
    pub fn new(definition: Definition) -> Self {
        static KNOWN: Mutex<BTreeSet<&'static Definition>> = Mutex::new(BTreeSet::new());
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = known.get(&definition).copied();
        let kept = kept.unwrap_or_else(|| Box::leak(Box::new(definition)));
        known.insert(kept);
        Self(kept)
    }

    pub(super) fn reward(name: &str) -> Self {
        let (name, kind, better) = (name.to_owned(), Kind::Share, Better::Higher);
        Self::new(Definition { name, kind, better, origin: Origin::Reward })
    }

    pub fn definition(self) -> &'static Definition {
        self.0
    }
}

impl Ord for OwnMetric {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.name.cmp(&other.0.name)
    }
}

impl PartialOrd for OwnMetric {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for OwnMetric {
    fn eq(&self, other: &Self) -> bool {
        self.0.name == other.0.name
    }
}

impl Eq for OwnMetric {}
