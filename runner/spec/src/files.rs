//! A tree of files held in memory.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Serialize, Serializer};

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

/// Serialises as a fingerprint, so that hashing a task covers its files.
impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Dir => serializer.serialize_str("dir"),
            Self::File { content, executable } => {
                (Digest::of(content), executable).serialize(serializer)
            }
            Self::Link { target } => ("link", target).serialize(serializer),
        }
    }
}

/// Entries by their relative path, written with `/`.
pub type FileTree = BTreeMap<String, Entry>;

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
