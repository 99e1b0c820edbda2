//! What a provider bills: the most that a request can cost, and what its reply did.

mod quote;
#[cfg(test)]
mod tests;

use runner_model::cloud::Platform;
use runner_model::outcome::Usage;
use runner_model::price::Price;
use runner_model::provider::Provider;
use serde_json::Value;

use crate::dialect::items;
pub(crate) use quote::{Quote, set_output_limit};

/// Those that are known to have rates of their own. Servers have many names for the ordinary one.
const TIERS: [&str; 8] = ["flex", "priority", "fast", "ultrafast", "scale", "batch", "us", "eu"];
const TIER_FIELDS: [&str; 4] = ["service_tier", "serviceTier", "speed", "inference_geo"];
/// In a reply of the Responses API.
const BILLED_ITEMS: [&str; 4] =
    ["web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call"];

/// Something that is billed at a rate which no price has.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum UnknownFee {
    #[error("the price of the tier `{0}` is unknown (add it to the model's `tiers`)")]
    Tier(String),
    #[error("the fee for the provider's own tools is unknown")]
    ProviderTool,
    #[error("the price of audio, and of pictures that a model makes, is unknown")]
    Media,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Bill {
    /// Without the unknown fee.
    pub usd: f64,
    /// The multiple of the price that the call was served at.
    pub factor: f64,
    pub unknown: Option<UnknownFee>,
}

/// The multiple of `price` for the tiers named. For each field, the first of `holders` with it counts.
fn factor(provider: &Provider, price: &Price, holders: &[&Value]) -> Result<f64, UnknownFee> {
    let is_regional = provider.cloud.as_ref().is_some_and(
        |cloud| matches!(&cloud.platform, Platform::Vertex { region, .. } if region != "global"),
    );
    let named = |field| holders.iter().find_map(|holder| holder[field].as_str());
    let names = TIER_FIELDS.into_iter().filter_map(named).chain(is_regional.then_some("regional"));
    let of_tier = |name: String| match price.tiers.get(&name) {
        None if TIERS.contains(&&*name) => Err(UnknownFee::Tier(name)),
        factor => Ok(factor.copied().unwrap_or(1.0)),
    };
    names.map(str::to_lowercase).map(of_tier).product()
}

/// Whether `holds` for any map in `value`.
fn any_map(value: &Value, holds: &mut impl FnMut(&Value) -> bool) -> bool {
    match value {
        Value::Object(fields) => holds(value) || fields.values().any(|field| any_map(field, holds)),
        other => items(other).iter().any(|item| any_map(item, holds)),
    }
}

fn asks_for_long_cache(request: &Value) -> bool {
    any_map(request, &mut |map| map["cache_control"]["ttl"] == "1h")
        || request["prompt_cache_options"]["ttl"] == "12h"
}

/// `usage` is what `reply` counts.
pub(crate) fn bill(
    (provider, price): (&Provider, &Price),
    request: &Value,
    reply: &Value,
    usage: &Usage,
) -> Bill {
    let counts =
        Some(&reply["usage"]).filter(|it| it.is_object()).unwrap_or(&reply["usageMetadata"]);
    let long_writes = |counts: &Value| {
        let twelve_hours = &counts["input_tokens_details"]["cache_write_tokens_details"];
        counts["cache_creation"]["ephemeral_1h_input_tokens"]
            .as_u64()
            .or(twelve_hours["ttl_12h_tokens"].as_u64())
    };
    let compactions = items(&counts["iterations"]).iter().filter(|it| it["type"] == "compaction");
    let long = match long_writes(counts) {
        Some(long) => compactions.filter_map(long_writes).fold(long, u64::saturating_add),
        None if usage.cache_write_tokens > 0 && asks_for_long_cache(request) => u64::MAX,
        None => 0,
    };
    let factor = factor(provider, price, &[reply, counts, request]);
    let unknown = factor.clone().err().or_else(|| unknown_fee(reply, counts));
    let factor = factor.unwrap_or(1.0);
    Bill { usd: factor * price.cost(usage, long), factor, unknown }
}

fn unknown_fee(reply: &Value, counts: &Value) -> Option<UnknownFee> {
    let is_some = |count: &Value| count.as_u64() > Some(0);
    let is_billed = |item: &Value| BILLED_ITEMS.iter().any(|kind| item["type"] == *kind);
    let has_searched = is_some(&counts["server_tool_use"]["web_search_requests"])
        || items(&reply["output"]).iter().any(is_billed)
        || reply["candidates"][0]["groundingMetadata"]["webSearchQueries"].is_array();
    let has_media = any_map(counts, &mut |map| {
        is_some(&map["audio_tokens"]) || (map["modality"] == "AUDIO" && is_some(&map["tokenCount"]))
    }) || items(&counts["candidatesTokensDetails"])
        .iter()
        .any(|it| it["modality"] == "IMAGE");
    has_searched.then_some(UnknownFee::ProviderTool).or(has_media.then_some(UnknownFee::Media))
}
