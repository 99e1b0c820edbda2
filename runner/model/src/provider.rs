//! Model providers, and the choice of a model on one.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalogue::{self, Entry, LimitParam, Profile, Route};
use crate::cloud::{Auth, Cloud};
use crate::http_agent::HttpAgent;
use crate::price::Price;
use crate::template::{Template, Templates};

const OPENAI_URL: &str = "https://api.openai.com/v1";
const GEMINI_URL: &str = "https://generativelanguage.googleapis.com";

/// The dialect that a provider speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    Anthropic,
    OpenaiChat,
    OpenaiResponses,
    Gemini,
}

display_as_serialized!(Api);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provider {
    pub api: Api,
    /// A second dialect at the same address, for agents that need it.
    pub also_speaks: Option<Api>,
    pub base_url: String,
    /// The variable that holds the key; none for a server that needs no key.
    pub key_env: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cloud: Option<Cloud>,
    /// It is made for one `agent: http`, whose calls the gateway rewrites from `api` and back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub http: Option<HttpAgent>,
    pub limits: ProviderLimits,
    pub prices: BTreeMap<String, Price>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub models: BTreeMap<String, Profile>,
    pub headers: Templates,
}

impl Provider {
    pub fn apis(&self) -> impl Iterator<Item = Api> {
        [self.api].into_iter().chain(self.also_speaks)
    }

    /// A cloud's credential, where that is not an API key.
    pub fn auth(&self) -> Option<&Auth> {
        self.cloud.as_ref()?.auth.as_ref()
    }

    /// The variables that its credential and its headers are read from.
    pub fn variables(&self) -> Vec<&str> {
        let mut variables =
            self.auth().map_or_else(|| Vec::from_iter(self.key_env.as_deref()), Auth::variables);
        variables.extend(self.templates().flat_map(|(_, template)| template.variables()));
        variables
    }

    /// Each header by its name, and an `agent: http`'s URL by none.
    pub fn templates(&self) -> impl Iterator<Item = (Option<&str>, &Template)> {
        let headers = self.headers.iter().map(|(name, value)| (Some(name.as_str()), value));
        headers.chain(self.http.iter().map(|http| (None, &http.url)))
    }

    /// Those variables in words, with any other server that is sent them.
    pub fn credential_source(&self) -> Option<String> {
        let variables = self.variables().join(", ");
        match self.auth() {
            Some(Auth::Entra { token_url, .. }) => {
                Some(format!("a token for {variables}, which goes to {token_url}"))
            }
            _ => Some(variables).filter(|variables| !variables.is_empty()),
        }
    }

    /// The dialects in which it serves `model`, the preferred one first.
    pub fn apis_for(&self, model: &Model, has_tools: bool) -> Vec<Api> {
        let effort = model.params.get("reasoning_effort").and_then(|effort| effort.as_str());
        // Chat completions refuses tools from a model that is reasoning.
        let needs_responses = match self.profile(model).route {
            None | Some(Route::Either) => false,
            Some(Route::ResponsesForEffort) => has_tools && effort.unwrap_or("none") != "none",
            Some(Route::ResponsesForTools) => has_tools && effort != Some("none"),
            Some(Route::Responses) => true,
        };
        match needs_responses && self.apis().any(|api| api == Api::OpenaiResponses) {
            true => vec![Api::OpenaiResponses],
            false => self.apis().collect(),
        }
    }

    pub fn profile(&self, model: &Model) -> Profile {
        self.models.get(&model.id).cloned().unwrap_or_else(|| self.look_up(model).profile)
    }

    /// Takes from the catalogue whatever the manifest does not say of `model`.
    pub(crate) fn fill_in(&mut self, model: &Model) {
        let Entry { price, profile } = self.look_up(model);
        if let Some(price) = price {
            self.prices.entry(model.id.clone()).or_insert(price);
        }
        let claudes = self.prices.get_mut(&model.id).filter(|_| model.id.contains("claude"));
        claudes.into_iter().for_each(Price::fill_in_for_claude);
        let profile = self.models.remove(&model.id).unwrap_or_default().or(profile);
        self.models.extend((profile != Profile::default()).then(|| (model.id.clone(), profile)));
    }

    fn look_up(&self, model: &Model) -> Entry {
        let like = self.models.get(&model.id).and_then(|profile| profile.like.clone());
        let seller = self.cloud.as_ref().map_or(&*model.provider, |cloud| cloud.platform.name());
        let mut entry = catalogue::find(&like.unwrap_or_else(|| format!("{seller}/{}", model.id)));
        // One that is newer than the catalogue will demand what the latest do.
        if entry.price.is_none() && model.id.starts_with("gpt-") && self.base_url == OPENAI_URL {
            entry.profile.route.get_or_insert(Route::ResponsesForTools);
            entry.profile.limit_param.get_or_insert(LimitParam::MaxCompletionTokens);
        }
        entry
    }
}

/// An agent speaks one dialect, and its model is called in another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Translation {
    pub from: Api,
    pub to: Api,
}

impl Translation {
    /// The dialect that an agent is to speak, and the translation where it shares none with its model.
    pub fn choose(spoken: &[Api], served: &[Api]) -> Option<(Api, Option<Self>)> {
        if let Some(&shared) = served.iter().find(|api| spoken.contains(api)) {
            return Some((shared, None));
        }
        let (&from, &to) = spoken.first().zip(served.first())?;
        Some((from, Some(Self { from, to })))
    }
}

/// A provider's quotas, which all roles and trials of a run share. Waiting on one is not the
/// agent's time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProviderLimits {
    /// The most calls in a minute.
    pub requests_per_minute: Option<NonZeroU32>,
    /// The most tokens in a minute, input and output together.
    pub tokens_per_minute: Option<NonZeroU32>,
    /// The most input tokens in a minute.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_tokens_per_minute: Option<NonZeroU32>,
    /// The most output tokens in a minute.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_tokens_per_minute: Option<NonZeroU32>,
    /// Whether tokens read from the cache count towards the quotas. Default: `true`, except for
    /// Anthropic's API.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_reads_count: Option<bool>,
    /// How often a call that was throttled or failed is repeated.
    pub retries: u32,
    /// Quotas of single models, by name. They hold as well as the provider's.
    pub models: BTreeMap<String, Quota>,
}

impl ProviderLimits {
    pub fn quota(&self) -> Quota {
        Quota {
            requests_per_minute: self.requests_per_minute,
            tokens_per_minute: self.tokens_per_minute,
            input_tokens_per_minute: self.input_tokens_per_minute,
            output_tokens_per_minute: self.output_tokens_per_minute,
        }
    }
}

/// The quota of one model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Quota {
    /// The most calls in a minute.
    pub requests_per_minute: Option<NonZeroU32>,
    /// The most tokens in a minute, input and output together.
    pub tokens_per_minute: Option<NonZeroU32>,
    /// The most input tokens in a minute.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_tokens_per_minute: Option<NonZeroU32>,
    /// The most output tokens in a minute.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_tokens_per_minute: Option<NonZeroU32>,
}

impl Default for ProviderLimits {
    fn default() -> Self {
        Self {
            requests_per_minute: None,
            tokens_per_minute: None,
            input_tokens_per_minute: None,
            output_tokens_per_minute: None,
            cache_reads_count: None,
            retries: 6,
            models: BTreeMap::new(),
        }
    }
}

/// Fields that are laid over every request of a role, such as `temperature`.
pub type Params = serde_json::Map<String, serde_json::Value>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    pub provider: String,
    pub id: String,
    pub params: Params,
}

impl Model {
    /// The two parts of PROVIDER/MODEL.
    pub fn split(reference: &str) -> Option<(&str, &str)> {
        reference.split_once('/').filter(|(_, id)| !id.trim().is_empty())
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.provider, self.id)
    }
}

pub fn predefined() -> BTreeMap<String, Provider> {
    let rows = [
        ("anthropic", Api::Anthropic, "https://api.anthropic.com", Some("ANTHROPIC_API_KEY")),
        ("openai", Api::OpenaiChat, OPENAI_URL, Some("OPENAI_API_KEY")),
        ("gemini", Api::Gemini, GEMINI_URL, Some("GEMINI_API_KEY")),
        ("deepseek", Api::OpenaiChat, "https://api.deepseek.com/v1", Some("DEEPSEEK_API_KEY")),
        ("openrouter", Api::OpenaiChat, "https://openrouter.ai/api/v1", Some("OPENROUTER_API_KEY")),
        ("ollama", Api::OpenaiChat, "http://127.0.0.1:11434/v1", None),
    ];
    let provider = |(name, api, base_url, key_env): (&str, Api, &str, Option<&str>)| {
        let provider = Provider {
            api,
            also_speaks: (name == "openai").then_some(Api::OpenaiResponses),
            base_url: base_url.to_owned(),
            key_env: key_env.map(str::to_owned),
            cloud: None,
            http: None,
            limits: ProviderLimits::default(),
            prices: BTreeMap::new(),
            models: BTreeMap::new(),
            headers: BTreeMap::new(),
        };
        (name.to_owned(), provider)
    };
    rows.into_iter().map(provider).collect()
}
