//! The manifest's `providers`, laid over the predefined ones.

use std::collections::BTreeMap;

use runner_model::InputError;
use runner_model::catalogue::Profile;
use runner_model::credential;
use runner_model::price::Price;
use runner_model::provider::{self, Api, Provider, ProviderLimits};
use runner_model::template::is_variable_name;
use runner_model::text::check_name;
use schemars::JsonSchema;
use serde::Deserialize;

use super::clouds::{Given, Mistake, RawAzure, RawBedrock, RawVertex, Resolved, mistake};
use super::secrets::{self, check_url};
use crate::yaml::Source;

/// A provider is a server of models. Naming a predefined one changes only the keys that you give.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a provider with `api` and `base_url`")]
pub(super) struct RawProvider {
    /// The dialect that it speaks. It is required, except for a predefined provider or one on
    /// Azure.
    api: Option<Api>,
    /// Its address, with `/v1` for the two OpenAI dialects and without for the others. It is
    /// required, except for a predefined provider or one on a cloud.
    base_url: Option<String>,
    /// The variable that holds its API key. Leave it out for a server that needs none.
    key_env: Option<String>,
    /// Puts the provider on Azure.
    azure: Option<RawAzure>,
    /// Puts the provider on Amazon Bedrock.
    bedrock: Option<RawBedrock>,
    /// Puts the provider on Google's Vertex AI.
    vertex: Option<RawVertex>,
    /// Its quotas, and how often a failed call is repeated.
    #[serde(default)]
    limits: ProviderLimits,
    /// Prices, by model. They override those of the catalogue that ships with runner.
    #[serde(default)]
    prices: BTreeMap<String, Price>,
    /// The limits and demands of its models, by name. They override those of the catalogue.
    #[serde(default)]
    models: BTreeMap<String, Profile>,
    /// Sent with every request. `${NAME}` in a value takes a variable of yours.
    #[serde(default)]
    headers: BTreeMap<String, String>,
}

pub(super) fn resolve(
    source: &Source,
    raw: BTreeMap<String, RawProvider>,
) -> Result<BTreeMap<String, Provider>, InputError> {
    let mut providers = provider::predefined();
    for (name, mut raw) in raw {
        let key = format!("providers.{name}");
        let headers = secrets::headers(source, &key, std::mem::take(&mut raw.headers))?;
        let has_login = |url: &str| url.contains(['@', '?']) || !credential::within(url).is_empty();
        let may_hold_a_key = raw.base_url.as_deref().is_some_and(has_login)
            || raw.key_env.as_ref().is_some_and(|variable| !is_variable_name(variable));
        let provider = overlay(&name, raw, providers.remove(&name)).map_err(|(field, cause)| {
            let error = source.error(&format!("{key}.{field}"), cause);
            if may_hold_a_key { error.unquoted() } else { error }
        })?;
        providers.insert(name, Provider { headers, ..provider });
    }
    Ok(providers)
}

fn overlay(name: &str, raw: RawProvider, known: Option<Provider>) -> Result<Provider, Mistake> {
    check_name(name).map_err(|cause| ("name", cause.to_string()))?;
    let missing = |field: &'static str| (field, format!("provider `{name}` needs `{field}`"));
    let usual_apis = match (&known, &raw.azure) {
        (Some(known), _) => Some((known.api, known.also_speaks)),
        (None, Some(_)) => Some((Api::OpenaiChat, Some(Api::OpenaiResponses))),
        (None, None) => None,
    };
    let (api, also_speaks) =
        raw.api.map(|api| (api, None)).or(usual_apis).ok_or_else(|| missing("api"))?;
    if let Some(url) = &raw.base_url {
        let help = match raw.azure.is_some() && url.contains("api-version") {
            true => "; the version goes in `azure.api_version`",
            false if url.contains(['@', '?']) => {
                "; a key goes in `key_env`, or in `headers` as \"${NAME}\""
            }
            false => "",
        };
        check_url(url).map_err(|cause| ("base_url", format!("`base_url` {cause}{help}")))?;
        if !credential::within(url).is_empty() || url.contains("${") {
            let cause = "`base_url` is stored with the run as it is, and takes no key and no variable; give a key in `key_env`, or in `headers` as \"${NAME}\"";
            return mistake("base_url", cause);
        }
    }
    let given = Given { api, base_url: raw.base_url.as_deref(), has_key: raw.key_env.is_some() };
    let cloud = match (raw.azure, raw.bedrock, raw.vertex) {
        (None, None, None) => None,
        (Some(azure), None, None) => Some(azure.resolve(&given)?),
        (None, Some(bedrock), None) => Some(bedrock.resolve(&given)?),
        (None, None, Some(vertex)) => Some(vertex.resolve(&given)?),
        _ => {
            return mistake("name", "a provider takes only one of `azure`, `bedrock` and `vertex`");
        }
    };
    // A cloud is never sent the key of a predefined provider whose name it takes.
    let (base_url, usual_key, cloud) = match (cloud, known) {
        (Some(Resolved { cloud, base_url }), _) => (base_url, None, Some(cloud)),
        (None, Some(known)) => (raw.base_url.unwrap_or(known.base_url), known.key_env, None),
        (None, None) => (raw.base_url.ok_or_else(|| missing("base_url"))?, None, None),
    };
    if raw.key_env.as_deref().is_some_and(|variable| !is_variable_name(variable)) {
        let cause = "`key_env` takes the name of a variable, such as LAB_API_KEY, not a key";
        return mistake("key_env", cause);
    }
    for (model, price) in &raw.prices {
        price.check(false).map_err(|rule| ("prices", format!("the prices of `{model}` {rule}")))?;
    }
    for (model, profile) in &raw.models {
        profile.check().map_err(|cause| ("models", format!("model `{model}`: {cause}")))?;
    }
    Ok(Provider {
        api,
        also_speaks,
        base_url: base_url.trim_end_matches('/').to_owned(),
        key_env: raw.key_env.or(usual_key),
        cloud,
        http: None,
        limits: raw.limits,
        prices: raw.prices,
        models: raw.models,
        headers: BTreeMap::new(),
    })
}
