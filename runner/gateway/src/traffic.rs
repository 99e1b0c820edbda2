//! `traffic.jsonl.zst`: every exchange with a model.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use runner_model::outcome::Role;
use runner_model::provider::Api;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::dialect::Endpoint;
use crate::secrets::Scrubber;

/// A streamed reply is stored as the whole that it adds up to.
#[derive(Serialize, Deserialize)]
pub(crate) struct Line<'a> {
    pub at: f64,
    pub seconds: f64,
    pub role: Role,
    pub model: String,
    pub api: Api,
    pub endpoint: Endpoint,
    pub stream: bool,
    pub request: Cow<'a, Value>,
    pub status: Option<u16>,
    pub response: Cow<'a, Value>,
    pub error: Option<String>,
    /// The caller left before the reply ended.
    pub abandoned: bool,
}

/// The least and the most that zstd looks back, as powers of two. Decoders refuse more unless asked.
const WINDOW_LOGS: (u32, u32) = (19, 27);
/// An empty last block, which ends a frame.
const END_OF_FRAME: [u8; 3] = [1, 0, 0];

/// The open files, since all of an attempt's sessions write to one.
#[derive(Default)]
pub(crate) struct Logs(Mutex<BTreeMap<PathBuf, Weak<Log>>>);

impl Logs {
    pub fn open(&self, path: &Path) -> Arc<Log> {
        let mut logs = self.0.lock();
        logs.retain(|_, log| log.strong_count() > 0);
        logs.get(path).and_then(Weak::upgrade).unwrap_or_else(|| {
            let log = Arc::new(Log { path: path.to_owned(), frame: Mutex::default() });
            logs.insert(path.to_owned(), Arc::downgrade(&log));
            log
        })
    }
}

/// Each request repeats the last, so lines share a zstd frame, and what is repeated takes no room.
///
/// Every write ends the frame and the next writes over that end, so the file is whole after each.
pub(crate) struct Log {
    path: PathBuf,
    frame: Mutex<Option<Frame>>,
}

struct Frame {
    encoder: zstd::Encoder<'static, Vec<u8>>,
    window_log: u32,
}

impl Frame {
    fn new(window_log: u32) -> io::Result<Self> {
        let mut encoder = zstd::Encoder::new(Vec::new(), 1)?;
        encoder.long_distance_matching(true)?;
        encoder.window_log(window_log)?;
        Ok(Self { encoder, window_log })
    }
}

impl Log {
    pub fn append(&self, line: &Line<'_>, scrubber: &Scrubber) -> io::Result<()> {
        let mut json = serde_json::to_vec(line)?;
        json.push(b'\n');
        self.write(&scrubber.json(&json))
    }

    fn write(&self, line: &[u8]) -> io::Result<()> {
        let mut open = self.frame.lock();
        let file = OpenOptions::new().create(true).write(true).truncate(false).open(&self.path)?;
        let length = file.metadata()?.len();
        // The window is held in memory, so it grows only with the requests, or with the file
        // where several conversations take turns and so lie further apart.
        let reach = 3 * length.max(line.len() as u64);
        let window_log = reach.next_power_of_two().ilog2().clamp(WINDOW_LOGS.0, WINDOW_LOGS.1);
        let end = length.checked_sub(END_OF_FRAME.len() as u64);
        let (mut frame, at) = match open.take().zip(end) {
            Some((frame, end)) if frame.window_log >= window_log => (frame, end),
            _ => (Frame::new(window_log)?, length),
        };
        frame.encoder.write_all(line)?;
        frame.encoder.flush()?;
        let mut blocks = std::mem::take(frame.encoder.get_mut());
        blocks.extend(END_OF_FRAME);
        // A full disk must not cost the earlier lines their end.
        file.write_all_at(&blocks, at).inspect_err(|_| {
            let end = &END_OF_FRAME[..(length - at) as usize];
            let _ = file.set_len(length).and_then(|()| file.write_all_at(end, at));
        })?;
        *open = Some(frame);
        Ok(())
    }
}

/// Whether the file `later` has all the exchanges that `earlier` has.
pub fn continues(later: &[u8], earlier: &[u8]) -> bool {
    later.len() >= earlier.len()
        && later.starts_with(earlier.strip_suffix(&END_OF_FRAME).unwrap_or(earlier))
}

/// The lines of any `.jsonl.zst` file.
pub(crate) fn read<T: DeserializeOwned>(
    path: &Path,
) -> io::Result<impl Iterator<Item = io::Result<T>>> {
    let lines = BufReader::new(zstd::Decoder::new(File::open(path)?)?).lines();
    Ok(lines.map(|line| Ok(serde_json::from_str(&line?)?)))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use runner_model::Digest;

    use super::*;

    /// Returns the size of the file, and that of the text that was new.
    fn sizes(conversations: usize, calls: usize) -> (u64, u64) {
        let dir = tempfile::tempdir().unwrap();
        let (path, logs) = (dir.path().join("traffic"), Logs::default());
        let mut all = vec![(logs.open(&path), String::new()); conversations];
        let mut written = Vec::new();
        for call in 0..calls {
            let (log, history) = &mut all[call % conversations];
            history.extend((0..16).map(|word| Digest::of_json(&(call, word)).to_string()));
            let line = format!("call {call}: {history}\n");
            log.write(line.as_bytes()).unwrap();
            written.extend(line.bytes());
        }
        let stored = fs::read(path).unwrap();
        assert!(zstd::decode_all(&stored[..]).unwrap() == written);
        (stored.len() as u64, all.iter().map(|(_, history)| history.len() as u64).sum())
    }

    #[test]
    fn a_file_grows_with_what_is_new_even_where_conversations_take_turns() {
        for (conversations, calls) in [(1, 100), (1, 500), (12, 1200)] {
            let (stored, new) = sizes(conversations, calls);
            assert!(stored < 2 * new, "{conversations}, {calls}: {stored} for {new}");
        }
    }

    #[test]
    fn a_file_is_whole_after_each_line_and_a_later_invocation_adds_to_it() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("traffic");
        let (mut text, mut before) = (String::new(), Vec::new());
        for invocation in 0..2 {
            let logs = Logs::default();
            let sessions = [logs.open(&path), logs.open(&path)];
            for (index, log) in sessions.iter().cycle().take(3).enumerate() {
                let line = format!("line {index} of invocation {invocation}\n");
                log.write(line.as_bytes()).unwrap();
                text += &line;
                let now = fs::read(&path).unwrap();
                assert_eq!(zstd::decode_all(&now[..]).unwrap(), text.as_bytes());
                assert!(continues(&now, &before) && !continues(&before, &now));
                before = now;
            }
        }
    }
}
