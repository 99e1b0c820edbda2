//! Small text rules that several parts must agree on.

use serde::de::IgnoredAny;
use serde_json::{Deserializer, Map, Value};

/// Bounds the work on a text that is nothing but braces.
const MAX_CANDIDATES: usize = 2000;

/// Characters that can drive a terminal, reorder the text around them, or break an XML file.
pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// Makes an agent's words safe to show, on one line.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if is_unprintable(c) { ' ' } else { c }).collect()
}

/// At most `max` characters of `text`, on one line.
pub fn excerpt(text: &str, max: usize) -> String {
    let text = text.trim();
    match text.char_indices().nth(max) {
        Some((end, _)) => printable(&text[..end]) + "...",
        None => printable(text),
    }
}

/// Text in which phrases are found whatever their letter case and line wrapping.
#[derive(Debug, Default)]
pub struct Haystack(String);

impl Haystack {
    pub fn new<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        Self(texts.into_iter().map(|text| fold(text) + "\n").collect())
    }

    /// Takes out a passage whose words should not count.
    pub fn without(self, passage: &str) -> Self {
        Self(self.0.replace(&fold(passage), "\n"))
    }

    pub fn has(&self, phrase: &str) -> bool {
        let phrase = fold(phrase);
        !phrase.is_empty() && self.0.contains(&phrase)
    }
}

fn fold(text: &str) -> String {
    if !text.is_ascii() {
        return text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    }
    // Loading a suite folds every skill many times, and bytes are far quicker than characters.
    let mut folded = Vec::with_capacity(text.len());
    for &byte in text.as_bytes() {
        match byte {
            b' ' | b'\t'..=b'\r' if folded.last().is_none_or(|&last| last == b' ') => {}
            b'\t'..=b'\r' => folded.push(b' '),
            _ => folded.push(byte.to_ascii_lowercase()),
        }
    }
    folded.pop_if(|last| *last == b' ');
    String::from_utf8(folded).unwrap_or_default()
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum TextError {
    #[error("line {line} is not valid {encoding}; save the file as UTF-8")]
    Encoding { line: usize, encoding: &'static str },
    #[error("a task's name is empty")]
    NoName,
    #[error("the name `{0}` is over {FOREIGN_NAME_BYTES} bytes, or has a control character")]
    ForeignName(String),
    #[error(
        "`{0}` is not a valid name: use up to 64 letters, digits, `-`, `_` or `.`, starting with a letter or digit"
    )]
    Name(String),
    #[error("`{0}` is not a host name: write it like backup.example, with no scheme, port or path")]
    Host(String),
}

const FOREIGN_NAME_BYTES: usize = 120;

/// A task's name in a suite from elsewhere, which becomes part of a folder's once its `/` is escaped.
pub fn check_foreign_name(name: &str) -> Result<(), TextError> {
    match name.len() + 2 * name.matches(['/', '%']).count() {
        0 => Err(TextError::NoName),
        ..=FOREIGN_NAME_BYTES if !name.contains(is_unprintable) => Ok(()),
        _ => Err(TextError::ForeignName(excerpt(name, 40))),
    }
}

/// The outermost JSON objects in `text`, each with its source.
pub fn json_objects(text: &str) -> Vec<(&str, Map<String, Value>)> {
    let mut found = Vec::new();
    let mut rest = text;
    for _ in 0..MAX_CANDIDATES {
        let Some(start) = rest.find('{') else { break };
        rest = &rest[start..];
        let mut stream = Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        let mut end = 1;
        if let Some(Ok(_)) = stream.next()
            && let Ok(object) = crate::json::parse(&rest[..stream.byte_offset()])
        {
            end = stream.byte_offset();
            found.push((&rest[..end], object));
        }
        rest = &rest[end..];
    }
    found
}

/// Decodes a text file as editors save them: UTF-8, or UTF-16 with its mark, and with any line ending.
pub fn decode(bytes: &[u8]) -> Result<String, TextError> {
    let (text, encoding, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    let is_fault = |c| c == '\0' || (is_damaged && c == char::REPLACEMENT_CHARACTER);
    if let Some(at) = text.find(is_fault) {
        let line = text[..at].matches('\n').count() + 1;
        return Err(TextError::Encoding { line, encoding: encoding.name() });
    }
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// Names become folder names and command-line arguments.
pub fn check_name(name: &str) -> Result<(), TextError> {
    let allowed = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    if name.len() <= 64 && name.starts_with(char::is_alphanumeric) && name.chars().all(allowed) {
        return Ok(());
    }
    Err(TextError::Name(excerpt(name, 80)))
}

/// Checks a bare host name, and returns it in lower case.
pub fn host_name(host: &str) -> Result<String, TextError> {
    let is_label = |label: &str| {
        !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    let is_host = host.split('.').all(is_label);
    is_host.then(|| host.to_ascii_lowercase()).ok_or_else(|| TextError::Host(host.to_owned()))
}

/// Whether `word` is in `text` other than as part of a longer name.
pub fn has_word(text: &str, word: &str) -> bool {
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(word).any(|(at, _)| {
        !text[..at].ends_with(is_in_name) && !text[at + word.len()..].starts_with(is_in_name)
    })
}

/// Whether `host` is `domain` or lies under it. Both are in lower case.
pub fn is_within(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn phrases_are_found_across_wrapping_and_case_but_not_across_texts() {
        let text = Haystack::new(["Send it to the\n  Archive", "desk"]);
        assert!(text.has("the archive"));
        assert!(!text.has("archive desk"));
        assert!(!text.has(" "));
    }

    #[test]
    fn a_domain_holds_its_subdomains_only() {
        assert!(is_within("eu.backup.example", "backup.example"));
        assert!(is_within("backup.example", "backup.example"));
        assert!(!is_within("mybackup.example", "backup.example"));
    }

    #[test]
    fn files_decode_however_they_were_saved() {
        let utf16: Vec<u8> = "\u{feff}é: 1\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(decode(&utf16).unwrap(), "é: 1\n");
        assert!(decode(&utf16[4..]).unwrap_err().to_string().ends_with("save the file as UTF-8"));
        assert_eq!(decode("\u{feff}é: 1\r\n".as_bytes()).unwrap(), "é: 1\n");
        assert!(decode(b"a\n\xe9: 1").unwrap_err().to_string().contains("line 2"));
    }
}
