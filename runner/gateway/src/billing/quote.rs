//! The most that a request can cost, and the limit on its output that a sum can pay for.

use runner_model::catalogue::{LimitParam, Profile};
use runner_model::outcome::Usage;
use runner_model::price::Price;
use runner_model::provider::{Api, Provider};
use serde_json::{Value, json};

use super::{UnknownFee, any_map, asks_for_long_cache, factor};
use crate::call::Call;
use crate::confine;
use crate::dialect::{items, object};

/// No model writes more in one reply, or reads more.
const MOST_OUTPUT_TOKENS: u64 = 400_000;
const MOST_INPUT_TOKENS: u64 = 2_100_000;
/// The least limit that every dialect accepts.
const LEAST_OUTPUT_TOKENS: u64 = 16;
/// What a provider puts around a conversation, and around tools.
const TEMPLATE_TOKENS: u64 = 256;
const TOOL_TEMPLATE_TOKENS: u64 = 2048;
/// The dearest picture, which is GPT-4o mini's, however small its file.
const IMAGE_TOKENS: u64 = 50_000;

#[derive(Debug)]
pub(crate) struct Quote {
    input_usd: f64,
    /// For each token of the limit on output.
    token_usd: f64,
    /// The request's own limit, or else the model's.
    output_tokens: u64,
    /// The lowest limit that the request can be sent with.
    least_tokens: u64,
    pub unknown: Option<UnknownFee>,
}

/// What a request holds besides text.
#[derive(Default)]
struct Contents {
    images: u64,
    image_bytes: u64,
    /// A file or a stored conversation, whose size says nothing of its tokens.
    has_unsized: bool,
    has_audio: bool,
}

impl Contents {
    fn of(body: &Value) -> Self {
        let stored = ["previous_response_id", "conversation", "cachedContent", "prompt"];
        let has_unsized = stored.iter().any(|field| !body[field].is_null());
        let mut contents = Self { has_unsized, ..Self::default() };
        any_map(body, &mut |map| {
            contents.note(map);
            false
        });
        contents
    }

    fn note(&mut self, map: &Value) {
        let media = map["mimeType"].as_str().or(map["mime_type"].as_str());
        let kind = media.and_then(|media| media.split('/').next()).or(map["type"].as_str());
        match kind.unwrap_or_default() {
            "image" | "image_url" | "input_image" | "computer_screenshot" => {
                let url = &map["image_url"];
                let data = [&map["data"], &map["source"]["data"], &url["url"], url];
                self.images += 1;
                self.image_bytes +=
                    data.iter().find_map(|it| it.as_str()).map_or(0, str::len) as u64;
            }
            "audio" | "input_audio" | "audio_url" => self.has_audio = true,
            "document" | "file" | "input_file" | "item_reference" | "application" | "video"
            | "video_url" => self.has_unsized = true,
            _ => {}
        }
    }
}

impl Quote {
    /// `bytes` is the size of the request, and `limit` its own limit on output.
    pub fn of(
        (provider, price): (&Provider, &Price),
        call: &Call,
        bytes: u64,
        limit: Option<u64>,
    ) -> Self {
        let (body, profile) = (&call.body, provider.profile(&call.model));
        let contents = Contents::of(body);
        let context = profile.context_tokens.map_or(MOST_INPUT_TOKENS, Into::into);
        let template = if body["tools"].is_null() { TEMPLATE_TOKENS } else { TOOL_TEMPLATE_TOKENS };
        // No token is shorter than a byte.
        let text = bytes.saturating_sub(contents.image_bytes) + template;
        let input = match contents.has_unsized {
            true => context,
            false => context.min(text + contents.images * IMAGE_TOKENS),
        };

        let long_writes = if asks_for_long_cache(body) { input } else { 0 };
        let fresh = Usage { input_tokens: input, ..Usage::default() };
        let written = Usage { cache_write_tokens: input, ..Usage::default() };
        let input_usd = price.cost(&fresh, 0).max(price.cost(&written, long_writes));
        let token_usd = price.output.max(price.for_input(input).output) / 1e6;
        // What is predicted and not used is billed as output, beyond the limit.
        let predicted = body.get("prediction").map_or(0, |prediction| prediction.to_string().len());

        let settings = body.get("generationConfig").unwrap_or(&body["generation_config"]);
        let counts = [&body["n"], &settings["candidateCount"], &settings["candidate_count"]];
        let replies = counts.into_iter().find_map(Value::as_f64).unwrap_or(1.0).clamp(1.0, 128.0);
        // A compaction is a second call within this one.
        let edits = items(&body["context_management"]["edits"]).iter();
        let mut edits = edits.chain(items(&body["context_management"]));
        let compacts =
            edits.any(|edit| edit["type"].as_str().is_some_and(|it| it.starts_with("compact")));
        let tier = factor(provider, price, &[body]);
        // A request for a cheaper tier may be served in the ordinary one.
        let times = tier.clone().unwrap_or(1.0).max(1.0) * if compacts { 2.0 } else { 1.0 };

        let most = profile.output_tokens.or(profile.context_tokens).map(Into::into);
        let thinking = body["thinking"]["budget_tokens"].as_u64();
        Self {
            input_usd: times * (input_usd + token_usd * predicted as f64),
            token_usd: times * replies * token_usd,
            output_tokens: limit.or(most).unwrap_or(u64::MAX).min(MOST_OUTPUT_TOKENS),
            least_tokens: LEAST_OUTPUT_TOKENS.max(thinking.unwrap_or(0).saturating_add(1)),
            unknown: tier.err().or_else(|| unknown_fee(call, &contents)),
        }
    }

    pub fn times(self, factor: f64) -> Self {
        Self { input_usd: self.input_usd * factor, token_usd: self.token_usd * factor, ..self }
    }

    pub fn most_usd(&self) -> f64 {
        self.usd_at(self.output_tokens)
    }

    pub fn least_usd(&self) -> f64 {
        self.usd_at(self.least_tokens.min(self.output_tokens))
    }

    pub fn usd_at(&self, limit: u64) -> f64 {
        self.input_usd + self.token_usd * limit as f64
    }

    /// The highest limit, up to `ceiling`, that `usd` pays for. It is less than `most_usd`.
    pub fn limit_within(&self, usd: f64, ceiling: u64) -> Option<u64> {
        // The small sum keeps a whole number from being rounded down.
        let paid_for = ((usd - self.input_usd) / self.token_usd + 1e-9) as u64;
        Some(paid_for.min(ceiling).min(self.output_tokens)).filter(|&it| it >= self.least_tokens)
    }

    /// The limit to try after a provider has refused `limit`.
    pub fn below(&self, limit: u64) -> Option<u64> {
        (limit > self.least_tokens).then(|| self.least_tokens.max(limit / 2))
    }
}

/// A sandbox's own request for a provider's tool is stripped, or else the budget was refused.
fn unknown_fee(call: &Call, contents: &Contents) -> Option<UnknownFee> {
    let (params, body) = (&call.model.params, &call.body);
    let has_tool =
        params.get("tools").is_some_and(|tools| {
            !confine::request(call.api, &mut json!({"tools": tools}), &mut Vec::new()).is_empty()
        }) || ["web_search_options", "plugins"].iter().any(|field| !body[field].is_null());
    let asked = items(&body["modalities"]).iter();
    let mut asked = asked.chain(items(&body["generationConfig"]["responseModalities"]));
    let has_media = contents.has_audio || asked.any(|kind| kind != "text" && kind != "TEXT");
    has_tool.then_some(UnknownFee::ProviderTool).or(has_media.then_some(UnknownFee::Media))
}

/// Under the name that the request already uses, if it has one.
pub(crate) fn set_output_limit(api: Api, body: &mut Value, profile: &Profile, limit: u64) {
    let new_first = profile.limit_param == Some(LimitParam::MaxCompletionTokens);
    let (holder, names): (&mut Value, &[&str]) = match api {
        Api::Anthropic => (body, &["max_tokens"]),
        Api::OpenaiResponses => (body, &["max_output_tokens"]),
        Api::OpenaiChat if new_first => (body, &["max_completion_tokens", "max_tokens"]),
        Api::OpenaiChat => (body, &["max_tokens", "max_completion_tokens"]),
        Api::Gemini => {
            let is_snake = body["generation_config"].is_object();
            let name = if is_snake { "generation_config" } else { "generationConfig" };
            let settings = object(body).entry(name).or_insert(Value::Null);
            (settings, &["maxOutputTokens", "max_output_tokens"])
        }
    };
    let mut used = Vec::from_iter(names.iter().filter(|name| !holder[name].is_null()));
    used.extend(names.first().filter(|_| used.is_empty()));
    object(holder).extend(used.into_iter().map(|&name| (name.to_owned(), limit.into())));
}
