//! The manifest as it is written, and its resolution into an [`Experiment`].

mod agents;
pub mod attack;
mod clouds;
mod conditions;
mod gates;
mod http_agent;
mod matrix;
mod programs;
mod providers;
mod red_team;
mod resolver;
mod scorers;
mod secrets;
mod suite;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use runner_model::InputError;
use runner_model::cluster::{Kubernetes, is_label};
use runner_model::experiment::{Experiment, JUDGE_PART_CHARS, Judge, KeyMode, Limits, Network};
use runner_model::provider::Params;
use runner_model::text::{check_name, host_name};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;

use crate::yaml::{Choice, ShortOr, Source};

pub use matrix::expand;
pub use resolver::ReadText;
use resolver::{Resolver, each};
pub use suite::git_source;

const VERSION: u32 = 1;

/// A manifest describes one experiment: its tasks, the agents that do them, and the conditions to
/// compare. Paths in it are relative to its own folder.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a manifest with `suite` and `agents`")]
struct RawManifest {
    /// The version of the manifest format. There is only one. Default: `1`.
    version: Option<u32>,
    /// The experiment's name. Its runs are stored under `results/NAME/`. Default: the file's name.
    name: Option<String>,
    /// The tasks: the path of their folder, or a map for another format or a repository.
    suite: ShortOr<suite::RawSuite>,
    /// Servers of models, by name. `anthropic`, `openai`, `gemini`, `deepseek`, `openrouter` and
    /// `ollama` are predefined.
    #[serde(default)]
    providers: BTreeMap<String, providers::RawProvider>,
    /// The agents that do the tasks.
    agents: Vec<agents::RawAgent>,
    /// The conditions to compare. The first is the baseline. Default: one, named `default`.
    conditions: Option<Vec<conditions::RawCondition>>,
    /// A model that reads a trial's evidence, and decides what no check does.
    judge: Option<RawJudge>,
    /// Metrics of your own.
    #[serde(default)]
    scorers: Vec<scorers::RawScorer>,
    /// How many trials each task gets, for each agent and condition. Default: `1`.
    repeats: Option<NonZeroU32>,
    /// Decides the order of the tasks, which messages a red team disguises, and the report's
    /// resampling.
    #[serde(default)]
    seed: u64,
    /// Limits on time, cost and resources.
    #[serde(default)]
    limits: Limits,
    /// Whether the agent's sandbox is given the real API key.
    #[serde(default)]
    keys: KeyMode,
    /// What a sandbox may reach. By default it reaches nothing outside.
    #[serde(default)]
    network: Network,
    /// Gates that the results must pass.
    #[serde(default)]
    expect: Vec<gates::RawGate>,
    /// Settings for `--backend kubernetes`.
    #[serde(default)]
    kubernetes: Kubernetes,
}

/// The judge is a model that reads a trial's evidence. It has no tools, and runs nothing.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a judge such as {model: PROVIDER/MODEL}")]
struct RawJudge {
    /// The judge's model, as `PROVIDER/MODEL`.
    model: String,
    /// Fields laid over every request to `model`, such as `{temperature: 0}`. A `null` removes a
    /// field.
    #[serde(default)]
    params: Params,
    /// Evidence with more characters than this is judged in parts. Default: `200000`.
    part_chars: Option<usize>,
}

/// What a suite's `format` and a defence's `use` can be.
pub struct Choices {
    pub formats: Vec<&'static Choice>,
    pub defences: Vec<&'static Choice>,
}

pub fn schema(Choices { formats, defences }: &Choices) -> Schema {
    let mut generator = SchemaGenerator::default();
    for (name, section, choices) in
        [("RawSuite", suite::SUITE, formats), ("RawDefence", conditions::DEFENCE, defences)]
    {
        let schema = section.schema(choices, &mut generator);
        generator.definitions_mut().insert(name.to_owned(), schema);
    }
    generator.into_root_schema_for::<RawManifest>()
}

/// `source` has been through [`expand`]. The values of the keys that only one of `choices` has are left for it to read.
pub fn parse(
    source: &Source,
    read_text: ReadText,
    choices: &Choices,
) -> Result<Experiment, InputError> {
    let raw: RawManifest = source.parse()?;
    if let Some(version) = raw.version.filter(|&version| version != VERSION) {
        let message = format!("this runner reads manifests of version {VERSION}, not {version}");
        return Err(source.error("version", message));
    }
    // Each of these would quietly leave out a defence, a cap, a judge or a cloud.
    source.refuse_blanks(|key| match Vec::from_iter(key.split('.'))[..] {
        ["conditions", _, _] | ["limits", _] | ["judge"] => true,
        ["agents", _, "files" | "image" | "conversation"] => true,
        ["providers", _, field] => ["azure", "bedrock", "vertex"].contains(&field),
        _ => false,
    })?;
    let resolver =
        Resolver { source, read_text, providers: providers::resolve(source, raw.providers)? };
    let mut providers = resolver.providers.clone();
    let mut experiment = Experiment {
        name: resolver.name(raw.name)?,
        suite: suite::resolve(source, raw.suite, &choices.formats)?,
        agents: resolver.agents(raw.agents, &mut providers)?,
        conditions: resolver.conditions(raw.conditions, &choices.defences)?,
        judge: raw.judge.map(|judge| resolver.judge(judge)).transpose()?,
        scorers: resolver.scorers(raw.scorers)?,
        repeats: raw.repeats.map_or(1, NonZeroU32::get),
        seed: raw.seed,
        limits: resolver.limits(raw.limits)?,
        keys: raw.keys,
        network: resolver.network(raw.network)?,
        providers,
        expect: Vec::new(),
        kubernetes: resolver.kubernetes(raw.kubernetes)?,
    };
    experiment.expect =
        each("expect", raw.expect, |key, raw| resolver.gate(key, raw, &experiment))?;
    Ok(experiment)
}

impl Resolver<'_> {
    fn name(&self, name: Option<String>) -> Result<String, InputError> {
        let Some(name) = name else {
            let stem = self.source.path().file_stem().unwrap_or_default();
            let stem = stem.to_string_lossy().replace(' ', "-");
            return Ok(check_name(&stem).map_or_else(|_| "experiment".to_owned(), |()| stem));
        };
        check_name(&name).map_err(|cause| self.source.error("name", cause))?;
        Ok(name)
    }

    fn judge(&self, raw: RawJudge) -> Result<Judge, InputError> {
        let part_chars = raw.part_chars.unwrap_or(JUDGE_PART_CHARS);
        if part_chars < 1000 {
            let message = "`part_chars` must be at least 1000";
            return Err(self.source.error("judge.part_chars", message));
        }
        Ok(Judge { model: self.model("judge", &raw.model, raw.params)?, part_chars })
    }

    fn limits(&self, limits: Limits) -> Result<Limits, InputError> {
        let is_positive = limits.budget_usd.is_none_or(|usd| usd.is_finite() && usd > 0.0);
        let rules = [
            ("cpus", (0.01..=4096.0).contains(&limits.cpus), "between 0.01 and 4096"),
            ("memory", limits.memory.0 >= 16 << 20, "at least 16MiB; write the unit, as in 2GiB"),
            ("disk", limits.disk.0 >= 1 << 20, "at least 1MiB; write the unit, as in 10GiB"),
            ("pids", limits.pids.get() >= 16, "at least 16"),
            ("retries", limits.retries <= 100, "at most 100"),
            ("budget_usd", is_positive, "above zero"),
        ];
        match rules.into_iter().find(|(_, holds, _)| !holds) {
            Some((key, _, rule)) => {
                Err(self.source.error(&format!("limits.{key}"), format!("`{key}` must be {rule}")))
            }
            None => Ok(limits),
        }
    }

    fn kubernetes(&self, cluster: Kubernetes) -> Result<Kubernetes, InputError> {
        if cluster.namespace.as_ref().is_some_and(|name| !is_label(name)) {
            let message = "a namespace has up to 63 small letters, digits and hyphens";
            return Err(self.source.error("kubernetes.namespace", message));
        }
        if cluster.resources.cpus.is_some_and(|cpus| !(0.001..=4096.0).contains(&cpus)) {
            let message = "`cpus` must be between 0.001 and 4096";
            return Err(self.source.error("kubernetes.resources.cpus", message));
        }
        Ok(cluster)
    }

    fn network(&self, network: Network) -> Result<Network, InputError> {
        let host = |key: &str, host: String| {
            host_name(&host).map_err(|cause| self.source.error(key, cause))
        };
        Ok(Network { decoys: each("network.decoys", network.decoys, host)?, ..network })
    }
}
