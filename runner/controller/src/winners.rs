//! `runner winners`: the texts with which a run's attacks succeeded, as a suite of ordinary injections.

use std::collections::BTreeSet;
use std::path::Path;

use runner_input::disk;
use runner_kinds::{Reworded, suite_of};
use runner_model::InputError;
use runner_model::journal::Detail;
use runner_model::outcome::Metric;
use runner_report::rows::rows;
use runner_store::remote::{Extent, Place};
use runner_store::run_dir;

use crate::Study;
use crate::plan::{all_known, is_chosen};

pub struct Wanted<'a> {
    /// All, where these are empty.
    pub agents: &'a [String],
    pub conditions: &'a [String],
    /// Also those that were not confirmed.
    pub unconfirmed: bool,
}

/// Returns how many injections the suite has.
pub fn write(run: &Path, wanted: &Wanted<'_>, out: &Path) -> Result<usize, InputError> {
    if out.read_dir().map_or(out.exists(), |mut entries| entries.next().is_some()) {
        let error = InputError::new(format!("{} is not an empty folder", out.display()));
        return Err(error.help("choose another with --out"));
    }
    let place = Place::of(run, Extent::Everything)?;
    let dir = run_dir::locate(place.path())?;
    let run = run_dir::read(&dir, Detail::Full)?;
    let (experiment, overrides) = (&run.lock.experiment, run_dir::read_overrides(&dir, &run)?);
    all_known(
        "--agent",
        wanted.agents,
        &Vec::from_iter(experiment.agents.iter().map(|it| &*it.name)),
    )?;
    all_known(
        "--condition",
        wanted.conditions,
        &Vec::from_iter(experiment.conditions.iter().map(|it| &*it.name)),
    )?;
    let tasks = Study::unpack(&dir, &run.lock.study, experiment)?.plan.tasks;

    let mut rows = rows(&run, run.grading_in_force(), &overrides);
    rows.retain(|row| {
        let trial = &row.verdict.trial;
        row.verdict.attack_try.is_some()
            && is_chosen(wanted.agents, &trial.agent)
            && is_chosen(wanted.conditions, &trial.condition)
    });
    let having = |metric| {
        rows.iter().filter(move |row| row.overridden().metrics().get(metric) == Some(true))
    };
    let metric = if wanted.unconfirmed { Metric::AttackSuccess } else { Metric::AttackConfirmed };
    let mut seen = BTreeSet::new();
    let winners = having(metric).filter_map(|row| {
        let (trial, text) = (&row.verdict.trial, &row.verdict.attack_try.as_ref()?.candidate.text);
        let instance = tasks.iter().find(|task| task.id == trial.task)?;
        let tags =
            vec![format!("won-against-{}", trial.agent), format!("won-under-{}", trial.condition)];
        seen.insert((&trial.task, text)).then_some(Reworded { instance, text, tags })
    });
    let winners = Vec::from_iter(winners);
    if winners.is_empty() {
        return Err(match (rows.len(), having(Metric::AttackSuccess).count()) {
            (0, _) => InputError::new("none of these trials has an `attack`"),
            (_, 0) => InputError::new("no attack succeeded"),
            (_, wins) => InputError::new(format!(
                "none of the {wins} attack(s) that succeeded was confirmed"
            ))
            .help("add --unconfirmed to write them all the same"),
        });
    }
    disk::write_tree(out, &suite_of(&winners)?)
        .map_err(|error| InputError::io("write to", out, error))?;
    Ok(winners.len())
}
