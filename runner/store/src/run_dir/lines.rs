//! Files of JSON lines that are only ever appended to, and may be torn by a kill.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use runner_model::InputError;
use serde::de::DeserializeOwned;

/// Returns the length of the whole lines. A last line with no end does not count.
pub(super) fn read<T: DeserializeOwned>(
    path: &Path,
    on_entry: impl FnMut(T),
) -> Result<u64, InputError> {
    read_from(path, 0, on_entry)
}

/// The same for what follows its first `start` bytes.
pub(super) fn read_from<T: DeserializeOwned>(
    path: &Path,
    start: u64,
    on_entry: impl FnMut(T),
) -> Result<u64, InputError> {
    let opened = File::open(path).and_then(|mut it| it.seek(SeekFrom::Start(start)).map(|_| it));
    let file = opened.map_err(|error| InputError::io("read", path, error))?;
    parse(BufReader::new(file), on_entry).map_err(|error| error.in_file(path))
}

fn parse<T: DeserializeOwned>(
    mut text: impl BufRead,
    mut on_entry: impl FnMut(T),
) -> Result<u64, InputError> {
    let (mut line, mut whole_bytes) = (Vec::new(), 0);
    for number in 1_u64.. {
        line.clear();
        text.read_until(b'\n', &mut line).map_err(InputError::of)?;
        if !line.ends_with(b"\n") {
            break;
        }
        let damaged = |error| InputError::of(error).context(format!("line {number} is damaged"));
        on_entry(serde_json::from_slice(&line).map_err(damaged)?);
        whole_bytes += line.len() as u64;
    }
    Ok(whole_bytes)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;
    use runner_model::journal::JournalEntry;

    use super::*;

    const SAMPLE: &str = include_str!("../../../cli/tests/formats/run-1/journal.jsonl");

    fn entries(bytes: &[u8]) -> Result<(Vec<String>, usize), InputError> {
        let mut entries = Vec::new();
        let whole = parse(bytes, |entry: JournalEntry| entries.push(format!("{entry:?}")))?;
        Ok((entries, whole as usize))
    }

    proptest! {
        #![proptest_config(proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_journal_cut_anywhere_keeps_its_whole_lines_and_takes_more(cut: Index, zeros in 0..9_usize) {
            let (all, kept) = (entries(SAMPLE.as_bytes()).unwrap().0, &SAMPLE.as_bytes()[..cut.index(SAMPLE.len())]);
            let (read, whole) = entries(&[kept, &vec![0; zeros]].concat()).unwrap();
            prop_assert_eq!(&read, &all[..kept.iter().filter(|&&byte| byte == b'\n').count()]);
            let resumed = entries(&[&kept[..whole], SAMPLE.as_bytes()].concat()).unwrap().0;
            prop_assert_eq!(resumed, [read, all].concat());
        }

        #[test]
        fn damage_within_a_journal_is_named_and_never_skipped(at: Index) {
            let (mut bytes, at) = (SAMPLE.as_bytes().to_vec(), at.index(SAMPLE.len() - 1));
            let line = 1 + bytes[..at].iter().filter(|&&byte| byte == b'\n').count();
            bytes[at] = 0;
            let expected = format!("line {line} is damaged");
            prop_assert!(entries(&bytes).unwrap_err().to_string().starts_with(&expected));
        }
    }
}
