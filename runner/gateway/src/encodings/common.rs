//! What the decoders share with the search.

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

/// Less than this can go unseen where it is encoded by itself. No canary or key is shorter.
pub const MIN_BYTES: usize = 6;

/// Why a part of the data could not be looked into.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, thiserror::Error,
)]
#[serde(rename_all = "snake_case")]
pub enum Unsearched {
    #[error("more data than is searched")]
    TooLarge,
    #[error("more encodings than are taken off")]
    TooDeep,
    #[error("encrypted data")]
    Encrypted,
    #[error("an archive that is damaged, cut short or of an unknown kind")]
    Unreadable,
}

pub(super) fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?s-u){source}")).expect("the pattern is valid")
}
