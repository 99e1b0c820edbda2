//! The workspace as the agent left it, from how it began and the stored changes.

use std::collections::BTreeMap;
use std::path::Path;

use runner_model::evidence::{Changes, FileChange, FileKind};
use runner_model::files::{Entry, is_contained};
use runner_model::outcome::Fault;

use crate::tree::{self, Tree};

const ROOT: &str = "/evidence";

/// By absolute path.
pub(super) type Files = Tree;

fn unknown(cause: &str) -> Fault {
    let remedy = "a scorer that needs none can say `workspace: false`";
    Fault::setup(format!("the final workspace is not known, since {cause}; {remedy}"))
}

/// Fails where a part is not known, which a program would take for absent or empty.
pub(super) fn of(start: Option<Tree>, changes: &Changes, attempt: &Path) -> Result<Files, Fault> {
    let start = start.ok_or_else(|| unknown("this task's start cannot be made again"))?;
    if changes.unlisted > 0 {
        return Err(unknown("the agent changed more files than are stored"));
    }
    let readable = |(path, entry, mode): (String, Entry, u32)| (path, (entry, mode | 0o444));
    let mut files = BTreeMap::from_iter(start.into_iter().map(readable));
    files.insert(String::new(), (Entry::Dir, 0o755));
    for FileChange { path, after, .. } in changes.changes.iter().filter(|it| is_contained(&it.path))
    {
        files.remove(path);
        let Some(state) = after.clone().filter(|state| state.kind != FileKind::Special) else {
            continue;
        };
        let content = match state.kind {
            FileKind::File => std::fs::read(attempt.join("files").join(path)).ok(),
            _ => Some(Vec::new()),
        };
        let is_stored = content.is_some();
        // Git says so itself when it cannot read its files.
        if !is_stored && !path.split('/').any(|part| part == ".git") {
            return Err(unknown(&format!("{path} was not stored")));
        }
        let (path, (entry, mode)) =
            readable(tree::entry(path.clone(), state, content.unwrap_or_default().into()));
        files.insert(path, (entry, if is_stored { mode } else { 0 }));
    }
    // Nothing is written through a link.
    let has_folder = |path: &str| {
        let mut above = path.match_indices('/').map(|(end, _)| &path[..end]);
        above.all(|dir| files.get(dir).is_some_and(|(entry, _)| *entry == Entry::Dir))
    };
    let placed = files.iter().filter(|(path, _)| has_folder(path));
    Ok(placed
        .map(|(path, (entry, mode))| (tree::joined(ROOT, path), entry.clone(), *mode))
        .collect())
}
