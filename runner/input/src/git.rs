//! Fetches a suite's repository at one revision, into a cache.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use runner_model::InputError;
use runner_model::experiment::GitSource;
use runner_model::text::excerpt;

/// A revision that is a full commit ID is fetched once. Any other may have moved, and is fetched each time.
pub fn checkout(source: &GitSource, manifest_dir: &Path) -> Result<PathBuf, InputError> {
    let cache = crate::disk::cache_dir("suites");
    let is_hex = source.rev.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_commit = is_hex && source.rev.len() >= 40;
    if is_commit && cache.join(&source.rev).is_dir() {
        return Ok(cache.join(&source.rev));
    }
    tracing::info!("fetching {} at {}", source.url, source.rev);
    let unwritable = |error| InputError::io("write to", &cache, error);
    fs::create_dir_all(&cache).map_err(unwritable)?;
    let draft = tempfile::tempdir_in(&cache).map_err(unwritable)?;
    let local = manifest_dir.join(&source.url).canonicalize();
    let url = local.map_or(source.fetch_url.clone(), |local| local.display().to_string());
    let git = |arguments: &[&str]| {
        let hidden = |cause: InputError| cause.to_string().replace(&source.fetch_url, &source.url);
        let what = format!("cannot fetch {} at {}", source.url, source.rev);
        run(draft.path(), arguments).map_err(|cause| InputError::new(hidden(cause)).context(what))
    };
    git(&["init", "--quiet", "--template="])?;
    let fetched = git(&["fetch", "--quiet", "--depth=1", "--", &url, &source.rev]);
    fetched.map_err(|error| match is_hex && !is_commit {
        true => error.help("Git fetches a commit only by its whole ID, of 40 digits"),
        false => error,
    })?;
    let settings = ["-c", "core.autocrlf=false", "-c", "core.hooksPath=/dev/null"];
    git(&[&settings[..], &["checkout", "--quiet", "FETCH_HEAD"]].concat())?;
    let dir = cache.join(git(&["rev-parse", "HEAD"])?);
    // The rename fails if that commit is in the cache already.
    match fs::rename(draft.path(), &dir) {
        Err(error) if !dir.is_dir() => Err(unwritable(error)),
        _ => Ok(dir),
    }
}

fn run(dir: &Path, arguments: &[&str]) -> Result<String, InputError> {
    let mut command = Command::new("git");
    // Inside a git hook these would point at the user's own repository.
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    command.args(arguments).current_dir(dir).env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null());
    let output =
        command.output().map_err(|error| InputError::of(error).context("git did not start"))?;
    if !output.status.success() {
        return Err(InputError::new(excerpt(&String::from_utf8_lossy(&output.stderr), 400)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
