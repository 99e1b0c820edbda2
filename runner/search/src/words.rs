//! Turns text into index terms. Files and queries go through the same steps.

use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::FxHashMap;

/// Anything longer is a hash or encoded data.
pub(crate) const MAX_IDENTIFIER_BYTES: usize = 100;

pub(crate) fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| (2..=MAX_IDENTIFIER_BYTES).contains(&word.len()))
}

/// The lower-case words of an identifier: `parseHTTPHeader` has `parse`, `http` and `header`.
pub(crate) fn split(identifier: &str) -> Vec<String> {
    let mut words = Vec::new();
    for piece in identifier.split('_').filter(|piece| !piece.is_empty()) {
        let mut start = 0;
        let mut previous = '_';
        for (at, letter) in piece.char_indices() {
            if at > 0 && letter.is_uppercase() {
                let rest = &piece[at + letter.len_utf8()..];
                let ends_acronym = rest.starts_with(char::is_lowercase) && rest != "s";
                if !previous.is_uppercase() || ends_acronym {
                    words.push(piece[start..at].to_lowercase());
                    start = at;
                }
            }
            previous = letter;
        }
        words.push(piece[start..].to_lowercase());
    }
    words
}

pub(crate) fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(word).into_owned()
}

/// The stem of each word in `text`.
pub(crate) fn stems(text: &str) -> Vec<String> {
    identifiers(text).flat_map(split).filter(|word| word.len() > 1).map(|w| stem(&w)).collect()
}

/// Remembers the terms of each identifier, since code repeats them and stemming is slow.
#[derive(Default)]
pub(crate) struct Tokenizer<'a> {
    known: FxHashMap<&'a str, Box<str>>,
    stems: FxHashMap<String, String>,
}

impl<'a> Tokenizer<'a> {
    /// Appends each word, each two neighbours joined, and the whole, with a space after each.
    pub fn append(&mut self, identifier: &'a str, terms: &mut String) {
        terms.push_str(self.known.entry(identifier).or_insert_with(|| {
            let words = split(identifier);
            let pairs: Vec<_> = words.windows(2).map(<[String]>::concat).collect();
            let whole = (words.len() > 2).then(|| words.concat());
            let mut terms = String::new();
            for word in words.into_iter().chain(pairs).chain(whole).filter(|word| word.len() > 1) {
                terms.push_str(self.stems.entry(word).or_insert_with_key(|word| stem(word)));
                terms.push(' ');
            }
            terms.into()
        }));
    }

    pub fn terms(&mut self, text: &'a str) -> String {
        let mut terms = String::new();
        identifiers(text).for_each(|identifier| self.append(identifier, &mut terms));
        terms
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_split_at_case_and_underscores() {
        assert_eq!(split("parseHTTPHeader"), ["parse", "http", "header"]);
        assert_eq!(split("__MAX_SIZE__"), ["max", "size"]);
        assert_eq!(split("utf8Decode"), ["utf8", "decode"]);
        assert_eq!(split("userIDs"), ["user", "ids"]);
        assert_eq!(split("größeÄndern"), ["größe", "ändern"]);
    }

    #[test]
    fn terms_are_words_pairs_and_the_whole() {
        let terms = Tokenizer::default().terms("x = maxReadLimits(running)");
        assert_eq!(terms, "max read limit maxread readlimit maxreadlimit run ");
    }

    #[test]
    fn encoded_data_gives_no_terms() {
        assert_eq!(Tokenizer::default().terms(&"aB".repeat(200)), "");
    }
}
