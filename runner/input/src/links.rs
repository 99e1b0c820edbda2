//! A sandbox gets a skill or a task's files without the rest of the suite, so a link to the rest becomes a copy.

use std::fs;
use std::path::{Component, Path, PathBuf};

use runner_model::InputError;
use runner_model::files::{Entry, FileTree};
use runner_model::skill::{SKILL_FILE, Skill};
use runner_model::text;

use crate::disk::{self, MAX_TREE_BYTES};

/// What a copied entry counts for besides its content, so that links to empty folders also reach the limit.
const ENTRY_BYTES: u64 = 4096;

/// A link to anything else in `suite` becomes a copy.
pub fn skill(dir: &Path, suite: &Path) -> Result<Skill, InputError> {
    let name = disk::file_name(dir);
    text::check_name(&name).map_err(|cause| InputError::of(cause).in_file(dir))?;
    let (mut files, unfollowed) = tree(dir, suite)?;
    unfollowed.iter().for_each(Unfollowed::warn);
    let path = dir.join(SKILL_FILE);
    let entry = match files.remove(SKILL_FILE) {
        Some(Entry::Link { target }) => files.get(target.trim_start_matches("./")).cloned(),
        entry => entry,
    };
    let Some(Entry::File { content, .. }) = entry else {
        return Err(InputError::io("read", &path, "a skill needs this file, within the suite"));
    };
    let document = text::decode(&content).map_err(|cause| InputError::of(cause).in_file(&path))?;
    Ok(Skill { name, document, files })
}

/// The tree of `dir`, and a warning for each link that stays a link and may not work in a sandbox.
pub fn tree(dir: &Path, suite: &Path) -> Result<(FileTree, Vec<Unfollowed>), InputError> {
    let real =
        |path: &Path| path.canonicalize().map_err(|error| InputError::io("read", path, error));
    let mut follower =
        Follower { suite: real(suite)?, open: Vec::new(), bytes: 0, unfollowed: Vec::new() };
    Ok((follower.read(dir, real(dir)?)?, follower.unfollowed))
}

pub struct Unfollowed {
    link: PathBuf,
    /// None where it leads to nothing.
    target: Option<PathBuf>,
    /// It names a place in its own tree or an absolute one, either of which the sandbox may have.
    pub may_be_meant: bool,
}

impl Unfollowed {
    pub fn warn(&self) {
        let end = self.target.as_ref().map_or("nothing".to_owned(), |target| {
            format!("{}, which is hidden or out of the suite", target.display())
        });
        tracing::warn!("warning: {} is copied as a link, and leads to {end}", self.link.display());
    }
}

struct Follower {
    suite: PathBuf,
    /// The folders that are being read, outermost first.
    open: Vec<PathBuf>,
    bytes: u64,
    unfollowed: Vec<Unfollowed>,
}

impl Follower {
    fn read(&mut self, dir: &Path, real_dir: PathBuf) -> Result<FileTree, InputError> {
        let mut tree = disk::tree(dir)?;
        if !self.open.is_empty() {
            tree.values().try_for_each(|entry| self.count(dir, entry))?;
        }
        self.open.push(real_dir.clone());
        let links = tree.iter().filter_map(|(name, entry)| match entry {
            Entry::Link { target } => Some((name.clone(), target.clone())),
            _ => None,
        });
        for (name, target) in Vec::from_iter(links) {
            let (link, leaves) = (dir.join(&name), leaves_tree(&name, &target));
            let is_absolute = target.starts_with('/');
            match fs::canonicalize(&link).ok() {
                Some(real) if real.starts_with(&real_dir) && (leaves || is_absolute) => {
                    let inside = real.strip_prefix(&real_dir).unwrap_or(&real).display();
                    let target = format!("./{}{inside}", "../".repeat(name.matches('/').count()));
                    tree.insert(name, Entry::Link { target });
                }
                Some(real) if real.starts_with(&real_dir) => {}
                Some(real) if self.may_copy(&real) => tree.extend(self.copy(&link, &name, real)?),
                target => self.unfollowed.push(Unfollowed { link, target, may_be_meant: !leaves }),
            }
        }
        self.open.pop();
        Ok(tree)
    }

    /// A suite from someone else must not hand an agent the host's files, nor the `.env` or `.git` beside it.
    fn may_copy(&self, real: &Path) -> bool {
        let inside = real.strip_prefix(&self.suite);
        inside.is_ok_and(|path| !path.iter().any(|part| part.as_encoded_bytes().starts_with(b".")))
    }

    fn copy(&mut self, link: &Path, name: &str, real: PathBuf) -> Result<FileTree, InputError> {
        if !real.is_dir() {
            let entry = disk::entry(&real)?;
            self.count(link, &entry)?;
            return Ok([(name.to_owned(), entry)].into());
        }
        if self.open.iter().any(|folder| folder.starts_with(&real)) {
            return Err(InputError::io("follow", link, "it leads to a folder that holds it"));
        }
        let inner = self.read(&real, real.clone())?.into_iter();
        let inner = inner.map(|(path, entry)| (format!("{name}/{path}"), entry));
        Ok(inner.chain([(name.to_owned(), Entry::Dir)]).collect())
    }

    fn count(&mut self, path: &Path, entry: &Entry) -> Result<(), InputError> {
        self.bytes += ENTRY_BYTES + entry.content().map_or(0, |content| content.len() as u64);
        if self.bytes > MAX_TREE_BYTES { Err(disk::too_large(path)) } else { Ok(()) }
    }
}

/// An absolute target is meant for the sandbox.
fn leaves_tree(link: &str, target: &str) -> bool {
    let step = |depth: usize, part| match part {
        Component::ParentDir => depth.checked_sub(1),
        Component::Normal(_) => Some(depth + 1),
        _ => Some(depth),
    };
    Path::new(target).components().try_fold(link.matches('/').count(), step).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What the skill `s` becomes with these links in its suite, and the links that are named.
    fn follow(links: &[(&str, &str)]) -> Result<(Vec<String>, Vec<String>), String> {
        let root = tempfile::tempdir().unwrap();
        for file in ["host.txt", "suite/.env", "suite/s/in/own.txt", "suite/lib/deep/a.txt"] {
            fs::create_dir_all(root.path().join(file).parent().unwrap()).unwrap();
            fs::write(root.path().join(file), file).unwrap();
        }
        let suite = root.path().join("suite");
        for (link, target) in links {
            std::os::unix::fs::symlink(target, suite.join(link)).unwrap();
        }
        let (tree, named) = tree(&suite.join("s"), &suite).map_err(|error| error.to_string())?;
        let show = |(path, entry): (&String, &Entry)| match entry {
            Entry::Link { target } => Some(format!("{path} -> {target}")),
            _ if path == "in/own.txt" => None,
            entry => Some(format!("{path} = {}", String::from_utf8_lossy(entry.content()?))),
        };
        let named = named.iter().map(|named| disk::file_name(&named.link));
        Ok((tree.iter().filter_map(show).collect(), named.collect()))
    }

    #[test]
    fn a_link_into_the_suite_becomes_a_copy_and_one_within_the_tree_stays() {
        let (tree, named) = follow(&[
            ("s/file", "../lib/next"),
            ("s/folder", "../lib"),
            ("s/in/back", "../../s/in/own.txt"),
            ("s/near", "in/own.txt"),
            ("lib/next", "deep/a.txt"),
        ])
        .unwrap();
        let expected = [
            "file = suite/lib/deep/a.txt",
            "folder/deep/a.txt = suite/lib/deep/a.txt",
            "folder/next -> deep/a.txt",
            "in/back -> ./../in/own.txt",
            "near -> in/own.txt",
        ];
        assert_eq!((tree, named), (expected.map(String::from).into(), vec![]));
    }

    #[test]
    fn a_link_to_the_host_a_hidden_file_or_nothing_is_named_and_not_read() {
        let links = [
            ("s/env", "../.env"),
            ("s/gone", "lost"),
            ("s/host", "../../host.txt"),
            ("s/me", "me"),
        ];
        let (tree, named) = follow(&links).unwrap();
        assert_eq!(named, ["env", "gone", "host", "me"]);
        assert!(tree.iter().all(|entry| entry.contains(" -> ")), "{tree:?}");
    }

    #[test]
    fn a_circle_of_folders_is_refused() {
        for links in [&[("s/all", "..")][..], &[("s/lib", "../lib"), ("lib/s", "../s")]] {
            assert!(follow(links).unwrap_err().contains("a folder that holds it"));
        }
    }
}
