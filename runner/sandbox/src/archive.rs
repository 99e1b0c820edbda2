//! Tar archives and image configurations that depend on their content alone.

use std::io::{self, Write};

use runner_model::Digest;
use runner_model::files::{Entry, FileTree};
use serde::Serialize;
use serde_json::{Value, json};

/// 2000-01-01, because zip and some other tools refuse dates before 1980.
const TIMESTAMP: u64 = 946_684_800;
const CREATED: &str = "2000-01-01T00:00:00Z";

pub(crate) fn append(
    tar: &mut tar::Builder<impl Write>,
    path: &str,
    entry: &Entry,
    owner: u32,
) -> io::Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_mtime(TIMESTAMP);
    header.set_uid(owner.into());
    header.set_gid(owner.into());
    header.set_size(0);
    header.set_mode(0o755);
    match entry {
        Entry::Dir => {
            header.set_entry_type(tar::EntryType::Directory);
            tar.append_data(&mut header, path, io::empty())
        }
        Entry::Link { target } => {
            header.set_entry_type(tar::EntryType::Symlink);
            tar.append_link(&mut header, path, target)
        }
        Entry::File { content, executable } => {
            header.set_size(content.len() as u64);
            header.set_mode(if *executable { 0o755 } else { 0o644 });
            tar.append_data(&mut header, path, &content[..])
        }
    }
}

/// `tree` under the absolute path `root`, or at the top where that is empty.
pub(crate) fn tar_of(tree: &FileTree, root: &str, owner: u32) -> io::Result<Vec<u8>> {
    let mut tar = tar::Builder::new(Vec::new());
    let mut prefix = String::new();
    for folder in root.split('/').filter(|folder| !folder.is_empty()) {
        prefix = format!("{prefix}{folder}/");
        append(&mut tar, &prefix, &Entry::Dir, owner)?;
    }
    for (path, entry) in tree {
        append(&mut tar, &format!("{prefix}{path}"), entry, owner)?;
    }
    tar.into_inner()
}

/// What an assembled image inherits.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct BaseLayers {
    pub architecture: String,
    pub env: Vec<String>,
    pub diff_ids: Vec<String>,
}

impl BaseLayers {
    pub fn digest(&self) -> Digest {
        Digest::of_json(self)
    }

    pub fn with_layer(&self, layer: &[u8]) -> Self {
        let mut whole = self.clone();
        whole.diff_ids.push(Digest::of(layer).to_string());
        whole
    }

    /// The base's entry point, volumes and health check are left out on purpose: the guest is PID 1.
    pub fn config(&self, label: &str) -> Value {
        let diff_ids = &self.diff_ids;
        json!({
            "architecture": self.architecture,
            "os": "linux",
            "created": CREATED,
            "config": {"Env": self.env, "Labels": {label: "image"}},
            "history": diff_ids.iter().map(|_| json!({"created": CREATED})).collect::<Vec<_>>(),
            "rootfs": {"type": "layers", "diff_ids": diff_ids},
        })
    }
}
