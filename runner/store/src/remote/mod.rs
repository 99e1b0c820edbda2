//! Runs in an S3 bucket. All else works on a folder, of which the bucket holds a copy.

mod bucket;
mod mirror;
mod segments;

use std::path::{Path, PathBuf};

use runner_model::InputError;
use runner_model::lock::Lock;
use tempfile::TempDir;

use crate::files::LOCK_FILE;
use crate::run_dir::{parse_lock, read_lock, runs_in};
use bucket::Bucket;
pub use bucket::{Extent, is_remote};
pub use mirror::Mirror;

/// A path to read a run at. For one in a bucket, that is a copy, which lasts as long as this does.
pub struct Place {
    path: PathBuf,
    _copy: Option<TempDir>,
}

impl Place {
    /// In a bucket too, `path` may be a folder of runs, of which the latest is taken.
    pub fn of(path: &Path, extent: Extent) -> Result<Self, InputError> {
        if !is_remote(path) {
            return Ok(Self { path: path.to_owned(), _copy: None });
        }
        let copy = tempfile::tempdir()
            .map_err(|error| InputError::io("write to", &std::env::temp_dir(), error))?;
        wait_for(async {
            let run = Bucket::open(path)?.runs().await?.pop();
            let run = run.ok_or_else(|| {
                InputError::new(format!("{} is not a run: it has no lock.json", path.display()))
            })?;
            Bucket::open(&run)?.download(copy.path(), extent).await
        })?;
        Ok(Self { path: copy.path().to_owned(), _copy: Some(copy) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// The runs in a folder, if there is one, or at an address, which may itself be one run.
pub fn folders(path: &Path) -> Result<Vec<PathBuf>, InputError> {
    if !is_remote(path) {
        return Ok(runs_in(path).unwrap_or_default());
    }
    wait_for(async { Bucket::open(path)?.runs().await })
}

/// Of each of [`folders`].
pub fn locks(path: &Path) -> Result<Vec<(Lock, PathBuf)>, InputError> {
    if !is_remote(path) {
        return folders(path)?.into_iter().map(|dir| Ok((read_lock(&dir)?, dir))).collect();
    }
    wait_for(async {
        let (bucket, mut locks) = (Bucket::open(path)?, Vec::new());
        for run in bucket.runs().await? {
            let file = run.join(LOCK_FILE);
            let name = file.strip_prefix(path).unwrap_or(&file).to_string_lossy();
            let bytes = bucket.get(&name).await?.unwrap_or_default();
            locks.push((parse_lock(&file, &bytes)?, run));
        }
        Ok(locks)
    })
}

/// On a thread of its own, since callers may be inside a runtime or not.
fn wait_for<T: Send>(
    work: impl Future<Output = Result<T, InputError>> + Send,
) -> Result<T, InputError> {
    let failed = |cause: &dyn std::fmt::Debug| {
        InputError::new(format!("cannot reach the bucket: {cause:?}"))
    };
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let run = || runtime.enable_all().build().map_err(|error| failed(&error))?.block_on(work);
    std::thread::scope(|scope| scope.spawn(run).join()).map_err(|panic| failed(&panic))?
}
