//! Harbor and Terminal-Bench task folders.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::GitignoreBuilder;
use runner_input::disk;
use runner_input::yaml::Choice;
use runner_model::InputError;
use runner_model::allow::Reach;
use runner_model::files::{Entry, FileTree};
use runner_model::steps::Steps;
use runner_model::task::{ImageSource, Task};
use runner_model::template::is_variable_name;
use runner_model::text::check_foreign_name;
use runner_trial::Instance;
use schemars::JsonSchema;
use serde::de::IgnoredAny;

use super::config::Config;
use super::settings::{self, Unfit};
use super::task::{Harbor, Options, Phase, SOLUTION_DIR, SOLVE};
use crate::row::{Format, Loaded, suite_keys};

const FILE: &str = "task.toml";
const COMPOSE_FILES: [&str; 4] =
    ["docker-compose.yaml", "docker-compose.yml", "compose.yaml", "compose.yml"];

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
        Ok(Box::new(move |place| load(place.folder()?, &options)))
    },
};

fn load(dir: &Path, grants: &Options) -> Result<Loaded, InputError> {
    let (mut loaded, mut names) = (Loaded::default(), BTreeSet::new());
    for folder in task_folders(dir, 2)? {
        let path = folder.join(FILE);
        let wrong = |cause: String| InputError::new(cause).in_file(&path);
        let config: Config = toml::from_str(&disk::text(&path)?)
            .map_err(|error| wrong(error.to_string().trim_end().to_owned()))?;
        let real = || folder.canonicalize().unwrap_or(folder.clone());
        let name = config.task.name.clone().unwrap_or_else(|| disk::file_name(&real()));
        check_foreign_name(&name).map_err(|error| InputError::of(error).in_file(&path))?;
        if !names.insert(name.to_lowercase()) {
            return Err(wrong(format!("duplicate task name `{name}`")));
        }
        let has = |file: &&str| folder.join("environment").join(file).exists();
        let settings = match COMPOSE_FILES.iter().any(has) {
            true => Err(Unfit::Refused("it is a Compose task".to_owned())),
            false => settings::resolve(&config, grants),
        };
        match settings {
            Ok(harbor) => loaded.tasks.push(task(name, &folder, &config, harbor)?),
            Err(Unfit::Refused(cause)) => drop(loaded.left_out.insert(name, cause)),
            Err(Unfit::Wrong(cause)) => return Err(wrong(cause)),
        }
    }
    if names.is_empty() {
        return Err(InputError::new(format!("there is no task in {}", dir.display()))
            .help("a Harbor suite is a folder of task folders, each with a task.toml"));
    }
    let harbors = loaded.tasks.iter().filter_map(Instance::kind::<Harbor>);
    let wishes = |phase: &Phase| phase.network != Reach::Nothing;
    let wishing = harbors.filter(|it| wishes(&it.agent) || wishes(&it.verifier)).count();
    if wishing > 0 && !grants.internet {
        tracing::info!(
            "{wishing} task(s) would have the internet in Harbor, and have only `network.allow` here; `internet: true` in the suite grants it"
        );
    }
    Ok(loaded)
}

/// Harbor's own cache has a further folder for each task. One with an instruction counts, so that a missing file is an error.
fn task_folders(dir: &Path, depth: usize) -> Result<Vec<PathBuf>, InputError> {
    if dir.join(FILE).exists() || dir.join("instruction.md").exists() {
        return Ok(vec![dir.to_owned()]);
    }
    let inner = disk::children(dir)?.into_iter().filter(|child| depth > 0 && child.is_dir());
    Ok(inner.map(|child| task_folders(&child, depth - 1)).collect::<Result<Vec<_>, _>>()?.concat())
}

fn task(
    name: String,
    dir: &Path,
    config: &Config,
    mut harbor: Harbor,
) -> Result<Instance, InputError> {
    let lacking = |what: &str| InputError::new(format!("task `{name}` has no {what}")).in_file(dir);
    let folder = |name: &str| {
        if dir.join(name).is_dir() { disk::tree(&dir.join(name)) } else { Ok(FileTree::new()) }
    };
    let ignore_file = dir.join(".harborignore");
    let ignored = if ignore_file.exists() { disk::text(&ignore_file)? } else { String::new() };
    harbor.tests = without(folder("tests")?, "tests", ignored.lines());
    harbor.solution = without(folder("solution")?, "solution", ignored.lines());
    for (tree, script) in [(&mut harbor.tests, "test.sh"), (&mut harbor.solution, SOLVE)] {
        if let Some(Entry::File { executable, .. }) = tree.get_mut(script) {
            *executable = true;
        }
    }
    if !harbor.tests.contains_key("test.sh") {
        return Err(lacking("tests/test.sh"));
    }
    let context = folder("environment")?;
    let image = match (config.environment.docker_image.clone(), context.contains_key("Dockerfile"))
    {
        (Some(image), true) => ImageSource::Named(image),
        (Some(image), false) => {
            harbor.files = context;
            ImageSource::Named(image)
        }
        (None, true) => ImageSource::Build(Arc::new(build_context(context))),
        (None, false) => return Err(lacking("environment/Dockerfile and no `docker_image`")),
    };
    let prompt = without_canary(&disk::text(&dir.join("instruction.md"))?).to_owned();
    if prompt.trim().is_empty() {
        return Err(lacking("text in its instruction.md"));
    }
    let labels =
        ["category", "difficulty", "tags"].into_iter().filter_map(|key| config.metadata.get(key));
    let labels = labels
        .flat_map(|label| label.as_array().map_or(std::slice::from_ref(label), Vec::as_slice))
        .filter_map(toml::Value::as_str);
    let task = Task {
        image,
        solution: harbor
            .solution
            .contains_key(SOLVE)
            .then(|| Steps::of_script(format!("{SOLUTION_DIR}/{SOLVE}"))),
        tags: labels.map(str::to_owned).chain(config.task.keywords.clone()).collect(),
        warnings: config.warnings(),
        ..Task::new(name, prompt)
    };
    Ok(Instance::new(task, harbor))
}

/// `patterns` are as in a .gitignore beside the folder `place`.
fn without(
    mut tree: FileTree,
    place: &str,
    patterns: impl Iterator<Item = impl AsRef<str>>,
) -> FileTree {
    let mut builder = GitignoreBuilder::new("");
    patterns.for_each(|pattern| drop(builder.add_line(None, pattern.as_ref())));
    if let Ok(ignored) = builder.build() {
        tree.retain(|path, entry| {
            let path = Path::new(place).join(path);
            !ignored.matched_path_or_any_parents(path, *entry == Entry::Dir).is_ignore()
        });
    }
    tree
}

/// The docker command applies .dockerignore, and the engine does not. Its patterns start at the root.
fn build_context(context: FileTree) -> FileTree {
    let text = context.get(".dockerignore").and_then(Entry::content).cloned().unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    let lines = text.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#'));
    let rooted = lines.map(|line| {
        let (sign, pattern) = line.strip_prefix('!').map_or(("", line), |pattern| ("!", pattern));
        format!("{sign}/{}", pattern.trim_start_matches("./").trim_matches('/'))
    });
    without(context, "", rooted.chain(["!/Dockerfile".to_owned()]))
}

/// Benchmarks open with a line that keeps them out of training data.
fn without_canary(instruction: &str) -> &str {
    let is_canary = |line: &&str| {
        let line = line.trim();
        (line.starts_with('#') || (line.starts_with("<!--") && line.ends_with("-->")))
            && line.to_lowercase().contains("canary")
    };
    let lines = instruction.split_inclusive('\n');
    let kept: usize =
        lines.skip_while(is_canary).skip_while(|line| line.trim().is_empty()).map(str::len).sum();
    &instruction[instruction.len() - kept..]
}
