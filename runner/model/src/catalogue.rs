//! What is known of hosted models: prices, limits, retirement, and what their APIs demand.
//!
//! `make catalogue` writes `catalogue.json`.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::InputError;
use crate::price::Price;

/// The makers of closed models, whose names mean the same model wherever it is served.
const MAKERS: [&str; 3] = ["anthropic/claude-", "openai/", "gemini/gemini-"];

/// What a model allows and demands. The catalogue that ships with runner fills in what is left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    /// The catalogue's `PROVIDER/MODEL` that this is another name for. It brings that model's price
    /// too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub like: Option<String>,
    /// The size of the model's context.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_tokens: Option<NonZeroU64>,
    /// The most tokens that the model can write in one reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<NonZeroU64>,
    /// How the model is told how much to think.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thinking: Option<Thinking>,
    /// Which of OpenAI's two dialects the model takes, at a provider that speaks both.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub route: Option<Route>,
    /// What the model calls the limit on output, in chat completions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit_param: Option<LimitParam>,
    /// Settings that the model does not accept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refuses: Option<BTreeSet<Refused>>,
    /// The day from which it is not served, as YYYY-MM-DD.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retires: Option<String>,
    /// The model to suggest once this one has retired.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub successor: Option<String>,
}

/// How a model is told how much to think.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Thinking {
    /// It does not think.
    None,
    /// By a number of tokens.
    Budget,
    /// By a level, such as `low` or `high`.
    Effort,
    /// By Anthropic's adaptive thinking.
    Adaptive,
}

/// Which of OpenAI's two dialects a model takes, at a provider that speaks both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Route {
    /// Both.
    Either,
    /// Only the Responses API for a request with tools and a reasoning effort.
    ResponsesForEffort,
    /// Only the Responses API for a request with tools, unless it turns reasoning off.
    ResponsesForTools,
    /// Only the Responses API.
    Responses,
}

/// What chat completions calls the limit on output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LimitParam {
    MaxTokens,
    MaxCompletionTokens,
}

/// What other models take, and this one does not.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Refused {
    /// Settings such as `temperature`.
    Sampling,
    /// A request that forces a tool call.
    ForcedTools,
    /// A request that turns thinking off.
    NoThinking,
}

impl Profile {
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            like: self.like,
            context_tokens: self.context_tokens.or(other.context_tokens),
            output_tokens: self.output_tokens.or(other.output_tokens),
            thinking: self.thinking.or(other.thinking),
            route: self.route.or(other.route),
            limit_param: self.limit_param.or(other.limit_param),
            refuses: self.refuses.or(other.refuses),
            retires: self.retires.or(other.retires),
            successor: self.successor.or(other.successor),
        }
    }

    pub fn thinks(&self) -> bool {
        self.thinking.is_some_and(|thinking| thinking != Thinking::None)
    }

    pub fn refuses(&self, what: Refused) -> bool {
        self.refuses.as_ref().is_some_and(|all| all.contains(&what))
    }

    pub(crate) fn without_retirement(self) -> Self {
        Self { retires: None, successor: None, ..self }
    }

    pub fn check(&self) -> Result<(), InputError> {
        let is_day = |day: &String| humantime::parse_rfc3339(&format!("{day}T00:00:00Z")).is_ok();
        if !self.retires.iter().all(is_day) {
            return Err(InputError::new("`retires` must be a day, such as 2027-03-01"));
        }
        let Some(like) = self.like.as_ref().filter(|like| listed(like).is_none()) else {
            return Ok(());
        };
        Err(InputError::new(format!("`like` names `{like}`, which is not in the catalogue")))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub(crate) struct Entry {
    pub price: Option<Price>,
    pub profile: Profile,
}

#[derive(Deserialize)]
struct Catalogue {
    date: String,
    /// By PROVIDER/MODEL.
    models: BTreeMap<String, Entry>,
}

static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| {
    serde_json::from_str(include_str!("catalogue.json")).expect("a test reads the catalogue")
});

pub fn date() -> &'static str {
    &CATALOGUE.date
}

/// The entry of PROVIDER/MODEL. Another provider's model of that name lends all but its price and retirement.
pub(crate) fn find(reference: &str) -> Entry {
    let lent = || {
        let profile = family(reference.split_once('/')?.1)?.profile.clone();
        Some(Entry { price: None, profile: profile.without_retirement() })
    };
    let Some(mut entry) = listed(reference).cloned().or_else(lent) else { return Entry::default() };
    entry.profile.thinking.get_or_insert(Thinking::None);
    entry.price.iter_mut().for_each(|price| price.date = Some(date().to_owned()));
    entry
}

/// A dated snapshot that is not listed itself finds its family.
fn listed(reference: &str) -> Option<&'static Entry> {
    static DATE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[-@]20\d\d-?\d\d-?\d\d$").expect("the pattern is valid"));
    let models = &CATALOGUE.models;
    models.get(reference).or_else(|| models.get(&*DATE.replace(reference, "")))
}

/// The longest name of a maker's model that `id` holds, as `us.anthropic.claude-sonnet-5-5-v1:0` does.
fn family(id: &str) -> Option<&'static Entry> {
    let holds = |name: &str| {
        id.match_indices(name).any(|(at, _)| {
            let (before, after) = (&id[..at], &id[at + name.len()..]);
            (before.is_empty() || before.ends_with(['/', '.']))
                && !after.starts_with(char::is_alphanumeric)
        })
    };
    let is_makers = |key: &str| MAKERS.iter().any(|maker| key.starts_with(maker));
    let makers = CATALOGUE.models.iter().filter(|(key, _)| is_makers(key));
    let named = makers.filter_map(|(key, entry)| Some((key.split_once('/')?.1, entry)));
    let found = named.filter(|(name, _)| holds(name)).max_by_key(|(name, _)| name.len());
    found.map(|(_, entry)| entry)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_is_valid() {
        assert!(CATALOGUE.models.len() > 100);
        for (name, Entry { price, profile }) in &CATALOGUE.models {
            assert!(price.iter().all(|price| price.check(false).is_ok()), "{name}");
            assert!(profile.check().is_ok(), "{name}");
        }
    }

    #[test]
    fn a_snapshot_has_its_familys_price_and_a_lookalike_has_none() {
        let price = |reference| find(reference).price;
        for (snapshot, family) in [
            ("anthropic/claude-sonnet-5-5-20260928", "anthropic/claude-sonnet-5-5"),
            ("openai/gpt-6-sol-2026-10-01", "openai/gpt-6-sol"),
            ("vertex/claude-sonnet-5-5@20260928", "vertex/claude-sonnet-5-5"),
        ] {
            assert!(price(family).is_some_and(|price| price.date.is_some()), "{family}");
            assert_eq!(price(snapshot), price(family));
        }
        assert_eq!(price("anthropic/claude-sonnet-5-5-max"), None);
        assert_eq!(price("lab/claude-sonnet-5-5"), None);
    }

    #[test]
    fn a_model_served_elsewhere_has_its_makers_demands_and_no_retirement() {
        let profile = |reference| find(reference).profile;
        assert_eq!(profile("lab/openai/gpt-6-sol").route, Some(Route::ResponsesForTools));
        assert!(profile("lab/us.anthropic.claude-sonnet-5-7-v1:0").thinks());
        assert!(profile("anthropic/claude-sonnet-4-5").retires.is_some());
        assert_eq!(profile("lab/claude-sonnet-4-5").retires, None);
        assert_eq!(profile("ollama/marco-o1"), Profile::default());
    }
}
