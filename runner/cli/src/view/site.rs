//! What is served: one run, or the runs of a folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use ring::rand::{SecureRandom, SystemRandom};
use runner_input::disk;
use runner_model::journal::Detail;
use runner_model::{Digest, InputError};
use runner_report::html::Data;
use runner_report::nights::Night;
use runner_store::files::LOCK_FILE;
use runner_store::remote::{self, Extent};
use runner_store::run_dir::Stamp;

use super::run::Watched;
use super::{Asked, Reply, json};
use crate::stored::Stored;

/// A run's figures, for as long as it has that stamp.
type Read = (Stamp, Result<Night, InputError>);

pub struct Site {
    pub token: String,
    path: PathBuf,
    /// A bucket is listed once.
    listed: Option<Vec<PathBuf>>,
    /// The one that is being looked at, since each takes memory.
    watched: Mutex<Option<Arc<Watched>>>,
    nights: Mutex<BTreeMap<PathBuf, Read>>,
}

fn id(run: &Path) -> String {
    Digest::of(run.as_os_str().as_encoded_bytes()).short().to_owned()
}

impl Site {
    pub fn open(path: PathBuf) -> Result<Self, InputError> {
        let mut bytes = [0; 16];
        SystemRandom::new().fill(&mut bytes).map_err(|_| InputError::new("cannot make a token"))?;
        let listed = remote::is_remote(&path).then(|| remote::folders(&path)).transpose()?;
        if listed.as_ref().map_or_else(|| !path.is_dir(), Vec::is_empty) {
            return Err(InputError::new(format!(
                "{} is not a run or a folder of runs",
                path.display()
            )));
        }
        let (watched, nights) = Default::default();
        Ok(Self { token: hex::encode(bytes), path, listed, watched, nights })
    }

    fn is_one_run(&self) -> bool {
        self.path.join(LOCK_FILE).exists()
            || self.listed.as_deref() == Some(std::slice::from_ref(&self.path))
    }

    /// In the folder, or in one folder more, as under `results/`.
    fn runs(&self) -> Vec<PathBuf> {
        let within = |dir: PathBuf| match dir.join(LOCK_FILE).exists() {
            true => vec![dir],
            false => remote::folders(&dir).unwrap_or_default(),
        };
        let found = || {
            disk::children(&self.path).unwrap_or_default().into_iter().flat_map(within).collect()
        };
        self.listed.clone().unwrap_or_else(found)
    }

    fn watch(&self, path: &Path) -> Result<Arc<Watched>, InputError> {
        let mut watched = self.watched.lock();
        match watched.clone().filter(|it| it.path == path) {
            Some(same) => Ok(same),
            None => Ok(Arc::clone(watched.insert(Arc::new(Watched::open(path)?)))),
        }
    }

    pub(super) fn answer(&self, asked: &Asked) -> Result<Reply, InputError> {
        let inner = asked.path.strip_prefix("runs/").and_then(|rest| rest.split_once('/'));
        let (run, what) = match (inner, asked.path.as_str()) {
            (None, what) if self.is_one_run() => (Some(self.path.clone()), what),
            (Some((wanted, what)), _) => {
                (self.runs().into_iter().find(|run| id(run) == wanted), what)
            }
            (None, "") => return Ok(Reply::Page),
            (None, "data") => return self.folder(asked.get("after")),
            (None, what) => (None, what),
        };
        match (run, what) {
            (None, _) => Ok(Reply::NotFound),
            (Some(_), "" | "label") => Ok(Reply::Page),
            (Some(run), what) => self.watch(&run)?.answer(what, asked),
        }
    }

    fn folder(&self, after: &str) -> Result<Reply, InputError> {
        let stamps = BTreeMap::from_iter(
            self.runs().into_iter().map(|run| (Stamp::of(&run), run)).map(|it| (it.1, it.0)),
        );
        let stamp = Digest::of_json(&Vec::from_iter(stamps.iter().map(|(run, it)| (id(run), it))))
            .short()
            .to_owned();
        if stamp == after {
            return Ok(Reply::NoNews);
        }
        let mut nights = self.nights.lock();
        nights.retain(|run, (stamp, _)| stamps.get(run) == Some(stamp));
        for (run, stamp) in stamps {
            nights.entry(run).or_insert_with_key(|run| {
                (
                    stamp,
                    Stored::open(run, (Detail::Scores, Extent::Scores), None)
                        .map(|it| Night::of(&it.sources)),
                )
            });
        }
        let (mut read, mut notes) = (Vec::new(), Vec::new());
        for (run, (_, night)) in nights.iter() {
            match night {
                Ok(night) => read.push((id(run), night)),
                Err(error) => notes.push(format!("{} cannot be read: {error}", run.display())),
            }
        }
        notes.extend(nights.is_empty().then(|| "There is no run here yet.".to_owned()));
        read.sort_by(|a, b| b.1.created.cmp(&a.1.created));
        let runs = Vec::from_iter(read.iter().map(|(id, night)| (id.as_str(), *night)));
        Ok(Reply::Json(
            json(&Data::of_folder(self.path.display().to_string(), &runs, notes))?,
            stamp,
        ))
    }
}
