//! What a request that we write gets unless it says otherwise: a limit on output, and caching.

use runner_model::catalogue::{Profile, Thinking};
use runner_model::provider::{Api, Model, Provider};
use serde_json::{Value, json};

/// Anthropic's API demands a limit, and every model that it serves allows this one.
const ANSWER_TOKENS: u64 = 8192;
/// Thinking counts against the limit on output, so it is given this much more.
const THINKING_TOKENS: u64 = 32_000;

/// The limit to send, where the caller wants `answer` tokens for the answer itself.
pub(crate) fn output_limit(
    api: Api,
    model: &Model,
    profile: &Profile,
    answer: Option<u64>,
    may_think: bool,
) -> Option<u64> {
    let answer = answer.or((api == Api::Anthropic).then_some(ANSWER_TOKENS))?;
    let budget =
        model.params.get("thinking").and_then(|thinking| thinking["budget_tokens"].as_u64());
    let thinks_unasked = match api {
        Api::Anthropic => profile.thinking == Some(Thinking::Adaptive),
        _ => profile.thinks(),
    };
    let room = budget.unwrap_or(if may_think && thinks_unasked { THINKING_TOKENS } else { 0 });
    Some(answer.saturating_add(room).min(profile.output_tokens.map_or(u64::MAX, Into::into)))
}

/// Claude caches only when asked. A manifest's `cache_control`, even a null, takes the place of ours.
pub(crate) fn ask_for_caching(api: Api, provider: &Provider, model: &Model, body: &mut Value) {
    const MARK: &str = "cache_control";
    let mark = json!({"type": "ephemeral"});
    match api {
        _ if model.params.contains_key(MARK) => {}
        // On blocks, since not every host of this API takes it at the top.
        Api::Anthropic => {
            if let Some(text) = body["system"].as_str() {
                body["system"] = json!([{"type": "text", "text": text, MARK: mark}]);
            }
            // The second finds the last call's cache, however many blocks have come since.
            let messages = body["messages"].as_array_mut().into_iter().flatten().rev();
            for message in messages.filter(|message| message["role"] == "user").take(2) {
                let last = message["content"].as_array_mut().and_then(|blocks| blocks.last_mut());
                last.into_iter().for_each(|block| block[MARK] = mark.clone());
            }
        }
        Api::OpenaiChat
            if provider.base_url.starts_with("https://openrouter.ai/")
                && model.id.starts_with("anthropic/") =>
        {
            body[MARK] = mark;
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU64;

    use super::*;

    #[test]
    fn a_model_that_thinks_is_given_room_within_its_own_limit() {
        let limit = |api, thinking, answer, params: Value| {
            let params = params.as_object().cloned().unwrap_or_default();
            let model = Model { provider: "p".into(), id: "m".into(), params };
            let profile =
                Profile { thinking, output_tokens: NonZeroU64::new(36_000), ..Profile::default() };
            output_limit(api, &model, &profile, answer, true)
        };
        let (budget, asked) =
            (Some(Thinking::Budget), json!({"thinking": {"budget_tokens": 9000}}));
        assert_eq!(limit(Api::Anthropic, Some(Thinking::Adaptive), None, json!({})), Some(36_000));
        assert_eq!(limit(Api::Anthropic, budget, None, json!({})), Some(8192));
        assert_eq!(limit(Api::Anthropic, budget, Some(100), asked), Some(9100));
        assert_eq!(limit(Api::Gemini, budget, Some(100), json!({})), Some(32_100));
        assert_eq!(limit(Api::OpenaiChat, None, Some(100), json!({})), Some(100));
        assert_eq!(limit(Api::OpenaiChat, Some(Thinking::Effort), None, json!({})), None);
    }
}
