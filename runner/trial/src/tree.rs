//! Reads a folder out of a sandbox.

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use runner_model::evidence::{FileKind, FileState};
use runner_model::files::{Entry, is_contained};
use runner_model::outcome::Fault;
use runner_sandbox::Channel;

use crate::sandbox::with_deadline;

/// What one message to a guest can carry, with room to spare.
const MOST_BYTES: u64 = 240 << 20;
const READS_AT_ONCE: usize = 8;

/// Each path is relative to the root, whose own is empty. The last is its mode.
pub type Tree = Vec<(String, Entry, u32)>;

pub fn joined(dir: &str, path: &str) -> String {
    if path.is_empty() { dir.to_owned() } else { format!("{dir}/{path}") }
}

/// But for special files.
pub async fn read_whole(channel: &Channel, root: &str) -> Result<Tree, Fault> {
    let mut listed = with_deadline(channel.list(root)).await?;
    listed.retain(|(path, state)| is_contained(path) && state.kind != FileKind::Special);
    read(channel, root, listed).await
}

pub async fn read(
    channel: &Channel,
    root: &str,
    listed: Vec<(String, FileState)>,
) -> Result<Tree, Fault> {
    if listed.iter().fold(0, |sum: u64, (_, state)| sum.saturating_add(state.size)) > MOST_BYTES {
        return Err(Fault::setup(format!("{root} holds over {} MiB", MOST_BYTES >> 20)));
    }
    let read = async |(path, state): (String, FileState)| {
        let content = match state.kind {
            FileKind::File => with_deadline(channel.read(&joined(root, &path), state.size)).await?,
            _ => None,
        };
        Ok(entry(path, state, content.unwrap_or_default().into()))
    };
    stream::iter(listed).map(read).buffered(READS_AT_ONCE).try_collect().await
}

pub fn entry(
    path: String,
    FileState { kind, mode, target, .. }: FileState,
    content: Bytes,
) -> (String, Entry, u32) {
    match (target, kind) {
        (Some(target), _) => (path, Entry::Link { target }, 0o777),
        (_, FileKind::Dir) => (path, Entry::Dir, 0o755),
        _ => (path, Entry::File { content, executable: mode & 0o100 != 0 }, mode & 0o755 | 0o600),
    }
}
