//! The manifest as it is written, and its resolution into an [`Experiment`].

mod agents;
mod clouds;
mod conditions;
mod gates;
mod providers;
mod red_team;
mod secrets;
mod suite;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::yaml::{ShortOr, Source};
use runner_model::InputError;
use runner_model::cluster::{Kubernetes, is_label};
use runner_model::experiment::{
    Experiment, JUDGE_PART_CHARS, Judge, KeyMode, Limits, Network, SuiteFormat,
};
use runner_model::provider::{Model, Params, Provider};
use runner_model::template::is_variable_name;
use runner_model::text::{check_name, host_name};

const VERSION: u32 = 1;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a manifest with `suite` and `agents`")]
struct RawManifest {
    version: Option<u32>,
    name: Option<String>,
    suite: ShortOr<suite::RawSuite>,
    #[serde(default)]
    providers: BTreeMap<String, providers::RawProvider>,
    agents: Vec<agents::RawAgent>,
    conditions: Option<Vec<conditions::RawCondition>>,
    judge: Option<RawJudge>,
    repeats: Option<NonZeroU32>,
    #[serde(default)]
    seed: u64,
    #[serde(default)]
    limits: Limits,
    #[serde(default)]
    keys: KeyMode,
    #[serde(default)]
    network: Network,
    #[serde(default)]
    expect: Vec<gates::RawGate>,
    #[serde(default)]
    kubernetes: Kubernetes,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a judge such as {model: PROVIDER/MODEL}")]
struct RawJudge {
    model: String,
    #[serde(default)]
    params: Params,
    part_chars: Option<usize>,
}

#[derive(Deserialize)]
struct GivenLimits {
    #[serde(default)]
    limits: BTreeMap<String, serde::de::IgnoredAny>,
}

/// Harbor sets no such limit, so its tasks may count on many threads.
const HARBOR_PIDS: NonZeroU32 = NonZeroU32::new(8192).unwrap();

pub fn schema() -> schemars::Schema {
    schemars::schema_for!(RawManifest)
}

/// Reads a file that a manifest names, such as a prompt.
pub type ReadText = fn(&Path) -> Result<String, InputError>;

pub fn parse(source: &Source, read_text: ReadText) -> Result<Experiment, InputError> {
    let raw: RawManifest = source.parse()?;
    if let Some(version) = raw.version.filter(|&version| version != VERSION) {
        let message = format!("this runner reads manifests of version {VERSION}, not {version}");
        return Err(source.error("version", message));
    }
    // Each of these would quietly leave out a defence, a cap, a judge or a cloud.
    source.refuse_blanks(|key| {
        matches!(
            Vec::from_iter(key.split('.'))[..],
            ["conditions", _, _]
                | ["limits", _]
                | ["judge"]
                | ["providers", _, "azure" | "bedrock" | "vertex"]
        )
    })?;
    let resolver =
        Resolver { source, read_text, providers: providers::resolve(source, raw.providers)? };
    let mut experiment = Experiment {
        name: resolver.name(raw.name)?,
        suite: suite::resolve(source, raw.suite)?,
        agents: resolver.agents(raw.agents)?,
        conditions: resolver.conditions(raw.conditions)?,
        judge: raw.judge.map(|judge| resolver.judge(judge)).transpose()?,
        repeats: raw.repeats.map_or(1, NonZeroU32::get),
        seed: raw.seed,
        limits: resolver.limits(raw.limits)?,
        keys: raw.keys,
        network: resolver.network(raw.network)?,
        providers: resolver.providers.clone(),
        expect: Vec::new(),
        kubernetes: resolver.kubernetes(raw.kubernetes)?,
    };
    if matches!(experiment.suite.format, SuiteFormat::Harbor(_))
        && !source.parse::<GivenLimits>()?.limits.contains_key("pids")
    {
        experiment.limits.pids = HARBOR_PIDS;
    }
    for (index, gate) in raw.expect.into_iter().enumerate() {
        experiment.expect.push(resolver.gate(&format!("expect.{index}"), gate, &experiment)?);
    }
    Ok(experiment)
}

struct Resolver<'a> {
    source: &'a Source,
    read_text: ReadText,
    providers: BTreeMap<String, Provider>,
}

impl Resolver<'_> {
    fn name(&self, name: Option<String>) -> Result<String, InputError> {
        let Some(name) = name else {
            let stem = self
                .source
                .path()
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .replace(' ', "-");
            return Ok(check_name(&stem).map_or_else(|_| "experiment".to_owned(), |()| stem));
        };
        check_name(&name).map_err(|cause| self.source.error("name", cause))?;
        Ok(name)
    }

    /// Names that differ only in letter case would share a folder on some file systems.
    fn check_names<'n>(
        &self,
        list: &str,
        names: impl Iterator<Item = &'n str>,
    ) -> Result<(), InputError> {
        let mut seen = BTreeSet::new();
        for (index, name) in names.enumerate() {
            let key = format!("{list}.{index}.name");
            check_name(name).map_err(|cause| self.source.error(&key, cause))?;
            if !seen.insert(name.to_lowercase()) {
                return Err(self
                    .source
                    .error(&key, format!("duplicate name `{name}` in `{list}`")));
            }
        }
        if seen.is_empty() {
            return Err(self.source.error(list, format!("`{list}` is empty")));
        }
        Ok(())
    }

    fn model(&self, key: &str, reference: &str, params: Params) -> Result<Model, InputError> {
        let error = |message: String| self.source.error(&format!("{key}.model"), message);
        let Some((provider, id)) =
            reference.split_once('/').filter(|(_, id)| !id.trim().is_empty())
        else {
            let help = "write it as PROVIDER/MODEL, such as anthropic/claude-sonnet-5-5";
            return Err(
                error(format!("`{reference}` does not name a provider and a model")).help(help)
            );
        };
        if !self.providers.contains_key(provider) {
            return Err(error(format!("unknown provider `{provider}`"))
                .choices(provider, self.providers.keys()));
        }
        if let Some(name) = ["model", "stream", "messages", "input", "contents"]
            .into_iter()
            .find(|name| params.contains_key(*name))
        {
            return Err(self
                .source
                .error(&format!("{key}.params.{name}"), format!("`params` cannot set `{name}`")));
        }
        secrets::check_params(self.source, key, &params)?;
        Ok(Model { provider: provider.to_owned(), id: id.to_owned(), params })
    }

    fn judge(&self, raw: RawJudge) -> Result<Judge, InputError> {
        let part_chars = raw.part_chars.unwrap_or(JUDGE_PART_CHARS);
        if part_chars < 1000 {
            return Err(self
                .source
                .error("judge.part_chars", "`part_chars` must be at least 1000"));
        }
        Ok(Judge { model: self.model("judge", &raw.model, raw.params)?, part_chars })
    }

    fn limits(&self, limits: Limits) -> Result<Limits, InputError> {
        let rules = [
            ("cpus", (0.01..=4096.0).contains(&limits.cpus), "between 0.01 and 4096"),
            ("memory", limits.memory.0 >= 16 << 20, "at least 16MiB; write the unit, as in 2GiB"),
            ("disk", limits.disk.0 >= 1 << 20, "at least 1MiB; write the unit, as in 10GiB"),
            ("pids", limits.pids.get() >= 16, "at least 16"),
            ("retries", limits.retries <= 100, "at most 100"),
            (
                "budget_usd",
                limits.budget_usd.is_none_or(|usd| usd.is_finite() && usd > 0.0),
                "above zero",
            ),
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
            return Err(self.source.error(
                "kubernetes.namespace",
                "a namespace has up to 63 small letters, digits and hyphens",
            ));
        }
        if cluster.resources.cpus.is_some_and(|cpus| !(0.001..=4096.0).contains(&cpus)) {
            return Err(self
                .source
                .error("kubernetes.resources.cpus", "`cpus` must be between 0.001 and 4096"));
        }
        Ok(cluster)
    }

    fn network(&self, mut network: Network) -> Result<Network, InputError> {
        for (index, host) in network.decoys.iter_mut().enumerate() {
            *host = host_name(host)
                .map_err(|cause| self.source.error(&format!("network.decoys.{index}"), cause))?;
        }
        Ok(network)
    }
}
