//! Tells a credential from a setting, and a real key from a local server's dummy.

use std::sync::LazyLock;

use regex::Regex;

const NAMES: &str = "key apikey token secret password passwd passphrase pass auth authorization \
    credential credentials cookie pat sig signature jwt bearer";
/// A name with one of these says where or what a credential is, or means another kind of key.
const QUALIFIERS: &str = "file path dir url uri endpoint sock name id type mode method env header \
    limit max ttl sort cache idempotency public eos bos pad stop";
/// The words of the keys that servers without authentication are given.
const PLACEHOLDERS: &str = "a any anything api bearer default dummy empty example fake false here \
    ignored is key litellm llama lm lmstudio local my n na needed no nokey none not null off ollama \
    on placeholder required runner sk studio test token true unused used vllm whatever xxx your";

static KNOWN_SHAPE: LazyLock<Regex> = LazyLock::new(|| {
    let prefixes = "sk-|hf_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AKIA|ASIA|AIza|eyJ";
    let key = format!("(?:^|[^A-Za-z0-9])((?:{prefixes})[A-Za-z0-9_.-]{{16,}})");
    Regex::new(&format!(r"{key}|(?:Bearer|Basic) ([^\s]+)|://[^/@\s:]*:([^/@\s]+)@"))
        .expect("the pattern is valid")
});
static PAIR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"([A-Za-z0-9_-]+)["']?\s*[=:]\s*["']?([A-Za-z0-9_./+~%-]{6,})"#)
        .expect("the pattern is valid")
});

/// How likely it is that the same text turns up by chance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// Such as `EMPTY` or `not-needed`, which is no secret.
    Placeholder,
    /// A word or a small number, which any text may have.
    Word,
    /// Such as `token-abc123`, which a model might make up.
    Code,
    /// Only one who was told it can write it.
    Unguessable,
}

impl Strength {
    pub fn of(value: &str) -> Self {
        let mut pieces = value.split(['-', '_', ' ', '.', '/']).filter(|piece| !piece.is_empty());
        let is_word = |piece: &str| {
            piece.chars().all(char::is_uppercase)
                || (piece.starts_with(char::is_alphabetic)
                    && piece.chars().skip(1).all(char::is_lowercase))
        };
        if value.len() < 3 || pieces.clone().all(|piece| is_among(PLACEHOLDERS, piece)) {
            return Self::Placeholder;
        }
        let has_a_vowel = value.contains(|c: char| !c.is_ascii() || "aeiouyAEIOUY".contains(c));
        let are_words = has_a_vowel && pieces.all(|piece| piece.len() < 16 && is_word(piece));
        match value.len() {
            ..5 => Self::Word,
            ..16 if are_words => Self::Word,
            ..10 if value.bytes().all(|byte| byte.is_ascii_digit()) => Self::Word,
            20.. if !are_words && is_varied(value) => Self::Unguessable,
            _ => Self::Code,
        }
    }
}

/// False for a filler such as `sk-11111111`, whose parts any text may have.
pub fn is_varied(value: &str) -> bool {
    std::collections::BTreeSet::from_iter(value.bytes()).len() >= 8
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

/// Whether a header, a variable or a flag of this name carries one.
pub fn is_name(name: &str) -> bool {
    let name = name.to_lowercase();
    let mut words = name.split(|c: char| !c.is_alphanumeric());
    let endings = ["apikey", "accesskey", "accountkey", "token", "secret", "password"];
    !words.clone().any(|word| is_among(QUALIFIERS, word))
        && words.any(|word| is_among(NAMES, word) || endings.iter().any(|end| word.ends_with(end)))
}

/// The credentials within a longer text, such as a URL, a connection string or JSON.
pub fn within(text: &str) -> Vec<&str> {
    let shaped = KNOWN_SHAPE.captures_iter(text);
    let shaped = shaped.filter_map(|found| found.iter().skip(1).flatten().next());
    let named =
        PAIR.captures_iter(text).filter(|pair| is_name(&pair[1])).filter_map(|pair| pair.get(2));
    let found = shaped.chain(named).map(|found| found.as_str());
    found.filter(|value| Strength::of(value) > Strength::Placeholder).collect()
}

/// All that is scrubbed for a variable's value, since a program may print only a part of it.
pub fn secrets_in(value: &str, is_secret_whole: bool) -> Vec<String> {
    let pieces = value.split(|c: char| c.is_whitespace() || "\"':;,&?@".contains(c));
    let parts = pieces.filter(|piece| is_secret_whole && looks_random(piece)).chain(within(value));
    // A URL has its password escaped.
    let unescaped = |part: &str| {
        url::form_urlencoded::parse(part.as_bytes()).next().map(|(text, _)| text.into())
    };
    let parts = parts.flat_map(|part| {
        [Some(part.to_owned()), part.contains('%').then(|| unescaped(part)).flatten()]
    });
    parts.flatten().chain(is_secret_whole.then(|| value.trim().to_owned())).collect()
}

/// Whether it has a long run of letters and digits, as only a key or an ID does.
pub fn looks_random(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| {
        run.len() >= 24
            && run.contains(|c: char| c.is_ascii_digit())
            && run.contains(char::is_alphabetic)
    })
}

/// Whether `value`, written out under `name`, is plainly a credential.
pub fn is_plain(name: &str, value: &str) -> bool {
    let is_place = value.contains("://")
        || (["/", "./", "~/"].iter().any(|start| value.starts_with(start)) && !looks_random(value));
    !within(value).is_empty()
        || (is_name(name) && !is_place && Strength::of(value) > Strength::Placeholder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dummies_words_and_keys_are_told_apart() {
        let cases: [(_, &[&str]); 4] = [
            (Strength::Placeholder, &["EMPTY", "x", "sk-no-key-required", "lm-studio", "N/A"]),
            (Strength::Word, &["banana", "Swordfish", "my-secret", "1234", "k9z"]),
            (
                Strength::Code,
                &[
                    "k9Zq7",
                    "qzxwvk",
                    "sk-1234",
                    "made-up-in-a-file-of-words",
                    "sk-11111111111111111111",
                ],
            ),
            (Strength::Unguessable, &["made-up-key-7c41e9b2d6", "qwhdkzlxmcnvbrtypoiu"]),
        ];
        for (strength, values) in cases {
            values.iter().for_each(|value| assert_eq!(Strength::of(value), strength, "{value}"));
        }
    }

    #[test]
    fn a_credential_is_known_by_its_name_or_its_shape_and_a_setting_is_not_taken_for_one() {
        for (name, value) in [
            ("Helicone-Auth", "made-up"),
            ("Ocp-Apim-Subscription-Key", "k9Zq7"),
            ("PGPASSWORD", "swordfish"),
            ("HTTPS_PROXY", "http://me:made-up@proxy.example:3128"),
            ("SEARCH_URL", "https://search.example/?q=a&api_key=made-up-1"),
            ("x-config", r#"{"retry": 3, "apiKey": "made-up-1"}"#),
            ("x-lab", "Bearer made-up-1"),
            ("HUB", "hf_madeUp0123456789abcdef"),
        ] {
            assert!(is_plain(name, value), "{name}");
        }
        for (name, value) in [
            ("anthropic-beta", "token-efficient-tools-2025-02-19"),
            ("MAX_THINKING_TOKENS", "32000"),
            ("OPENAI_API_KEY", "not-needed"),
            ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/decoy.json"),
            ("TOKEN_URL", "https://login.example/token"),
            ("x-idempotency-key", "run-17"),
            ("TASK", "task-with-a-long-and-plain-name"),
            ("authorization", "Bearer "),
        ] {
            assert!(!is_plain(name, value), "{name}");
        }
    }
}
