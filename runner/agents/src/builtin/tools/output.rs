//! What a model is shown of output that may be long, or not text.

use std::ops::Range;

use runner_sandbox::Captured;

/// Fewer stray bytes than this do no harm, as in a short text in an old encoding.
const HARMLESS_STRAYS: usize = 32;

/// The start and the end of a stream.
pub(super) struct Ends<'a> {
    bytes: &'a [u8],
    /// How many bytes are missing, at `gap`.
    dropped: u64,
    gap: usize,
}

impl<'a> Ends<'a> {
    /// Of a stream of which at most `kept` bytes were kept, half from either end.
    pub fn new(bytes: &'a [u8], dropped: u64, kept: usize) -> Self {
        Self { bytes, dropped, gap: bytes.len().min(kept / 2) }
    }

    pub fn total_bytes(&self) -> u64 {
        (self.bytes.len() as u64).saturating_add(self.dropped)
    }

    /// A command may well print a NUL between names, but a text file has none.
    pub fn is_binary_file(&self) -> bool {
        self.bytes.contains(&0) || binary_lines(self.bytes).is_some()
    }

    /// At most `budget` bytes of it, and a note in place of the rest.
    pub fn show(&self, budget: usize) -> String {
        let (bytes, len) = (self.bytes, self.bytes.len());
        let long = (self.total_bytes() > budget as u64).then(|| {
            // The first byte after the gap is not known to continue the last before it.
            let start = (budget / 2).min(self.gap);
            start..len.saturating_sub(budget / 2).max(self.gap)
        });
        let (hidden, note) = match (binary_lines(bytes), long) {
            (None, None) => return String::from_utf8_lossy(bytes).into_owned(),
            (Some(binary), None) => (binary, "of binary data are not shown"),
            (Some(binary), Some(long)) => (
                binary.start.min(long.start)..binary.end.max(long.end),
                "with binary data in them are not shown",
            ),
            (None, Some(long)) => (long, "are not shown; to see them, select with grep or sed"),
        };
        let (head, tail) = (whole_head(&bytes[..hidden.start]), whole_tail(&bytes[hidden.end..]));
        let count = self.total_bytes() - (head.len() + tail.len()) as u64;
        let (head, tail) = (String::from_utf8_lossy(head), String::from_utf8_lossy(tail));
        on_new_line(&on_new_line(&head, &format!("[{count} bytes {note}]")), &tail)
    }
}

/// Stdout and then stderr, in `budget` bytes. Each has half, and what the other leaves.
pub(super) fn show_both(captured: &Captured, budget: usize) -> String {
    let Captured { stdout, stderr, exit } = captured;
    let show = |bytes: &[u8], dropped, other: &[u8]| {
        Ends::new(bytes, dropped, budget).show(budget - other.len().min(budget / 2))
    };
    let first = show(stdout, exit.dropped_stdout, stderr);
    on_new_line(&first, &show(stderr, exit.dropped_stderr, stdout))
}

fn on_new_line(first: &str, second: &str) -> String {
    let is_apart = first.is_empty() || first.ends_with('\n') || second.is_empty();
    format!("{first}{}{second}", if is_apart { "" } else { "\n" })
}

/// Without the first bytes of a character that was cut.
fn whole_head(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len() - bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len())]
}

/// Without the last bytes of a character that was cut.
fn whole_tail(bytes: &[u8]) -> &[u8] {
    &bytes[bytes.iter().take(3).take_while(|&&byte| byte & 0xc0 == 0x80).count()..]
}

/// The lines from the first stray byte to the last, if over a quarter of their bytes are strays.
fn binary_lines(bytes: &[u8]) -> Option<Range<usize>> {
    // Terminals are sent the other control characters.
    let is_control = |byte| matches!(byte, 0..=6 | 0x0e..=0x1a | 0x1c..=0x1f);
    let marks = bytes.utf8_chunks().flat_map(|chunk| {
        chunk.valid().bytes().map(is_control).chain(chunk.invalid().iter().map(|_| true))
    });
    let strays = Vec::from_iter(marks.enumerate().filter_map(|(at, stray)| stray.then_some(at)));
    let (first, last) = (*strays.first()?, *strays.last()?);
    let is_newline = |&byte: &u8| byte == b'\n';
    let start = bytes[..first].iter().rposition(is_newline).map_or(0, |at| at + 1);
    let end = bytes[last..].iter().position(is_newline).map_or(bytes.len(), |at| last + at + 1);
    (strays.len() >= HARMLESS_STRAYS && strays.len() * 4 > last - first).then_some(start..end)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As the guest keeps it.
    fn keep(all: &[u8], kept: usize) -> (Vec<u8>, u64) {
        let (half, dropped) = (all.len().min(kept / 2), all.len().saturating_sub(kept));
        ([&all[..half], &all[half + dropped..]].concat(), dropped as u64)
    }

    fn shown(all: &[u8], budget: usize) -> String {
        let (bytes, dropped) = keep(all, budget);
        Ends::new(&bytes, dropped, budget).show(budget)
    }

    #[test]
    fn every_byte_is_shown_or_counted_and_no_character_is_split() {
        let all = "aé€😀".repeat(6);
        for budget in (0..all.len()).step_by(2) {
            let text = shown(all.as_bytes(), budget);
            let (head, rest) = text.split_once('[').unwrap();
            let (note, tail) = rest.split_once(']').unwrap();
            let (head, tail) = (head.trim(), tail.trim());
            let count: usize = note.split(' ').next().unwrap().parse().unwrap();
            assert!(all.starts_with(head) && all.ends_with(tail), "{text}");
            assert_eq!(head.len() + count + tail.len(), all.len(), "{text}");
            assert!((budget.saturating_sub(6)..=budget).contains(&(head.len() + tail.len())));
        }
        assert_eq!(shown(all.as_bytes(), all.len()), all);
    }

    #[test]
    fn neither_stream_crowds_the_other_out() {
        let both = |stdout: &str, stderr: &str| {
            let mut captured = Captured::default();
            (captured.stdout, captured.exit.dropped_stdout) = keep(stdout.as_bytes(), 8);
            (captured.stderr, captured.exit.dropped_stderr) = keep(stderr.as_bytes(), 8);
            let text = show_both(&captured, 8);
            Vec::from_iter(text.lines().filter(|line| !line.starts_with('['))).join(" ")
        };
        assert_eq!(both("abcdefghijkl", "ABCDEFGHIJKL"), "ab kl AB KL");
        assert_eq!(both("abcdefghijkl", "AB"), "abc jkl AB");
        assert_eq!(both("", "ABCDEFGHIJKL"), "ABCD IJKL");
        assert_eq!(both("abcdefg", "A"), "abcdefg A");
    }

    #[test]
    fn binary_data_is_left_out_of_the_text_around_it() {
        let all = [&b"before\n"[..], &[0, 0xff, b'\n', b'x'].repeat(50), b"\nafter"].concat();
        assert_eq!(shown(&all, 1000), "before\n[199 bytes of binary data are not shown]\nx\nafter");
        let cut = "before\n[199 bytes with binary data in them are not shown]\nx\nafter";
        assert_eq!(shown(&all, 100), cut);
    }

    #[test]
    fn colours_names_between_nuls_and_latin_1_are_text() {
        for line in
            [&b"\x1b[31mno\x1b[0m\r\n"[..], b"./a/b.txt\0", b"d\xe9j\xe0 pay\xe9 hier soir\n"]
        {
            let all = line.repeat(100);
            assert_eq!(shown(&all, 10_000), String::from_utf8_lossy(&all));
        }
    }
}
