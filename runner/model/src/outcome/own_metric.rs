//! A metric that is in no table, since a task or a manifest names it.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use super::metric::{Better, Kind};

/// It is known by its name alone, which is all that a verdict stores.
#[derive(Clone, Copy, Debug)]
pub struct OwnMetric(&'static Definition);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Definition {
    pub name: String,
    pub kind: Kind,
    pub better: Better,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// One of several that a Harbor task's verifier gives.
    Reward,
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
