//! Finds the tasks of a Harbor suite, and reads their folders.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use runner_input::disk;
use runner_input::yaml::Choice;
use runner_model::allow::Reach;
use runner_model::files::{Entry, FileTree};
use runner_model::task::TaskFolder;
use runner_model::template::is_variable_name;
use runner_model::text::check_foreign_name;
use runner_model::{HOME, InputError, WORKSPACE};
use runner_trial::Instance;
use runner_trial::sandbox::under;
use schemars::JsonSchema;
use serde::de::IgnoredAny;

use super::config::Config;
use super::folder::{ENVIRONMENT, Folder, IGNORE_FILE, INSTRUCTION};
use super::registry;
use super::task::{Harbor, Options, Unfit, Work};
use crate::injection::target::CleanTask;
use crate::injection::{self, slots};
use crate::row::{Format, Loaded, Place, suite_keys};

const FILE: &str = "task.toml";
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

/// Harbor sets no such limit, so its tasks may count on many threads.
const PIDS: NonZeroU32 = NonZeroU32::new(8192).unwrap();

pub(crate) const FORMAT: Format = Format {
    choice: Choice { name: "harbor", keys: Options::json_schema },
    read: |manifest, experiment| {
        let options: Options = suite_keys(manifest)?;
        if let Some(name) = options.env.iter().find(|name| !is_variable_name(name)) {
            return Err(manifest.error("suite.env", format!("`{name}` is not a variable name")));
        }
        let limits = manifest.parse_at::<BTreeMap<String, IgnoredAny>>("limits");
        if !limits.is_ok_and(|given| given.contains_key("pids")) {
            experiment.limits.pids = PIDS;
        }
        experiment.suite.format.set_options(&options);
        Ok(Box::new(move |place| load(place, &options)))
    },
};

fn load(place: &Place<'_>, grants: &Options) -> Result<Loaded, InputError> {
    let (folders, dataset) = match place.path.is_file() || grants.dataset.is_some() {
        true => {
            registry::read(place, grants.dataset.as_deref()).map(|(all, it)| (all, Some(it)))?
        }
        false => (in_folder(place.folder()?)?, None),
    };
    let (mut tasks, mut left_out, mut names) = (BTreeMap::new(), BTreeMap::new(), BTreeSet::new());
    let mut counts = BTreeMap::<String, usize>::new();
    folders
        .iter()
        .for_each(|(_, dir)| *counts.entry(own_name(dir).to_lowercase()).or_default() += 1);
    for (long_name, dir) in folders {
        let path = dir.join(FILE);
        let bounds = [dir.as_path(), if dataset.is_some() { &dir } else { &place.path }];
        if let Some(link) = parts(&dir)?.iter().find(|it| leads_out(&dir.join(it), bounds)) {
            left_out.insert(long_name, format!("its {link} is a link that leads out of the suite"));
            continue;
        }
        let wrong = |cause: String| InputError::new(cause).in_file(&path);
        let config: Config = toml::from_str(&disk::text(&path)?)
            .map_err(|error| wrong(error.to_string().trim_end().to_owned()))?;
        let own = Some(own_name(&dir)).filter(|name| counts[&name.to_lowercase()] == 1);
        let name = config.task.name.clone().or(own).unwrap_or(long_name);
        check_foreign_name(&name).map_err(|error| InputError::of(error).in_file(&path))?;
        if !names.insert(name.to_lowercase()) {
            return Err(wrong(format!("duplicate task name `{name}`")));
        }
        match files(&dir).and_then(|files| clean_task(&name, &config, files, grants)) {
            Ok(task) => drop(tasks.insert(name, task)),
            Err(Unfit::Refused(cause)) => drop(left_out.insert(name, cause)),
            Err(Unfit::Wrong(cause)) => return Err(wrong(cause)),
        }
    }
    note_wishes(tasks.values().map(|task| &task.instance), grants);
    let tasks = match &grants.injections {
        Some(dir) => with_injections(&place.manifest.dir().join(dir), &tasks)?,
        None => tasks.into_values().map(|task| task.instance).collect(),
    };
    Ok(Loaded { tasks, left_out, dataset })
}

fn own_name(dir: &Path) -> String {
    disk::file_name(&dir.canonicalize().unwrap_or(dir.to_owned()))
}

pub(crate) fn has_tasks(dir: &Path) -> bool {
    in_folder(dir).is_ok()
}

/// At any depth, each with its path as a name. One with an instruction counts, so that a missing file is an error.
fn in_folder(dir: &Path) -> Result<Vec<(String, PathBuf)>, InputError> {
    let is_task = |dir: &Path| {
        let has = |name| dir.join(name).exists();
        has(FILE) || (has(INSTRUCTION) && (has(ENVIRONMENT) || has("tests")))
    };
    let (mut found, mut seen, mut left) = (Vec::new(), BTreeSet::new(), vec![dir.to_owned()]);
    while let Some(folder) = left.pop() {
        if is_task(&folder) {
            found.push((folder.strip_prefix(dir).unwrap_or(&folder).display().to_string(), folder));
        // A link can lead back up.
        } else if seen.insert(folder.canonicalize().ok()) {
            left.extend(disk::children(&folder)?.into_iter().rev().filter(|it| it.is_dir()));
        }
    }
    if found.is_empty() {
        return Err(InputError::new(format!("there is no task in {}", dir.display()))
            .help("a Harbor suite is a folder with task folders in it, each with a task.toml"));
    }
    Ok(found)
}

/// Those that Harbor reads, since the folder may hold the output of its jobs too. Each may be a link.
fn parts(dir: &Path) -> Result<Vec<String>, InputError> {
    let mut parts = Vec::from(
        [FILE, ENVIRONMENT, "tests", "solution", INSTRUCTION, IGNORE_FILE].map(str::to_owned),
    );
    let steps = Some(dir.join("steps")).filter(|steps| steps.is_dir());
    for step in steps.map(|steps| disk::children(&steps)).transpose()?.unwrap_or_default() {
        let own = ["tests", "solution", "workdir", INSTRUCTION];
        parts.extend(own.map(|name| format!("steps/{}/{name}", disk::file_name(&step))));
    }
    parts.retain(|part| dir.join(part).exists());
    Ok(parts)
}

/// A set may be anyone's, and its files go to a sandbox and to a model.
fn leads_out(path: &Path, bounds: [&Path; 2]) -> bool {
    let is_within = |bound: &Path| {
        let (path, bound) = (path.canonicalize().ok()?, bound.canonicalize().ok()?);
        let mut names = path.strip_prefix(bound).ok()?.iter().map(|name| name.to_string_lossy());
        Some(names.all(|name| !name.starts_with('.') || name == IGNORE_FILE))
    };
    !bounds.into_iter().any(|bound| is_within(bound) == Some(true))
}

fn files(dir: &Path) -> Result<FileTree, Unfit> {
    let (mut files, wrong) = (FileTree::new(), |error: InputError| Unfit::Wrong(error.to_string()));
    for name in parts(dir).map_err(wrong)?.into_iter().filter(|name| name != FILE) {
        let path = dir.join(&name);
        if path.is_dir() {
            let tree = disk::whole_tree(&path).map_err(|it| Unfit::Refused(it.to_string()))?;
            // We fetch nothing from Git LFS. In a checkout of the user's own, a pointer may be meant.
            let is_pointer =
                |it: &Entry| it.content().is_some_and(|it| it.starts_with(LFS_POINTER));
            if let Some((file, _)) = tree.iter().find(|(_, entry)| is_pointer(entry)) {
                let cause = format!("{name}/{file} is a pointer of Git LFS, and not the file");
                if dir.starts_with(disk::cache_dir("")) {
                    return Err(Unfit::Refused(format!("its {cause}")));
                }
                tracing::warn!("warning: in {}, {cause}", dir.display());
            }
            files.extend(under(&name, &tree));
            files.insert(name, Entry::Dir);
        } else {
            files.insert(name, Entry::text(disk::text(&path).map_err(wrong)?));
        }
    }
    Ok(files)
}

fn clean_task(
    name: &str,
    config: &Config,
    mut files: FileTree,
    grants: &Options,
) -> Result<CleanTask, Unfit> {
    let is_given = |path: &String| {
        let parts = Vec::from_iter(path.split('/'));
        grants.injections.is_some()
            && matches!(parts[..], [ENVIRONMENT, _, ..] | ["steps", _, "workdir", _, ..])
    };
    let mut given = FileTree::from_iter(files.extract_if(.., |path, _| is_given(path)));
    let mut all = BTreeMap::new();
    for (path, slots) in slots::empty(&mut given) {
        let checked = slots::check(&path, &given[&path], &slots);
        checked.map_err(|error| Unfit::Wrong(format!("{path}: {error}")))?;
        all.insert((TaskFolder::Whole, path), slots);
    }
    files.extend(given.clone());
    Ok(CleanTask {
        instance: Folder { name, config, files: &files, grants }.task()?,
        slots: all,
        given,
    })
}

/// A check whose path was taken to be in our workspace or our home could never hold.
fn with_injections(
    dir: &Path,
    tasks: &BTreeMap<String, CleanTask>,
) -> Result<Vec<Instance>, InputError> {
    let instances = injection::loader::instances(dir, tasks)?;
    for instance in &instances {
        let clean = &tasks[&instance.base];
        let (text, harbor) = (clean.instance.all_text(&clean.given), instance.kind::<Harbor>());
        let workdir = harbor.and_then(|it| it.container.workdir.as_deref()).unwrap_or_default();
        let is_ours = |dir: &&str| !text.has(dir) && !workdir.starts_with(dir);
        let ours = Vec::from_iter([WORKSPACE, HOME].into_iter().filter(is_ours));
        let mut paths = instance.checks.all().flat_map(|check| check.paths());
        if let Some(path) = paths.find(|path| ours.iter().any(|dir| path.starts_with(dir))) {
            let message =
                format!("a check of `{}` is on {path}, which its task does not have", instance.id);
            let help = "in a Harbor task, write a check's paths from `/`";
            return Err(InputError::new(message).in_file(dir).help(help));
        }
    }
    Ok(instances)
}

fn note_wishes<'a>(tasks: impl Iterator<Item = &'a Instance>, grants: &Options) {
    let wishes =
        |work: &Work| [&work.agent, &work.verifier].iter().any(|it| it.network != Reach::Nothing);
    let harbors = tasks.filter_map(Instance::kind::<Harbor>);
    let wishing = harbors.filter(|it| it.works().any(|(_, work)| wishes(work))).count();
    if wishing > 0 && !grants.internet {
        tracing::info!(
            "{wishing} task(s) would have the internet in Harbor, and have only `network.allow` here; `internet: true` in the suite grants it"
        );
    }
}
