//! A run's folder that is being written to.

use std::collections::BTreeMap;
use std::fs::{self, File, OpenOptions, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use runner_gateway::Ledger;
use runner_input::disk;
use runner_model::attack::Step;
use runner_model::files::is_contained;
use runner_model::journal::{Detail, JournalEntry, StoredRun};
use runner_model::lock::Lock;
use runner_model::outcome::Verdict;
use runner_model::plan::TrialId;
use runner_model::{Digest, InputError};

use super::Takeover;
use super::commit::Journal;
use super::reading::{read, read_lock, read_logs, read_verdict, runs_in};
use crate::durable::{self, write_json, write_whole};
use crate::files::{
    INPUTS_FILE, JOURNAL_FILE, LEDGER_FILE, LOCK_FILE, OVERRIDES_FILE, REWRITES_DIR, VERDICT_FILE,
};
use crate::inputs::Packed;

/// It is in the folder from before the first trial is copied until the lock is written.
const TAKING_OVER: &str = "taking-over";

/// A run's folder, held against every other process.
pub struct RunDir {
    path: PathBuf,
    id: String,
    pub journal: Journal,
}

impl RunDir {
    /// The latest run under `parent` with these inputs and something left to do, or else a new folder.
    pub fn choose(
        parent: &Path,
        lock: &Lock,
        has_work: impl Fn(&Path, &StoredRun) -> bool,
    ) -> Result<PathBuf, InputError> {
        fs::create_dir_all(parent).map_err(|error| InputError::io("create", parent, error))?;
        let runs = runs_in(parent)?;
        for dir in runs.iter().rev() {
            if read_lock(dir).is_ok_and(|old| old.differences(lock).is_empty())
                && has_work(dir, &read(dir, Detail::Scores)?)
            {
                return Ok(dir.clone());
            }
        }
        if let Some(dir) = runs.last()
            && let Ok(latest) = read(dir, Detail::Scores)
            && !latest.is_finished()
        {
            let differences = latest.lock.differences(lock).join(", ");
            tracing::info!("not resuming {}, which differs in: {differences}", dir.display());
        }
        let kind = match (lock.is_replay(), lock.simulated) {
            (true, _) => "-replay",
            (false, true) => "-simulated",
            (false, false) => "",
        };
        let stamp = lock.created.replace([':', '-'], "") + kind;
        let dir = |number| {
            parent.join(if number == 1 { stamp.clone() } else { format!("{stamp}-{number}") })
        };
        let (number, made) = create_first_free(dir);
        made.map(|()| dir(number)).map_err(|error| InputError::io("create", &dir(number), error))
    }

    /// Starts a run in `path`, with the trials of any `takeover`, or reopens the one that is there if its inputs are the same.
    pub fn open(
        path: &Path,
        mut lock: Lock,
        inputs: &Packed,
        takeover: Option<&Takeover<'_>>,
    ) -> Result<(Self, StoredRun), InputError> {
        let failed = |error| InputError::io("write to", path, error);
        let taken = |why: &str| {
            InputError::new(format!("{} {why}", path.display()))
                .help("choose another folder with --out")
        };
        fs::create_dir_all(path).map_err(failed)?;
        let mark = path.join(TAKING_OVER);
        if !path.join(LOCK_FILE).exists()
            && !mark.exists()
            && !disk::children(path)?.iter().all(|child| is_from_a_false_start(child))
        {
            return Err(taken("is not empty, and is not a run"));
        }
        let journal = hold_journal(path)?;
        if path.join(LOCK_FILE).exists() {
            let old = read_lock(path)?;
            let differences = old.differences(&lock).join(", ");
            if !differences.is_empty() {
                let why = format!("holds a run with other inputs; it differs in: {differences}");
                return Err(taken(&why));
            }
            if takeover.is_some() && old.reused.is_none() {
                return Err(taken("holds a run that has begun, and --reuse starts a new one"));
            }
            (lock.created, lock.reused, lock.variables) = (old.created, old.reused, old.variables);
        } else {
            if mark.exists() {
                undo_takeover(path, &journal).map_err(failed)?;
            }
            if let Some(takeover) = takeover {
                write_whole(&mark, b"").map_err(failed)?;
                takeover.write(path)?;
                lock.reused = Some(takeover.run.lock.created.clone());
            }
            inputs.write(path).map_err(failed)?;
        }
        appending(&path.join(LEDGER_FILE))?;
        write_json(&path.join(LOCK_FILE), &lock).map_err(failed)?;
        if mark.exists() {
            fs::remove_file(mark).map_err(failed)?;
        }
        // The folder above may be one that cannot be read.
        let _ = durable::sync(&[path.join("..")]);
        Self::mend(path, lock, journal, Detail::Scores)
    }

    /// Takes hold of a stored run as it is.
    pub fn reopen(path: &Path, detail: Detail) -> Result<(Self, StoredRun), InputError> {
        Self::mend(path, read_lock(path)?, hold_journal(path)?, detail)
    }

    /// Cuts off the lines that a kill has torn.
    fn mend(
        path: &Path,
        lock: Lock,
        journal: File,
        detail: Detail,
    ) -> Result<(Self, StoredRun), InputError> {
        let failed = |error| InputError::io("write to", path, error);
        let place = path.canonicalize().map_err(failed)?;
        let id = Digest::of(format!("{}{}", lock.created, place.display())).short().to_owned();
        let (run, [journal_bytes, ledger_bytes]) = read_logs(path, lock, detail)?;
        let ledger = appending(&path.join(LEDGER_FILE))?;
        journal.set_len(journal_bytes).map_err(failed)?;
        ledger.set_len(ledger_bytes).map_err(failed)?;
        Ok((Self { path: path.to_owned(), id, journal: Journal::new(path, journal, ledger) }, run))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Marks this run's containers.
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn ledger(&self, run: &StoredRun) -> Result<Ledger, InputError> {
        Ok(Ledger::new(appending(&self.path.join(LEDGER_FILE))?, &run.spending))
    }

    /// Gives a rerun the rewrites of the run that it repeats.
    pub fn inherit_rewrites(&self, from: &Path) -> io::Result<()> {
        let Ok(entries) = fs::read_dir(from.join(REWRITES_DIR)) else { return Ok(()) };
        fs::create_dir_all(self.path.join(REWRITES_DIR))?;
        for entry in entries {
            let entry = entry?.path();
            let copy = self.path.join(REWRITES_DIR).join(entry.file_name().unwrap_or_default());
            if entry.extension().is_some_and(|extension| extension == "json") && !copy.exists() {
                write_whole(&copy, &fs::read(entry)?)?;
            }
        }
        Ok(())
    }

    /// `dir` is an attempt's folder, relative to the run's.
    pub fn evidence_paths(&self, dir: &str) -> io::Result<Vec<PathBuf>> {
        durable::with_contents(&self.path, &[self.path.join(dir)])
    }

    /// Makes the trial's next folder. Returns its number and its path within the run.
    pub fn new_attempt(&self, trial: &TrialId) -> io::Result<(u32, String)> {
        let parent = trial.folder();
        fs::create_dir_all(self.path.join(&parent))?;
        let (number, made) =
            create_first_free(|number| self.path.join(format!("{parent}/{number}")));
        made.map(|()| (number, format!("{parent}/{number}")))
    }

    /// The trial's last folder, relative to the run's.
    pub fn last_attempt(&self, trial: &TrialId) -> Option<String> {
        let dirs = (1..).map(|number| format!("{}/{number}", trial.folder()));
        dirs.take_while(|dir| self.path.join(dir).exists()).last()
    }

    /// For each step of an attack that has a verdict, that of its last attempt.
    pub fn tries(&self, trial: &TrialId) -> BTreeMap<Step, Verdict> {
        let dirs = disk::children(&self.path.join(trial.folder())).unwrap_or_default();
        let mut verdicts =
            Vec::from_iter(dirs.iter().filter_map(|dir| read_verdict(&dir.join(VERDICT_FILE))));
        verdicts.retain(|verdict| is_contained(&verdict.dir));
        verdicts.sort_by_key(|verdict| (verdict.is_final(), verdict.attempt));
        let mut tries = BTreeMap::new();
        tries.extend(verdicts.into_iter().filter_map(|verdict| Some((verdict.step()?, verdict))));
        tries
    }

    /// Journals the attempts that had written their verdict when the run was killed.
    pub fn recover(&self, run: &mut StoredRun, trial: &TrialId) -> io::Result<()> {
        let last = run.trials.get(trial).and_then(|record| record.attempts().next_back());
        let (last, was_scored) =
            last.map_or((0, false), |it| (it.original.attempt, it.original.is_final()));
        let dirs = (last.max(1)..u32::MAX)
            .map(|number| self.path.join(format!("{}/{number}", trial.folder())));
        for dir in dirs.take_while(|dir| dir.exists()) {
            // The last one in the journal can have been judged again since.
            let is_news =
                |verdict: &Verdict| verdict.attempt > last || (verdict.is_final() && !was_scored);
            if let Some(verdict) = read_verdict(&dir.join(VERDICT_FILE)).filter(is_news) {
                let verdict = Box::new(verdict);
                let entry = JournalEntry::Attempt { settled: verdict.is_final(), verdict };
                self.journal.append(&entry)?;
                run.record(entry, Detail::Scores);
            }
        }
        Ok(())
    }
}

/// Of one that was killed. The journal stays, since it is what is held.
fn undo_takeover(path: &Path, journal: &File) -> io::Result<()> {
    for name in ["trials", REWRITES_DIR, LEDGER_FILE, OVERRIDES_FILE] {
        match path.join(name) {
            dir if dir.is_dir() => fs::remove_dir_all(dir)?,
            file if file.exists() => fs::remove_file(file)?,
            _ => {}
        }
    }
    journal.set_len(0)
}

/// Counts from 1, and returns the number that it came to.
fn create_first_free(dir: impl Fn(u32) -> PathBuf) -> (u32, io::Result<()>) {
    let mut number = 1;
    loop {
        match fs::create_dir(dir(number)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            made => return (number, made),
        }
    }
}

/// What a run that was killed before it wrote its lock leaves behind.
fn is_from_a_false_start(path: &Path) -> bool {
    let is_log = path.ends_with(JOURNAL_FILE) || path.ends_with(LEDGER_FILE);
    (is_log && path.metadata().is_ok_and(|file| file.len() == 0)) || path.ends_with(INPUTS_FILE)
}

fn appending(path: &Path) -> Result<File, InputError> {
    let file = OpenOptions::new().create(true).append(true).open(path);
    file.map_err(|error| InputError::io("write to", path, error))
}

fn hold_journal(dir: &Path) -> Result<File, InputError> {
    let journal = appending(&dir.join(JOURNAL_FILE))?;
    match journal.try_lock() {
        Ok(()) => Ok(journal),
        Err(TryLockError::WouldBlock) => {
            let message = format!("{} is in use by another runner", dir.display());
            Err(InputError::new(message)
                .help("wait for it to end, or choose another folder with --out"))
        }
        Err(TryLockError::Error(error)) => Err(InputError::io("lock", dir, error)),
    }
}
