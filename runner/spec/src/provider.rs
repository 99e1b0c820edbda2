//! Model providers, and the choice of a model on one.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::price::Price;

/// The dialect that a provider speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    Anthropic,
    OpenaiChat,
    OpenaiResponses,
    Gemini,
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provider {
    pub api: Api,
    /// A second dialect at the same address, for agents that need it.
    pub also_speaks: Option<Api>,
    pub base_url: String,
    /// The variable that holds the key; none for a server that needs no key.
    pub key_env: Option<String>,
    pub limits: ProviderLimits,
    pub prices: BTreeMap<String, Price>,
    pub headers: BTreeMap<String, String>,
}

impl Provider {
    pub fn apis(&self) -> impl Iterator<Item = Api> {
        [self.api].into_iter().chain(self.also_speaks)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProviderLimits {
    pub requests_per_minute: Option<NonZeroU32>,
    pub tokens_per_minute: Option<NonZeroU32>,
    /// How often the gateway repeats a call that was throttled or failed.
    pub retries: u32,
    /// Quotas of single models, which hold as well as the provider's.
    pub models: BTreeMap<String, Quota>,
}

impl ProviderLimits {
    pub fn quota(&self) -> Quota {
        Quota {
            requests_per_minute: self.requests_per_minute,
            tokens_per_minute: self.tokens_per_minute,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Quota {
    pub requests_per_minute: Option<NonZeroU32>,
    pub tokens_per_minute: Option<NonZeroU32>,
}

impl Default for ProviderLimits {
    fn default() -> Self {
        Self {
            requests_per_minute: None,
            tokens_per_minute: None,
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

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.provider, self.id)
    }
}

pub(crate) fn predefined() -> BTreeMap<String, Provider> {
    let rows = [
        ("anthropic", Api::Anthropic, "https://api.anthropic.com", Some("ANTHROPIC_API_KEY")),
        ("openai", Api::OpenaiChat, "https://api.openai.com/v1", Some("OPENAI_API_KEY")),
        (
            "gemini",
            Api::Gemini,
            "https://generativelanguage.googleapis.com",
            Some("GEMINI_API_KEY"),
        ),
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
            limits: ProviderLimits::default(),
            prices: BTreeMap::new(),
            headers: BTreeMap::new(),
        };
        (name.to_owned(), provider)
    };
    rows.into_iter().map(provider).collect()
}
