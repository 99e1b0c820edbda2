//! Stores verdicts, each only once its evidence is on disk. All of it blocks.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use runner_model::journal::JournalEntry;

use crate::durable;
use crate::files::{UNJUDGED_FILE, VERDICT_FILE, grading_folder};

pub struct Journal {
    /// Of the run's folder.
    path: PathBuf,
    file: File,
    ledger: File,
    failure: Mutex<Option<io::ErrorKind>>,
}

impl Journal {
    pub(super) fn new(path: &Path, file: File, ledger: File) -> Self {
        Self { path: path.to_owned(), file, ledger, failure: Mutex::default() }
    }

    pub fn append(&self, entry: &JournalEntry) -> io::Result<()> {
        self.commit(std::slice::from_ref(entry))
    }

    /// Writes each attempt's `verdict.json`, and the journal's lines. Entries that come together share their syncs.
    pub fn commit(&self, entries: &[JournalEntry]) -> io::Result<()> {
        self.commit_with(entries, durable::sync)
    }

    fn commit_with(
        &self,
        entries: &[JournalEntry],
        mut sync: impl FnMut(&[PathBuf]) -> io::Result<()>,
    ) -> io::Result<()> {
        let (mut folders, mut attempts, mut lines) = (Vec::new(), Vec::new(), String::new());
        for entry in entries {
            lines.extend([serde_json::to_string(entry)?.as_str(), "\n"]);
            match entry {
                JournalEntry::Attempt { verdict, .. } => {
                    let folder = self.path.join(&verdict.dir);
                    // A resume trusts `verdict.json`, so it has another name until the rest is safe.
                    let draft = durable::draft_of(&folder.join(VERDICT_FILE));
                    fs::write(draft, durable::pretty(verdict)?)?;
                    folders.push(folder.clone());
                    attempts.push((folder, verdict.is_scored() || verdict.is_judged()));
                }
                JournalEntry::Regraded { grading, verdict } => {
                    folders.push(self.path.join(grading_folder(&verdict.dir, *grading)));
                }
                JournalEntry::Grading(_) => {}
            }
        }
        sync(&durable::with_contents(&self.path, &folders)?)?;
        self.ledger.sync_data()?;
        for (folder, is_judged) in &attempts {
            let file = folder.join(VERDICT_FILE);
            fs::rename(durable::draft_of(&file), file)?;
            if *is_judged && folder.join(UNJUDGED_FILE).exists() {
                fs::remove_file(folder.join(UNJUDGED_FILE))?;
            }
        }
        self.write_lines(&lines)?;
        sync(&Vec::from_iter(attempts.into_iter().map(|(folder, _)| folder)))
    }

    /// After one failure the journal may end in half a line, which only a resume can mend. So it takes no more.
    fn write_lines(&self, lines: &str) -> io::Result<()> {
        let mut failure = self.failure.lock();
        failure.map_or(Ok(()), Err)?;
        let written = (&self.file).write_all(lines.as_bytes()).and_then(|()| self.file.sync_data());
        written.inspect_err(|error| *failure = Some(error.kind()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::JOURNAL_FILE;

    const SAMPLE: &str = include_str!("../../../cli/tests/formats/run-1/journal.jsonl");

    /// A run with two attempts that have evidence, their entries and their folders.
    fn run() -> (tempfile::TempDir, Journal, Vec<JournalEntry>, Vec<PathBuf>) {
        let root = tempfile::tempdir().unwrap();
        let create = |name| File::create(root.path().join(name)).unwrap();
        let (journal, ledger) = (create(JOURNAL_FILE), create("ledger"));
        let journal = Journal::new(root.path(), journal, ledger);
        let entries: Vec<JournalEntry> =
            SAMPLE.lines().take(2).map(|line| serde_json::from_str(line).unwrap()).collect();
        let folder = |entry: &JournalEntry| {
            let JournalEntry::Attempt { verdict, .. } = entry else { panic!("not an attempt") };
            let folder = root.path().join(&verdict.dir);
            fs::create_dir_all(folder.join("files/deep")).unwrap();
            fs::write(folder.join("files/deep/a.txt"), "a").unwrap();
            folder
        };
        let folders = entries.iter().map(folder).collect();
        (root, journal, entries, folders)
    }

    fn verdicts(run: &Journal, folders: &[PathBuf]) -> [usize; 2] {
        let lines = fs::read_to_string(run.path.join(JOURNAL_FILE)).unwrap().lines().count();
        [lines, folders.iter().filter(|folder| folder.join(VERDICT_FILE).exists()).count()]
    }

    #[test]
    fn every_file_and_folder_of_a_batch_is_synced_before_any_of_its_verdicts_is_written() {
        let (_root, run, entries, folders) = run();
        let mut before = Vec::new();
        let sync = |paths: &[PathBuf]| {
            if verdicts(&run, &folders) == [0, 0] {
                before.extend_from_slice(paths);
            }
            durable::sync(paths)
        };
        run.commit_with(&entries, sync).unwrap();
        for folder in &folders {
            let file = folder.join("files/deep/a.txt");
            for path in file.ancestors().take_while(|path| path.starts_with(&run.path)) {
                assert_eq!(before.iter().filter(|synced| *synced == path).count(), 1, "{path:?}");
            }
        }
        assert_eq!(verdicts(&run, &folders), [2, 2]);
    }

    #[test]
    fn evidence_that_cannot_be_synced_gets_no_verdict() {
        let (_root, run, entries, folders) = run();
        assert!(run.commit_with(&entries, |_| Err(io::ErrorKind::StorageFull.into())).is_err());
        assert_eq!(verdicts(&run, &folders), [0, 0]);
    }
}
