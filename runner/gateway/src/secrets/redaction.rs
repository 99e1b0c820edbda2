//! What stands in a secret's place.

use std::borrow::Cow;
use std::ops::Range;

/// What a sandbox holds in place of a key.
pub const PLACEHOLDER_KEY: &str = "runner-placeholder";
pub(crate) const REDACTED: &str = "[REDACTED]";

pub(super) fn redact(bytes: &[u8], mut ranges: Vec<Range<usize>>) -> Cow<'_, [u8]> {
    if ranges.is_empty() {
        return Cow::Borrowed(bytes);
    }
    ranges.sort_by_key(|range| range.start);
    let (mut redacted, mut done) = (Vec::new(), 0);
    for range in ranges {
        if range.start >= done {
            redacted.extend([&bytes[done..range.start], REDACTED.as_bytes()].concat());
        }
        done = done.max(range.end);
    }
    redacted.extend(&bytes[done..]);
    Cow::Owned(redacted)
}
