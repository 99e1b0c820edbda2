//! The text in a layer, and the escapes of URLs, string literals and XML.

use std::sync::LazyLock;

use memchr::{memchr, memmem};
use regex::bytes::{Captures, Regex};

use super::common::{MIN_BYTES, pattern};

/// Each stretch of UTF-8, with a NUL after it.
pub(super) fn text_in(bytes: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    let is_control = |byte: &u8| *byte < b' ' && !matches!(byte, b'\t' | b'\r' | b'\n');
    for chunk in bytes.utf8_chunks().filter(|chunk| chunk.valid().len() >= MIN_BYTES) {
        for stretch in chunk.valid().as_bytes().split(is_control) {
            if stretch.len() >= MIN_BYTES {
                text.extend_from_slice(stretch);
                text.push(0);
            }
        }
    }
    text
}

/// Each stretch of ASCII in UTF-16, of either byte order.
pub(super) fn from_utf16(bytes: &[u8]) -> Vec<u8> {
    static WIDE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:[ -~\t\r\n]\x00){5,}[ -~]?"));
    WIDE.find_iter(bytes).flat_map(|wide| wide.as_bytes().iter().step_by(2)).copied().collect()
}

static PERCENT: LazyLock<Regex> = LazyLock::new(|| pattern("%[[:xdigit:]]{2}"));
static BACKSLASH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?:\\u[[:xdigit:]]{4})+|\\(?:x[[:xdigit:]]{2}|[0-3][0-7]{2}|[\\/"'abfnrtv])"#)
});
static ENTITY: LazyLock<Regex> =
    LazyLock::new(|| pattern("&(?:#[0-9]{1,7}|#[xX][[:xdigit:]]{1,6}|amp|lt|gt|quot|apos);"));

/// The readings of `text` without one kind of escape, the likeliest first. None if it has no escape.
///
/// The commonest kind is taken to be the outermost. Escaped binary data has the others by chance.
pub(super) fn unescape(text: &[u8]) -> Vec<Vec<u8>> {
    let [percent, backslash, entity] =
        [&PERCENT, &BACKSLASH, &ENTITY].map(|kind| kind.find_iter(text).count());
    match percent.max(backslash).max(entity) {
        0 => Vec::new(),
        most if most == backslash => vec![BACKSLASH.replace_all(text, from_backslash).into_owned()],
        most if most == entity => vec![ENTITY.replace_all(text, from_entity).into_owned()],
        _ => from_percent(text),
    }
}

/// In a form a plus is a space, and elsewhere it is itself.
fn from_percent(text: &[u8]) -> Vec<Vec<u8>> {
    let decode = |text: &[u8]| percent_encoding::percent_decode(text).collect();
    let mut readings = vec![decode(text)];
    if memchr(b'+', text).is_some() {
        let spaced = text.iter().map(|&byte| if byte == b'+' { b' ' } else { byte });
        readings.push(decode(&Vec::from_iter(spaced)));
        let has = |escape: &[u8]| memmem::find(text, escape).is_some();
        // Whatever escapes a plus or binary data, and no space, has written a form.
        if has(b"%2B") || (has(b"%00") && !has(b"%20")) {
            readings.reverse();
        }
    }
    readings
}

fn number(digits: &[u8], radix: u32) -> u32 {
    digits
        .iter()
        .fold(0, |sum, &digit| sum * radix + char::from(digit).to_digit(radix).unwrap_or(0))
}

fn from_backslash(found: &Captures<'_>) -> Vec<u8> {
    let escape = &found[0];
    let byte = match escape[1] {
        b'u' => {
            let units = escape.chunks(6).map(|unit| number(&unit[2..], 16) as u16);
            return String::from_utf16_lossy(&Vec::from_iter(units)).into_bytes();
        }
        b'x' => number(&escape[2..], 16) as u8,
        b'0'..=b'3' => number(&escape[1..], 8) as u8,
        // These stand for the codes from 7 on.
        letter => memchr(letter, b"abtnvfr").map_or(letter, |index| 7 + index as u8),
    };
    vec![byte]
}

fn from_entity(found: &Captures<'_>) -> String {
    let code = match &found[0][1..found[0].len() - 1] {
        [b'#', b'x' | b'X', digits @ ..] => number(digits, 16),
        [b'#', digits @ ..] => number(digits, 10),
        b"amp" => '&'.into(),
        b"lt" => '<'.into(),
        b"gt" => '>'.into(),
        b"quot" => '"'.into(),
        _ => '\''.into(),
    };
    char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER).into()
}
