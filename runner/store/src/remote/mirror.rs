//! Keeps a bucket up with the folder that a run is written to.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use futures::{StreamExt, TryStreamExt, stream};
use runner_input::disk;
use runner_model::files::is_contained;
use runner_model::journal::JournalEntry;
use runner_model::{Digest, InputError};
use tokio::sync::{Mutex, Notify};

use super::bucket::{AT_ONCE, Bucket, Extent};
use super::segments::{self, LOGS};
use crate::durable;
use crate::files::{LOCK_FILE, UNJUDGED_FILE, VERDICT_FILE};

const SITTINGS: &str = "sittings";
/// The most of the ledger that a kill can lose, in time.
const INTERVAL: Duration = Duration::from_secs(2);

pub struct Mirror {
    bucket: Bucket,
    dir: PathBuf,
    sent: Mutex<Sent>,
    news: Notify,
    /// The folders of attempts that have gone to their judge since the last upload.
    unjudged: parking_lot::Mutex<Vec<String>>,
    /// Each controller that opens the run takes the next number, and an earlier one then writes no more.
    invocation: usize,
    /// Locked, against another process on this machine.
    _held: File,
}

#[derive(Default)]
struct Sent {
    has_claimed: bool,
    /// How much of each log.
    lengths: [usize; 2],
    /// A segment that may or may not have arrived, and so has to be sent again just as it was.
    in_doubt: [Option<usize>; 2],
    /// The files outside the trials' folders, and those of attempts that the journal lacks, as they were then.
    files: BTreeMap<String, Option<SystemTime>>,
}

impl Mirror {
    /// Brings what the bucket has of the run to a folder, which is always the same for one address.
    pub async fn open(url: &Path) -> Result<Self, InputError> {
        let bucket = Bucket::open(url)?;
        let dir = disk::cache_dir("buckets")
            .join(Digest::of(url.to_string_lossy().trim_end_matches('/')).short());
        let failed = |error| InputError::io("write to", &dir, error);
        let held = fs::create_dir_all(&dir)
            .and_then(|()| File::create(dir.with_extension("held")))
            .map_err(failed)?;
        held.try_lock().map_err(|_| bucket.taken())?;

        let stored = bucket.get(LOCK_FILE).await?;
        if stored.is_none() && !bucket.is_empty().await? {
            let message = format!("{} is not empty, and is not a run", url.display());
            return Err(InputError::new(message).help("choose another folder with --out"));
        }
        let created = |lock: Option<&[u8]>| {
            Some(serde_json::from_slice::<serde_json::Value>(lock?).ok()?["created"].clone())
        };
        let local = fs::read(dir.join(LOCK_FILE)).ok();
        if stored.is_none() || created(stored.as_deref()) != created(local.as_deref()) {
            fs::remove_dir_all(&dir).and_then(|()| fs::create_dir(&dir)).map_err(failed)?;
        }
        let lengths = match stored {
            Some(_) => bucket.download(&dir, Extent::Everything).await?,
            None => [0; 2],
        };
        let invocation = disk::children(&dir.join(SITTINGS)).map_or(0, |earlier| earlier.len());
        Ok(Self {
            bucket,
            dir,
            invocation,
            sent: Sent { lengths, ..Sent::default() }.into(),
            news: Notify::new(),
            unjudged: Default::default(),
            _held: held,
        })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn url(&self) -> &Path {
        &self.bucket.url
    }

    /// Has [`Mirror::follow`] send a new result at once.
    pub fn nudge(&self) {
        self.news.notify_one();
    }

    /// Sends an attempt ahead of its journal line, so that a kill under a slow judge does not lose the agent's work.
    pub fn add_unjudged(&self, dir: &str) {
        self.unjudged.lock().push(dir.to_owned());
    }

    /// Returns only when the bucket fails.
    pub async fn follow(&self) -> InputError {
        loop {
            let _ = tokio::time::timeout(INTERVAL, self.news.notified()).await;
            if let Err(error) = self.sync().await {
                return error;
            }
        }
    }

    /// A journal's line goes last, after all that it names.
    pub async fn sync(&self) -> Result<(), InputError> {
        let mut sent = self.sent.lock().await;
        let unread = |error| InputError::io("read", &self.dir, error);
        let tail = |index: usize| {
            whole_lines(&self.dir.join(LOGS[index]), sent.lengths[index], sent.in_doubt[index])
                .map_err(unread)
        };
        let (journal, ledger) = (tail(1)?, tail(0)?);

        let attempts = journal.split(|&byte| byte == b'\n').filter_map(|line| {
            match serde_json::from_slice(line).ok()? {
                JournalEntry::Attempt { verdict, .. } | JournalEntry::Regraded { verdict, .. } => {
                    Some(verdict.dir).filter(|dir| is_contained(dir))
                }
                JournalEntry::Grading(_) => None,
            }
        });
        let mut evidence = Vec::new();
        for dir in attempts {
            evidence.extend(self.files_in(&self.dir.join(dir)).map_err(unread)?);
        }
        evidence.retain(|(name, changed)| sent.files.remove(name).as_ref() != Some(changed));
        let unjudged = std::mem::take(&mut *self.unjudged.lock());
        let mut others = self.files_in(&self.dir).map_err(unread)?;
        for dir in unjudged.iter().map(|dir| self.dir.join(dir)) {
            if dir.join(UNJUDGED_FILE).exists() {
                others.extend(self.files_in(&dir).map_err(unread)?);
            }
        }
        others.retain(|(name, changed)| sent.files.get(name) != Some(changed));
        if sent.has_claimed && ledger.is_empty() && journal.is_empty() && others.is_empty() {
            return Ok(());
        }
        if self.bucket.get(&format!("{SITTINGS}/{}", self.invocation + 1)).await?.is_some() {
            return Err(self.bucket.taken());
        }
        // These say that the rest of a run, or of an attempt, is there.
        let names = evidence.iter().chain(&others).map(|(name, _)| name.clone());
        let (last, first): (Vec<String>, _) = names.partition(|name| {
            name == LOCK_FILE
                || [VERDICT_FILE, UNJUDGED_FILE].iter().any(|file| name.ends_with(file))
        });
        for names in [first, last] {
            let uploads = stream::iter(names).map(|name| self.upload(name));
            uploads.buffer_unordered(AT_ONCE).try_collect::<()>().await?;
        }
        sent.files.extend(others);
        if !sent.has_claimed {
            let claim = format!("{:?}\n", SystemTime::now());
            let name = format!("{SITTINGS}/{}", self.invocation);
            self.bucket.put_once(&name, claim.as_bytes()).await?;
            sent.has_claimed = true;
        }

        let was_in_doubt = sent.in_doubt != [None; 2];
        for (index, lines) in
            [ledger, journal].into_iter().enumerate().filter(|(_, lines)| !lines.is_empty())
        {
            sent.in_doubt[index] = Some(lines.len());
            self.bucket.put_once(&segments::name(LOGS[index], sent.lengths[index]), &lines).await?;
            (sent.lengths[index], sent.in_doubt[index]) = (sent.lengths[index] + lines.len(), None);
        }
        drop(sent);
        if was_in_doubt { Box::pin(self.sync()).await } else { Ok(()) }
    }

    async fn upload(&self, name: String) -> Result<(), InputError> {
        let path = self.dir.join(&name);
        match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            Err(error) => Err(InputError::io("read", &path, error)),
            Ok(bytes) => self.bucket.put(&name, bytes).await,
        }
    }

    /// At the top, without the logs, drafts and the trials' folders.
    fn files_in(&self, folder: &Path) -> io::Result<Vec<(String, Option<SystemTime>)>> {
        let mut files = Vec::new();
        for entry in fs::read_dir(folder)? {
            let (entry, is_top) = (entry?, !folder.starts_with(self.dir.join("trials")));
            let path = entry.path();
            let name = path.strip_prefix(&self.dir).map_err(io::Error::other)?;
            let name = name.to_string_lossy().into_owned();
            let is_sent_apart = name == "trials" || name == SITTINGS || LOGS.contains(&&*name);
            if is_top && (is_sent_apart || durable::is_draft(&path)) {
                continue;
            }
            match entry.metadata() {
                // An attempt that ends meanwhile takes files away.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Ok(metadata) if metadata.is_dir() => files.extend(self.files_in(&path)?),
                metadata => files.push((name, metadata?.modified().ok())),
            }
        }
        Ok(files)
    }
}

fn whole_lines(path: &Path, start: usize, length: Option<usize>) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(io::SeekFrom::Start(start as u64))?;
    file.read_to_end(&mut bytes)?;
    let whole = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
    bytes.truncate(length.unwrap_or(whole));
    Ok(bytes)
}
