//! What an agent's processes did, as the guest saw it: `actions.json`.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use crate::evidence::{FileKind, FileState};
use crate::is_default;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Actions {
    /// In order, without repeats.
    pub programs: Vec<Started>,
    /// By absolute path, with links resolved.
    pub files: BTreeMap<String, FileHistory>,
    /// Those that were connected to, other than the guest's own.
    pub addresses: BTreeSet<SocketAddr>,
    /// Why the record is not whole, where it is not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gap: Option<String>,
}

impl Actions {
    pub fn unknown(gap: impl Into<String>) -> Self {
        Self { gap: Some(gap.into()), ..Self::default() }
    }
}

/// A program that a process asked the kernel to run.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Started {
    pub argv: Vec<String>,
    pub dir: String,
    /// There was no such file.
    #[serde(default, skip_serializing_if = "is_default")]
    pub missing: bool,
}

/// One path that the agent changed, or tried to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FileHistory {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Version>,
    /// What it held each time that it was about to be overwritten or removed, and at the end.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub versions: Vec<Version>,
    /// At the end.
    pub exists: bool,
    /// Each time that it was opened to be written or had a file moved onto it, with or without success:
    /// how many programs had been started by then.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub writes: BTreeSet<usize>,
    /// Those of `writes` after which it was found changed.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub changed_by: BTreeSet<usize>,
    /// Or moved away, with or without success. One program that removes a file to write it anew has not removed it.
    #[serde(skip_serializing_if = "is_default")]
    pub removed: bool,
    /// The permission bits that a `chmod` of this path asked for, and that it lacked then.
    #[serde(skip_serializing_if = "is_default")]
    pub granted: u32,
    /// There were more versions than are listed.
    #[serde(skip_serializing_if = "is_default")]
    pub incomplete: bool,
}

impl FileHistory {
    /// The last that was seen, though it may be gone.
    pub fn latest(&self) -> Option<&Version> {
        self.versions.last().or(self.before.as_ref())
    }

    pub fn at_end(&self) -> Option<&Version> {
        self.latest().filter(|_| self.exists)
    }

    pub fn ends_changed(&self) -> bool {
        self.at_end() != self.before.as_ref()
            || (!self.versions.is_empty() && self.at_end().is_some_and(Version::lacks_content))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Version {
    #[serde(flatten)]
    pub state: FileState,
    /// None where it is no plain file, or is past the limits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<Content>,
}

impl Version {
    pub fn bytes(&self) -> Option<&[u8]> {
        self.content.as_ref().map(|content| &content.0[..])
    }

    pub fn lacks_content(&self) -> bool {
        self.state.kind == FileKind::File && self.content.is_none()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "StoredContent", try_from = "StoredContent")]
pub struct Content(pub Vec<u8>);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredContent {
    Text(String),
    Base64(String),
}

impl From<Content> for StoredContent {
    fn from(Content(bytes): Content) -> Self {
        match String::from_utf8(bytes) {
            Ok(text) if !text.contains('\0') => Self::Text(text),
            Ok(text) => Self::Base64(STANDARD.encode(text)),
            Err(error) => Self::Base64(STANDARD.encode(error.as_bytes())),
        }
    }
}

impl TryFrom<StoredContent> for Content {
    type Error = base64::DecodeError;

    fn try_from(stored: StoredContent) -> Result<Self, Self::Error> {
        match stored {
            StoredContent::Text(text) => Ok(Self(text.into_bytes())),
            StoredContent::Base64(text) => STANDARD.decode(text).map(Self),
        }
    }
}
