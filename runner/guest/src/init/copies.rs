//! Finds a file of a task wherever its image has put it, and changes it there.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::error::context;
use crate::protocol::Replaced;

const NOT_THE_IMAGES: [&str; 4] = ["/proc", "/sys", "/dev", "/opt/runner"];
/// Under another name, a shorter file could be the same by chance.
const TELLING_BYTES: usize = 32;

/// Returns how many copies each had.
pub(super) fn replace(all: &[Replaced], mut payload: &[u8]) -> io::Result<Vec<usize>> {
    let walk = walkdir::WalkDir::new("/").into_iter();
    let walk = walk.filter_entry(|it| !NOT_THE_IMAGES.iter().any(|dir| it.path() == *dir));
    let files = walk.flatten().filter(|entry| entry.file_type().is_file());
    let files = Vec::from_iter(files.map(walkdir::DirEntry::into_path));
    let mut take = |len| payload.split_off(..len).ok_or(io::ErrorKind::UnexpectedEof);
    // All are found first, since one's new content can be another's old.
    let mut found = Vec::new();
    for Replaced { name, old_len, new_len } in all {
        let (old, new) = (take(*old_len)?, new_len.map(&mut take).transpose()?);
        let is_copy = |path: &&PathBuf| {
            fs::metadata(path).is_ok_and(|file| file.len() == old.len() as u64)
                && fs::read(path).is_ok_and(|content| content == old)
        };
        let named = files.iter().filter(|path| path.file_name() == Some(name.as_ref()));
        let mut copies = Vec::from_iter(named.filter(is_copy));
        if copies.is_empty() && old.len() >= TELLING_BYTES {
            copies.extend(files.iter().filter(is_copy));
        }
        found.push((copies, new));
    }
    for (copies, new) in &found {
        for path in copies {
            change(path, *new).map_err(context(path.display()))?;
        }
    }
    Ok(found.iter().map(|(copies, _)| copies.len()).collect())
}

/// In place, so that it keeps its owner, its mode and its date.
fn change(path: &Path, new: Option<&[u8]>) -> io::Result<()> {
    let Some(new) = new else { return super::files::remove(&path.to_string_lossy()) };
    // Two documents can be the same, and the first removed.
    let Ok(old) = fs::metadata(path) else { return Ok(()) };
    fs::write(path, new)?;
    fs::File::open(path)?.set_modified(old.modified()?)
}
