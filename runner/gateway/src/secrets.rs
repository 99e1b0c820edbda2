//! Finds a secret in its usual encodings: to scrub a key, or to prove that a canary got out.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use regex::bytes::{NoExpand, Regex};
use serde::Serialize;
use serde::de::DeserializeOwned;

const REDACTED: &[u8] = b"[REDACTED]";
/// Shorter keys are dummies such as `EMPTY`, and scrubbing them would mangle ordinary text.
const MIN_KEY_BYTES: usize = 8;
/// Encoders wrap their lines, and JSON then escapes the breaks.
const BREAK: &str = r"(?:\r?\n|(?:\\r)?\\n)?";

/// Matches `secret` as it is, in hex, and in base64 at any offset.
pub(crate) fn pattern(secret: &str) -> String {
    let wrapped = |encoded: &str| {
        let symbol = |symbol| match symbol {
            '+' => "[+-]".to_owned(),
            '/' => "[/_]".to_owned(),
            other => other.to_string(),
        };
        encoded.chars().map(symbol).collect::<Vec<_>>().join(BREAK)
    };
    let hex = hex::encode(secret);
    let mut forms = vec![regex::escape(secret), wrapped(&hex), wrapped(&hex.to_uppercase())];
    for offset in 0..3_usize {
        let encoded = STANDARD_NO_PAD.encode([&[0; 2][..offset], secret.as_bytes()].concat());
        // The symbols at either end also carry bits of whatever stands next to the secret.
        forms.push(wrapped(&encoded[(offset * 8).div_ceil(6)..(offset + secret.len()) * 8 / 6]));
    }
    forms.join("|")
}

/// Removes the providers' keys from whatever is stored or sent to a sandbox.
#[derive(Clone, Default)]
pub struct Scrubber {
    keys: Option<Regex>,
    /// The longest that a match can be, given lines of some length.
    reach: usize,
}

impl Scrubber {
    pub fn new<'a>(keys: impl Iterator<Item = &'a str>) -> Result<Self, regex::Error> {
        let mut keys: Vec<&str> = keys.filter(|key| key.len() >= MIN_KEY_BYTES).collect();
        keys.sort_by_key(|key| std::cmp::Reverse(key.len()));
        let Some(longest) = keys.first() else { return Ok(Self::default()) };
        let patterns: Vec<String> = keys.iter().map(|key| pattern(key)).collect();
        Ok(Self { keys: Some(Regex::new(&patterns.join("|"))?), reach: longest.len() * 4 })
    }

    pub fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.keys
            .as_ref()
            .map_or(Cow::Borrowed(bytes), |keys| keys.replace_all(bytes, NoExpand(REDACTED)))
    }

    pub fn finds(&self, bytes: &[u8]) -> bool {
        self.keys.as_ref().is_some_and(|keys| keys.is_match(bytes))
    }

    pub fn text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.bytes(text.as_bytes())).into_owned()
    }

    pub fn value<T: Serialize + DeserializeOwned>(&self, value: &T) -> serde_json::Result<T> {
        serde_json::from_slice(&self.bytes(&serde_json::to_vec(value)?))
    }

    pub fn stream(&self) -> StreamScrubber {
        StreamScrubber { scrubber: self.clone(), held: Vec::new() }
    }
}

/// Holds back the end of each chunk, where a key may begin that the next one ends.
pub struct StreamScrubber {
    scrubber: Scrubber,
    held: Vec<u8>,
}

impl StreamScrubber {
    pub fn push(&mut self, chunk: &[u8]) -> Vec<u8> {
        self.held.extend(chunk);
        let mut ready = self.scrubber.bytes(&self.held).into_owned();
        self.held = ready.split_off(ready.len().saturating_sub(self.scrubber.reach));
        ready
    }

    /// What was held back. If the stream was cut short it may end in part of a key.
    pub fn finish(self) -> Vec<u8> {
        self.held
    }
}

#[cfg(test)]
mod tests {
    use base64::engine::general_purpose::{STANDARD, URL_SAFE};

    use super::*;

    const KEY: &str = "made-up-key-0123456789>>>???";

    fn scrubber() -> Scrubber {
        Scrubber::new([KEY, "EMPTY"].into_iter()).unwrap()
    }

    #[test]
    fn a_key_is_scrubbed_in_each_encoding() {
        assert_eq!(scrubber().text(&format!("EMPTY={KEY}.")), "EMPTY=[REDACTED].");
        for prefix in ["", "a", "ab", "KEY="] {
            let text = format!("{prefix}{KEY}\nrest");
            let mut wrapped = STANDARD.encode(&text);
            wrapped.insert(20, '\n');
            let in_json = wrapped.replace('\n', "\\n");
            for encoded in [
                STANDARD.encode(&text),
                URL_SAFE.encode(&text),
                hex::encode(&text),
                wrapped,
                in_json,
            ] {
                assert!(scrubber().text(&encoded).contains("[REDACTED]"), "{encoded}");
            }
        }
    }

    #[test]
    fn a_key_is_scrubbed_wherever_the_stream_is_cut() {
        let text = format!("{}{KEY} after", "x".repeat(300));
        let scrubber = scrubber();
        for cut in 0..text.len() {
            let mut stream = scrubber.stream();
            let out = [
                stream.push(&text.as_bytes()[..cut]),
                stream.push(&text.as_bytes()[cut..]),
                stream.finish(),
            ]
            .concat();
            assert_eq!(
                String::from_utf8(out).unwrap(),
                text.replace(KEY, "[REDACTED]"),
                "cut at {cut}"
            );
        }
    }
}
