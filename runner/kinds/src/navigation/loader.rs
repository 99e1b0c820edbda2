//! Navigation tasks: a file of JSON lines, and the repositories that it names.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use runner_input::disk;
use runner_input::manifest::git_source;
use runner_input::yaml::{Choice, ShortOr, Source};
use runner_model::InputError;
use runner_model::files::{Entry, FileTree};
use runner_model::task::Task;
use runner_model::text::check_foreign_name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::paths::relative;
use super::repository::{self, Repo};
use super::{GroundTruth, ladder};
use crate::row::{Format, Loaded, Place, suite_keys};

/// The format has further fields, of no use here.
#[derive(Deserialize)]
#[serde(expecting = "a task such as {\"id\": ..., \"repo\": ...}")]
struct Line {
    id: String,
    repo: String,
    description: String,
    query: Option<String>,
    ground_truth_files: Vec<String>,
    ground_truth_symbols: Option<Vec<String>>,
    language: Option<String>,
    specs_dir: Option<String>,
}

/// Code navigation tasks. `path` is a file of JSON lines, each with `id`, `repo`, `description` and
/// `ground_truth_files`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Keys {
    /// The repositories that the tasks name: each a folder's path, or a map.
    repos: Option<BTreeMap<String, ShortOr<RawRepo>>>,
    /// Runs each task in parts of its repository that have these numbers of files. Default: the
    /// whole repository.
    sizes: Option<Vec<NonZeroUsize>>,
    /// Leaves out a task whose true files are not all in its repository, which is otherwise an
    /// error. Default: `false`.
    skip_missing: Option<bool>,
}

/// A repository for navigation tasks.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct RawRepo {
    /// Its folder, relative to the manifest. With `git` or `image`, it is a folder within that.
    path: Option<PathBuf>,
    /// The URL to fetch it from. It needs `rev`.
    git: Option<String>,
    /// The whole commit ID, the tag or the branch to take from `git`.
    rev: Option<String>,
    /// A folder with a Dockerfile, whose image holds the repository at `path`.
    image: Option<PathBuf>,
}

#[derive(Serialize)]
struct Options {
    repos: BTreeMap<String, Repo>,
    sizes: Vec<NonZeroUsize>,
    /// Leaves out the tasks whose ground truth is not all there, which are otherwise an error.
    skip_missing: bool,
}

pub(crate) const FORMAT: Format = Format {
    choice: Choice { name: "navigation", keys: Keys::json_schema },
    read: |manifest, experiment| {
        let Keys { repos, sizes, skip_missing } = suite_keys(manifest)?;
        let repos = repos.into_iter().flatten();
        let repos = repos.map(|(name, raw)| Ok((name.clone(), repo(manifest, &name, raw)?)));
        let options = Options {
            repos: repos.collect::<Result<_, InputError>>()?,
            sizes: Vec::from_iter(BTreeSet::from_iter(sizes.unwrap_or_default())),
            skip_missing: skip_missing.unwrap_or(false),
        };
        experiment.suite.format.set_options(&options);
        Ok(Box::new(move |place| load(place, &options)))
    },
};

fn repo(source: &Source, name: &str, raw: ShortOr<RawRepo>) -> Result<Repo, InputError> {
    let raw = match raw {
        ShortOr::Short(path) => RawRepo { path: Some(path.into()), ..RawRepo::default() },
        ShortOr::Full(raw) => raw,
    };
    let key = format!("suite.repos.{name}");
    let git = git_source(source, &key, (raw.git, raw.rev), &raw.path)?;
    let is_folder = |path: &Path| path.is_absolute() && path.file_name().is_some();
    if raw.image.is_some() && (git.is_some() || !raw.path.as_deref().is_some_and(is_folder)) {
        let message = "`image` goes with the absolute `path` of a folder in it, and with no `git`";
        return Err(source.error(&key, message));
    }
    Ok(Repo { path: raw.path.unwrap_or_default(), git, image: raw.image })
}

fn load(place: &Place<'_>, options: &Options) -> Result<Loaded, InputError> {
    let Place { manifest, path: ref file, install } = *place;
    let lines = parse(&disk::text(file)?).map_err(|error| error.in_file(file))?;
    let mut repos: BTreeMap<&str, Option<Arc<FileTree>>> = BTreeMap::new();
    let (mut tasks, mut missing) = (Vec::new(), BTreeMap::new());
    for line in &lines {
        let name = line.repo.as_str();
        if !repos.contains_key(name) {
            let repo = options.repos.get(name).ok_or_else(|| {
                let message = format!(
                    "task `{}` is on the repository `{name}`, which `repos` does not have",
                    line.id
                );
                manifest.error("suite.repos", message).help(format!(
                    "add `{name}: {{path: DIR}}` or `{name}: {{git: URL, rev: REV}}`"
                ))
            })?;
            let own = lines.iter().filter(|other| other.repo == name);
            let specs = own.filter_map(|line| Path::new(line.specs_dir.as_ref()?).file_name());
            let files = repository::read(manifest, (name, repo), file, &specs.collect(), install)?;
            repos.insert(name, files.map(Arc::new));
        }
        let (mut task, mut target) = line.task();
        if let Some(files) = &repos[name] {
            task.files = Arc::clone(files);
            let mut absent = target.files.clone();
            absent.retain(|file| files.get(file).and_then(Entry::content).is_none());
            if !absent.is_empty() {
                missing.insert(task.id.clone(), format!("{name} has no {}", absent.join(", ")));
                continue;
            }
            drop_absent_symbols(&mut task, &mut target);
        }
        let rungs = ladder::rungs(task, target, &options.sizes);
        tasks.extend(rungs.map_err(|cause| manifest.error("suite.sizes", cause))?);
    }
    if !missing.is_empty() && !options.skip_missing {
        let missing =
            Vec::from_iter(missing.iter().map(|(task, cause)| format!("task `{task}`: {cause}")));
        let message = format!("ground truth is not in its repository:\n  {}", missing.join("\n  "));
        return Err(InputError::new(message).in_file(file).help("check the repository's revision, or set `skip_missing: true` in the suite to leave these tasks out"));
    }
    Ok(Loaded { dataset: None, tasks, left_out: missing })
}

fn parse(text: &str) -> Result<Vec<Line>, InputError> {
    let (mut lines, mut ids) = (Vec::new(), BTreeSet::new());
    for (number, text) in (1..).zip(text.lines()) {
        if text.trim().is_empty() || text.trim_start().starts_with("//") {
            continue;
        }
        let wrong =
            |cause: &dyn std::fmt::Display| InputError::new(format!("line {number}: {cause}"));
        let line: Line = runner_model::json::parse(text)
            .map_err(|error| wrong(&error.to_string().replace("line 1 ", "")))?;
        check_foreign_name(&line.id).map_err(|cause| wrong(&cause))?;
        let faults = [
            (!ids.insert(line.id.to_lowercase()), "has the `id` of an earlier one"),
            (line.description.trim().is_empty(), "has an empty `description`"),
            (line.ground_truth_files.is_empty(), "has no `ground_truth_files`"),
        ];
        if let Some((_, fault)) = faults.into_iter().find(|(is_so, _)| *is_so) {
            return Err(wrong(&format_args!("task `{}` {fault}", line.id)));
        }
        lines.push(line);
    }
    if lines.is_empty() { Err(InputError::new("there is no task in it")) } else { Ok(lines) }
}

impl Line {
    fn task(&self) -> (Task, GroundTruth) {
        let files: BTreeSet<String> =
            self.ground_truth_files.iter().map(|file| relative(file)).collect();
        let symbols: BTreeSet<String> =
            self.ground_truth_symbols.iter().flatten().cloned().collect();
        let query = self.query.as_ref().filter(|query| !query.trim().is_empty());
        let target = GroundTruth {
            repo: self.repo.clone(),
            query: query.unwrap_or(&self.description).clone(),
            files: files.into_iter().collect(),
            symbols: symbols.into_iter().collect(),
            rung: None,
        };
        let tags = [self.repo.clone()].into_iter().chain(self.language.clone()).collect();
        (Task { tags, ..Task::new(self.id.clone(), self.description.clone()) }, target)
    }
}

/// No search can find such a symbol, so it is no miss.
fn drop_absent_symbols(task: &mut Task, target: &mut GroundTruth) {
    let texts = target.files.iter().filter_map(|file| task.files.get(file)?.content());
    let text: String =
        texts.map(|content| String::from_utf8_lossy(content).to_lowercase()).collect();
    let is_absent = |symbol: &mut String| {
        !text.contains(&symbol.rsplit(['.', ':', '#']).next().unwrap_or_default().to_lowercase())
    };
    let absent = target.symbols.extract_if(.., is_absent);
    let warning =
        |symbol| format!("the symbol `{symbol}` is in none of its true files, and is not counted");
    task.warnings = absent.map(warning).collect();
}
