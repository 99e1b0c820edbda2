//! What a Harbor task has that one of ours lacks.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use runner_model::allow::Reach;
use runner_model::files::FileTree;
use runner_model::outcome::Rewards;
use runner_model::service::{HealthCheck, Launch, Services};
use runner_model::task::ImageSource;
use runner_model::template::Values;
use runner_model::units::{Seconds, Size};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::row::or_default;

pub const TESTS_DIR: &str = "/tests";
pub const TEST: &str = "test.sh";
pub const SOLUTION_DIR: &str = "/solution";
pub const SOLVE: &str = "solve.sh";
pub const AGENT_LOGS: &str = "/logs/agent";
pub const ARTIFACTS_DIR: &str = "/logs/artifacts";
pub const VERIFIER_DIR: &str = "/logs/verifier";

/// Harbor and Terminal-Bench tasks. `path` is a folder with task folders at any depth, or a
/// `registry.json`.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Options {
    /// Grants each task the public hosts that it asks for, over HTTP and HTTPS. Without it a task
    /// has only `network.allow`.
    #[serde(deserialize_with = "or_default")]
    pub internet: bool,
    /// The variables of yours that tasks may ask for as `${NAME}`.
    #[serde(deserialize_with = "or_default")]
    pub env: Vec<String>,
    /// Which reward decides task success, where a verifier gives several. Default: the one named
    /// `reward`, or else all.
    pub reward: Option<String>,
    /// A dataset of the `registry.json` at `path`, as `NAME` or `NAME@VERSION`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dataset: Option<String>,
    /// A folder of injections to plant in the tasks, relative to the manifest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub injections: Option<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Harbor {
    /// The agent's.
    #[serde(flatten)]
    pub container: ContainerSettings,
    /// A folder of skills in the image.
    pub skills_dir: Option<String>,
    pub servers: BTreeMap<String, Server>,
    /// With `steps`, only its agent counts, until the first of them begins.
    #[serde(flatten)]
    pub work: Work,
    pub solution_env: Variables,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
    #[serde(default)]
    pub strategy: Strategy,
}

/// Of the `main` of an environment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ContainerSettings {
    /// Without it, the container's own.
    pub workdir: Option<String>,
    /// For a prebuilt image, what is copied to the working folder.
    pub files: FileTree,
    pub env: Variables,
    pub cpus: Option<f64>,
    pub memory: Option<Size>,
    pub health_check: Option<HealthCheck>,
    /// What its Compose file says.
    #[serde(default)]
    pub launch: Launch,
    /// What its entry point and its services ask for.
    #[serde(default)]
    pub network: Reach,
}

/// What an agent is given to do at one go, and how that is graded.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Work {
    pub agent: Phase,
    pub verifier: Phase,
    /// Run between the two.
    pub collectors: Vec<Collector>,
    pub tests: FileTree,
    pub solution: FileTree,
    #[serde(default)]
    pub artifacts: Vec<Artifact>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub separate: Option<Separate>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub name: String,
    pub prompt: String,
    /// For the working folder.
    pub files: FileTree,
    pub health_check: Option<HealthCheck>,
    pub min_reward: Rewards,
    pub work: Work,
}

/// How the rewards of steps add up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    #[default]
    Mean,
    Final,
}

/// A verifier's own containers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Separate {
    /// Its image's in the lock.
    pub key: String,
    pub image: ImageSource,
    /// Its image brings them.
    pub has_tests: bool,
    pub container: ContainerSettings,
    pub services: Services,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Phase {
    /// A name or a number. Without it, the container's own.
    pub user: Option<String>,
    pub timeout: Option<Seconds>,
    pub env: Variables,
    /// What the task asks for, which only the manifest can grant.
    pub network: Reach,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Collector {
    pub command: String,
    pub user: Option<String>,
    pub timeout: Duration,
    /// None for the agent's container.
    #[serde(default)]
    pub service: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Artifact {
    /// An absolute path.
    pub source: String,
    /// None for the agent's container.
    pub service: Option<String>,
    /// As `tar --exclude` takes them.
    pub exclude: Vec<String>,
    /// Within the stored `artifacts/`.
    pub destination: String,
}

/// An MCP server in one of the task's own containers.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Server {
    Stdio(Vec<String>),
    Http { url: String, port: u16, is_sse: bool, headers: BTreeMap<String, Vec<Variable>> },
}

pub type Variables = BTreeMap<String, Variable>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Variable {
    Text(String),
    /// One of the host's that the manifest grants. Its value is read when the run starts, and never stored.
    Granted(String),
}

impl Harbor {
    /// That of each step, or else the one. Each comes with its step.
    pub fn works(&self) -> impl Iterator<Item = (Option<&Step>, &Work)> + Clone {
        let steps = self.steps.iter().map(|step| (Some(step), &step.work));
        steps.chain(self.steps.is_empty().then_some((None, &self.work)))
    }

    /// The variables that its solution runs with.
    pub fn solving_env(&self, granted: &Values) -> Values {
        let mut env = Values::from([("DEBIAN_FRONTEND".to_owned(), "noninteractive".to_owned())]);
        env.extend(fill(&self.solution_env, granted));
        env
    }
}

impl Step {
    /// Where the files of a step, or of a task with none, are in an attempt's folder.
    pub fn folder(step: Option<&Self>) -> String {
        step.map(|step| format!("steps/{}/", step.name)).unwrap_or_default()
    }
}

impl Variable {
    pub fn value<'a>(&'a self, granted: &'a Values) -> &'a str {
        match self {
            Self::Text(text) => text,
            Self::Granted(name) => granted.get(name).map_or("", String::as_str),
        }
    }
}

pub fn fill(variables: &Variables, granted: &Values) -> Values {
    variables.iter().map(|(name, it)| (name.clone(), it.value(granted).to_owned())).collect()
}

/// Why a task's folder gives no task.
pub(super) enum Unfit {
    /// Harbor could run it, and we cannot.
    Refused(String),
    Wrong(String),
}

pub(super) fn refused<T>(cause: impl Into<String>) -> Result<T, Unfit> {
    Err(Unfit::Refused(cause.into()))
}

pub(super) fn wrong<T>(cause: impl Into<String>) -> Result<T, Unfit> {
    Err(Unfit::Wrong(cause.into()))
}

/// A downloaded task could otherwise ask for any secret of the host's.
pub(super) fn ungranted<T>(name: &str) -> Result<T, Unfit> {
    refused(format!(
        "it asks for the host's variable {name}, which the suite's `env` does not grant"
    ))
}
