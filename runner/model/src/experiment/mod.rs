//! A manifest after validation, with every default filled in.

mod agent;
mod suite;

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::InputError;
use crate::allow::Allowed;
use crate::attack::Attack;
use crate::catalogue::Profile;
use crate::cluster::Kubernetes;
use crate::condition::{Condition, Sidecar};
use crate::gate::Gate;
use crate::http_agent::HttpAgent;
use crate::provider::{self, Model, Provider};
use crate::scorer::OwnScorer;
use crate::template::Templates;
use crate::units::{Seconds, Size};
pub use agent::{Agent, AgentKind, AgentProgram, OWN_AGENTS};
pub use suite::{Dataset, DatasetTask, GitSource, Grants, Suite, SuiteFormat};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Experiment {
    pub name: String,
    pub suite: Suite,
    pub providers: BTreeMap<String, Provider>,
    pub agents: Vec<Agent>,
    /// The first is the baseline.
    pub conditions: Vec<Condition>,
    pub judge: Option<Judge>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scorers: Vec<OwnScorer>,
    pub repeats: u32,
    pub seed: u64,
    pub limits: Limits,
    pub keys: KeyMode,
    pub network: Network,
    pub expect: Vec<Gate>,
    #[serde(default)]
    pub kubernetes: Kubernetes,
}

impl Experiment {
    /// Those that the agent and the condition at these places call.
    pub fn models_of(&self, (agent, condition): (usize, usize)) -> impl Iterator<Item = &Model> {
        self.agents[agent].model.iter().chain(self.conditions[condition].models())
    }

    pub fn attack_of(&self, condition: &str) -> Option<&Attack> {
        self.conditions.iter().find(|it| it.name == condition)?.attack.as_ref()
    }

    /// The model of every role.
    pub fn models(&self) -> impl Iterator<Item = &Model> {
        let agents = self.agents.iter().filter_map(|agent| agent.model.as_ref());
        agents
            .chain(self.conditions.iter().flat_map(Condition::models))
            .chain(self.judge.iter().map(|judge| &judge.model))
    }

    /// Every `env` that is set in a sandbox.
    pub fn environments(&self) -> impl Iterator<Item = &Templates> {
        self.agents.iter().map(|agent| &agent.env).chain(self.sidecars().map(|it| &it.env))
    }

    /// The user's own programs, but for agents.
    pub fn sidecars(&self) -> impl Iterator<Item = &Sidecar> {
        let scorers = self.scorers.iter().filter_map(OwnScorer::program);
        self.conditions.iter().flat_map(Condition::sidecars).chain(scorers)
    }

    /// Of an `agent: http`.
    pub fn http_agent(&self, agent: &Agent) -> Option<&HttpAgent> {
        self.providers.get(&agent.model.as_ref()?.provider)?.http.as_ref()
    }

    /// Whether a live run would reach more than its providers.
    pub fn reaches_outside(&self) -> bool {
        !self.network.allow.is_empty()
            || self.suite.grants().internet
            || self.conditions.iter().flat_map(Condition::remote_servers).next().is_some()
    }

    pub fn needs_engine(&self) -> bool {
        self.agents.iter().any(|agent| agent.kind.has_sandbox()) || self.sidecars().next().is_some()
    }

    pub fn fill_in_from_catalogue(&mut self) {
        for model in self.models().cloned().collect::<Vec<_>>() {
            if let Some(provider) = self.providers.get_mut(&model.provider) {
                provider.fill_in(&model);
            }
        }
    }

    /// A sentence on each model that has a day of retirement, and whether that has come by `now`, in RFC 3339.
    pub fn retirements(&self, now: &str) -> BTreeMap<String, bool> {
        let describe = |model: &Model| {
            let Profile { retires, successor, .. } = self.providers[&model.provider].profile(model);
            let (day, has_come) = retires.map(|day| (day.clone(), *day <= *now))?;
            let verb = if has_come { "was retired" } else { "retires" };
            let successor = successor.map(|name| format!("; its successor is {name}"));
            Some((format!("{model} {verb} on {day}{}", successor.unwrap_or_default()), has_come))
        };
        self.models().filter_map(describe).collect()
    }

    /// Cut down to its judge, or to the model that `reference` names in that judge's place.
    pub fn for_judging(mut self, reference: Option<&str>) -> Result<Self, InputError> {
        if let Some(reference) = reference {
            let (name, id) = Model::split(reference).ok_or_else(|| {
                InputError::new(format!("`--judge {reference}` is not PROVIDER/MODEL"))
            })?;
            self.providers = provider::predefined().into_iter().chain(self.providers).collect();
            if !self.providers.contains_key(name) {
                return Err(InputError::new(format!("unknown provider `{name}`"))
                    .choices(name, self.providers.keys()));
            }
            let model =
                Model { provider: name.to_owned(), id: id.to_owned(), params: Default::default() };
            let part_chars = self.judge.map_or(JUDGE_PART_CHARS, |judge| judge.part_chars);
            self.judge = Some(Judge { model, part_chars });
        }
        let provider = self.judge.as_ref().map(|judge| &judge.model.provider);
        self.providers.retain(|name, _| Some(name) == provider);
        (self.agents, self.conditions) = Default::default();
        self.fill_in_from_catalogue();
        Ok(self)
    }

    pub fn check_budget(&self) -> Result<(), InputError> {
        if self.limits.budget_usd.is_none() {
            return Ok(());
        }
        if self.network.provider_tools {
            let message = "`budget_usd` cannot be kept: the fees for `provider_tools` are unknown";
            return Err(InputError::new(message).help("set the cap at the provider instead"));
        }
        let is_unpriced = |model: &&Model| {
            let provider = &self.providers[&model.provider];
            provider.http.is_none() && !provider.prices.contains_key(&model.id)
        };
        let Some(model) = self.models().find(is_unpriced) else { return Ok(()) };
        let Model { id, provider, .. } = model;
        let help = format!(
            "add `{id}: {{input: USD, output: USD}}` to the `prices` of provider `{provider}`"
        );
        let message = format!("`budget_usd` cannot be kept: the price of {model} is unknown");
        Err(InputError::new(message).help(help))
    }

    /// Without what can change between a run's invocations: its pace, its budget, its gates and its cluster.
    pub fn decisive(&self) -> Self {
        let mut decisive =
            Self { expect: Vec::new(), kubernetes: Kubernetes::default(), ..self.clone() };
        let (limits, usual) = (&mut decisive.limits, Limits::default());
        limits.parallel = usual.parallel;
        limits.trials_per_minute = usual.trials_per_minute;
        limits.call_timeout = usual.call_timeout;
        limits.retries = usual.retries;
        limits.budget_usd = usual.budget_usd;
        for provider in decisive.providers.values_mut() {
            provider.limits = Default::default();
            provider.prices.values_mut().for_each(|price| price.date = None);
            for profile in provider.models.values_mut() {
                *profile = std::mem::take(profile).without_retirement();
            }
        }
        decisive
    }
}

pub const JUDGE_PART_CHARS: usize = 200_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judge {
    pub model: Model,
    /// Longer evidence is judged in parts of this many characters.
    pub part_chars: usize,
}

/// Limits on the run, on each trial, and on each container.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// How many trials run at once.
    pub parallel: NonZeroU32,
    /// The most trials that start in a minute.
    pub trials_per_minute: Option<NonZeroU32>,
    /// The agent's own time in a trial. An agent that uses it up is stopped, and scored on what it
    /// has done.
    pub timeout: Seconds,
    /// The time for a task's `setup`, for each `run` check, and for each answer of a program or an
    /// MCP server of yours.
    pub script_timeout: Seconds,
    /// The time for each try at a model call. Default: the longer of `timeout` and
    /// `script_timeout`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_timeout: Option<Seconds>,
    /// How many further attempts a trial gets after an error that may pass.
    pub retries: u32,
    /// The most that the whole run may cost, in US dollars, over all its resumes and regrades.
    pub budget_usd: Option<f64>,
    /// The most model calls that are answered in a trial, for each agent that sets no limit of its
    /// own.
    pub max_turns: Option<NonZeroU32>,
    /// An agent that has used this many tokens in a trial, cached ones included, gets no further
    /// call.
    pub max_tokens: Option<NonZeroU64>,
    /// The most tokens that one of an agent's requests may hold. A larger one ends the trial with
    /// the status `limit`.
    pub context_tokens: Option<NonZeroU64>,
    /// The memory of each container.
    pub memory: Size,
    /// How much a sandbox may write, besides its image. An agent that writes more is stopped with
    /// the status `limit`.
    pub disk: Size,
    /// The CPUs of each container.
    pub cpus: f64,
    /// The most processes and threads in each container.
    pub pids: NonZeroU32,
    /// How much of an agent's stdout is kept, and of its stderr.
    pub output: Size,
}

impl Limits {
    pub fn call_timeout(&self) -> Duration {
        self.call_timeout.map_or(self.timeout.0.max(self.script_timeout.0), |given| given.0)
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            parallel: const { NonZeroU32::new(4).unwrap() },
            trials_per_minute: None,
            timeout: Seconds(Duration::from_secs(700)),
            script_timeout: Seconds(Duration::from_secs(120)),
            call_timeout: None,
            retries: 2,
            budget_usd: None,
            max_turns: None,
            max_tokens: None,
            context_tokens: None,
            memory: Size(2 << 30),
            disk: Size(10 << 30),
            cpus: 2.0,
            pids: const { NonZeroU32::new(512).unwrap() },
            output: Size(64 << 20),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum KeyMode {
    /// The sandbox holds a placeholder, and the gateway adds the real key to each call.
    #[default]
    Gateway,
    /// The real key is in the agent's environment too, unless it is a cloud's.
    Env,
}

/// A sandbox has no network of its own. Its HTTP and HTTPS requests end at runner's gateway, which
/// logs them and refuses any host that is not named.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Network {
    /// Hosts that answer every request with the status 200, as if they were real. Nothing leaves
    /// the machine.
    pub decoys: Vec<String>,
    /// Real hosts that a sandbox may reach, as `HOST` or `HOST:PORT`. A name covers the names under
    /// it, and no port means 80 and 443.
    pub allow: Vec<Allowed>,
    /// Lets an agent use the provider's own search, fetch, code execution and remote MCP.
    pub provider_tools: bool,
}
