//! Makes any image ready for an agent: an account, a home, a workspace and the trial's own files.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, lchown, symlink};
use std::path::Path;

use runner_model::HOME;

use super::error::context;
use crate::protocol::{Item, ItemKind};

pub(super) fn apply(
    uid: u32,
    owned: &[String],
    items: &[Item],
    mut payload: &[u8],
) -> io::Result<()> {
    add_account(uid).map_err(context("/etc/passwd"))?;
    for dir in owned {
        fs::create_dir_all(dir).map_err(context(dir))?;
    }
    for item in items {
        write(item, &mut payload).map_err(context(&item.path))?;
        if let Some(mode) = item.mode.map(fs::Permissions::from_mode) {
            fs::set_permissions(&item.path, mode).map_err(context(&item.path))?;
        }
    }
    for dir in owned {
        chown_all(dir, uid).map_err(context(dir))?;
    }
    Ok(())
}

/// Tools such as git and ssh refuse a user who has no entry.
fn add_account(uid: u32) -> io::Result<()> {
    let accounts = fs::read_to_string("/etc/passwd").unwrap_or_default();
    if accounts.lines().any(|line| line.split(':').nth(2) == Some(&uid.to_string())) {
        return Ok(());
    }
    let mut file = OpenOptions::new().create(true).append(true).open("/etc/passwd")?;
    let start = if accounts.is_empty() || accounts.ends_with('\n') { "" } else { "\n" };
    writeln!(file, "{start}agent:x:{uid}:{uid}::{HOME}:/bin/sh")
}

fn write(item: &Item, payload: &mut &[u8]) -> io::Result<()> {
    let path = Path::new(&item.path);
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent)?;
    }
    // What is there already could be a link, or have another mode.
    if !matches!(item.kind, ItemKind::Dir) {
        super::files::remove(&item.path)?;
    }
    match &item.kind {
        ItemKind::Dir => fs::create_dir_all(path),
        ItemKind::Link { target } => symlink(target, path),
        ItemKind::File { len, executable } => {
            let content = payload.split_off(..*len).ok_or(io::ErrorKind::UnexpectedEof)?;
            let mode = if *executable { 0o755 } else { 0o644 };
            OpenOptions::new()
                .write(true)
                .create(true)
                .truncate(true)
                .mode(mode)
                .open(path)?
                .write_all(content)
        }
    }
}

fn chown_all(dir: &str, uid: u32) -> io::Result<()> {
    for entry in walkdir::WalkDir::new(dir) {
        let entry = entry?;
        if entry.metadata()?.uid() != uid {
            lchown(entry.path(), Some(uid), Some(uid))?;
        }
    }
    Ok(())
}
