//! Reads a repository's code, and nothing else of it.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use runner_input::yaml::Source;
use runner_input::{disk, git};
use runner_model::InputError;
use runner_model::experiment::GitSource;
use runner_model::files::FileTree;
use serde::Serialize;

use crate::row::Install;

/// A folder: beside the manifest, in a git repository, or in an image that a Dockerfile builds.
#[derive(Serialize)]
pub(super) struct Repo {
    pub path: PathBuf,
    pub git: Option<GitSource>,
    pub image: Option<PathBuf>,
}

const HISTORY: [&str; 4] = [".git", ".hg", ".svn", ".jj"];

/// Without its history, what git ignores, links, the tasks' own file and the folders of `specs`.
/// None where it is in an image that `install` does not build.
pub(super) fn read(
    manifest: &Source,
    (name, repo): (&str, &Repo),
    tasks: &Path,
    specs: &BTreeSet<&OsStr>,
    install: Install<'_>,
) -> Result<Option<FileTree>, InputError> {
    let key = format!("suite.repos.{name}");
    let dir = match (&repo.git, &repo.image) {
        (Some(source), _) => git::checkout(source, manifest.dir())
            .map_err(|cause| manifest.error(&key, cause))?
            .join(&repo.path),
        (None, Some(recipe)) => {
            let recipe = manifest.dir().join(recipe);
            if !recipe.join("Dockerfile").is_file() {
                let message = format!("there is no Dockerfile in {}", recipe.display());
                return Err(manifest.error(&key, message));
            }
            let Some(dir) = install(&disk::tree(&recipe)?, &repo.path)? else { return Ok(None) };
            dir
        }
        (None, None) => manifest.dir().join(&repo.path),
    };
    let dir = dir.canonicalize().ok().filter(|dir| dir.is_dir()).ok_or_else(|| {
        let message = format!("the repository's folder {} does not exist", dir.display());
        manifest.error(&key, message).help("paths are relative to the manifest")
    })?;
    let withheld: BTreeSet<PathBuf> =
        specs.iter().map(|name| dir.join(name)).chain(tasks.canonicalize()).collect();
    // A run's folder has the answers too.
    let is_code = move |entry: &ignore::DirEntry| {
        let is_run = entry.file_type().is_some_and(|kind| kind.is_dir())
            && entry.path().join("journal.jsonl").exists()
            && entry.path().join("lock.json").exists();
        !is_run
            && !withheld.contains(entry.path())
            && !HISTORY.iter().any(|name| entry.file_name() == *name)
    };
    // A fresh checkout has only tracked files, even those that match a pattern to ignore.
    let is_working_tree = repo.git.is_none() && dir.join(".git").exists();
    let walk = ignore::WalkBuilder::new(&dir)
        .standard_filters(false)
        .git_ignore(is_working_tree)
        .filter_entry(is_code)
        .build();
    let files = walk.filter(|item| {
        item.as_ref().map_or(true, |item| item.file_type().is_some_and(|kind| kind.is_file()))
    });
    disk::gather(&dir, files.map(|item| item.map(ignore::DirEntry::into_path))).map(Some)
}
