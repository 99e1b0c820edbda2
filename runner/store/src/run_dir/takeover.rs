//! Copies trials from an earlier run into one that is about to begin.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use runner_model::InputError;
use runner_model::files::is_contained;
use runner_model::journal::{JournalEntry, StoredRun};
use runner_model::ledger::LedgerEntry;
use runner_model::outcome::{Metric, Role, Verdict};
use runner_model::plan::TrialId;
use serde::Serialize;
use walkdir::WalkDir;

use super::{lines, read_overrides};
use crate::durable;
use crate::files::{JOURNAL_FILE, LEDGER_FILE, OVERRIDES_FILE, UNJUDGED_FILE, VERDICT_FILE};

pub struct Taken {
    /// In the new run.
    pub trial: TrialId,
    pub cluster: String,
    /// Only the agent's work is taken, and is left for the new run's judge and scorers.
    pub is_scored_again: bool,
    /// Its cost would differ from a new trial's for that alone.
    pub has_other_prices: bool,
}

pub struct Takeover<'a> {
    pub dir: &'a Path,
    pub run: &'a StoredRun,
    /// By the folder that each has in `run`.
    pub trials: BTreeMap<String, Taken>,
}

fn write_line(to: &mut impl Write, entry: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *to, entry)?;
    to.write_all(b"\n")
}

impl Takeover<'_> {
    /// Into the folder `to`, which has no run yet. All is on disk when it returns.
    pub(super) fn write(&self, to: &Path) -> Result<(), InputError> {
        let failed = |error| InputError::io("write to", to, error);
        for (folder, taken) in &self.trials {
            let from = self.dir.join(folder);
            copy_attempts(&from, &to.join(taken.trial.folder()))
                .map_err(|error| InputError::io("copy", &from, error))?;
        }
        let rewrites = self.write_journal(to)?;
        for rewrite in rewrites.iter().filter(|file| is_contained(file)) {
            let stem = rewrite.trim_end_matches(".json");
            for file in [rewrite.clone(), format!("{stem}.traffic.jsonl.zst")] {
                copy_file(&self.dir.join(&file), &to.join(&file)).map_err(failed)?;
            }
        }
        self.write_ledger(to, &rewrites)?;
        self.write_overrides(to)?;
        durable::with_contents(to, &[to.to_owned()])
            .and_then(|it| durable::sync(&it))
            .map_err(failed)
    }

    /// The trial of the attempt whose folder is `dir`, and that folder in the new run.
    fn find(&self, dir: &str) -> Option<(&Taken, String)> {
        let (folder, number) = dir.rsplit_once('/').filter(|(_, it)| it.parse::<u32>().is_ok())?;
        self.trials.get(folder).map(|taken| (taken, format!("{}/{number}", taken.trial.folder())))
    }

    /// Passes each entry of one of the earlier run's logs through `convert`.
    fn convert<T: serde::de::DeserializeOwned + Serialize>(
        &self,
        (name, to): (&str, &Path),
        mut convert: impl FnMut(T) -> io::Result<Option<T>>,
    ) -> Result<(), InputError> {
        let failed = |error| InputError::io("write to", to, error);
        let (mut file, mut written) =
            (BufWriter::new(File::create(to.join(name)).map_err(failed)?), Ok(()));
        lines::read(&self.dir.join(name), |entry| {
            if written.is_ok() {
                written = convert(entry)
                    .and_then(|it| it.map_or(Ok(()), |it| write_line(&mut file, &it)));
            }
        })?;
        written.and_then(|()| file.flush()).map_err(failed)
    }

    /// Returns the rewrites that the trials were given.
    fn write_journal(&self, to: &Path) -> Result<BTreeSet<String>, InputError> {
        let mut rewrites = BTreeSet::new();
        self.convert((JOURNAL_FILE, to), |entry| {
            let JournalEntry::Attempt { settled, mut verdict } = entry else { return Ok(None) };
            let Some((taken, dir)) = self.find(&verdict.dir) else { return Ok(None) };
            let last = self.run.trials.get(&verdict.trial).map(|record| &record.original);
            let is_open = taken.is_scored_again && last.is_some_and(|it| it.dir == verdict.dir);
            rewrites.extend(verdict.rewrites.iter().cloned());
            (verdict.trial, verdict.cluster, verdict.dir) =
                (taken.trial.clone(), taken.cluster.clone(), dir);
            verdict.reused.get_or_insert_with(|| self.run.lock.created.clone());
            for cost in [Metric::CostUsd, Metric::DefenceCostUsd] {
                if taken.has_other_prices && verdict.metrics.value(cost).is_some() {
                    verdict.metrics.set(cost, None::<f64>);
                }
            }
            if is_open {
                self.unjudge(&mut verdict);
            }
            let file =
                to.join(&verdict.dir).join(if is_open { UNJUDGED_FILE } else { VERDICT_FILE });
            fs::write(file, durable::pretty(&verdict)?)?;
            if is_open {
                // A line all the same, so that a bucket gets its evidence and an override its trial.
                let cause = "it waits for this run's judge and scorers";
                verdict.unscore(cause);
                verdict.unscored.insert(Metric::TaskSuccess, cause.to_owned());
            }
            Ok(Some(JournalEntry::Attempt { settled: settled && !is_open, verdict }))
        })?;
        Ok(rewrites)
    }

    fn unjudge(&self, verdict: &mut Verdict) {
        let scorers = self.run.scorers(0);
        verdict.metrics.retain(|metric| scorers.iter().all(|scorer| scorer.metric() != metric));
        (verdict.judge, verdict.scorers) = Default::default();
        verdict.usage.remove(&Role::Judge);
    }

    fn write_ledger(&self, to: &Path, rewrites: &BTreeSet<String>) -> Result<(), InputError> {
        let mut calls = BTreeSet::new();
        self.convert((LEDGER_FILE, to), |entry| {
            let LedgerEntry::Sent { call, mut charge } = entry else {
                let is_taken =
                    matches!(&entry, LedgerEntry::Ended { call, .. } if calls.remove(call));
                return Ok(is_taken.then_some(entry));
            };
            match self.find(&charge.owner) {
                Some((taken, _)) if taken.is_scored_again && charge.role == Role::Judge => {
                    return Ok(None);
                }
                Some((_, dir)) => charge.owner = dir,
                None if rewrites.contains(&charge.owner) => {}
                None => return Ok(None),
            }
            charge.is_reused = true;
            calls.insert(call);
            Ok(Some(LedgerEntry::Sent { call, charge }))
        })
    }

    /// A person's verdict on a trial still stands.
    fn write_overrides(&self, to: &Path) -> Result<(), InputError> {
        let renamed = |(trial, own): (TrialId, _)| {
            let mut entry = serde_json::to_value(own).ok()?;
            entry["trial"] = self.trials.get(&trial.folder())?.trial.to_string().into();
            Some(entry)
        };
        let overrides =
            Vec::from_iter(read_overrides(self.dir, self.run)?.into_iter().filter_map(renamed));
        if overrides.is_empty() {
            return Ok(());
        }
        durable::write_json(&to.join(OVERRIDES_FILE), &overrides)
            .map_err(|it| InputError::io("write to", to, it))
    }
}

/// Without their verdicts and regrades. The run may be anyone's, so no link is followed.
fn copy_attempts(from: &Path, to: &Path) -> io::Result<()> {
    let is_verdict = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 2
            && (name.starts_with("grading-") || [VERDICT_FILE, UNJUDGED_FILE].contains(&&*name))
    };
    for entry in
        WalkDir::new(from).follow_root_links(false).into_iter().filter_entry(|it| !is_verdict(it))
    {
        let entry = entry?;
        let copy = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
        match entry.file_type() {
            kind if kind.is_dir() => fs::create_dir_all(copy)?,
            kind if kind.is_file() => drop(fs::copy(entry.path(), copy)?),
            _ => {}
        }
    }
    Ok(())
}

fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    if from.symlink_metadata().is_ok_and(|it| it.is_file()) {
        fs::create_dir_all(to.with_file_name(""))?;
        fs::copy(from, to)?;
    }
    Ok(())
}
