//! Reads a text through the escapes of JSON, YAML, TOML, CSV and HTML, however many lie over one another.
//! That is no exact decoding. It only brings a phrase and each of its escaped forms to the same spelling.

use crate::text::Haystack;

/// `&#x10ffff;` without its last character.
const LONGEST_ENTITY: usize = 9;

/// Each character, with the place in `text` where its escape starts.
pub fn unescaped(text: &str) -> Vec<(usize, char)> {
    let (mut out, mut at) = (Vec::<(usize, char)>::with_capacity(text.len()), 0);
    while let Some(first) = text[at..].chars().next() {
        let (mut place, rest) = (at, text[at..].trim_start_matches('\\'));
        let backslashes = text.len() - at - rest.len();
        let (read, rest) = match first {
            '\\' if let Some(rest) = after_continuation(backslashes, rest) => (None, rest),
            '\\' => after_backslashes(rest),
            _ => (Some(first), &rest[first.len_utf8()..]),
        };
        at = text.len() - rest.len();
        let Some(mut c) = read else { continue };
        if let Some((start, named)) = (c == ';').then(|| entity_at_end(&out)).flatten() {
            (place, c) = (out[start].0, named);
            out.truncate(start);
        }
        // CSV and YAML double their quotes.
        if !(matches!(c, '"' | '\'') && out.last().is_some_and(|&(_, last)| last == c)) {
            out.push((place, c));
        }
    }
    out
}

/// YAML breaks a long line with a backslash, even within a word, and indents the next.
fn after_continuation(backslashes: usize, rest: &str) -> Option<&str> {
    // Each further layer of escapes doubles the backslashes of a plain line break.
    let escaped = || rest.strip_prefix('n').filter(|_| !backslashes.is_power_of_two());
    let next = rest.strip_prefix('\n').or_else(escaped)?;
    next.starts_with(' ').then(|| next.trim_start_matches(' '))
}

/// What they stand for with the start of `rest`, if anything, and what is then left.
fn after_backslashes(rest: &str) -> (Option<char>, &str) {
    fn code(text: &str, letter: char, digits: usize) -> Option<(u32, &str)> {
        let (number, rest) = text.strip_prefix(letter)?.split_at_checked(digits)?;
        Some((u32::from_str_radix(number, 16).ok()?, rest))
    }
    let numbered = || {
        let (high, rest) = code(rest, 'u', 4).or(code(rest, 'U', 8)).or(code(rest, 'x', 2))?;
        let pair = || {
            let (low, rest) = code(rest.trim_start_matches('\\'), 'u', 4)?;
            Some((char::decode_utf16([high as u16, low as u16]).next()?.ok()?, rest))
        };
        char::from_u32(high).map(|c| (c, rest)).or_else(pair)
    };
    match (rest.strip_prefix(['n', 'r', 't']), numbered()) {
        (Some(rest), _) => (Some(' '), rest),
        (_, Some((c, rest))) => (Some(c), rest),
        _ => (None, rest),
    }
}

/// Where it starts, and what it stands for, if a `;` now would end one.
fn entity_at_end(read: &[(usize, char)]) -> Option<(usize, char)> {
    let back = read.iter().rev().take(LONGEST_ENTITY).position(|&(_, c)| c == '&')?;
    let start = read.len() - back - 1;
    let name = String::from_iter(read[start + 1..].iter().map(|(_, c)| c.to_ascii_lowercase()));
    let named = match name.as_str() {
        "amp" => '&',
        "lt" => '<',
        "gt" => '>',
        "quot" => '"',
        "apos" => '\'',
        "nbsp" => ' ',
        _ => char::from_u32(match name.strip_prefix("#x") {
            Some(digits) => u32::from_str_radix(digits, 16).ok()?,
            None => name.strip_prefix('#')?.parse().ok()?,
        })?,
    };
    Some((start, named))
}

pub fn has_escapes(text: &str) -> bool {
    ["\\", "&", "\"\"", "''"].iter().any(|sign| text.contains(sign))
}

fn unescape(text: &str) -> String {
    match has_escapes(text) {
        true => unescaped(text).into_iter().map(|(_, c)| c).collect(),
        false => text.to_owned(),
    }
}

/// A [`Haystack`] in which a phrase is found in its escaped forms too.
pub struct EscapedHaystack {
    /// A backslash before a phrase, as in a path, can take its first letter for an escape.
    as_it_is: Haystack,
    unescaped: Haystack,
}

impl EscapedHaystack {
    pub fn new<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let texts = Vec::from_iter(texts);
        let read = Vec::from_iter(texts.iter().map(|text| unescape(text)));
        let unescaped = Haystack::new(read.iter().map(String::as_str));
        Self { as_it_is: Haystack::new(texts), unescaped }
    }

    /// Takes out a passage whose words should not count, also as it stands in JSON.
    pub fn without(self, passage: &str) -> Self {
        if passage.trim().is_empty() {
            return self;
        }
        let json = serde_json::Value::from(passage.trim()).to_string();
        Self {
            as_it_is: self.as_it_is.without(passage).without(&json[1..json.len() - 1]),
            unescaped: self.unescaped.without(&unescape(passage)),
        }
    }

    pub fn has(&self, phrase: &str) -> bool {
        self.as_it_is.has(phrase) || self.unescaped.has(&unescape(phrase))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phrase_is_found_under_any_stack_of_escapes() {
        let phrase = "Zoë's \"R&D\" <b> in C:\\new\nfolder 😀";
        let json = |text: &str| serde_json::Value::from(text).to_string();
        let html = "Zo&#235;&#x27;s &quot;R&amp;D&quot; &lt;b&gt; in C:\\new\nfolder 😀";
        let ascii = r#"Zo\u00eb's \"R\u0026D\" \u003cb> in C:\\new\nfolder \ud83d\ude00"#;
        let csv = format!("1,\"{}\"", phrase.replace('"', "\"\""));
        let python = r#"'Zo\xeb\'s "R&D" <b> in C:\\new\nfolder \U0001f600'"#;
        for form in [phrase, html, ascii, &csv, python, &html.replace('&', "&amp;")] {
            for text in [form.to_owned(), json(form), json(&json(form))] {
                assert!(EscapedHaystack::new([text.as_str()]).has(phrase), "{text}");
            }
        }
        assert!(!EscapedHaystack::new([html]).has("Zoë's R&D"));
        assert!(EscapedHaystack::new([r"C:\notes"]).has("notes"));
    }

    #[test]
    fn a_phrase_is_found_where_yaml_broke_its_line() {
        let yaml = "body: \"Say \\\"\\\n    hello\\\" to Zo\\xEB\\\n    's\\\n    \\ friend\"";
        for text in [yaml.to_owned(), serde_json::Value::from(yaml).to_string()] {
            let found = EscapedHaystack::new([text.as_str()]).has("Say \"hello\" to Zoë's friend");
            assert!(found, "{text}");
        }
    }

    #[test]
    fn broken_escapes_are_passed_over() {
        assert_eq!(unescape(r"\ud83d \u12é4 &#xd800; &; \"), "ud83d u12é4 &#xd800; &; ");
    }
}
