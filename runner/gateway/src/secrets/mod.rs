//! Keeps secrets out of what is stored, and out of a sandbox that was not given them.

mod forms;
mod json;
mod packed;
mod redaction;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use parking_lot::RwLock;
use regex::bytes::Regex;
use runner_model::credential::Strength;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use forms::pattern;
use forms::{Index, Match};
pub(crate) use packed::WITHHELD;
pub use redaction::PLACEHOLDER_KEY;
pub(crate) use redaction::REDACTED;
use redaction::redact;

/// As `API_KEY=`, `Bearer ` or `"token": "`.
static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i-u)(?:(?:key|token|secret|password)\\*["']?[=:,]\s*\\*["']?|bearer )$"#)
        .expect("the pattern is valid")
});

#[derive(Clone)]
pub struct Secret {
    pub value: String,
    pub exposure: Exposure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exposure {
    /// It stays in the controller, so only a server can quote it.
    Kept,
    /// A sandbox is given it, and may cut or pack it.
    Given,
    /// Given, and a word that the experiment has in another sense too.
    GivenCommonWord,
}

/// Where the text is going, which decides what is taken for a secret.
#[derive(Clone, Copy)]
enum Purpose {
    Storage,
    /// For text in which a word cannot be a key.
    StorageButWords,
    Answer,
    Error,
}

#[derive(Default)]
struct Secrets {
    all: Vec<(Secret, Strength)>,
    index: Index,
}

impl Secrets {
    fn counts(&self, found: &Match, bytes: &[u8], purpose: Purpose) -> bool {
        let (Secret { exposure, .. }, strength) = &self.all[found.secret];
        match (purpose, exposure) {
            (Purpose::StorageButWords, _) => {
                *strength > Strength::Word && self.counts(found, bytes, Purpose::Storage)
            }
            (Purpose::Error, _) | (Purpose::Storage, Exposure::Given) => true,
            (Purpose::Storage, Exposure::GivenCommonWord) => {
                follows_a_label(bytes, found.range.start)
            }
            (Purpose::Storage, Exposure::Kept) => found.is_whole && *strength > Strength::Word,
            (Purpose::Answer, Exposure::Kept) => {
                found.is_whole && *strength == Strength::Unguessable
            }
            (Purpose::Answer, _) => false,
        }
    }

    fn find(&self, bytes: &[u8], purpose: Purpose) -> Vec<Range<usize>> {
        let found = self.index.find(bytes, |found| self.counts(found, bytes, purpose));
        Vec::from_iter(found.into_iter().map(|found| found.range))
    }

    /// Only within strings, and a word that is a whole string is a field's name or a choice.
    fn find_in_json(&self, bytes: &[u8], purpose: Purpose) -> Vec<Range<usize>> {
        let is_structure = |Match { secret, range, .. }: &Match| {
            self.all[*secret].1 == Strength::Word
                && bytes[..range.start].ends_with(b"\"")
                && bytes[range.end..].starts_with(b"\"")
                && !follows_a_label(bytes, range.start)
        };
        let found = self
            .index
            .find(bytes, |found| self.counts(found, bytes, purpose) && !is_structure(found));
        json::within_strings(bytes, found.into_iter().map(|found| found.range).collect())
    }

    fn find_in_any(&self, bytes: &[u8], purpose: Purpose) -> Vec<Range<usize>> {
        let found = self.find(bytes, purpose);
        let is_json = || {
            bytes.trim_ascii_start().starts_with(b"{")
                && serde_json::from_slice::<serde::de::IgnoredAny>(bytes).is_ok()
        };
        if !found.is_empty() && is_json() { self.find_in_json(bytes, purpose) } else { found }
    }
}

fn follows_a_label(bytes: &[u8], at: usize) -> bool {
    LABEL.is_match(&bytes[at.saturating_sub(32)..at])
}

fn lossy(bytes: Cow<'_, [u8]>) -> String {
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Its clones share their secrets.
#[derive(Clone, Default)]
pub struct Scrubber {
    secrets: Arc<RwLock<Secrets>>,
    is_in_a_sandbox: Arc<AtomicBool>,
}

impl Scrubber {
    pub fn new(secrets: impl IntoIterator<Item = Secret>) -> Self {
        let scrubber = Self::default();
        secrets.into_iter().for_each(|secret| scrubber.insert(secret));
        scrubber
    }

    /// For a token that is issued in mid-run.
    pub(crate) fn add(&self, token: &str) {
        self.insert(Secret { value: token.to_owned(), exposure: Exposure::Kept });
    }

    fn insert(&self, secret: Secret) {
        let strength = Strength::of(&secret.value);
        if strength == Strength::Placeholder {
            return;
        }
        self.is_in_a_sandbox.fetch_or(secret.exposure > Exposure::Kept, Ordering::Relaxed);
        let mut secrets = self.secrets.write();
        let Secrets { all, index } = &mut *secrets;
        match all.iter_mut().find(|(known, _)| known.value == secret.value) {
            Some((known, _)) => known.exposure = known.exposure.max(secret.exposure),
            None => {
                index.add(all.len(), &secret.value);
                all.push((secret, strength));
            }
        }
    }

    /// Whether an agent may have a secret, and so may have packed it. Until then nothing is unpacked.
    pub fn is_in_a_sandbox(&self) -> bool {
        self.is_in_a_sandbox.load(Ordering::Relaxed)
    }

    /// Whether `bytes` has one that would be scrubbed, without unpacking them.
    pub fn finds(&self, bytes: &[u8]) -> bool {
        !self.secrets.read().find(bytes, Purpose::Storage).is_empty()
    }

    /// As they can be stored. An archive with a secret in it becomes a note that says so.
    pub fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let found = self.secrets.read().find(bytes, Purpose::Storage);
        self.note(&found);
        let scrubbed = redact(bytes, found);
        self.unpacking(|find| packed::scrub(&scrubbed, find)).map_or(scrubbed, Cow::Owned)
    }

    /// The same for JSON, or for lines of it, which stay valid.
    pub fn json<'a>(&self, json: &'a [u8]) -> Cow<'a, [u8]> {
        let found = self.secrets.read().find_in_json(json, Purpose::Storage);
        self.note(&found);
        let scrubbed = redact(json, found);
        self.unpacking(|find| packed::scrub_json(&scrubbed, find)).map_or(scrubbed, Cow::Owned)
    }

    /// A secret in the evidence has got out, as when a provider streams one in pieces.
    fn note(&self, found: &[Range<usize>]) {
        self.is_in_a_sandbox.fetch_or(!found.is_empty(), Ordering::Relaxed);
    }

    fn unpacking(
        &self,
        scrub: impl FnOnce(packed::Find<'_>) -> Option<Vec<u8>>,
    ) -> Option<Vec<u8>> {
        let secrets = self.is_in_a_sandbox().then(|| self.secrets.read())?;
        // A word would be found in any large archive, and in what decoding makes of any text.
        scrub(&|bytes| secrets.find(bytes, Purpose::StorageButWords))
    }

    pub fn text(&self, text: &str) -> String {
        lossy(self.bytes(text.as_bytes()))
    }

    /// For what a model wrote that saw no sandbox, and that an agent reads as it is stored.
    pub fn text_but_words(&self, text: &str) -> String {
        let found = self.secrets.read().find(text.as_bytes(), Purpose::StorageButWords);
        lossy(redact(text.as_bytes(), found))
    }

    pub fn value<T: Serialize + DeserializeOwned>(&self, value: &T) -> serde_json::Result<T> {
        serde_json::from_slice(&self.json(&serde_json::to_vec(value)?))
    }

    /// A model's or a tool's answer, as the agent gets it. That is unchanged, unless the server quotes
    /// a key that nobody could make up and that no sandbox was given.
    pub(crate) fn answer<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        redact(bytes, self.secrets.read().find_in_any(bytes, Purpose::Answer))
    }

    pub(crate) fn answer_text(&self, text: &str) -> String {
        lossy(self.answer(text.as_bytes()))
    }

    /// A server's error, which may quote the request's key, however weak that is.
    pub(crate) fn error<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        redact(bytes, self.secrets.read().find_in_any(bytes, Purpose::Error))
    }

    pub(crate) fn error_text(&self, text: &str) -> String {
        lossy(self.error(text.as_bytes()))
    }

    pub fn stream(&self) -> StreamScrubber {
        StreamScrubber { scrubber: self.clone(), held: Vec::new() }
    }
}

/// Holds back the end of each chunk, where a secret may begin that the next one ends. It unpacks nothing.
pub struct StreamScrubber {
    scrubber: Scrubber,
    held: Vec<u8>,
}

impl StreamScrubber {
    pub fn push(&mut self, chunk: &[u8]) -> Vec<u8> {
        self.held.extend(chunk);
        let reach = self.scrubber.secrets.read().index.reach();
        self.release(self.held.len().saturating_sub(reach))
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.release(self.held.len())
    }

    /// The first `length` bytes, or fewer if a secret reaches beyond them.
    fn release(&mut self, mut length: usize) -> Vec<u8> {
        let mut found = self.scrubber.secrets.read().find(&self.held, Purpose::Storage);
        found.sort_by_key(|range| range.end);
        while let Some(range) = found.pop_if(|range| range.end > length) {
            length = length.min(range.start);
        }
        let ready = redact(&self.held[..length], found).into_owned();
        self.held.drain(..length);
        ready
    }
}
