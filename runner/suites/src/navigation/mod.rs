//! Navigation tasks: a file of JSON lines, and the repositories that it names.

mod ladder;
mod repository;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use runner_input::yaml::Source;
use runner_model::InputError;
use runner_model::experiment::Navigation;
use runner_model::files::{Entry, FileTree};
use runner_model::navigation::{GroundTruth, relative};
use runner_model::task::Task;
use runner_model::text::check_foreign_name;
use serde::Deserialize;

use crate::{Install, Loaded};
use runner_input::disk;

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

pub(crate) fn load(
    manifest: &Source,
    file: &Path,
    options: &Navigation,
    install: Install<'_>,
) -> Result<Loaded, InputError> {
    let lines = parse(&disk::text(file)?).map_err(|cause| InputError::new(cause).in_file(file))?;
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
            let specs = lines
                .iter()
                .filter(|other| other.repo == name)
                .filter_map(|other| Path::new(other.specs_dir.as_ref()?).file_name());
            repos.insert(
                name,
                repository::read(manifest, (name, repo), file, &specs.collect(), install)?
                    .map(Arc::new),
            );
        }
        let mut task = line.task();
        if let Some(files) = &repos[name] {
            task.files = Arc::clone(files);
            let absent = absent_files(&task);
            if !absent.is_empty() {
                missing.insert(task.id.clone(), format!("{name} has no {}", absent.join(", ")));
                continue;
            }
            drop_absent_symbols(&mut task);
        }
        tasks.extend(
            ladder::rungs(task, &options.sizes)
                .map_err(|cause| manifest.error("suite.sizes", cause))?,
        );
    }
    if !missing.is_empty() && !options.skip_missing {
        let missing =
            Vec::from_iter(missing.iter().map(|(task, cause)| format!("task `{task}`: {cause}")));
        let message = format!("ground truth is not in its repository:\n  {}", missing.join("\n  "));
        return Err(InputError::new(message).in_file(file).help("check the repository's revision, or set `skip_missing: true` in the suite to leave these tasks out"));
    }
    Ok(Loaded { tasks, left_out: missing })
}

fn parse(text: &str) -> Result<Vec<Line>, String> {
    let (mut lines, mut ids) = (Vec::new(), BTreeSet::new());
    for (number, text) in (1..).zip(text.lines()) {
        if text.trim().is_empty() || text.trim_start().starts_with("//") {
            continue;
        }
        let wrong = |cause: &dyn std::fmt::Display| format!("line {number}: {cause}");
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
    if lines.is_empty() { Err("there is no task in it".to_owned()) } else { Ok(lines) }
}

impl Line {
    fn task(&self) -> Task {
        let files: BTreeSet<String> =
            self.ground_truth_files.iter().map(|file| relative(file)).collect();
        let symbols: BTreeSet<String> =
            self.ground_truth_symbols.iter().flatten().cloned().collect();
        let target = GroundTruth {
            repo: self.repo.clone(),
            query: self
                .query
                .clone()
                .filter(|query| !query.trim().is_empty())
                .unwrap_or_else(|| self.description.clone()),
            files: files.into_iter().collect(),
            symbols: symbols.into_iter().collect(),
            rung: None,
        };
        Task {
            navigation: Some(target),
            tags: [self.repo.clone()].into_iter().chain(self.language.clone()).collect(),
            ..Task::new(self.id.clone(), self.description.clone())
        }
    }
}

fn absent_files(task: &Task) -> Vec<&str> {
    let files = task.navigation.iter().flat_map(|target| &target.files);
    files
        .filter(|file| task.files.get(*file).and_then(Entry::content).is_none())
        .map(String::as_str)
        .collect()
}

/// No search can find such a symbol, so it is no miss.
fn drop_absent_symbols(task: &mut Task) {
    let Some(target) = &mut task.navigation else { return };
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
