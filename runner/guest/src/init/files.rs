//! Reads and removes single files with no program of the image's, which an agent might have replaced.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{PermissionsExt, chown};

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

pub(super) fn share(dir: &str) -> io::Result<()> {
    // Without FOWNER, only its owner can change a folder's mode.
    let made = fs::create_dir_all(dir).and_then(|()| chown(dir, Some(0), Some(0)));
    made.and_then(|()| fs::set_permissions(dir, fs::Permissions::from_mode(0o777)))
        .map_err(context(dir))
}
