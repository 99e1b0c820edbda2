//! Holds a sandbox to its disk limit, which Docker can do only on a few file systems.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::Duration;

use runner_model::{HOME, WORKSPACE};
use tokio::io::AsyncReadExt;
use tokio::sync::Mutex;

use super::{files, processes};
use crate::mux::Opener;
use crate::protocol::{Tunnel, send};

const INTERVAL: Duration = Duration::from_millis(200);

pub(super) struct DiskLimit {
    bytes: u64,
    opener: Opener,
    meter: Mutex<Meter>,
}

/// To add up a sandbox's files is slow. So that waits until the whole disk, which others share, has lost enough.
struct Meter {
    since: (i64, i64),
    free: u64,
    /// The most that the sandbox can have written.
    at_most: u64,
}

impl Meter {
    fn new() -> Self {
        Self { since: files::now(), free: free_bytes(), at_most: 0 }
    }
}

impl DiskLimit {
    pub fn start(bytes: u64, opener: Opener) -> Arc<Self> {
        let limit = Arc::new(Self { bytes, opener, meter: Mutex::new(Meter::new()) });
        let polled = Arc::clone(&limit);
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(INTERVAL).await;
                polled.enforce().await;
            }
        });
        limit
    }

    pub async fn enforce(&self) {
        let (mut meter, free) = (self.meter.lock().await, free_bytes());
        meter.at_most += meter.free.saturating_sub(free);
        meter.free = free;
        if meter.at_most <= self.bytes {
            return;
        }
        let written = written_since(meter.since);
        if written <= self.bytes {
            // Just under the limit, it would otherwise add up at every look.
            meter.at_most = written.min(self.bytes - self.bytes / 16);
            return;
        }
        // The controller hears first, so that the agent's death is not taken for a crash.
        let _ = self.report().await;
        let _ = processes::kill_all().await;
        // The checks that follow have the limit anew.
        *meter = Meter::new();
    }

    async fn report(&self) -> io::Result<()> {
        let mut stream = self.opener.open().await?;
        send(&mut stream, &Tunnel::DiskFull, &[]).await?;
        stream.read_to_end(&mut Vec::new()).await.map(drop)
    }
}

fn free_bytes() -> u64 {
    nix::sys::statvfs::statvfs("/").map_or(0, |disk| disk.blocks_free() * disk.fragment_size())
}

fn written_since(since: (i64, i64)) -> u64 {
    // The others can be volumes of their own.
    let named = ["/", WORKSPACE, HOME, "/tmp"].into_iter().flat_map(|root| {
        let entries = walkdir::WalkDir::new(root).same_file_system(true);
        entries.into_iter().filter_map(|entry| entry.ok()?.metadata().ok())
    });
    let mut counted = HashSet::new();
    named
        .chain(open_files())
        .filter(|file| files::changed_at(file) >= since && counted.insert((file.dev(), file.ino())))
        .map(|file| file.blocks() * 512)
        .sum()
}

/// A file that was removed takes its space for as long as it is open.
fn open_files() -> impl Iterator<Item = Metadata> {
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    let open = processes.flat_map(|process| {
        files::as_owner_of(&process.path(), || {
            let descriptors = fs::read_dir(process.path().join("fd"))?.flatten();
            Ok(Vec::from_iter(descriptors.flat_map(|descriptor| fs::metadata(descriptor.path()))))
        })
    });
    open.flatten().filter(Metadata::is_file)
}
