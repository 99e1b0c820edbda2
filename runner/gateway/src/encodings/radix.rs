//! Base64, base32, hex and decimal, wherever they begin and however they are wrapped.

use std::sync::LazyLock;

use memchr::memchr2;
use regex::bytes::Regex;

use super::common::{MIN_BYTES, pattern};

/// In a table, a byte that can stand between the symbols of one run.
const GAP: u8 = 0xfe;
/// In a table, a byte that ends a run. Among symbols, the end of one.
const END: u8 = 0xff;

const UPPER: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const LOWER: &[u8] = b"abcdefghijklmnopqrstuvwxyz";
const DIGITS: &[u8] = b"0123456789";

pub(super) struct Alphabet {
    bits: usize,
    table: [u8; 256],
    /// A shorter piece is a word, unless a line break or a host name's dot follows it.
    min_piece: usize,
    pub is_guess: bool,
}

/// Those that are worth a try on `text`.
pub(super) fn alphabets(text: &[u8]) -> impl Iterator<Item = &'static Alphabet> {
    static ALL: LazyLock<[Alphabet; 4]> = LazyLock::new(|| {
        let url_safe = [UPPER, LOWER, DIGITS, b"-_"].concat();
        let standard = [UPPER, LOWER, DIGITS, b"+/"].concat();
        [
            Alphabet::new(6, 16, &[&standard, &url_safe]),
            // The parts of a path, with slashes between them.
            Alphabet { is_guess: true, ..Alphabet::new(6, 16, &[&url_safe]) },
            Alphabet::new(5, 16, &[&[UPPER, b"234567"].concat(), &[LOWER, b"234567"].concat()]),
            Alphabet::new(4, 0, &[b"0123456789abcdef", b"0123456789ABCDEF"]),
        ]
    });
    let has_slash_or_plus = memchr2(b'/', b'+', text).is_some();
    ALL.iter().filter(move |alphabet| has_slash_or_plus || !alphabet.is_guess)
}

impl Alphabet {
    fn new(bits: usize, min_piece: usize, spellings: &[&[u8]]) -> Self {
        let mut table = std::array::from_fn(|byte| match byte as u8 {
            b'=' => END,
            byte if byte.is_ascii_punctuation() || byte.is_ascii_whitespace() => GAP,
            _ => END,
        });
        for (value, &symbol) in spellings.iter().flat_map(|symbols| (0..).zip(*symbols)) {
            table[usize::from(symbol)] = value;
        }
        Self { bits, table, min_piece, is_guess: false }
    }

    /// How many symbols make a whole number of bytes.
    pub fn offsets(&self) -> usize {
        8 >> self.bits.trailing_zeros()
    }

    /// The values of the symbols in each run that is long enough, with [`END`] after it.
    pub fn runs(&self, text: &[u8]) -> Vec<u8> {
        let (mut values, mut start, mut piece) = (Vec::new(), 0, 0);
        for &byte in text.iter().chain(b"\0") {
            match self.table[usize::from(byte)] {
                // As in 0x4f.
                END if byte == b'x' && piece == 1 && values.last() == Some(&0) => {
                    values.truncate(values.len() - 1)
                }
                GAP if !(1..self.min_piece).contains(&piece) || b".\r\n".contains(&byte) => {}
                GAP | END if (values.len() - start) * self.bits < MIN_BYTES * 8 => {
                    values.truncate(start)
                }
                GAP | END => {
                    values.push(END);
                    start = values.len();
                }
                value => {
                    values.push(value);
                    piece += 1;
                    continue;
                }
            }
            piece = 0;
        }
        values
    }

    /// Each run from its symbol at `offset`. They are joined, since pieces are often encoded one by one.
    pub fn decode(&self, runs: &[u8], offset: usize) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(runs.len() * self.bits / 8);
        for run in runs.split(|&value| value == END) {
            let (mut held, mut bits) = (0_u32, 0);
            for &value in run.get(offset..).unwrap_or_default() {
                (held, bits) = (held << self.bits | u32::from(value), bits + self.bits);
                if bits >= 8 {
                    bits -= 8;
                    bytes.push((held >> bits) as u8);
                }
            }
        }
        bytes
    }
}

/// What `xxd`, `hexdump -C` or `od -tx1` has printed, without its offsets and its column of text.
pub(super) fn from_dump(text: &[u8]) -> Vec<u8> {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"0[0-9a-f]{4,6}0(?::((?: [0-9a-f]{2,4})+)|((?:  ?[0-9a-f]{2}\b){1,16}))")
    });
    let digits = LINE.captures_iter(text).filter_map(|line| line.get(1).or(line.get(2)));
    let bytes = digits.filter_map(|digits| {
        hex::decode(Vec::from_iter(digits.as_bytes().iter().copied().filter(|&c| c != b' '))).ok()
    });
    bytes.flatten().collect()
}

/// Lists of bytes, as in `[72, 105]`.
pub(super) fn from_decimal(text: &[u8]) -> Vec<u8> {
    static LIST: LazyLock<Regex> = LazyLock::new(|| pattern(r"[0-9]{1,3}(?:[,\s]+[0-9]{1,3}){5,}"));
    let numbers =
        LIST.find_iter(text).flat_map(|list| list.as_bytes().split(|c| !c.is_ascii_digit()));
    numbers.filter_map(|number| str::from_utf8(number).ok()?.parse::<u8>().ok()).collect()
}
