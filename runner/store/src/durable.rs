//! Takes files and folders to the disk itself, so that they outlast a power cut.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use runner_input::disk;
use serde::Serialize;

/// All that is in `folders`, and then the folders from those up to `root`, each once.
pub(crate) fn with_contents(root: &Path, folders: &[PathBuf]) -> io::Result<Vec<PathBuf>> {
    let (mut paths, mut unread) = (Vec::new(), folders.to_vec());
    while let Some(folder) = unread.pop() {
        for entry in fs::read_dir(&folder)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                unread.push(entry.path());
            }
            paths.push(entry.path());
        }
    }
    let above = folders.iter().flat_map(|folder| folder.ancestors());
    let above = BTreeSet::from_iter(above.filter(|folder| folder.starts_with(root)));
    paths.extend(above.into_iter().rev().map(Path::to_owned));
    Ok(paths)
}

/// Starts every write before it waits for any, so that the file system commits them together.
pub fn sync(paths: &[PathBuf]) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    for file in paths.iter().flat_map(File::open) {
        use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};
        let _ = posix_fadvise(&file, 0, 0, PosixFadviseAdvice::POSIX_FADV_DONTNEED);
    }
    let is_unsupported = |kind| matches!(kind, ErrorKind::InvalidInput | ErrorKind::Unsupported);
    paths.iter().try_for_each(|path| match File::open(path)?.sync_all() {
        // Some shared file systems cannot sync a folder.
        Err(error) if is_unsupported(error.kind()) && path.is_dir() => Ok(()),
        synced => synced,
    })
}

pub(crate) fn is_draft(path: &Path) -> bool {
    disk::file_name(path).starts_with('.')
}

pub(crate) fn draft_of(path: &Path) -> PathBuf {
    path.with_file_name(format!(".{}.new", disk::file_name(path)))
}

/// A kill or a power cut at any moment leaves the old file or the new one, never part of either.
pub(crate) fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut draft = File::create(draft_of(path))?;
    draft.write_all(bytes)?;
    draft.sync_data()?;
    fs::rename(draft_of(path), path)?;
    sync(&[path.with_file_name(".")])
}

pub fn write_json(path: &Path, value: &impl Serialize) -> io::Result<()> {
    write_whole(path, &pretty(value)?)
}

pub(crate) fn pretty(value: &impl Serialize) -> io::Result<Vec<u8>> {
    Ok((serde_json::to_string_pretty(value)? + "\n").into_bytes())
}
