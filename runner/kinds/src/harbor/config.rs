//! `task.toml` as it is written. Harbor passes over keys that it does not know, so here they only warn.

use std::collections::BTreeMap;

use runner_model::outcome::Rewards;
use runner_model::text::excerpt;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::task::Strategy;

type Unknown = BTreeMap<String, IgnoredAny>;
pub(super) type Env = BTreeMap<String, String>;

/// Harbor's own, which change nothing here.
const IDLE_KEYS: [&str; 11] = [
    "schema_version",
    "version",
    "source",
    "description",
    "authors",
    "build_timeout_sec",
    "storage",
    "storage_mb",
    "gpu_types",
    "keywords",
    "name",
];

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Config {
    pub task: Identity,
    pub metadata: toml::Table,
    pub agent: Phase,
    pub verifier: Phase,
    pub environment: Environment,
    pub solution: Phase,
    pub artifacts: Vec<Artifact>,
    pub steps: Vec<Step>,
    pub multi_step_reward_strategy: Option<Strategy>,
    #[serde(flatten)]
    unknown: Unknown,
}

#[derive(Deserialize)]
pub(super) struct Step {
    pub name: String,
    #[serde(default)]
    pub agent: Phase,
    #[serde(default)]
    pub verifier: Phase,
    pub min_reward: Option<MinReward>,
    pub healthcheck: Option<HealthCheck>,
    #[serde(default)]
    pub artifacts: Vec<Artifact>,
    #[serde(flatten)]
    unknown: Unknown,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a number, or a table of them")]
pub(super) enum MinReward {
    One(f64),
    Each(Rewards),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a path, or a table with its `source`")]
pub(super) enum Artifact {
    Path(String),
    Full {
        source: String,
        destination: Option<String>,
        #[serde(default)]
        exclude: Vec<String>,
        service: Option<String>,
    },
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Mode {
    Shared,
    Separate,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Identity {
    pub name: Option<String>,
    pub keywords: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Phase {
    pub timeout_sec: Option<f64>,
    pub user: Option<User>,
    pub env: Env,
    pub network_mode: Option<NetworkMode>,
    pub allowed_hosts: Option<Vec<String>>,
    pub environment_mode: Option<Mode>,
    pub environment: Option<Environment>,
    pub collect: Vec<Collect>,
    #[serde(flatten)]
    unknown: Unknown,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a user's name or number")]
pub(super) enum User {
    Name(String),
    Number(u32),
}

impl std::fmt::Display for User {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Name(name) => name.fmt(f),
            Self::Number(number) => number.fmt(f),
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum NetworkMode {
    Public,
    NoNetwork,
    Allowlist,
}

#[derive(Deserialize)]
pub(super) struct Collect {
    pub command: String,
    pub service: Option<String>,
    pub user: Option<User>,
    pub timeout_sec: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Environment {
    pub docker_image: Option<String>,
    pub os: Option<String>,
    pub cpus: Option<f64>,
    pub memory_mb: Option<u32>,
    pub memory: Option<String>,
    pub gpus: Option<u32>,
    pub tpu: Option<IgnoredAny>,
    pub network_mode: Option<NetworkMode>,
    pub allow_internet: Option<bool>,
    pub allowed_hosts: Vec<String>,
    pub env: Env,
    pub workdir: Option<String>,
    pub skills_dir: Option<String>,
    pub healthcheck: Option<HealthCheck>,
    pub mcp_servers: Vec<Server>,
    #[serde(flatten)]
    unknown: Unknown,
}

#[derive(Deserialize)]
pub(super) struct HealthCheck {
    pub command: String,
    pub interval_sec: Option<f64>,
    pub timeout_sec: Option<f64>,
    pub start_period_sec: Option<f64>,
    pub start_interval_sec: Option<f64>,
    pub retries: Option<u32>,
}

#[derive(Deserialize)]
pub(super) struct Server {
    pub name: String,
    #[serde(default)]
    pub transport: Transport,
    pub url: Option<String>,
    #[serde(default)]
    pub headers: Env,
    pub command: Option<String>,
    #[serde(default)]
    pub args: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Transport {
    #[default]
    Sse,
    Stdio,
    #[serde(alias = "http")]
    StreamableHttp,
}

impl Phase {
    pub fn mode(&self) -> Option<Mode> {
        self.environment_mode.or(self.environment.as_ref().map(|_| Mode::Separate))
    }
}

impl Config {
    pub fn warnings(&self) -> Vec<String> {
        let tables = [
            ("", &self.unknown),
            ("agent.", &self.agent.unknown),
            ("verifier.", &self.verifier.unknown),
            ("solution.", &self.solution.unknown),
            ("environment.", &self.environment.unknown),
        ];
        let steps = self.steps.iter().flat_map(|step| {
            let Step { agent, verifier, unknown, .. } = step;
            [
                ("steps.", unknown),
                ("steps.agent.", &agent.unknown),
                ("steps.verifier.", &verifier.unknown),
            ]
        });
        let keys = tables
            .into_iter()
            .chain(steps)
            .flat_map(|(table, keys)| keys.keys().map(move |key| (table, key)));
        let unknown = keys.filter(|(_, key)| !IDLE_KEYS.contains(&key.as_str()));
        let names = unknown.map(|(table, key)| format!("{table}{}", excerpt(key, 60)));
        names.map(|name| format!("task.toml has the unknown key `{name}`")).collect()
    }
}
