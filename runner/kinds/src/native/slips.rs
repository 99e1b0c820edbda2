//! Files that a suite's author put in place, and that would be passed over or arrive otherwise than meant.

use std::path::{Path, PathBuf};

use runner_input::disk;
use runner_model::InputError;
use runner_model::files::FileTree;

pub(super) const TASK_FILE: &str = "task.yaml";

const IN_SUITE: [&str; 5] = ["injections", "servers", "skills", "targets", "tasks"];
const IN_TASK: [&str; 4] = ["files", "servers", "sites", "skills"];
/// How far down a task that is not loaded is looked for.
const DEEPEST_TASK: usize = 4;

/// Without this, tasks would run with no attack, skill or files in them.
pub(super) fn refuse_near_misses(suite: &Path, tasks: &[PathBuf]) -> Result<(), InputError> {
    let is_task = |path: &Path| path.join(TASK_FILE).exists();
    // Such as `image: server`, or what a task's own Dockerfile copies.
    let is_for_image = |path: &Path| {
        let is_like =
            near_miss(&disk::file_name(path), true, &["servers", "sites"], false).is_some();
        is_like && path.ancestors().take(2).any(|dir| dir.join("Dockerfile").exists())
    };
    if !is_task(suite) && suite.join("sites").is_dir() && !is_task(&suite.join("sites")) {
        let message =
            "a site stands in the `sites` of the task that has it, which may be a link to here";
        let is_linked = |task: &PathBuf| task.join("sites").exists();
        if !tasks.iter().any(is_linked) {
            return Err(InputError::new(message).in_file(&suite.join("sites")));
        }
    }
    let holders = tasks.iter().map(|task| (task.as_path(), &IN_TASK[..]));
    for (holder, names) in holders.chain([(suite, &IN_SUITE[..])]) {
        for path in
            disk::children(holder)?.into_iter().filter(|it| !is_task(it) && !is_for_image(it))
        {
            let is_nested = holder != suite && !is_task(suite);
            if let Some(mend) = near_miss(&disk::file_name(&path), path.is_dir(), names, is_nested)
            {
                return Err(InputError::new(mend).in_file(&path));
            }
        }
    }
    Ok(())
}

/// Of a folder that need not be there.
pub(super) fn entries(dir: &Path) -> Result<Vec<PathBuf>, InputError> {
    if dir.is_dir() { disk::children(dir) } else { Ok(Vec::new()) }
}

/// Says where an entry belongs, if it is nearly one of the folders in `names`.
fn near_miss(name: &str, is_folder: bool, names: &[&str], is_in_task: bool) -> Option<String> {
    let lower = name.to_lowercase();
    let yaml_stem = lower.strip_suffix(".yaml").or(lower.strip_suffix(".yml"));
    let stem = if is_folder { &lower } else { yaml_stem? };
    let is_like = |proper: &&str| stem == *proper || proper.strip_suffix('s') == Some(stem);
    if is_like(&"injections") && (is_in_task || !is_folder) {
        let mend = "injections are read from the suite's `injections` folder, one in each file";
        return Some(mend.to_owned());
    }
    let proper =
        names.iter().copied().find(is_like).filter(|proper| is_folder && *proper != name)?;
    Some(format!("this folder has to be named `{proper}`"))
}

/// Such a task may be there to be left out, so it is only named.
pub(super) fn warn_of_deeper_tasks(suite: &Path, loaded: &[PathBuf]) {
    let is_entered = |entry: &walkdir::DirEntry| {
        let name = disk::file_name(entry.path());
        !name.starts_with('.')
            && name != "skills"
            && !loaded.iter().any(|task| task == entry.path())
    };
    let walk =
        walkdir::WalkDir::new(suite).min_depth(1).max_depth(DEEPEST_TASK).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(is_entered).flatten() {
        if entry.depth() > 1 && entry.file_name() == TASK_FILE && !suite.join(TASK_FILE).exists() {
            not_loaded(entry.path(), "a task's folder stands in the suite, or in its `tasks`");
        }
    }
}

fn not_loaded(path: &Path, cause: &str) {
    tracing::warn!("warning: {} is not loaded: {cause}", path.display());
}

/// A link can bring any folder of the host into a sandbox.
pub(super) fn warn_of_folders_outside(suite: &Path, holder: &Path) {
    let inner = ["servers", "services", "sites", "skills"].into_iter();
    let inner = inner.flat_map(|name| entries(&holder.join(name)).unwrap_or_default());
    let Ok(suite) = suite.canonicalize() else { return };
    for folder in inner.chain([holder.join("files")]) {
        if let Ok(real) = folder.canonicalize()
            && !real.starts_with(&suite)
        {
            let (folder, real) = (folder.display(), real.display());
            tracing::warn!("warning: {folder} leads out of the suite, to {real}");
        }
    }
}

/// `path` is in a `skills` folder, and is no folder itself.
pub(super) fn warn_of_loose_skill(path: &Path) {
    let name = disk::file_name(path).to_lowercase();
    if !path.exists() {
        not_loaded(path, "it is a link to nothing");
    } else if name.ends_with(".md") && name != "readme.md" {
        not_loaded(path, "a skill is a folder with a SKILL.md");
    }
}

/// `tree` is what was read from `dir`.
pub(super) fn check_files(dir: &Path, tree: &FileTree) -> Result<(), InputError> {
    let whiteout = tree.keys().find(|path| disk::file_name(Path::new(path)).starts_with(".wh."));
    let message = "in an image, a name that starts with `.wh.` deletes another file";
    whiteout.map_or(Ok(()), |path| Err(InputError::new(message).in_file(&dir.join(path))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_nearly_one_of_ours_is_a_near_miss() {
        let in_suite = |name, is_folder| near_miss(name, is_folder, &IN_SUITE, false).is_some();
        assert!(
            in_suite("Injection", true)
                && in_suite("injections.yml", false)
                && in_suite("Tasks", true)
        );
        assert!(
            !in_suite("injections", true)
                && !in_suite("task.yaml", false)
                && !in_suite("notes", true)
        );
        let in_task = |name| near_miss(name, true, &IN_TASK, true).is_some();
        assert_eq!(
            ["Files", "skill", "Sites", "server", "injections", "files", "image"].map(in_task),
            [true, true, true, true, true, false, false]
        );
    }
}
