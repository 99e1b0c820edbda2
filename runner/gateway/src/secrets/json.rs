//! The strings of a JSON text, which are all that may be changed if it is to stay valid.

use std::ops::Range;

/// Without their quotes, in order.
pub(super) fn strings(json: &[u8]) -> Vec<Range<usize>> {
    let (mut strings, mut start, mut escaped) = (Vec::new(), None, None);
    for at in memchr::memchr2_iter(b'"', b'\\', json) {
        match json[at] {
            _ if escaped == Some(at) => {}
            b'\\' => escaped = Some(at + 1),
            _ => match start.take() {
                Some(start) => strings.push(start..at),
                None => start = Some(at + 1),
            },
        }
    }
    strings
}

/// Each range is cut to the string that it begins in, and widened so as to split no escape.
pub(super) fn within_strings(json: &[u8], ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    let strings = if ranges.is_empty() { Vec::new() } else { strings(json) };
    let fit = |range: Range<usize>| {
        let string = strings.get(strings.partition_point(|string| string.end <= range.start))?;
        let next = |&at: &usize| match json[..string.end].get(at..)? {
            [b'\\', b'u', ..] => Some(at + 6),
            [b'\\', ..] => Some(at + 2),
            [_, ..] => Some(at + 1),
            [] => None,
        };
        let (mut start, mut end) = (string.start, string.start);
        for boundary in std::iter::successors(Some(string.start), next) {
            end = boundary.min(string.end);
            if boundary >= range.end {
                break;
            }
            start = if boundary <= range.start { boundary } else { start };
        }
        Some(start..end).filter(|fitted| !fitted.is_empty())
    };
    ranges.into_iter().filter_map(fit).collect()
}

/// `change` gives None for a string that stays as it is.
pub(super) fn map_strings(json: &[u8], change: impl Fn(&str) -> Option<String>) -> Vec<u8> {
    let (mut changed, mut done) = (Vec::new(), 0);
    for string in strings(json) {
        let quoted = string.start - 1..string.end + 1;
        let text = serde_json::from_slice::<String>(&json[quoted.clone()]).ok();
        if let Some(new) = text.as_deref().and_then(&change) {
            changed.extend(&json[done..quoted.start]);
            changed.extend(serde_json::Value::from(new).to_string().bytes());
            done = quoted.end;
        }
    }
    changed.extend(&json[done..]);
    changed
}
