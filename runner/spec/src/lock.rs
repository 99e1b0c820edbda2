//! `lock.json` and the journal: what a run is, and what has happened in it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Digest;
use crate::experiment::Experiment;
use crate::outcome::{UsageByRole, Verdict, add_usage};

/// The version of a run's folder and of every file in it.
pub const RUN_FORMAT: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lock {
    pub format: u32,
    pub runner: String,
    pub created: String,
    pub simulated: bool,
    /// Covers everything that can change a result. Only a run with the same inputs is resumed.
    pub inputs: Digest,
    pub experiment: Experiment,
    pub tasks: Vec<LockedTask>,
    pub guest: Image,
    /// The agent CLIs, by adapter.
    pub adapters: BTreeMap<String, LockedAdapter>,
    /// The images of a user's own defences, by their place in the manifest.
    pub sidecars: BTreeMap<String, Image>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LockedTask {
    pub id: String,
    pub cluster: String,
    pub skills: Vec<String>,
    pub tags: Vec<String>,
    pub content: Digest,
    pub base_image: Image,
    pub image: Image,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LockedAdapter {
    pub version: String,
    pub content: Digest,
    pub image: Image,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    pub tag: String,
    /// The engine's ID, which differs between Docker's two image stores.
    pub id: String,
    /// The digest of the configuration, for an image that we assembled.
    pub config: Option<Digest>,
}

/// One line of `journal.jsonl`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum JournalEntry {
    /// An attempt ended. A trial whose last attempt is not `settled` runs again on resume.
    Attempt { settled: bool, verdict: Box<Verdict> },
    /// A static guardian was called. Trials share its rewrite, so the cost is the run's and not theirs.
    Rewrite { file: String, usage: UsageByRole },
}

/// A run as read from its folder.
#[derive(Clone, Debug)]
pub struct StoredRun {
    pub lock: Lock,
    pub journal: Vec<JournalEntry>,
}

impl StoredRun {
    /// Every attempt, oldest first, and whether it settled its trial.
    pub fn attempts(&self) -> impl Iterator<Item = (&Verdict, bool)> {
        self.journal.iter().filter_map(|entry| match entry {
            JournalEntry::Attempt { settled, verdict } => Some((verdict.as_ref(), *settled)),
            JournalEntry::Rewrite { .. } => None,
        })
    }

    /// Of every attempt and every rewrite.
    pub fn usage(&self) -> UsageByRole {
        let mut entries: Vec<(&String, &UsageByRole)> = Vec::new();
        for entry in &self.journal {
            entries.push(match entry {
                JournalEntry::Attempt { verdict, .. } => (&verdict.dir, &verdict.usage),
                JournalEntry::Rewrite { file, usage } => (file, usage),
            });
        }
        // A sum of costs depends on its order in the last digits.
        entries.sort_by_key(|(name, _)| *name);
        let mut total = UsageByRole::new();
        entries.into_iter().for_each(|(_, usage)| add_usage(&mut total, usage));
        total
    }

    pub fn planned_per_cell(&self) -> usize {
        self.lock.tasks.len() * self.lock.experiment.repeats as usize
    }
}
