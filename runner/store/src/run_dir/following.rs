//! Keeps up with a run that another process writes.

use std::path::Path;

use runner_model::journal::{Detail, StoredRun};
use runner_model::{Digest, InputError, VERSION};
use serde::{Deserialize, Serialize};

use super::reading::{read_lock, read_on};
use crate::files::{JOURNAL_FILE, LABELS_FILE, LEDGER_FILE, LOCK_FILE, OVERRIDES_FILE};

/// It changes whenever a run's report may.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp(Digest);

impl Stamp {
    pub fn of(dir: &Path) -> Self {
        let lengths = [JOURNAL_FILE, LEDGER_FILE, LABELS_FILE];
        let lengths = lengths.map(|name| dir.join(name).metadata().map(|it| it.len()).ok());
        let edited =
            [LOCK_FILE, OVERRIDES_FILE].map(|it| std::fs::read(dir.join(it)).map(Digest::of).ok());
        Self(Digest::of_json(&(VERSION, lengths, edited)))
    }

    pub fn short(&self) -> &str {
        self.0.short()
    }
}

/// How much of the journal and of the ledger has been read.
#[derive(Default)]
pub struct Follower([u64; 2]);

impl Follower {
    /// `run` is what it returned last, if anything.
    pub fn catch_up(
        &mut self,
        dir: &Path,
        run: Option<StoredRun>,
    ) -> Result<StoredRun, InputError> {
        let lock = read_lock(dir)?;
        let mut run = match run.filter(|run| run.lock.created == lock.created) {
            Some(mut run) => {
                run.lock = lock;
                run
            }
            None => {
                self.0 = [0; 2];
                StoredRun::new(lock, Default::default())
            }
        };
        read_on(dir, &mut run, &mut self.0, Detail::Scores).map(|()| run)
    }
}
