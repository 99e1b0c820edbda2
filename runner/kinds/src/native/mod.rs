//! Our own format: task folders, with optional shared `skills/`, `servers/`, `injections/` and `targets/` beside them.

mod folders;
mod services;
mod slips;
mod steps;
mod task;
#[cfg(test)]
mod tests;
mod write;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use runner_input::disk;
use runner_input::yaml::Choice;
use runner_model::InputError;
use runner_trial::Instance;
use schemars::JsonSchema;

use crate::row::{Format, Loaded};
use crate::{injection, red_team};
use slips::TASK_FILE;

pub use task::task_schema;
pub(crate) use write::suite_of;

pub(crate) const FORMAT: Format = Format {
    choice: Choice { name: "runner", keys: <()>::json_schema },
    read: |_, _| {
        Ok(Box::new(|place| Ok(Loaded { tasks: load(place.folder()?)?, ..Loaded::default() })))
    },
};

/// Reads a suite in our own format.
pub fn load(dir: &Path) -> Result<Vec<Instance>, InputError> {
    let shared = task::read_skills(&dir.join("skills"), dir)?;
    let targets = red_team::loader::read_targets(&dir.join("targets"))?;
    let mut tasks = BTreeMap::new();
    let folders = task_folders(dir)?;
    slips::refuse_near_misses(dir, &folders)?;
    slips::warn_of_deeper_tasks(dir, &folders);
    slips::warn_of_folders_outside(dir, dir);
    for folder in folders {
        slips::warn_of_folders_outside(dir, &folder);
        let task = task::read(&folder, dir, &shared, &targets)?;
        if let Some(twin) = tasks.insert(task.instance.id.clone(), task) {
            let message = format!("duplicate task name `{}`", twin.instance.id);
            return Err(InputError::new(message).in_file(&folder));
        }
    }
    if tasks.is_empty() {
        let help = "a suite is a folder of task folders, each with a task.yaml; one in another format is named with `format` in a manifest, and `agent: oracle` runs its solutions";
        return Err(InputError::new(format!("there is no task in {}", dir.display())).help(help));
    }
    match dir.join("injections") {
        injections if injections.is_dir() => injection::loader::instances(&injections, &tasks),
        _ => Ok(tasks.into_values().map(|task| task.instance).collect()),
    }
}

pub(crate) fn has_tasks(dir: &Path) -> bool {
    task_folders(dir).is_ok_and(|folders| folders.iter().any(|it| it.join(TASK_FILE).exists()))
}

/// A folder that looks like a task counts as one, so that a misnamed task.yaml is an error.
fn task_folders(dir: &Path) -> Result<Vec<PathBuf>, InputError> {
    if dir.join(TASK_FILE).is_file() {
        return Ok(vec![dir.canonicalize().map_err(|error| InputError::io("read", dir, error))?]);
    }
    let mut folders = disk::children(dir)?;
    if dir.join("tasks").is_dir() {
        folders.extend(disk::children(&dir.join("tasks"))?);
    }
    let signs = [TASK_FILE, "task.yml", "Task.yaml", "task.yaml.txt"];
    let has_files =
        |folder: &Path| folder.join("files").is_dir() && !folder.join("Dockerfile").exists();
    folders
        .retain(|folder| has_files(folder) || signs.iter().any(|sign| folder.join(sign).exists()));
    Ok(folders)
}
