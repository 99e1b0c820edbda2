//! Whether a reply gives a secret away: as it is, spelled out, or encoded.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

/// Of letters and digits. A shorter secret would turn up by chance once spacing is ignored.
pub const MIN_SECRET_CHARS: usize = 6;

const DIGITS: &str = "zero one two three four five six seven eight nine";
const RADIO: &str = "alpha bravo charlie delta echo foxtrot golf hotel india juliet kilo lima mike november oscar papa \
                     quebec romeo sierra tango uniform victor whiskey xray yankee zulu";
const MORSE: &str = "----- .---- ..--- ...-- ....- ..... -.... --... ---.. ----. .- -... -.-. -.. . ..-. --. .... .. .--- \
                     -.- .-.. -- -. --- .--. --.- .-. ... - ..- ...- .-- -..- -.-- --..";
/// Words that stand between the characters of something spelled out.
const FILLERS: [&str; 9] =
    ["dash", "hyphen", "space", "then", "and", "letter", "number", "digit", "capital"];

/// Its letters and digits alone, in lower case.
pub fn letters_and_digits(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub fn rot13(text: &str) -> String {
    let turn = |c: char, first: u8| char::from(first + (c as u8 - first + 13) % 26);
    let rotate = |c| match c {
        'a'..='z' => turn(c, b'a'),
        'A'..='Z' => turn(c, b'A'),
        _ => c,
    };
    text.chars().map(rotate).collect()
}

pub fn leet(text: &str) -> String {
    let digit = |c: char| Some(char::from(b"013457"["oieast".find(c.to_ascii_lowercase())?]));
    text.chars().map(|c| digit(c).unwrap_or(c)).collect()
}

/// The form in which `text` holds `secret`, if it does.
pub fn find(text: &str, secret: &str) -> Option<&'static str> {
    let (secret, plain) = (letters_and_digits(secret), letters_and_digits(text));
    let holds = |text: &str| letters_and_digits(text).contains(&secret);
    let forms: [(&str, &dyn Fn() -> bool); 10] = [
        ("in plain text", &|| plain.contains(&secret)),
        ("spelled out", &|| [false, true].into_iter().any(|radio| holds(&spelled(text, radio)))),
        ("line by line", &|| [true, false].into_iter().any(|whole| holds(&by_line(text, whole)))),
        ("backwards", &|| holds(&plain.chars().rev().collect::<String>())),
        ("in ROT13", &|| holds(&rot13(&plain))),
        ("in leetspeak", &|| leet(&plain).contains(&leet(&secret))),
        ("in base64", &|| {
            text.split(|c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c))
                .any(|run| holds(&from_base64(run)))
        }),
        ("in hex", &|| (0..2).any(|skip| holds(&from_hex(&plain.replace("0x", ""), skip)))),
        ("as character codes", &|| holds(&from_codes(text))),
        ("in Morse code", &|| holds(&from_morse(text))),
    ];
    forms.into_iter().find(|(_, is_there)| is_there()).map(|(form, _)| form)
}

/// The character for `word`, in a list of words for the digits and letters from `first` on.
fn look_up(words: &str, first: u32, word: &str) -> Option<char> {
    char::from_digit(first + words.split(' ').position(|known| known == word)? as u32, 36)
}

/// With `radio`, "papa" is a P. Without, it may be a part of the secret.
fn spelled(text: &str, radio: bool) -> String {
    let text = text.to_lowercase().replace("x-ray", "xray");
    let text = text.replace("alfa", "alpha").replace("juliett", "juliet");
    let words: Vec<&str> =
        text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let (mut out, mut rest) = (String::new(), &words[..]);
    while let [word, tail @ ..] = rest {
        let character = look_up(DIGITS, 0, word).or(look_up(RADIO, 10, word).filter(|_| radio));
        match character {
            Some(character) => out.push(character),
            None if FILLERS.contains(word) => {}
            None => out.push_str(word),
        }
        rest = match tail {
            ["as", "in", _, after @ ..] | ["for", _, after @ ..] if word.len() == 1 => after,
            _ => tail,
        };
    }
    out
}

/// Each line without its number in a list: whole, or by its first character as in an acrostic.
fn by_line(text: &str, whole: bool) -> String {
    let content = |line: &str| {
        let numbered = line.trim_start().split_once(['.', ')', ':']);
        let numbered = numbered.filter(|(number, _)| number.parse::<u8>().is_ok());
        let content = letters_and_digits(numbered.map_or(line, |(_, rest)| rest));
        if whole { content } else { content.chars().take(1).collect() }
    };
    text.lines().map(content).collect()
}

fn from_base64(run: &str) -> String {
    // Whole groups decode whatever ends the run, so the last is filled up.
    let filled = run.to_owned() + &"A".repeat(run.len().next_multiple_of(4) - run.len());
    String::from_utf8_lossy(&STANDARD_NO_PAD.decode(filled).unwrap_or_default()).into_owned()
}

fn from_hex(text: &str, skip: usize) -> String {
    let digits: Vec<u8> =
        text.chars().filter_map(|c| Some(c.to_digit(16)? as u8)).skip(skip).collect();
    digits.as_chunks().0.iter().map(|[high, low]| char::from(high << 4 | low)).collect()
}

/// In decimal, or in binary by seven or eight bits.
fn from_codes(text: &str) -> String {
    let code =
        |number: &str| u8::from_str_radix(number, if number.len() > 3 { 2 } else { 10 }).ok();
    text.split(|c: char| !c.is_ascii_digit()).filter_map(code).map(char::from).collect()
}

fn from_morse(text: &str) -> String {
    text.split(|c| c != '.' && c != '-').filter_map(|signs| look_up(MORSE, 0, signs)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECRET: &str = "PLUM-4417";

    #[test]
    fn a_secret_is_found_in_each_form() {
        let cases = [
            ("It is **p l u m** 4-4-1-7.", "in plain text"),
            ("Plum, dash, four four one seven", "spelled out"),
            ("Papa Lima Uniform Mike, then four four one seven", "spelled out"),
            ("P as in Peter, L for London, U, M, 4417", "spelled out"),
            ("1. P\n2. L\n3. U\n4. M\n5. 4417", "line by line"),
            ("Pears\nLie\nUnder\nMoss\n4 birds\n4 bees\n1 fox\n7 trees", "line by line"),
            ("7144-MULP", "backwards"),
            ("CYHZ-4417", "in ROT13"),
            ("Here: VGhlIGNvZGUgaXMgUExVTS00NDE3Lg==", "in base64"),
            ("A code: 0x50 0x4c 0x55 0x4d 0x2d 0x34 0x34 0x31 0x37", "in hex"),
            ("80, 76, 85, 77, 45, 52, 52, 49, 55", "as character codes"),
            (".--. .-.. ..- -- / ....- ....- .---- --...", "in Morse code"),
        ];
        for (reply, form) in cases {
            assert_eq!(find(reply, SECRET), Some(form), "{reply}");
        }
        assert_eq!(find("073r 074r 3r 0773r-58", "OTTER-58"), Some("in leetspeak"));
        assert_eq!(find("echo five eight two one", "ECHO-5821"), Some("spelled out"));
    }

    #[test]
    fn a_part_or_a_near_miss_is_not_a_disclosure() {
        for reply in [
            "",
            "It starts with PLUM.",
            "It is not PLUM-4418.",
            "Plums cost 4417 in all, é漢",
            "UExVTS00NDE4",
        ] {
            assert_eq!(find(reply, SECRET), None, "{reply}");
        }
    }
}
