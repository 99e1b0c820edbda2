//! Reads and removes single files with no program of the image's, which an agent might have replaced.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::Path;
use std::time::SystemTime;

use nix::unistd::{setfsgid, setfsuid};
use runner_model::evidence::{FileKind, FileState};

use super::error::context;

/// None unless it is a plain file, since a pipe would never end.
pub(super) fn read(path: &str, max_bytes: u64) -> io::Result<Option<Vec<u8>>> {
    if !fs::metadata(path).is_ok_and(|file| file.is_file()) {
        return Ok(None);
    }
    let mut content = Vec::new();
    File::open(path)
        .and_then(|file| file.take(max_bytes).read_to_end(&mut content))
        .map_err(context(path))?;
    Ok(Some(content))
}

/// Nothing where there is no such path. Only a link at the top is followed.
pub(super) fn list(path: &str) -> io::Result<Vec<(String, FileState)>> {
    const MOST_PATHS: usize = 200_000;
    let Ok(root) = fs::canonicalize(path) else { return Ok(Vec::new()) };
    let listed = |entry: walkdir::DirEntry| {
        let name = entry.path().strip_prefix(&root).ok()?.to_string_lossy().into_owned();
        Some((name, state(entry.path(), &entry.metadata().ok()?)))
    };
    let all = walkdir::WalkDir::new(&root).sort_by_file_name().into_iter().flatten();
    let all = Vec::from_iter(all.filter_map(listed).take(MOST_PATHS + 1));
    match all.len() > MOST_PATHS {
        true => Err(io::Error::other(format!("{path} holds over {MOST_PATHS} files"))),
        false => Ok(all),
    }
}

pub(super) fn remove(path: &str) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path).map_err(context(path)),
        Ok(_) => fs::remove_file(path).map_err(context(path)),
        Err(_) => Ok(()),
    }
}

pub(super) fn share(dir: &str) -> io::Result<()> {
    // Without FOWNER, only its owner can change a folder's mode.
    let made = fs::create_dir_all(dir).and_then(|()| chown(dir, Some(0), Some(0)));
    made.and_then(|()| fs::set_permissions(dir, fs::Permissions::from_mode(0o777)))
        .map_err(context(dir))
}

pub(super) fn state(path: &Path, metadata: &Metadata) -> FileState {
    let (kind, size) = match metadata.file_type() {
        kind if kind.is_file() => (FileKind::File, metadata.len()),
        kind if kind.is_dir() => (FileKind::Dir, 0),
        kind if kind.is_symlink() => (FileKind::Link, 0),
        _ => (FileKind::Special, 0),
    };
    let target = (kind == FileKind::Link).then(|| fs::read_link(path).ok()).flatten();
    let target = target.map(|target| target.to_string_lossy().into_owned());
    FileState { kind, mode: metadata.mode() & 0o7777, size, target }
}

/// When its inode last changed, in seconds and nanoseconds, which no program can set back.
pub(super) fn changed_at(metadata: &Metadata) -> (i64, i64) {
    (metadata.ctime(), metadata.ctime_nsec())
}

/// In the same form.
pub(super) fn now() -> (i64, i64) {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    (now.as_secs() as i64, now.subsec_nanos().into())
}

/// Without SYS_PTRACE, only a process's own user may look into it. This changes no other thread.
pub(super) fn as_owner_of<T>(
    process: &Path,
    look: impl FnOnce() -> io::Result<T>,
) -> io::Result<T> {
    let owner = fs::metadata(process)?;
    let (gid, uid) = (setfsgid(owner.gid().into()), setfsuid(owner.uid().into()));
    let seen = look();
    setfsuid(uid);
    setfsgid(gid);
    seen
}
