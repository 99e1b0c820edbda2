//! A folder in a bucket.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use object_store::Error::{AlreadyExists, NotFound};
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::path::Path as Key;
use object_store::{ListResult, ObjectStore, ObjectStoreExt, PutMode, RetryConfig};
use runner_gateway::traffic;
use runner_model::InputError;
use runner_model::error::chain;
use runner_model::files::is_contained;
use runner_model::text::excerpt;

use super::segments::{self, LOGS};
use crate::files::{INPUTS_FILE, LOCK_FILE, PAGE_FILE, TRAFFIC_FILE};

const SCHEME: &str = "s3://";

pub fn is_remote(path: &Path) -> bool {
    path.to_string_lossy().starts_with(SCHEME)
}

/// How much of a run is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// What a summary is made from.
    Scores,
    Everything,
}

pub(super) const AT_ONCE: usize = 16;
const MAX_KEY_BYTES: usize = 1024;

pub(super) struct Bucket {
    store: AmazonS3,
    prefix: Key,
    pub url: PathBuf,
}

impl Bucket {
    /// With the usual `AWS_` variables.
    pub fn open(url: &Path) -> Result<Self, InputError> {
        runner_gateway::install_tls();
        let text = url.to_string_lossy();
        let rest = text.trim_start_matches(SCHEME);
        let (name, prefix) = rest.split_once('/').unwrap_or((rest, ""));
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        {
            return Err(InputError::io("use", url, "it does not start with a bucket's name"));
        }
        let retry =
            RetryConfig { retry_timeout: Duration::from_secs(60), ..RetryConfig::default() };
        let builder = AmazonS3Builder::from_env().with_bucket_name(name).with_retry(retry);
        let store = builder.build().map_err(|error| InputError::io("use", url, error))?;
        let prefix = Key::parse(prefix).map_err(|error| InputError::io("use", url, error))?;
        Ok(Self { store, prefix, url: url.to_owned() })
    }

    fn failed(&self, action: &str) -> impl Fn(object_store::Error) -> InputError {
        move |error| InputError::io(action, &self.url, excerpt(&chain(&error), 600))
    }

    pub fn taken(&self) -> InputError {
        InputError::new(format!("{} is in use by another runner", self.url.display()))
    }

    /// Any character may be in an agent's file names, so each part is escaped.
    fn key(&self, name: &str) -> Key {
        self.prefix.parts().chain(name.split('/').map(Into::into)).collect()
    }

    fn name(&self, key: &Key) -> Option<String> {
        let parts = key.prefix_match(&self.prefix)?.map(|part| {
            percent_encoding::percent_decode_str(part.as_ref()).decode_utf8_lossy().into_owned()
        });
        Some(Vec::from_iter(parts).join("/")).filter(|name| is_contained(name))
    }

    pub async fn get(&self, name: &str) -> Result<Option<Vec<u8>>, InputError> {
        match self.store.get(&self.key(name)).await {
            Err(NotFound { .. }) => Ok(None),
            found => {
                let bytes = found.map_err(self.failed("read"))?.bytes().await;
                Ok(Some(bytes.map_err(self.failed("read"))?.into()))
            }
        }
    }

    pub async fn put(&self, name: &str, bytes: Vec<u8>) -> Result<(), InputError> {
        // Only a copy of a file that an agent made can have such a name, and it must not stop the run.
        if self.key(name).as_ref().len() > MAX_KEY_BYTES {
            tracing::warn!("warning: the name {} is too long for a bucket", excerpt(name, 200));
            return Ok(());
        }
        let put = self.store.put(&self.key(name), bytes.into()).await;
        put.map(drop).map_err(self.failed("write to"))
    }

    /// Fails where it is there already with other content, which only another controller can have written.
    pub async fn put_once(&self, name: &str, bytes: &[u8]) -> Result<(), InputError> {
        let (key, payload) = (self.key(name), bytes.to_vec().into());
        match self.store.put_opts(&key, payload, PutMode::Create.into()).await {
            Err(AlreadyExists { .. }) if self.get(name).await?.as_deref() == Some(bytes) => Ok(()),
            Err(AlreadyExists { .. }) => Err(self.taken()),
            put => put.map(drop).map_err(self.failed("write to")),
        }
    }

    async fn top(&self) -> Result<ListResult, InputError> {
        self.store.list_with_delimiter(Some(&self.prefix)).await.map_err(self.failed("list"))
    }

    /// Itself where it is a run, and else the runs in it, oldest first.
    pub async fn runs(&self) -> Result<Vec<PathBuf>, InputError> {
        let listed = self.top().await?;
        if listed.objects.iter().any(|object| object.location.filename() == Some(LOCK_FILE)) {
            return Ok(vec![self.url.clone()]);
        }
        let is_run = async |folder: Key| {
            let run = folder.filename().map(|name| self.url.join(name));
            match self.store.head(&folder.join(LOCK_FILE)).await {
                Err(NotFound { .. }) => Ok(None),
                found => found.map(|_| run).map_err(self.failed("read")),
            }
        };
        let runs = stream::iter(listed.common_prefixes).map(is_run).buffered(AT_ONCE);
        let runs: Vec<Option<PathBuf>> = runs.try_collect().await?;
        let mut runs = Vec::from_iter(runs.into_iter().flatten());
        runs.sort();
        Ok(runs)
    }

    pub async fn is_empty(&self) -> Result<bool, InputError> {
        let mut objects = self.store.list(Some(&self.prefix)).try_filter(|object| {
            std::future::ready(object.location.filename() != Some(INPUTS_FILE))
        });
        Ok(objects.try_next().await.map_err(self.failed("list"))?.is_none())
    }

    /// Returns the length of each log. A log, or an attempt's traffic, that `dir` has more of is kept.
    pub async fn download(&self, dir: &Path, extent: Extent) -> Result<[usize; 2], InputError> {
        let top = self.top().await?;
        let is_bulk = |name: &str| matches!(name, "trials" | "rewrites" | PAGE_FILE | INPUTS_FILE);
        let is_wanted =
            |key: &Key| extent == Extent::Everything || !key.filename().is_some_and(is_bulk);
        let mut keys =
            Vec::from_iter(top.objects.into_iter().map(|object| object.location).filter(is_wanted));
        // The journal is listed first, so that all that it names is in the later listings.
        let mut folders = Vec::from_iter(top.common_prefixes.into_iter().filter(is_wanted));
        folders.sort_by_key(|folder| folder.filename() != Some("journal"));
        for folder in folders {
            let objects = self.store.list(Some(&folder)).map_ok(|object| object.location);
            keys.extend(objects.try_collect::<Vec<_>>().await.map_err(self.failed("list"))?);
        }
        let write = |name: &str, bytes: &[u8]| {
            let path = dir.join(name);
            let grows = LOGS.contains(&name) || path.ends_with(TRAFFIC_FILE);
            if grows && fs::read(&path).is_ok_and(|local| traffic::continues(&local, bytes)) {
                return Ok(());
            }
            fs::create_dir_all(path.parent().unwrap_or(dir))
                .and_then(|()| fs::write(&path, bytes))
                .map_err(|error| InputError::io("write", &path, error))
        };
        let fetch = async |name: String| {
            let bytes = self.get(&name).await?.unwrap_or_default();
            match segments::parse(&name) {
                Some((log, start)) => Ok(Some((log, (start, bytes)))),
                None => write(&name, &bytes).map(|()| None),
            }
        };
        let names = Vec::from_iter(keys.iter().filter_map(|key| self.name(key)));
        let fetched = stream::iter(names).map(fetch).buffer_unordered(AT_ONCE);
        let mut parts =
            Vec::from_iter(fetched.try_collect::<Vec<_>>().await?.into_iter().flatten());
        let mut lengths = [0; 2];
        for (log, length) in LOGS.into_iter().zip(&mut lengths) {
            let own = parts.extract_if(.., |(of, _)| *of == log).map(|(_, part)| part).collect();
            let whole = segments::join(own)
                .map_err(|cause| InputError::io("read", &self.url.join(log), cause))?;
            *length = whole.len();
            write(log, &whole)?;
        }
        Ok(lengths)
    }
}
