//! Repositories that a Dockerfile installs, copied out of its image once.

use std::fs;
use std::path::{Path, PathBuf};

use runner_input::disk;
use runner_model::files::FileTree;
use runner_model::{Digest, InputError};

use crate::{Error, connect, images};

fn place(context: &FileTree, path: &Path) -> PathBuf {
    disk::cache_dir("repos").join(Digest::of_json(&(context, path)).short())
}

/// Builds nothing.
pub(crate) fn find(context: &FileTree, path: &Path) -> Result<Option<PathBuf>, InputError> {
    let dir = Some(place(context, path)).filter(|dir| dir.is_dir());
    if dir.is_none() {
        let path = path.display();
        tracing::info!("{path} is not installed yet, so its ground truth is not checked");
    }
    Ok(dir)
}

pub(crate) fn install(context: &FileTree, path: &Path) -> Result<Option<PathBuf>, InputError> {
    let dir = place(context, path);
    if !dir.is_dir() {
        // Suites are read without a runtime, so this waits on the one that its caller has.
        let copied = tokio::task::block_in_place(|| {
            tokio::runtime::Handle::current().block_on(copy(context, path, &dir))
        });
        copied.map_err(|error| {
            InputError::new(format!("cannot install {}: {error}", path.display()))
        })?;
    }
    Ok(Some(dir))
}

async fn copy(context: &FileTree, path: &Path, dir: &Path) -> Result<(), Error> {
    let engine = connect().await?;
    let image = images::build(&engine, "repos", context).await?;
    let archive = engine.copy_out(&image, &path.to_string_lossy()).await?;
    let unpack = || {
        let cache = dir.parent().unwrap_or(dir);
        let draft = fs::create_dir_all(cache).and_then(|()| tempfile::tempdir_in(cache))?;
        tar::Archive::new(archive).unpack(draft.path())?;
        let folder = draft.path().join(disk::file_name(path));
        if !folder.symlink_metadata()?.is_dir() {
            return Err(std::io::Error::other("it is not a folder in the image"));
        }
        // The rename fails if another runner has just done the same.
        fs::rename(folder, dir).or_else(|error| if dir.is_dir() { Ok(()) } else { Err(error) })
    };
    Ok(unpack().map_err(|error| InputError::io("copy it to", dir, error))?)
}
