//! A stored run, opened for reporting.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use runner_controller::references;
use runner_model::InputError;
use runner_model::journal::Detail;
use runner_report::html;
use runner_report::rows::Row;
use runner_report::story::Story;
use runner_report::summary::{Sources, Summary};
use runner_store::evidence::record;
use runner_store::remote::{Extent, Place};
use runner_store::run_dir;

use crate::output::say;

const PAGE: &str = "report.html";

pub struct Stored {
    pub dir: PathBuf,
    pub sources: Sources,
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
        let mut stored = Self::without_overrides(run_dir::locate(place.path())?, detail)?;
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

    /// Once trials have run, a mistake in the overrides must not pass for a run that never started.
    pub fn after_invocation(dir: PathBuf) -> Result<Self, InputError> {
        let mut stored = Self::without_overrides(dir, Detail::Scores)?;
        match run_dir::read_overrides(&stored.dir, &stored.sources.run) {
            Ok(overrides) => stored.sources.overrides = overrides,
            Err(error) => {
                say(format_args!("warning: the overrides are left out: {error}"));
                stored.sources.has_unread_overrides = true;
            }
        }
        Ok(stored)
    }

    fn without_overrides(dir: PathBuf, detail: Detail) -> Result<Self, InputError> {
        let run = run_dir::read(&dir, detail)?;
        let sources = Sources {
            grading: run.grading_in_force(),
            references: references::load(&dir, &run.lock.experiment),
            run,
            baseline: None,
            audit_budget: None,
            overrides: Default::default(),
            has_unread_overrides: false,
        };
        Ok(Self { dir, sources, place: None })
    }

    pub fn story(&self, row: &Row<'_>, full: bool) -> Story {
        Story::of(row, &record(&self.dir, row.verdict, self.sources.grading), full)
    }

    pub fn write_page(&self, summary: &Summary, out: impl Write) -> io::Result<()> {
        let (rows, out) = (self.sources.rows(), BufWriter::new(out));
        html::write(&self.sources.run, summary, &rows, |row| self.story(row, false), out)
    }

    /// Puts the page in the run's folder, and returns its name. The results stand without it, so a failure only warns.
    pub fn save_page(&self, summary: &Summary) -> Option<&'static str> {
        let (draft, page) = (self.dir.join(format!(".{PAGE}.new")), self.dir.join(PAGE));
        let saved = File::create(&draft)
            .and_then(|file| self.write_page(summary, file))
            .and_then(|()| fs::rename(&draft, &page));
        if let Err(error) = saved {
            let _ = fs::remove_file(draft);
            say(format_args!("warning: {}", InputError::io("write", &page, error)));
            return None;
        }
        Some(PAGE)
    }
}
