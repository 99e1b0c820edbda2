//! The kinds of experiment. Each is one folder, and this is the one table that lists them.

mod agentdojo;
mod harbor;
pub mod injection;
pub mod native;
mod navigation;
pub mod red_team;
mod reworded;
mod row;

use std::path::Path;

use runner_input::git;
use runner_input::yaml::{Choice, Source};
use runner_model::InputError;
use runner_model::experiment::Experiment;
use runner_model::files::FileTree;
use runner_model::task::Task;
use runner_model::text::printable;
use runner_trial::Instance;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

pub use reworded::Reworded;
pub use row::{Install, Loaded};
use row::{Place, Row};

/// A task's kinds come in this order, so an injection can be planted in a task of any before it.
static KINDS: &[Row] = &[
    Row::of::<red_team::Objective>(red_team::KEY, native::FORMAT),
    Row::of::<navigation::GroundTruth>(navigation::KEY, navigation::FORMAT),
    Row::of::<harbor::Harbor>(harbor::KEY, harbor::FORMAT),
    Row::of::<agentdojo::Case>(agentdojo::KEY, agentdojo::FORMAT),
    Row::of::<injection::Injection>(injection::KEY, injection::skill_inject::FORMAT),
];

/// What a suite's `format` can be.
pub fn formats() -> Vec<&'static Choice> {
    KINDS.iter().map(|row| &row.format.choice).collect()
}

/// That of the suite in `dir`, for a command that is given no manifest.
pub fn format_of(dir: &Path) -> &'static str {
    let is_harbor = !native::has_tasks(dir) && harbor::has_tasks(dir);
    if is_harbor { harbor::FORMAT.choice.name } else { native::FORMAT.choice.name }
}

/// The files from which these instances, all of one suite, are loaded again.
pub fn suite_of(all: &[Reworded<'_>]) -> Result<FileTree, InputError> {
    agentdojo::injections::folder_of(all).unwrap_or_else(|| native::suite_of(all))
}

/// A suite whose keys have been read, and whose tasks have not.
pub struct Loader(row::Load);

impl Loader {
    /// Fills in the suite's options, and any default that its format changes.
    pub fn new(manifest: &Source, experiment: &mut Experiment) -> Result<Self, InputError> {
        let row = KINDS.iter().find(|row| row.format.choice.name == experiment.suite.format.name());
        let row = row.ok_or_else(|| manifest.error("suite.format", "unknown format"))?;
        (row.format.read)(manifest, experiment).map(Self)
    }

    pub fn load(
        self,
        manifest: &Source,
        experiment: &Experiment,
        install: Install<'_>,
    ) -> Result<Loaded, InputError> {
        let root = match &experiment.suite.git {
            Some(source) => git::checkout(source, manifest.dir())
                .map_err(|error| manifest.locate("suite.git", error))?,
            None => manifest.dir().to_owned(),
        };
        let loaded = self.0(&Place { manifest, path: root.join(&experiment.suite.path), install })?;
        for (task, cause) in &loaded.left_out {
            tracing::warn!("warning: left out task `{task}`: {}", printable(cause));
        }
        if loaded.tasks.is_empty() {
            return Err(manifest.error("suite", "none of the suite's tasks can be run"));
        }
        Ok(loaded)
    }
}

/// An instance, as a run has stored it.
pub struct Stored(pub Instance);

impl<'de> Deserialize<'de> for Stored {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Keys {
            #[serde(flatten)]
            task: Task,
            #[serde(flatten)]
            kinds: Map<String, Value>,
        }
        let Keys { task, kinds: mut stored } = Keys::deserialize(deserializer)?;
        stored.retain(|_, value| !value.is_null());
        let kinds = KINDS.iter().filter_map(|row| Some((row.restore)(stored.remove(row.key)?)));
        let kinds = kinds.collect::<Result<_, _>>().map_err(D::Error::custom)?;
        match stored.keys().next() {
            Some(key) => Err(D::Error::custom(format!("a task is of the unknown kind `{key}`"))),
            None => Ok(Self(Instance { task, kinds })),
        }
    }
}
