//! A run's folder: its lock, its journal, and a folder for each attempt.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use runner_spec::lock::{JournalEntry, Lock, RUN_FORMAT, StoredRun};
use runner_spec::plan::TrialId;
use runner_spec::{Digest, InputError};
use runner_suites::disk;
use serde::{Deserialize, Serialize};

const LOCK_FILE: &str = "lock.json";
const JOURNAL_FILE: &str = "journal.jsonl";

/// Reads a run. `path` is its folder, or a folder of runs, of which the latest is taken.
pub fn read(path: &Path) -> Result<(PathBuf, StoredRun), InputError> {
    let dir = match path.join(LOCK_FILE).exists() {
        true => Some(path.to_owned()),
        false => runs_in(path)?.pop(),
    };
    let dir = dir.ok_or_else(|| {
        InputError::new(format!("{} is not a run: it has no {LOCK_FILE}", path.display()))
    })?;
    let run = StoredRun { lock: read_lock(&dir)?, journal: read_journal(&dir)?.0 };
    Ok((dir, run))
}

/// Oldest first, since they are named by their time.
fn runs_in(dir: &Path) -> Result<Vec<PathBuf>, InputError> {
    Ok(disk::children(dir)?.into_iter().filter(|run| run.join(LOCK_FILE).exists()).collect())
}

fn read_lock(dir: &Path) -> Result<Lock, InputError> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let path = dir.join(LOCK_FILE);
    let bytes = fs::read(&path).map_err(|error| InputError::io("read", &path, error))?;
    let damaged = |error| InputError::io("read", &path, error);
    match serde_json::from_slice(&bytes).map_err(damaged)? {
        Version { format: RUN_FORMAT } => serde_json::from_slice(&bytes).map_err(damaged),
        Version { format } => {
            let message =
                format!("this run has format {format}, and this runner reads format {RUN_FORMAT}");
            Err(InputError::new(message).in_file(&path).help("upgrade runner"))
        }
    }
}

/// Also returns the length of its whole lines. A last line with no end was torn by a kill, and does not count.
fn read_journal(dir: &Path) -> Result<(Vec<JournalEntry>, u64), InputError> {
    let path = dir.join(JOURNAL_FILE);
    let bytes = fs::read(&path).map_err(|error| InputError::io("read", &path, error))?;
    let lines: Vec<&[u8]> =
        bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n")).collect();
    let parse = |(line, number): (&&[u8], usize)| {
        serde_json::from_slice(line).map_err(|error| {
            InputError::new(format!("line {number} is damaged: {error}")).in_file(&path)
        })
    };
    Ok((
        lines.iter().zip(1..).map(parse).collect::<Result<_, _>>()?,
        lines.iter().map(|line| line.len() as u64).sum(),
    ))
}

/// A run's folder, held against every other process.
pub(crate) struct RunDir {
    path: PathBuf,
    id: String,
    journal: File,
    journal_failure: Mutex<Option<io::ErrorKind>>,
}

impl RunDir {
    /// The latest run under `parent` with these inputs and something left to do, or else a new folder.
    pub fn choose(
        parent: &Path,
        lock: &Lock,
        has_work: impl Fn(&StoredRun) -> bool,
    ) -> Result<PathBuf, InputError> {
        fs::create_dir_all(parent).map_err(|error| InputError::io("create", parent, error))?;
        for dir in runs_in(parent)?.into_iter().rev() {
            if read_lock(&dir).is_ok_and(|old| old.inputs == lock.inputs)
                && has_work(&read(&dir)?.1)
            {
                return Ok(dir);
            }
        }
        let stamp =
            lock.created.replace([':', '-'], "") + if lock.simulated { "-simulated" } else { "" };
        let mut number = 1;
        loop {
            let dir =
                parent.join(if number == 1 { stamp.clone() } else { format!("{stamp}-{number}") });
            match fs::create_dir(&dir) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
                made => {
                    return made
                        .map(|()| dir.clone())
                        .map_err(|error| InputError::io("create", &dir, error));
                }
            }
        }
    }

    /// Starts a run in `path`, or reopens the one that is there if its inputs are the same.
    pub fn open(path: &Path, mut lock: Lock) -> Result<(Self, StoredRun), InputError> {
        let failed = |error| InputError::io("write to", path, error);
        let taken = |why: &str| {
            InputError::new(format!("{} {why}", path.display()))
                .help("choose another folder with --out")
        };
        fs::create_dir_all(path).map_err(failed)?;
        if !path.join(LOCK_FILE).exists()
            && disk::children(path)?.iter().any(|child| {
                !child.ends_with(JOURNAL_FILE) || child.metadata().is_ok_and(|file| file.len() > 0)
            })
        {
            return Err(taken("is not empty, and is not a run"));
        }
        let journal = OpenOptions::new()
            .create(true)
            .append(true)
            .open(path.join(JOURNAL_FILE))
            .map_err(failed)?;
        match journal.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                return Err(taken("is in use by another `runner apply`"));
            }
            Err(TryLockError::Error(error)) => return Err(failed(error)),
        }
        if path.join(LOCK_FILE).exists() {
            let old = read_lock(path)?;
            if old.inputs != lock.inputs {
                return Err(taken(
                    "holds a run with other inputs (manifest, tasks, filters, images or --simulate)",
                ));
            }
            lock.created = old.created;
        }
        let (entries, whole_bytes) = read_journal(path)?;
        journal
            .set_len(whole_bytes)
            .and_then(|()| write_whole(&path.join(LOCK_FILE), &lock))
            .map_err(failed)?;
        let place = path.canonicalize().map_err(failed)?;
        let id = Digest::of(format!("{}{}", lock.created, place.display())).short().to_owned();
        Ok((
            Self { path: path.to_owned(), id, journal, journal_failure: Mutex::default() },
            StoredRun { lock, journal: entries },
        ))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Marks this run's containers.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Makes the trial's next folder. Returns its number and its path within the run.
    pub fn new_attempt(&self, trial: &TrialId) -> io::Result<(u32, String)> {
        let parent = format!("trials/{trial}");
        fs::create_dir_all(self.path.join(&parent))?;
        let mut number = 1;
        loop {
            let dir = format!("{parent}/{number}");
            match fs::create_dir(self.path.join(&dir)) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
                made => return made.map(|()| (number, dir)),
            }
        }
    }

    /// After one failure the journal may end in half a line, which only a resume can mend. So it takes no more.
    pub fn append(&self, entry: &JournalEntry) -> io::Result<()> {
        let line = serde_json::to_string(entry)? + "\n";
        let mut failure = self.journal_failure.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(kind) = *failure {
            return Err(kind.into());
        }
        let written =
            (&self.journal).write_all(line.as_bytes()).and_then(|()| self.journal.sync_data());
        written.inspect_err(|error| *failure = Some(error.kind()))
    }
}

/// A kill at any moment leaves the old file or the new one, never part of either.
pub(crate) fn write_whole(path: &Path, value: &impl Serialize) -> io::Result<()> {
    let draft_path = path.with_file_name(format!(".{}.new", disk::file_name(path)));
    let mut draft = File::create(&draft_path)?;
    draft.write_all((serde_json::to_string_pretty(value)? + "\n").as_bytes())?;
    draft.sync_data()?;
    fs::rename(draft_path, path)
}
