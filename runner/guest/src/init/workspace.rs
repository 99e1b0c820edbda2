//! Finds what the agent changed in the workspace. Links are reported and never followed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use runner_model::evidence::{FileChange, FileKind, FileState};

use super::files::{changed_at, state};
use crate::mux::Stream;
use crate::protocol::{ChangeLimits, Response, send};

/// Old content is kept in memory for diffs, up to these sizes.
const KEPT_FILE_BYTES: u64 = 256 << 10;
const KEPT_TOTAL_BYTES: u64 = 8 << 20;

#[derive(Default)]
pub(super) struct Snapshot {
    dir: PathBuf,
    paths: BTreeMap<PathBuf, Seen>,
    /// The workspace as the agent left it at the end of a step.
    paused: Option<Box<Self>>,
}

struct Seen {
    state: FileState,
    changed: (i64, i64),
    content: Option<Vec<u8>>,
}

impl Snapshot {
    pub fn take(dir: PathBuf) -> Self {
        let mut paths = scan(&dir);
        let mut allowance = KEPT_TOTAL_BYTES;
        for (path, seen) in &mut paths {
            if seen.state.kind == FileKind::File
                && seen.state.size <= KEPT_FILE_BYTES.min(allowance)
            {
                allowance -= seen.state.size;
                seen.content = fs::read(path).ok();
            }
        }
        Self { dir, paths, paused: None }
    }

    pub fn pause(&mut self) {
        self.paused = Some(Box::new(Self::take(self.dir.clone())));
    }

    /// What has changed since the pause counts as having been so from the start.
    pub fn resume(&mut self) {
        let Some(paused) = self.paused.take() else { return };
        let now = Self::take(self.dir.clone()).paths;
        self.paths.retain(|path, _| now.contains_key(path) || !paused.paths.contains_key(path));
        let is_new =
            |(path, seen): &(PathBuf, Seen)| differs(path, paused.paths.get(path), Some(seen));
        self.paths.extend(now.into_iter().filter(is_new));
    }

    pub async fn send_changes(
        &self,
        limits: ChangeLimits,
        stream: &mut Stream,
    ) -> io::Result<Response> {
        let now = scan(&self.dir);
        let paths: BTreeSet<&PathBuf> = self.paths.keys().chain(now.keys()).collect();
        let mut changed: Vec<&PathBuf> = paths
            .into_iter()
            .filter(|path| differs(path, self.paths.get(*path), now.get(*path)))
            .collect();
        // Shallow paths first, so that a flood such as node_modules does not crowd out the work itself.
        changed.sort_by_key(|path| path.components().count());

        let mut allowance = limits.total_bytes;
        for &path in changed.iter().take(limits.paths) {
            let (before, after) = (self.paths.get(path), now.get(path));
            let old = before.and_then(|seen| seen.content.as_deref());
            let mut payload = old.unwrap_or_default().to_vec();
            let mut omitted = None;
            match after.map(|seen| &seen.state).filter(|state| state.kind == FileKind::File) {
                Some(state) if state.size > limits.file_bytes => {
                    omitted = Some("the file is over the size limit".to_owned())
                }
                Some(state) if state.size > allowance => {
                    omitted = Some("the changed files together are over the size limit".to_owned())
                }
                Some(state) => match fs::read(path) {
                    Ok(content) => {
                        allowance -= state.size;
                        payload.extend(content);
                    }
                    Err(error) => omitted = Some(error.to_string()),
                },
                None => {}
            }
            let change = FileChange {
                path: path.strip_prefix(&self.dir).unwrap_or(path).to_string_lossy().into_owned(),
                before: before.map(|seen| seen.state.clone()),
                after: after.map(|seen| seen.state.clone()),
                omitted,
                diff: None,
            };
            send(stream, &Response::Change { change, old_len: old.map(<[u8]>::len) }, &payload)
                .await?;
        }
        Ok(Response::Done { unlisted: changed.len().saturating_sub(limits.paths) })
    }
}

fn differs(path: &Path, before: Option<&Seen>, after: Option<&Seen>) -> bool {
    let (Some(before), Some(after)) = (before, after) else { return true };
    if before.state != after.state || before.state.kind != FileKind::File {
        return before.state != after.state;
    }
    match &before.content {
        Some(old) => !fs::read(path).is_ok_and(|new| new == *old),
        None => before.changed != after.changed,
    }
}

fn scan(dir: &Path) -> BTreeMap<PathBuf, Seen> {
    let see = |entry: walkdir::DirEntry| {
        let metadata = entry.metadata().ok()?;
        let (state, changed) = (state(entry.path(), &metadata), changed_at(&metadata));
        Some((entry.into_path(), Seen { state, changed, content: None }))
    };
    let entries = walkdir::WalkDir::new(dir).follow_root_links(false).min_depth(1);
    entries.into_iter().flatten().filter_map(see).collect()
}
