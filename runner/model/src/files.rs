//! A tree of files held in memory.

use std::cell::RefCell;
use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::Digest;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    Dir,
    File { content: Bytes, executable: bool },
    Link { target: String },
}

impl Entry {
    pub fn text(content: impl Into<String>) -> Self {
        Self::File { content: content.into().into(), executable: false }
    }

    pub fn content(&self) -> Option<&Bytes> {
        match self {
            Self::File { content, .. } => Some(content),
            Self::Dir | Self::Link { .. } => None,
        }
    }
}

/// An entry in JSON. The digest makes a task's hash cover its files, and keeps shared files apart from it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Listed {
    Dir,
    File { content: Digest, executable: bool },
    Link { target: String },
}

pub type Contents = BTreeMap<Digest, Bytes>;

thread_local! {
    /// Serde has no way to pass state down to one field.
    static CONTENTS: RefCell<Option<Contents>> = const { RefCell::new(None) };
}

/// While `work` runs, serialised files are added to `contents` and deserialised ones are taken from it.
pub fn with_contents<T>(contents: &mut Contents, work: impl FnOnce() -> T) -> T {
    CONTENTS.set(Some(std::mem::take(contents)));
    let result = work();
    *contents = CONTENTS.take().unwrap_or_default();
    result
}

impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let listed = match self.clone() {
            Self::Dir => Listed::Dir,
            Self::File { content, executable } => {
                let digest = Digest::of(&content);
                CONTENTS.with_borrow_mut(|all| all.as_mut()?.insert(digest.clone(), content));
                Listed::File { content: digest, executable }
            }
            Self::Link { target } => Listed::Link { target },
        };
        listed.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match Listed::deserialize(deserializer)? {
            Listed::Dir => Self::Dir,
            Listed::File { content: digest, executable } => {
                let content = CONTENTS.with_borrow(|all| all.as_ref()?.get(&digest).cloned());
                let missing = || de::Error::custom(format!("the file {digest} is missing"));
                Self::File { content: content.ok_or_else(missing)?, executable }
            }
            Listed::Link { target } => Self::Link { target },
        })
    }
}

/// Entries by their relative path, written with `/`.
pub type FileTree = BTreeMap<String, Entry>;

/// What `tree` has inside the folder `dir`.
pub fn within(tree: &FileTree, dir: &str) -> FileTree {
    let prefix = if dir.is_empty() { String::new() } else { format!("{dir}/") };
    let inside = tree
        .range(prefix.clone()..)
        .map_while(|(path, entry)| Some((path.strip_prefix(&prefix)?.to_owned(), entry.clone())));
    inside.collect()
}

/// A change to every copy of a file, which is known by its name and its content.
#[derive(Clone, Debug)]
pub struct Replacement {
    /// Without its folder.
    pub name: String,
    pub old: Bytes,
    /// With none, the copies are removed.
    pub new: Option<Bytes>,
}

impl Replacement {
    pub fn new(path: &str, old: Bytes, new: Option<Bytes>) -> Self {
        Self { name: path.rsplit('/').next().unwrap_or(path).to_owned(), old, new }
    }

    /// Returns whether `files` had a copy. None is removed.
    pub fn apply(&self, files: &mut FileTree) -> bool {
        let mut has_copy = false;
        for (path, entry) in files {
            if let (Entry::File { content, .. }, Some(new)) = (entry, &self.new)
                && *content == self.old
                && path.rsplit('/').next() == Some(&self.name)
            {
                (*content, has_copy) = (new.clone(), true);
            }
        }
        has_copy
    }
}

/// Whether `path` stays inside the folder that it is joined to.
pub fn is_contained(path: &str) -> bool {
    path.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.contains('\0'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_relative_paths_are_contained() {
        assert!(is_contained("a/b..c/.d"));
        for path in ["", "/etc/passwd", "../x", "a/../../x", "a//b", "a/.", "a\0b"] {
            assert!(!is_contained(path), "{path:?}");
        }
    }
}
