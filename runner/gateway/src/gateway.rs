//! What all the sessions of a run share: providers, quotas, the budget and the allowlist.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;
use runner_model::InputError;
use runner_model::allow::Allowed;
use runner_model::experiment::{Experiment, KeyMode};
use runner_model::outcome::{Fault, Role};
use runner_model::provider::Model;
use runner_model::template::Values;

use crate::budget::Budget;
use crate::cloud::Credential;
use crate::egress::{AllowedHosts, Authority};
use crate::ledger::Ledger;
use crate::limiter::{Limiter, Pressure};
use crate::secrets::{Exposure, PLACEHOLDER_KEY, Scrubber, Secret};
use crate::signal::Signal;
use crate::upstream::Upstream;
use crate::{traffic, transport};

pub enum Mode {
    Live(Keys),
    Simulated,
    /// Each session's recorded calls answer.
    Replay,
}

/// What the providers are sent.
#[derive(Default)]
pub struct Keys {
    /// By the provider's name.
    pub credentials: BTreeMap<String, Credential>,
    /// Of the variables in their headers.
    pub values: Values,
    /// What of those, and of the proxy's address, is secret.
    pub secrets: Vec<String>,
}

impl Keys {
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        let credentials = self.credentials.values().flat_map(Credential::secrets);
        credentials.chain(self.secrets.iter().map(String::as_str))
    }
}

/// What a run's sandboxes and tools have, besides their models.
#[derive(Default)]
pub struct Access {
    pub secrets: Vec<Secret>,
    /// Lets a simulation or a replay reach the allowed hosts and the MCP servers.
    pub live_network: bool,
}

/// Who answers model calls.
pub(crate) enum Source {
    Providers(transport::Client),
    StandIn,
    Recording,
}

pub struct Gateway {
    upstreams: BTreeMap<String, Upstream>,
    pub(crate) source: Source,
    pub(crate) ledger: Option<Ledger>,
    pub(crate) allowed_hosts: AllowedHosts,
    /// Whether allowed hosts and MCP servers are really called.
    pub(crate) reaches_outside: bool,
    key_mode: KeyMode,
    pub(crate) provider_tools: bool,
    pub(crate) call_timeout: Duration,
    /// What a trial's first call last read from the cache, by role and model. Trials begin alike.
    pub(crate) first_cache_reads: Mutex<BTreeMap<(Role, String), u64>>,
    pub(crate) budget: Option<Budget>,
    pub(crate) traffic: traffic::Logs,
    pub(crate) scrubber: Scrubber,
    pub(crate) authority: Authority,
    pub(crate) halt: Signal<Fault>,
}

impl Gateway {
    pub fn new(
        experiment: &Experiment,
        mode: Mode,
        access: &Access,
        ledger: Option<Ledger>,
    ) -> Result<Self, InputError> {
        let closed = Self::without_providers()?;
        let (keys, source) = match mode {
            Mode::Live(keys) => {
                (keys, Source::Providers(transport::Client::new().map_err(cannot_start)?))
            }
            Mode::Simulated => (Keys::default(), Source::StandIn),
            Mode::Replay => (Keys::default(), Source::Recording),
        };
        let kept = |value: &str| Secret { value: value.to_owned(), exposure: Exposure::Kept };
        let scrubber =
            Scrubber::new(keys.secrets().map(kept).chain(access.secrets.iter().cloned()));
        let upstreams = experiment.providers.iter().map(|(name, provider)| {
            let credential = keys.credentials.get(name).cloned();
            (name.clone(), Upstream::new(provider, credential, &keys.values, &scrubber))
        });
        let is_live = matches!(source, Source::Providers(_));
        let spent = ledger.as_ref().map_or(0.0, |ledger| ledger.committed_usd);
        let grants = experiment.suite.grants().internet;
        let allowed_hosts = AllowedHosts::new(&experiment.network.allow, grants);
        Ok(Self {
            upstreams: upstreams.collect(),
            reaches_outside: access.live_network || is_live,
            key_mode: experiment.keys,
            provider_tools: experiment.network.provider_tools,
            call_timeout: experiment.limits.call_timeout(),
            budget: experiment
                .limits
                .budget_usd
                .filter(|_| is_live)
                .map(|cap| Budget::new(cap, spent)),
            source,
            ledger,
            allowed_hosts: allowed_hosts.map_err(cannot_start)?,
            scrubber,
            ..closed
        })
    }

    /// For sandboxes that call no model.
    pub fn without_providers() -> Result<Self, InputError> {
        install_tls();
        Ok(Self {
            upstreams: BTreeMap::new(),
            source: Source::Recording,
            ledger: None,
            allowed_hosts: AllowedHosts::default(),
            reaches_outside: false,
            key_mode: KeyMode::Gateway,
            provider_tools: false,
            call_timeout: Duration::ZERO,
            first_cache_reads: Default::default(),
            budget: None,
            traffic: Default::default(),
            scrubber: Scrubber::default(),
            authority: Authority::new().map_err(cannot_start)?,
            halt: Signal::default(),
        })
    }

    /// Whether calls go to real providers, and so take quota and cost money.
    pub fn is_live(&self) -> bool {
        matches!(self.source, Source::Providers(_))
    }

    /// Of the tightest quota that any of `models` is under.
    pub fn pressure<'a>(&self, models: impl Iterator<Item = &'a Model>) -> Pressure {
        let limiters = models
            .filter(|_| self.is_live())
            .flat_map(|model| self.upstream(model).limiters(&model.id));
        limiters.map(Limiter::pressure).fold(Pressure::default(), |most, one| Pressure {
            interval: most.interval.max(one.interval),
            backlog: most.backlog.max(one.backlog),
        })
    }

    pub fn allowlist(&self) -> &[Allowed] {
        &self.allowed_hosts.list
    }

    pub fn scrubber(&self) -> &Scrubber {
        &self.scrubber
    }

    /// The certificate that sandboxes must trust, in PEM.
    pub fn ca_certificate(&self) -> &str {
        self.authority.pem()
    }

    /// Raised when no further call can succeed: a bad key, an empty account, a spent budget, a full disk.
    pub fn halt(&self) -> &Signal<Fault> {
        &self.halt
    }

    /// The key to put in the environment of an agent that uses `model`.
    pub fn sandbox_key(&self, model: &Model) -> &str {
        let real = self.upstream(model).key.as_deref().filter(|_| self.key_mode == KeyMode::Env);
        real.unwrap_or(PLACEHOLDER_KEY)
    }

    /// A manifest is refused unless each of its models has a provider.
    pub(crate) fn upstream(&self, model: &Model) -> &Upstream {
        &self.upstreams[&model.provider]
    }
}

fn cannot_start(error: impl std::error::Error) -> InputError {
    InputError::new(format!("cannot start the gateway: {}", runner_model::error::chain(&error)))
}

/// Chooses the one TLS implementation that is built in. Call it before any TLS client is made.
#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds minutes faster than aws-lc"
)]
pub fn install_tls() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}
