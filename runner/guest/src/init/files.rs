//! Reads and removes single files with no program of the image's, which an agent might have replaced.

use std::fs::{self, File};
use std::io::{self, Read};

use super::context;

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

pub(super) fn remove(path: &str) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path).map_err(context(path)),
        Ok(_) => fs::remove_file(path).map_err(context(path)),
        Err(_) => Ok(()),
    }
}
