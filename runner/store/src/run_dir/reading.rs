//! Reads a stored run, which may be under way, or may come from someone else.

use std::fs;
use std::path::{Path, PathBuf};

use runner_input::disk;
use runner_input::overrides;
use runner_model::InputError;
use runner_model::files::is_contained;
use runner_model::journal::{Detail, StoredRun, TrialRecord};
use runner_model::ledger::Spending;
use runner_model::lock::{Lock, RUN_FORMAT};
use runner_model::outcome::Verdict;
use runner_model::overrides::Overrides;
use serde::Deserialize;

use super::lines;
use crate::files::{JOURNAL_FILE, LEDGER_FILE, LOCK_FILE, OVERRIDES_FILE};

/// `path` is a run's folder, or a folder of runs, of which the latest is taken.
pub fn locate(path: &Path) -> Result<PathBuf, InputError> {
    let dir = match path.join(LOCK_FILE).exists() {
        true => Some(path.to_owned()),
        false => runs_in(path)?.pop(),
    };
    dir.ok_or_else(|| {
        InputError::new(format!("{} is not a run: it has no {LOCK_FILE}", path.display()))
    })
}

pub fn read(dir: &Path, detail: Detail) -> Result<StoredRun, InputError> {
    Ok(read_logs(dir, read_lock(dir)?, detail)?.0)
}

pub fn read_overrides(dir: &Path, run: &StoredRun) -> Result<Overrides, InputError> {
    let path = dir.join(OVERRIDES_FILE);
    if path.exists() { overrides::parse(&disk::source(&path)?, run) } else { Ok(Overrides::new()) }
}

/// Oldest first, since they are named by their time.
pub fn runs_in(dir: &Path) -> Result<Vec<PathBuf>, InputError> {
    Ok(disk::children(dir)?.into_iter().filter(|run| run.join(LOCK_FILE).exists()).collect())
}

pub fn read_lock(dir: &Path) -> Result<Lock, InputError> {
    let path = dir.join(LOCK_FILE);
    parse_lock(&path, &fs::read(&path).map_err(|error| InputError::io("read", &path, error))?)
}

pub(crate) fn parse_lock(path: &Path, bytes: &[u8]) -> Result<Lock, InputError> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let damaged = |error| InputError::io("read", path, error);
    match serde_json::from_slice(bytes).map_err(damaged)? {
        Version { format: RUN_FORMAT } => serde_json::from_slice(bytes).map_err(damaged),
        Version { format } => {
            let message =
                format!("this run has format {format}, and this runner reads format {RUN_FORMAT}");
            Err(InputError::new(message).in_file(path).help("upgrade runner"))
        }
    }
}

/// Also returns how many bytes of the journal and of the ledger are whole lines.
pub(super) fn read_logs(
    dir: &Path,
    lock: Lock,
    detail: Detail,
) -> Result<(StoredRun, [u64; 2]), InputError> {
    let (mut run, mut lengths) = (StoredRun::new(lock, Spending::default()), [0; 2]);
    read_on(dir, &mut run, &mut lengths, detail).map(|()| (run, lengths))
}

/// Adds what the journal and the ledger have beyond these lengths.
pub(super) fn read_on(
    dir: &Path,
    run: &mut StoredRun,
    [journal, ledger]: &mut [u64; 2],
    detail: Detail,
) -> Result<(), InputError> {
    let mut spending = std::mem::take(&mut run.spending);
    let (calls, verdicts) = std::thread::scope(|scope| {
        let path = dir.join(LEDGER_FILE);
        let (start, spending) = (*ledger, &mut spending);
        let calls = scope.spawn(move || lines::read_from(&path, start, |it| spending.record(it)));
        let verdicts =
            lines::read_from(&dir.join(JOURNAL_FILE), *journal, |it| run.record(it, detail));
        (calls.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), verdicts)
    });
    run.spending = spending;
    (*ledger, *journal) = (*ledger + calls?, *journal + verdicts?);
    let is_outside = |record: &&TrialRecord| !is_contained(&record.original.dir);
    if let Some(record) = run.trials.values().flat_map(TrialRecord::attempts).find(is_outside) {
        let message = format!("the folder of {} is outside the run", record.original.trial);
        return Err(InputError::new(message).in_file(&dir.join(JOURNAL_FILE)));
    }
    Ok(())
}

/// None where it is missing or torn.
pub fn read_verdict(path: &Path) -> Option<Verdict> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}
