//! JSON from programs that cut text between the halves of a character, which `serde_json` refuses whole.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The last 2,048 characters of Unicode's last private plane stand in for the 2,048 surrogates.
const STAND_INS: u32 = 0x10_F800;
const SURROGATES: u32 = 0xD800;

/// What is not valid Unicode becomes U+FFFD.
pub fn parse<T: DeserializeOwned>(json: impl AsRef<[u8]>) -> serde_json::Result<T> {
    serde_json::from_slice(json.as_ref()).or_else(|_| {
        let text = String::from_utf8_lossy(json.as_ref());
        serde_json::from_str(&replace_halves(&text, |_| char::REPLACEMENT_CHARACTER))
    })
}

/// For one piece of a stream. It keeps half a character, so that [`rejoin`] can find it the other half.
pub fn parse_piece(json: &str) -> serde_json::Result<Value> {
    let stand_in = |half| char::from_u32(STAND_INS + (half - SURROGATES)).unwrap_or_default();
    serde_json::from_str(json).or_else(|_| serde_json::from_str(&replace_halves(json, stand_in)))
}

/// Makes characters of the halves in `value`, which was put together from pieces.
pub fn rejoin(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(rejoin),
        Value::Object(fields) => fields.values_mut().for_each(rejoin),
        // Only the last plane has this byte.
        Value::String(text) if text.as_bytes().contains(&0xF4) => {
            let units = text.chars().flat_map(|symbol| match u32::from(symbol) {
                code @ STAND_INS.. => vec![(code - STAND_INS + SURROGATES) as u16],
                _ => symbol.encode_utf16(&mut [0; 2]).to_vec(),
            });
            *text = String::from_utf16_lossy(&units.collect::<Vec<_>>());
        }
        _ => {}
    }
}

fn replace_halves(json: &str, with: impl Fn(u32) -> char) -> Cow<'_, str> {
    // An escaped backslash and a whole pair are matched only to be passed over.
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\\\\|\\u(?i:d[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(d[89a-f][0-9a-f]{2}))")
            .expect("the pattern is valid")
    });
    ESCAPE.replace_all(json, |found: &Captures<'_>| {
        let half = found.get(1).and_then(|hex| u32::from_str_radix(hex.as_str(), 16).ok());
        half.map_or_else(|| found[0].to_owned(), |half| with(half).to_string())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_broken_is_replaced() {
        let json = [br#"["a\ud83d", "\uDE00\ud83d\ude00", "\\ud83d", ""#, &b"\xff\"]"[..]].concat();
        let texts: Vec<String> = parse(json).unwrap();
        assert_eq!(texts, ["a\u{fffd}", "\u{fffd}😀", r"\ud83d", "\u{fffd}"]);
    }

    #[test]
    fn a_character_split_between_pieces_is_whole_again() {
        let pieces =
            [r#""a \ud83d""#, r#""\ude00 b \ud83d""#].map(|piece| parse_piece(piece).unwrap());
        let mut whole = Value::from(pieces.iter().filter_map(Value::as_str).collect::<String>());
        rejoin(&mut whole);
        assert_eq!(whole, "a 😀 b \u{fffd}");
    }
}
