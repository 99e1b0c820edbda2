//! Stores the files that an agent changed, with their diffs.

use std::io;
use std::time::Duration;

use runner_model::evidence::{Changes, FileKind, FileState};
use runner_model::files::is_contained;
use runner_sandbox::Changed;
use runner_store::folder::Folder;

const DIFFED_FILE_BYTES: usize = 256 << 10;
const DIFFED_TOTAL_BYTES: usize = 2 << 20;

pub(crate) struct Collector<'a> {
    folder: &'a Folder,
    changes: Changes,
    diffed_bytes: usize,
    written: io::Result<()>,
}

impl<'a> Collector<'a> {
    pub fn new(folder: &'a Folder) -> Self {
        Self { folder, changes: Changes::default(), diffed_bytes: 0, written: Ok(()) }
    }

    pub fn add(&mut self, Changed { mut change, old, new }: Changed) {
        let is_file = |state: &Option<FileState>| {
            state.as_ref().is_some_and(|state| state.kind == FileKind::File)
        };
        let old = if is_file(&change.before) { old } else { Some(Vec::new()) };
        change.diff =
            old.filter(|_| change.omitted.is_none()).and_then(|old| self.diff(&old, &new));
        if is_file(&change.after) && change.omitted.is_none() {
            change.omitted = self.store(&change.path, &new);
        }
        self.changes.changes.push(change);
    }

    /// Returns the reason that the file is left out, if it is.
    fn store(&mut self, path: &str, content: &[u8]) -> Option<String> {
        if !is_contained(path) {
            return Some("the path leads out of the workspace".to_owned());
        }
        // A repository's own settings can run commands as soon as someone uses git in the folder.
        if path.split('/').any(|part| part.eq_ignore_ascii_case(".git")) {
            return Some("files under .git are not stored".to_owned());
        }
        let written = self.folder.try_write(&format!("files/{path}"), content);
        written.unwrap_or_else(|error| {
            self.written = Err(error);
            None
        })
    }

    fn diff(&mut self, old: &[u8], new: &[u8]) -> Option<String> {
        let text = |bytes| {
            let text = str::from_utf8(bytes).ok()?;
            (text.len() <= DIFFED_FILE_BYTES && !text.contains('\0')).then_some(text)
        };
        // Scrubbed first, since a diff's line prefixes would hide a key that is wrapped over lines.
        let (old, new) =
            (self.folder.scrubber().text(text(old)?), self.folder.scrubber().text(text(new)?));
        let diff = similar::TextDiff::configure()
            .timeout(Duration::from_millis(200))
            .diff_lines(&old, &new)
            .unified_diff()
            .to_string();
        let fits = self.diffed_bytes + diff.len() <= DIFFED_TOTAL_BYTES;
        self.diffed_bytes += if fits { diff.len() } else { 0 };
        (fits && !diff.is_empty()).then_some(diff)
    }

    pub fn finish(mut self, unlisted: usize) -> io::Result<Changes> {
        self.written?;
        self.changes.unlisted = unlisted;
        self.changes.changes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(self.changes)
    }
}

#[cfg(test)]
mod tests {
    use runner_model::evidence::FileChange;

    use super::*;

    #[test]
    fn a_path_from_a_sandbox_cannot_lead_out() {
        let root = tempfile::tempdir().unwrap();
        let folder = Folder::new(root.path().join("trial"), Default::default());
        let outside = root.path().join("absolute").display().to_string();
        let paths = [
            "../verdict.json",
            "../../escaped",
            "a/../../../escaped",
            &outside,
            "",
            &"n".repeat(300),
            "kept",
            "kept/under",
        ];
        let mut collector = Collector::new(&folder);
        for path in paths {
            let after =
                Some(FileState { kind: FileKind::File, mode: 0o644, size: 1, target: None });
            let path = path.to_owned();
            let change = FileChange { path, before: None, after, omitted: None, diff: None };
            collector.add(Changed { change, old: None, new: b"x".to_vec() });
        }
        let changes = collector.finish(0).unwrap().changes;
        let stored = changes.iter().filter(|change| change.omitted.is_none());
        assert_eq!(Vec::from_iter(stored.map(|change| &change.path)), ["kept"]);
        let on_disk = runner_input::disk::tree(root.path()).unwrap();
        assert_eq!(Vec::from_iter(on_disk.keys()), ["trial", "trial/files", "trial/files/kept"]);
    }
}
