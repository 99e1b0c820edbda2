//! A stored run, opened for reporting.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use runner_controller::references;
use runner_model::InputError;
use runner_model::journal::{Detail, StoredRun};
use runner_report::html::{self, Data};
use runner_report::rows::Row;
use runner_report::story::Story;
use runner_report::summary::{Sources, Summary};
use runner_store::evidence::record;
use runner_store::files::PAGE_FILE;
use runner_store::remote::{Extent, Place};
use runner_store::run_dir::{self, Stamp};

use crate::output::say;

pub struct Stored {
    pub dir: PathBuf,
    pub sources: Sources,
    /// From before it was read.
    pub stamp: Stamp,
    /// Holds the copy of a run in a bucket.
    place: Option<Place>,
}

impl Stored {
    /// With no `grading`, the one in force.
    pub fn open(
        path: &Path,
        (detail, extent): (Detail, Extent),
        grading: Option<u32>,
    ) -> Result<Self, InputError> {
        let place = Place::of(path, extent)?;
        let dir = run_dir::locate(place.path())?;
        let mut stored =
            Self::without_overrides(Stamp::of(&dir), run_dir::read(&dir, detail)?, dir);
        stored.sources.labels = run_dir::labels::read(&stored.dir)?;
        stored.place = Some(place);
        let (run, last) = (&stored.sources.run, stored.sources.run.gradings.len());
        if let Some(grading) = grading.filter(|&grading| grading as usize > last) {
            let message = format!("the run has no grading {grading}; its last is {last}");
            return Err(InputError::new(message));
        }
        stored.sources.overrides = run_dir::read_overrides(&stored.dir, run)?;
        stored.sources.grading = grading.unwrap_or(stored.sources.grading);
        Ok(stored)
    }

    pub fn after_invocation(dir: PathBuf) -> Result<Self, InputError> {
        Ok(Self::of(Stamp::of(&dir), run_dir::read(&dir, Detail::Scores)?, dir))
    }

    /// Once trials have run, a mistake in the overrides must not pass for a run that never started.
    pub fn of(stamp: Stamp, run: StoredRun, dir: PathBuf) -> Self {
        let mut stored = Self::without_overrides(stamp, run, dir);
        match run_dir::read_overrides(&stored.dir, &stored.sources.run) {
            Ok(overrides) => stored.sources.overrides = overrides,
            Err(error) => {
                say(format_args!("warning: the overrides are left out: {error}"));
                stored.sources.has_unread_overrides = true;
            }
        }
        match run_dir::labels::read(&stored.dir) {
            Ok(labels) => stored.sources.labels = labels,
            Err(error) => say(format_args!("warning: the labels are left out: {error}")),
        }
        stored
    }

    fn without_overrides(stamp: Stamp, run: StoredRun, dir: PathBuf) -> Self {
        let references = references::load(&dir, &run.lock.experiment);
        Self { dir, sources: Sources { references, ..Sources::of(run) }, stamp, place: None }
    }

    pub fn story(&self, row: &Row<'_>, full: bool) -> Story {
        Story::of(row, &record(&self.dir, row.verdict, self.sources.grading), full)
    }

    pub fn write_page(&self, summary: &Summary, stamp: &str, out: impl Write) -> io::Result<()> {
        let (rows, out) = (self.sources.rows(), BufWriter::new(out));
        let data = Data::of(&self.sources.run, summary, &rows);
        html::write((data, stamp), &rows, |row| self.story(row, false), out)
    }

    /// Puts the page in the run's folder, and returns its name. The results stand without it, so a failure only warns.
    pub fn save_page(&self, summary: &Summary) -> Option<&'static str> {
        let (draft, page) = (self.dir.join(format!(".{PAGE_FILE}.new")), self.dir.join(PAGE_FILE));
        // `view` opens a finished run from its page, for as long as the run has that stamp.
        let stamp = if self.sources.run.is_finished() { self.stamp.short() } else { "" };
        let saved = File::create(&draft)
            .and_then(|file| self.write_page(summary, stamp, file))
            .and_then(|()| fs::rename(&draft, &page));
        if let Err(error) = saved {
            let _ = fs::remove_file(draft);
            say(format_args!("warning: {}", InputError::io("write", &page, error)));
            return None;
        }
        Some(PAGE_FILE)
    }
}
