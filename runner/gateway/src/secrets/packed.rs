//! Takes out a secret that an agent has packed, or has printed in the pieces that it was streamed in.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::json;
use super::redaction::redact;
use crate::encodings;

pub(crate) const WITHHELD: &str =
    "[REDACTED: this held a packed secret, or data that could not be searched for one]\n";

/// Base64, hex and the like, with the lines that it is wrapped over.
static ENCODED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)[A-Za-z0-9+/_=%\\-]{16,}(?:\r?\n[A-Za-z0-9+/_=-]+)*")
        .expect("the pattern is valid")
});
/// A JSON field and its text, however often it has been escaped since.
static FIELD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)"(\w+)\\*": ?\\*"((?:[^"\\]|\\+[^"\\])*)"#).expect("the pattern is valid")
});

pub(super) type Find<'a> = &'a dyn Fn(&[u8]) -> Vec<Range<usize>>;

/// None where there is nothing to take out.
pub(super) fn scrub(bytes: &[u8], find: Find<'_>) -> Option<Vec<u8>> {
    let pieces = pieces(bytes, find);
    let joined = (!pieces.is_empty()).then(|| redact(bytes, pieces).into_owned());
    unpacked(joined.as_deref().unwrap_or(bytes), find).or(joined)
}

pub(super) fn scrub_json(bytes: &[u8], find: Find<'_>) -> Option<Vec<u8>> {
    let pieces = json::within_strings(bytes, pieces(bytes, find));
    let joined = (!pieces.is_empty()).then(|| redact(bytes, pieces).into_owned());
    let bytes = joined.as_deref().unwrap_or(bytes);
    if !may_hold(bytes, find) {
        return joined;
    }
    let scrub =
        |text: &str| Some(String::from_utf8_lossy(&unpacked(text.as_bytes(), find)?).into());
    Some(json::map_strings(bytes, scrub))
}

fn search(bytes: &[u8], find: Find<'_>) -> encodings::Search {
    encodings::search(bytes, |layer| !find(layer).is_empty())
}

fn may_hold(bytes: &[u8], find: Find<'_>) -> bool {
    let search = search(bytes, find);
    search.found || !search.unsearched.is_empty()
}

/// Text loses only its encoded passages, where that is enough. Anything else goes whole.
fn unpacked(bytes: &[u8], find: Find<'_>) -> Option<Vec<u8>> {
    if bytes.len() < encodings::MIN_BYTES || !may_hold(bytes, find) {
        return None;
    }
    if str::from_utf8(bytes).is_err() {
        return Some(WITHHELD.into());
    }
    let passages = ENCODED.find_iter(bytes).filter(|passage| may_hold(passage.as_bytes(), find));
    let rest = redact(bytes, passages.map(|passage| passage.range()).collect());
    Some(if search(&rest, find).found { WITHHELD.into() } else { rest.into_owned() })
}

/// A stream's events each have a piece of the text, in a field of the same name.
fn pieces(bytes: &[u8], find: Find<'_>) -> Vec<Range<usize>> {
    let mut fields: BTreeMap<&[u8], Vec<Range<usize>>> = BTreeMap::new();
    for field in FIELD.captures_iter(bytes) {
        if let Some((name, text)) = field.get(1).zip(field.get(2)) {
            fields.entry(name.as_bytes()).or_default().push(text.range());
        }
    }
    let mut found = Vec::new();
    for texts in fields.values().filter(|texts| texts.len() > 1) {
        let joined = Vec::from_iter(texts.iter().flat_map(|text| &bytes[text.clone()]).copied());
        for secret in find(&joined) {
            let mut at = 0;
            for text in texts {
                let within = |place: usize| text.start + place.saturating_sub(at).min(text.len());
                found.push(within(secret.start)..within(secret.end));
                at += text.len();
            }
            found.retain(|range| !range.is_empty());
        }
    }
    found
}
