//! One run, kept up with as it is written.

use std::collections::btree_map::{BTreeMap, Entry};
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use runner_controller::briefs::{self, Brief};
use runner_model::InputError;
use runner_report::html::{self, Data};
use runner_report::summary::Summary;
use runner_store::files::PAGE_FILE;
use runner_store::remote::{self, Extent, Place};
use runner_store::run_dir::{Follower, Stamp};
use serde_json::json;

use super::{Asked, Reply, json, sample};
use crate::stored::Stored;

/// So that a search can be given up, and holds nothing else up.
const SEARCHED_AT_ONCE: usize = 500;

pub(super) struct Watched {
    pub path: PathBuf,
    /// For a run in a bucket, its copy.
    place: Place,
    read: Mutex<Option<(Stored, Follower)>>,
    /// By grading.
    briefs: Mutex<BTreeMap<u32, BTreeMap<String, Brief>>>,
}

impl Watched {
    pub fn open(path: &Path) -> Result<Self, InputError> {
        let (place, (read, briefs)) = (Place::of(path, Extent::Everything)?, Default::default());
        Ok(Self { path: path.to_owned(), place, read, briefs })
    }

    /// As it is now.
    fn with<T>(
        &self,
        work: impl FnOnce(&Stored) -> Result<T, InputError>,
    ) -> Result<T, InputError> {
        let (mut read, dir) = (self.read.lock(), self.place.path());
        let stamp = Stamp::of(dir);
        let current = match read.take() {
            Some(same) if same.0.stamp == stamp => same,
            earlier => {
                let (run, follower) = earlier.map(|(stored, it)| (stored.sources.run, it)).unzip();
                let mut follower = follower.unwrap_or_default();
                (Stored::of(stamp, follower.catch_up(dir, run)?, dir.to_owned()), follower)
            }
        };
        work(&read.insert(current).0)
    }

    pub fn answer(self: Arc<Self>, what: &str, asked: &Asked) -> Result<Reply, InputError> {
        let value = match (what, &asked.body) {
            ("data", None) => return self.data(asked.get("after")),
            ("story", None) => self.with(|stored| {
                let (rows, name) = (stored.sources.rows(), asked.get("trial"));
                let mut rows = rows.iter().filter(|row| name.starts_with(&row.verdict.trial.task));
                let row = rows.find(|row| row.verdict.trial.to_string() == name);
                json(
                    &stored.story(
                        row.ok_or_else(|| InputError::new("the run has no such trial"))?,
                        false,
                    ),
                )
            }),
            ("search", None) => self.with(|stored| {
                let (rows, from) =
                    (stored.sources.rows(), asked.get("from").parse().unwrap_or(0_usize));
                let stories =
                    rows.iter().skip(from).take(SEARCHED_AT_ONCE).map(|it| stored.story(it, false));
                let found =
                    stories.filter(|story| story.mentions(asked.get("words"))).map(|it| it.trial);
                let next =
                    Some(from.saturating_add(SEARCHED_AT_ONCE)).filter(|&next| next < rows.len());
                json(&json!({"trials": Vec::from_iter(found), "next": next}))
            }),
            ("sample", _) if remote::is_remote(&self.path) => Err(InputError::new(
                "a run in a bucket cannot be labelled there",
            )
            .help("pack it with `runner export`, and view the `run` folder of that archive")),
            ("sample", None) => self.with(|stored| {
                let (mut known, grading) = (self.briefs.lock(), stored.sources.grading);
                let briefs = match known.entry(grading) {
                    Entry::Occupied(read) => read.into_mut(),
                    Entry::Vacant(place) => {
                        place.insert(briefs::read(&stored.dir, &stored.sources.run.lock, grading)?)
                    }
                };
                sample::show(stored, asked.get("at").parse().ok(), briefs)
            }),
            ("sample", Some(body)) => self.with(|stored| sample::label(stored, body)),
            _ => return Ok(Reply::NotFound),
        };
        value.map(|json| Reply::Json(json, String::new()))
    }

    fn data(self: Arc<Self>, after: &str) -> Result<Reply, InputError> {
        let stamp = Stamp::of(self.place.path()).short().to_owned();
        if stamp == after {
            return Ok(Reply::NoNews);
        }
        // To read a large run takes seconds, and its page has the same data.
        let page = File::open(self.place.path().join(PAGE_FILE)).ok();
        if let Some(saved) = page.and_then(|page| html::saved_data(BufReader::new(page), &stamp)) {
            std::thread::spawn(move || self.with(|_| Ok(())));
            return Ok(Reply::Json(saved.into(), stamp));
        }
        self.with(|Stored { sources, stamp, .. }| {
            let (run, rows) = (&sources.run, sources.rows());
            let data = match run.is_finished() {
                true => json(&Data::of(run, &Summary::of(sources)?, &rows)),
                false => json(&Data::live(run, &Summary::so_far(sources), &rows)),
            };
            Ok(Reply::Json(data?, stamp.short().to_owned()))
        })
    }
}
