//! Reads the `files` of a user's own program, without what only belongs on their machine.

use std::path::{Path, PathBuf};

use runner_model::InputError;
use runner_model::files::FileTree;
use walkdir::{DirEntry, WalkDir};

use crate::yaml::Source;
use crate::{disk, requirements};

const CREDENTIALS: [&str; 8] =
    [".env", ".envrc", ".netrc", ".npmrc", ".pypirc", ".git-credentials", ".ssh", ".aws"];
const LITTER: [&str; 11] = [
    ".git",
    ".hg",
    ".svn",
    ".venv",
    ".tox",
    "__pycache__",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".DS_Store",
    "Thumbs.db",
];
/// The files that show a folder to be a virtual environment or a run, whatever its name.
const MARKS: [&str; 3] = ["pyvenv.cfg", "conda-meta", "inputs.tar.zst"];

/// The folder that `files` names under `key`. Whatever of `apart` is in it is left out too.
pub fn read(
    source: &Source,
    key: &str,
    folder: &Path,
    apart: &[PathBuf],
) -> Result<FileTree, InputError> {
    let error = |message: String| source.error(&format!("{key}.files"), message);
    let given = source.dir().join(folder);
    let dir = given.canonicalize().ok().filter(|dir| dir.is_dir());
    let dir = dir.ok_or_else(|| error(format!("{} is not a folder", given.display())))?;
    let apart = Vec::from_iter(apart.iter().filter_map(|path| path.canonicalize().ok()));
    if apart.contains(&dir) {
        let message = "`files` is the suite's folder, whose solutions and checks no agent may see";
        return Err(error(message.to_owned()).help("give the agent a folder of its own"));
    }
    let is_kept = |entry: &DirEntry| {
        let (name, path) = (entry.file_name().to_string_lossy(), entry.path());
        if CREDENTIALS.contains(&&*name) || name.starts_with(".env.") || name.ends_with(".env") {
            tracing::info!("{name} is left out of `{key}.files`; give variables in `env`");
            return false;
        }
        let is_marked =
            entry.file_type().is_dir() && MARKS.iter().any(|mark| path.join(mark).exists());
        !(LITTER.contains(&&*name) || is_marked || apart.iter().any(|other| other == path))
    };
    let walk = WalkDir::new(&dir).min_depth(1).into_iter().filter_entry(is_kept);
    let files = disk::gather(&dir, walk.map(|entry| entry.map(DirEntry::into_path)))?;
    requirements::needed(&files).map_err(|cause| error(cause.to_string()))?;
    Ok(files)
}
