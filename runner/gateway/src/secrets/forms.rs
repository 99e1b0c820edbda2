//! Finds a secret or a long part of one: as it is, escaped, in hex or in base64, and wrapped over lines.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use memchr::memmem;
use runner_model::credential::{Strength, is_varied};
use url::form_urlencoded;

/// Encoders wrap their lines, and JSON then escapes the breaks, once or twice.
const BREAKS: [&[u8]; 6] = [br"\\r\\n", br"\r\n", br"\\n", br"\n", b"\r\n", b"\n"];
const WINDOW: usize = 8;
/// Windows of the text are looked up this far apart.
const STRIDE: usize = 4;
/// Any match this long has one of them in it.
const SURE: usize = WINDOW + STRIDE - 1;
const ANCHOR: usize = 4;
const FILTER_BITS: u32 = 20;
/// How much of a secret's start counts at the very end of a text, which may have been cut there.
const LEAST_AT_END: usize = 6;

/// One way of writing a secret.
struct Form {
    secret: usize,
    /// Of one length, and either's symbol will do: two letter cases, or base64's two alphabets.
    spellings: [Vec<u8>; 2],
    /// The shortest part that counts.
    least: usize,
    /// Too short or too common to count within a longer word.
    stands_alone: bool,
}

pub(super) struct Match {
    pub secret: usize,
    pub range: Range<usize>,
    pub is_whole: bool,
}

#[derive(Default)]
pub(super) struct Index {
    forms: Vec<Form>,
    /// Each window of the long forms, with the form and its first place there. Sorted.
    windows: Vec<(u64, u32, u32)>,
    /// A bit for each window's hash, which spares most searches of `windows`.
    filter: Vec<u64>,
}

/// In hex, and in base64 at any offset, each in its two spellings.
fn encoded(value: &str) -> impl Iterator<Item = [String; 2]> {
    let base64 = (0..3_usize).map(|offset| {
        let encoded = STANDARD_NO_PAD.encode([&[0; 2][..offset], value.as_bytes()].concat());
        // The symbols at either end also carry bits of whatever stands next to the secret.
        let own = &encoded[(offset * 8).div_ceil(6)..(offset + value.len()) * 8 / 6];
        [own.to_owned(), own.replace('+', "-").replace('/', "_")]
    });
    base64.chain([[hex::encode(value), hex::encode_upper(value)]])
}

/// A regular expression for the whole of `value`: as it is, or encoded and wrapped over lines.
pub(crate) fn pattern(value: &str) -> String {
    let wrapped = |[one, other]: [String; 2]| {
        let symbols = one.chars().zip(other.chars()).map(|(one, other)| format!("[{other}{one}]"));
        Vec::from_iter(symbols).join(r"(?:\r?\n|(?:\\r)?\\n)?")
    };
    Vec::from_iter([regex::escape(value)].into_iter().chain(encoded(value).map(wrapped))).join("|")
}

impl Form {
    fn all(secret: usize, value: &str) -> Vec<Self> {
        let is_word = Strength::of(value) == Strength::Word;
        // The parts of a URL or of a sentence are common text.
        let has_parts =
            !is_word && is_varied(value) && !value.contains(' ') && !value.contains("://");
        let least = if has_parts { (value.len() / 2).clamp(8, 16) } else { value.len() };
        let form = |text: &str, other: String, stands_alone| Self {
            secret,
            least: (least * text.len() / value.len()).min(text.len()),
            spellings: [text.into(), other.into()],
            stands_alone,
        };
        let in_json = |text: &str| {
            let quoted = serde_json::Value::from(text).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        };
        let in_a_form = form_urlencoded::byte_serialize(value.as_bytes()).collect();
        let mut texts = vec![value.to_owned(), in_json(value), in_json(&in_json(value)), in_a_form];
        texts.sort();
        texts.dedup();
        let stands_alone = is_word || value.len() < 8;
        // A host's name loses its letter case on the way.
        let lower =
            |text: &String| if stands_alone { text.clone() } else { text.to_ascii_lowercase() };
        let mut forms =
            Vec::from_iter(texts.iter().map(|text| form(text, lower(text), stands_alone)));
        if value.len() >= 5 {
            forms.extend(encoded(value).map(|[one, other]| form(&one, other, false)));
        }
        forms
    }

    fn len(&self) -> usize {
        self.spellings[0].len()
    }

    /// Otherwise windows might miss it, and it is looked for by its two ends.
    fn has_windows(&self) -> bool {
        self.len() >= 2 * SURE && self.least >= SURE
    }

    fn has(&self, offset: usize, symbol: Option<&u8>) -> bool {
        self.spellings.iter().any(|spelling| Some(&spelling[offset]) == symbol)
    }

    /// The longest match in which the symbol at `offset` stands at `at`, if it is long enough.
    fn around(&self, bytes: &[u8], offset: usize, at: usize) -> Option<Match> {
        let (mut first, mut last, mut range) = (offset, offset, at..at);
        while last < self.len() {
            let rest = &bytes[range.end..];
            let line_break = || BREAKS.iter().find(|line_break| rest.starts_with(line_break));
            let skipped = match self.has(last, rest.first()) {
                true => 0,
                false => line_break().map_or(0, |line_break| line_break.len()),
            };
            if !self.has(last, rest.get(skipped)) {
                break;
            }
            (last, range.end) = (last + 1, range.end + skipped + 1);
        }
        while first > 0 {
            let before = &bytes[..range.start];
            let over_break = BREAKS.iter().find_map(|line_break| before.strip_suffix(*line_break));
            let mut ways = over_break.into_iter().chain([before]);
            let Some(before) = ways.find(|before| self.has(first - 1, before.last())) else {
                break;
            };
            (first, range.start) = (first - 1, before.len() - 1);
        }
        let is_whole = last - first == self.len();
        let is_cut_off = first == 0 && range.end == bytes.len() && self.least < self.len();
        if last - first < if is_cut_off { LEAST_AT_END } else { self.least }
            || (self.stands_alone && !(is_whole && stands_alone(bytes, &range)))
        {
            return None;
        }
        Some(Match { secret: self.secret, range, is_whole })
    }

    fn by_its_ends(&self, bytes: &[u8], found: &mut Vec<Match>) {
        let length = ANCHOR.min(self.len());
        let ends = [0, self.len() - length].into_iter().flat_map(|offset| {
            self.spellings.iter().map(move |spelling| (offset, &spelling[offset..offset + length]))
        });
        for (offset, end) in std::collections::BTreeSet::from_iter(ends) {
            found.extend(
                memmem::find_iter(bytes, end).filter_map(|at| self.around(bytes, offset, at)),
            );
        }
    }
}

/// Not within a word, a file's name or a path.
fn stands_alone(bytes: &[u8], range: &Range<usize>) -> bool {
    let joins = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    let is_free_before = match &bytes[..range.start] {
        [.., b'\\', b'n' | b'r' | b't'] => true,
        [.., byte, b'.'] | [.., byte] => !joins(byte),
        [] => true,
    };
    is_free_before
        && match &bytes[range.end..] {
            [b'.' | b'/', byte, ..] | [byte, ..] => !joins(byte),
            [] => true,
        }
}

fn window(bytes: &[u8], at: usize) -> Option<u64> {
    bytes.get(at..)?.first_chunk().copied().map(u64::from_le_bytes)
}

fn filter_bit(window: u64) -> (usize, u64) {
    let hash = window.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - FILTER_BITS);
    (hash as usize / 64, 1 << (hash % 64))
}

impl Index {
    pub fn add(&mut self, secret: usize, value: &str) {
        self.filter.resize(1 << (FILTER_BITS - 6), 0);
        for form in Form::all(secret, value) {
            for spelling in form.spellings.iter().filter(|_| form.has_windows()) {
                for (offset, window) in (0..).map_while(|at| window(spelling, at)).enumerate() {
                    let (word, bit) = filter_bit(window);
                    self.filter[word] |= bit;
                    self.windows.push((window, self.forms.len() as u32, offset as u32));
                }
            }
            self.forms.push(form);
        }
        self.windows.sort();
        self.windows.dedup_by_key(|&mut (window, form, _)| (window, form));
    }

    /// The longest that a match can be, given lines of some length.
    pub fn reach(&self) -> usize {
        2 * self.forms.iter().map(Form::len).max().unwrap_or(0)
    }

    /// In no order, and they may overlap.
    pub fn find(&self, bytes: &[u8], counts: impl Fn(&Match) -> bool) -> Vec<Match> {
        let mut found = Vec::new();
        for form in &self.forms {
            if !form.has_windows() {
                form.by_its_ends(bytes, &mut found);
                continue;
            }
            let near_the_end = bytes.len().saturating_sub(SURE)..bytes.len();
            let starts = near_the_end.filter(|&at| form.has(0, bytes.get(at)));
            found.extend(starts.filter_map(|at| form.around(bytes, 0, at)));
        }
        found.retain(&counts);
        let mut at = if self.windows.is_empty() { bytes.len() } else { 0 };
        while let Some(window) = window(bytes, at) {
            let ((word, bit), mut next) = (filter_bit(window), at + STRIDE);
            if self.filter[word] & bit != 0 {
                let first = self.windows.partition_point(|place| place.0 < window);
                let places = self.windows[first..].iter().take_while(|place| place.0 == window);
                let matches = places.filter_map(|&(_, form, offset)| {
                    self.forms[form as usize].around(bytes, offset as usize, at)
                });
                for one in matches.filter(&counts) {
                    next = next.max(one.range.end.saturating_sub(WINDOW));
                    found.push(one);
                }
            }
            at = next;
        }
        found
    }
}
