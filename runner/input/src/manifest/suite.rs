//! The manifest's `suite`, as far as every format has it.

use std::path::PathBuf;

use runner_model::InputError;
use runner_model::experiment::{GitSource, Suite, SuiteFormat};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::yaml::{Choice, Section, ShortOr, Source};

pub(super) const SUITE: Section = Section { selector: "format", common: RawSuite::json_schema };

/// Where the tasks come from, and how they are read.
#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct RawSuite {
    /// How the tasks are written. `runner` is a folder of task folders, each with a `task.yaml`.
    /// Default: `runner`.
    format: Option<String>,
    /// The suite's folder or file, relative to the manifest. With `git`, it is within that
    /// repository.
    path: Option<PathBuf>,
    /// The URL of a repository to fetch the suite from. It needs `rev`.
    git: Option<String>,
    /// The whole commit ID, the tag or the branch to take from `git`.
    rev: Option<String>,
}

pub(super) fn resolve(
    source: &Source,
    raw: ShortOr<RawSuite>,
    formats: &[&Choice],
) -> Result<Suite, InputError> {
    let raw = match raw {
        ShortOr::Short(path) => RawSuite { path: Some(path.into()), ..RawSuite::default() },
        ShortOr::Full(raw) => raw,
    };
    let format = raw.format.unwrap_or_else(|| "runner".to_owned());
    SUITE.check((source, "suite"), &format, formats)?;
    // A format that has versions brings its own tasks.
    let git = match formats.iter().any(|it| it.name == format && it.has_key("version")) {
        true if raw.path.is_some() || raw.git.is_some() || raw.rev.is_some() => {
            let message = format!("`format: {format}` takes no `path`, `git` or `rev`");
            return Err(source.error("suite", message).help("choose its tasks with `version`"));
        }
        true => None,
        false => git_source(source, "suite", (raw.git, raw.rev), &raw.path)?,
    };
    Ok(Suite {
        format: SuiteFormat::Plain(format),
        git,
        path: raw.path.unwrap_or_default(),
        left_out: Default::default(),
        dataset: None,
    })
}

/// Of the suite or the repository under `key`.
pub fn git_source(
    source: &Source,
    key: &str,
    given: (Option<String>, Option<String>),
    path: &Option<PathBuf>,
) -> Result<Option<GitSource>, InputError> {
    let what = if key == "suite" { "suite" } else { "repository" };
    match (given, path) {
        ((Some(url), Some(rev)), _) => Ok(Some(GitSource::new(url, rev))),
        ((None, None), Some(_)) => Ok(None),
        _ => Err(source.error(key, format!("a {what} needs `path`, or `git` together with `rev`"))),
    }
}
