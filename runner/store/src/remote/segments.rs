//! An append-only log as objects, since an object cannot be appended to. Each is named by the byte that it starts at.

use runner_model::InputError;

use crate::files::{JOURNAL_FILE, LEDGER_FILE};

/// The ledger goes first, so that no result is ever stored without its cost.
pub(super) const LOGS: [&str; 2] = [LEDGER_FILE, JOURNAL_FILE];

fn folder(log: &str) -> &str {
    log.trim_end_matches(".jsonl")
}

pub(super) fn name(log: &str, start: usize) -> String {
    format!("{}/{start:016}.jsonl", folder(log))
}

/// The log that the object `name` is a part of, and where that part starts.
pub(super) fn parse(name: &str) -> Option<(&'static str, usize)> {
    let (dir, file) = name.split_once('/')?;
    let log = LOGS.into_iter().find(|log| folder(log) == dir)?;
    Some((log, file.strip_suffix(".jsonl")?.parse().ok()?))
}

/// Fails where one is missing, which would otherwise pass for trials that never ran.
pub(super) fn join(mut parts: Vec<(usize, Vec<u8>)>) -> Result<Vec<u8>, InputError> {
    parts.sort();
    let mut log = Vec::new();
    for (start, bytes) in parts {
        if start != log.len() {
            return Err(InputError::new(format!("its segment at byte {} is missing", log.len())));
        }
        log.extend(bytes);
    }
    Ok(log)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn segments_join_in_order_and_a_gap_is_an_error() {
        assert_eq!(name(JOURNAL_FILE, 12), "journal/0000000000000012.jsonl");
        assert_eq!(parse(&name(LEDGER_FILE, 12)), Some((LEDGER_FILE, 12)));
        assert_eq!(parse("trials/12.jsonl"), None);
        assert_eq!(join(vec![(2, b"b\n".into()), (0, b"a\n".into())]).unwrap(), b"a\nb\n");
        let gap = join(vec![(0, b"a\n".into()), (4, b"c\n".into())]).unwrap_err();
        assert!(gap.to_string().contains("byte 2"));
    }
}
