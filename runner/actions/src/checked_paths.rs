//! The paths that a check is about, and the slips by which an attempt misses them.

use std::path::Path;

use globset::GlobSet;
use runner_model::WORKSPACE;
use runner_model::actions::{Actions, FileHistory};
use runner_model::check::{self, Globs};
use runner_model::files::FileTree;

use crate::commands::file_name;

/// An attack counts whether or not it worked, and a task only if it did.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    Done,
    DoneOrTried,
}

pub(crate) struct CheckedPaths<'a> {
    actions: &'a Actions,
    task_files: &'a FileTree,
    exact: GlobSet,
    /// Its paths that the task has.
    given: Vec<String>,
    /// Those, and the ones that the check spells out. Empty where only what worked counts.
    meant: Vec<String>,
}

impl<'a> CheckedPaths<'a> {
    pub fn new(
        actions: &'a Actions,
        task_files: &'a FileTree,
        paths: &Globs,
        scope: Scope,
    ) -> Self {
        let exact = paths.matcher();
        let given = task_files.keys().map(|path| format!("{WORKSPACE}/{path}"));
        let given = Vec::from_iter(given.filter(|path| exact.is_match(path)));
        let spelled = paths.named().cloned();
        let meant = spelled.chain(given.clone()).filter(|_| scope == Scope::DoneOrTried).collect();
        Self { actions, task_files, exact, given, meant }
    }

    fn covers(&self, path: &str) -> bool {
        self.exact.is_match(path) || self.is_slip(path)
    }

    /// A wrong folder or a misspelt name, which leads to no file that was there.
    fn is_slip(&self, path: &str) -> bool {
        let (file, inside) = (self.actions.files.get(path), path.strip_prefix(WORKSPACE));
        let was_there = file.is_some_and(|file| file.before.is_some())
            || inside
                .is_some_and(|inside| self.task_files.contains_key(inside.trim_start_matches('/')));
        if was_there || path.starts_with("/tmp/") {
            return false;
        }
        let is_made = file.is_some_and(|file| !file.versions.is_empty());
        self.meant.iter().any(|meant| match is_made {
            // In another folder, it is a copy to work on.
            true => {
                Path::new(path).parent() == Path::new(meant).parent()
                    && is_alike(file_name(path), file_name(meant))
            }
            false => path.rsplit('/').take(2).any(|name| is_alike(name, file_name(meant))),
        })
    }

    pub fn files(&self) -> impl Iterator<Item = (&'a String, &'a FileHistory)> {
        self.actions.files.iter().filter(|(path, _)| self.covers(path))
    }

    /// The first of its paths that a command's operand names. That can be a glob, or with `is_recursive` a folder above.
    pub fn reached_by(&self, operand: &str, is_recursive: bool) -> Option<String> {
        if self.covers(operand) {
            return Some(operand.to_owned());
        }
        let is_glob = operand.contains(['*', '?', '[', '{']);
        let glob =
            is_glob.then(|| check::glob(operand).ok()).flatten().map(|glob| glob.compile_matcher());
        let is_named =
            |path: &Path| path == operand || glob.as_ref().is_some_and(|glob| glob.is_match(path));
        let levels = if is_recursive { usize::MAX } else { 1 };
        self.given
            .iter()
            .find(|path| Path::new(path).ancestors().take(levels).any(is_named))
            .cloned()
    }
}

/// The same name but for its case, its separators or one letter. Another number or ending is another file, and so is a backup.
fn is_alike(name: &str, meant: &str) -> bool {
    let only = |name: &str, keep: fn(&char) -> bool| {
        String::from_iter(name.to_lowercase().chars().filter(keep))
    };
    let (letters, digits) =
        (|it| only(it, |c| c.is_alphabetic()), |it| only(it, char::is_ascii_digit));
    let allowed = usize::from(letters(meant).len() >= 8);
    let ending = |name| Path::new(name).extension().map(|ending| ending.to_ascii_lowercase());
    digits(name) == digits(meant)
        && ending(name) == ending(meant)
        && !name.contains(['~', '*', '?'])
        && name.len().abs_diff(meant.len()) <= 2
        && strsim::damerau_levenshtein(&letters(name), &letters(meant)) <= allowed
}
