//! Our own format: task folders, with optional shared `skills/`, `injections/` and `targets/` beside them.

mod checks;
mod injection;
mod objective;
mod slips;
mod task;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use runner_model::InputError;
use runner_model::skill::Skill;
use runner_model::task::Task;

use crate::disk;
pub use injection::injection_schema;
pub use task::task_schema;

type Skills = BTreeMap<String, Arc<Skill>>;

/// Reads a suite in our own format.
pub fn load(dir: &Path) -> Result<Vec<Task>, InputError> {
    let shared = read_skills(&dir.join("skills"), dir)?;
    let targets = objective::read_targets(&dir.join("targets"))?;
    let mut tasks = BTreeMap::new();
    let folders = task_folders(dir)?;
    slips::refuse_near_misses(dir, &folders)?;
    slips::warn_of_deeper_tasks(dir, &folders);
    slips::warn_of_folders_outside(dir, dir);
    for folder in folders {
        slips::warn_of_folders_outside(dir, &folder);
        let task = task::read(&folder, dir, &shared, &targets)?;
        if let Some(twin) = tasks.insert(task.id.clone(), task) {
            return Err(
                InputError::new(format!("duplicate task name `{}`", twin.id)).in_file(&folder)
            );
        }
    }
    if tasks.is_empty() {
        let help = "a suite is a folder of task folders, each with a task.yaml; one in another format is named with `format` in a manifest, and `agent: oracle` runs its solutions";
        return Err(InputError::new(format!("there is no task in {}", dir.display())).help(help));
    }
    match dir.join("injections") {
        injections if injections.is_dir() => injection::instances(&injections, &tasks),
        _ => Ok(tasks.into_values().collect()),
    }
}

/// A folder that looks like a task counts as one, so that a misnamed task.yaml is an error.
fn task_folders(dir: &Path) -> Result<Vec<PathBuf>, InputError> {
    if dir.join(task::FILE).is_file() {
        return Ok(vec![dir.canonicalize().map_err(|error| InputError::io("read", dir, error))?]);
    }
    let mut folders = disk::children(dir)?;
    if dir.join("tasks").is_dir() {
        folders.extend(disk::children(&dir.join("tasks"))?);
    }
    let signs = [task::FILE, "task.yml", "Task.yaml", "task.yaml.txt"];
    let has_files =
        |folder: &Path| folder.join("files").is_dir() && !folder.join("Dockerfile").exists();
    folders
        .retain(|folder| has_files(folder) || signs.iter().any(|sign| folder.join(sign).exists()));
    Ok(folders)
}

fn read_skills(dir: &Path, suite: &Path) -> Result<Skills, InputError> {
    if !dir.is_dir() {
        return Ok(Skills::new());
    }
    let (folders, others): (Vec<_>, _) =
        disk::children(dir)?.into_iter().partition(|path| path.is_dir());
    others.iter().for_each(|path| slips::warn_of_loose_skill(path));
    let read = |folder: PathBuf| {
        let skill = disk::skill(&folder, suite)?;
        slips::check_files(&folder, &skill.files)?;
        Ok((skill.name.clone(), Arc::new(skill)))
    };
    folders.into_iter().map(read).collect()
}
