use runner_model::catalogue::Profile;
use runner_model::outcome::Role;
use runner_model::provider::{Api, Model};
use serde_json::{from_value, json};

use super::*;
use crate::call::Call;
use crate::dialect::{self, Endpoint};

/// A token of input costs a dollar.
fn lab(more: Value) -> (Provider, Price) {
    let mut provider = json!({
        "api": "anthropic", "base_url": "", "limits": {}, "prices": {}, "headers": {},
        "models": {"m": {"context_tokens": 90_000, "output_tokens": 1000}},
    });
    dialect::overwrite(&mut provider, &more);
    let tiers = json!({"priority": 2, "flex": 0.5, "us": 1.5, "regional": 3});
    let price = json!({"input": 1e6, "output": 1e7, "cache_write": 1.25e6, "tiers": tiers});
    (from_value(provider).unwrap(), from_value(price).unwrap())
}

/// Of a request of 744 bytes, which is 1,000 tokens with the template.
fn quote(id: &str, body: Value) -> Quote {
    let (provider, price) = lab(json!({}));
    let params = body.as_object().unwrap().clone();
    let model = Model { provider: "lab".into(), id: id.into(), params };
    let limit = body["max_tokens"].as_u64();
    let call = Call::new(Role::Agent, &model, Api::Anthropic, Endpoint::Inference, body);
    Quote::of((&provider, &price), &call, 744, limit)
}

#[test]
fn a_quote_is_the_most_that_a_request_can_cost() {
    let block = |block: Value| json!({"max_tokens": 0, "messages": [{"content": [block]}]});
    let image = json!({"type": "image", "source": {"data": "x".repeat(400)}});
    for (body, usd) in [
        (json!({}), 1250 + 10_000),
        (json!({"max_tokens": 50, "n": 3}), 1250 + 1500),
        (json!({"service_tier": "priority", "inference_geo": "us"}), 3 * 11_250),
        (json!({"service_tier": "flex"}), 11_250),
        (json!({"context_management": {"edits": [{"type": "compact_20260112"}]}}), 2 * 11_250),
        (block(json!({"cache_control": {"ttl": "1h"}})), 2000),
        (block(image), 63_250),
        (block(json!({"type": "document"})), 112_500),
    ] {
        let quote = quote("m", body.clone());
        assert_eq!((quote.most_usd(), quote.unknown), (f64::from(usd), None), "{body}");
    }
    assert_eq!(quote("unheard-of", json!({})).most_usd(), 1250.0 + 4_000_000.0);
    for (body, fee) in [
        (json!({"speed": "fast"}), UnknownFee::Tier("fast".into())),
        (json!({"tools": [{"type": "web_search_20250305"}]}), UnknownFee::ProviderTool),
        (json!({"modalities": ["text", "audio"]}), UnknownFee::Media),
    ] {
        assert_eq!(quote("m", body).unknown, Some(fee));
    }
}

#[test]
fn a_limit_is_what_the_money_pays_for_and_the_provider_takes() {
    let plain = quote("m", json!({}));
    let limits = [1000.0, 1409.0, 1410.0, 2259.0].map(|usd| plain.limit_within(usd, u64::MAX));
    assert_eq!(limits, [None, None, Some(16), Some(100)]);
    let thinking = quote("m", json!({"thinking": {"budget_tokens": 100}}));
    assert_eq!([2259.0, 2260.0].map(|usd| thinking.limit_within(usd, 500)), [None, Some(101)]);
    assert_eq!([400, 150, 101].map(|limit| thinking.below(limit)), [Some(200), Some(101), None]);

    let snake = json!({"generation_config": {"max_output_tokens": 99}});
    for (api, mut body) in [
        (Api::Anthropic, json!({"max_tokens": 99})),
        (Api::OpenaiChat, json!({})),
        (Api::OpenaiChat, json!({"max_completion_tokens": 99, "max_tokens": 99})),
        (Api::OpenaiResponses, json!({})),
        (Api::Gemini, json!({})),
        (Api::Gemini, snake),
    ] {
        set_output_limit(api, &mut body, &Profile::default(), 7);
        assert_eq!(dialect::of(api).read_request(&body).max_tokens, Some(7), "{body}");
        assert!(!body.to_string().contains("99"), "{body}");
    }
}

#[test]
fn a_bill_follows_how_the_reply_says_it_was_served() {
    let usage = Usage { cache_write_tokens: 100, output_tokens: 1, ..Usage::default() };
    let billed = |provider: Value, request: Value, reply: Value| {
        let (provider, price) = lab(provider);
        let Bill { usd, unknown, .. } = bill((&provider, &price), &request, &reply, &usage);
        unknown.map_or(Ok(usd), Err)
    };
    let (none, hour) = (json!({}), json!({"system": [{"cache_control": {"ttl": "1h"}}]}));
    let tier = |name: &str| json!({"service_tier": name});
    let counts = |counts: Value| json!({"usage": counts});
    let twelve = json!({"cache_write_tokens_details": {"ttl_12h_tokens": 20}});
    let searches = |count: u64| counts(json!({"server_tool_use": {"web_search_requests": count}}));
    for (request, reply, expected) in [
        (&none, tier("on_demand"), Ok(135.0)),
        (&hour, counts(json!({"cache_creation": {"ephemeral_1h_input_tokens": 40}})), Ok(165.0)),
        (&hour, none.clone(), Ok(210.0)),
        (&none, counts(json!({"input_tokens_details": twelve})), Ok(150.0)),
        (&none, counts(tier("priority")), Ok(270.0)),
        (&tier("priority"), tier("default"), Ok(135.0)),
        (&tier("flex"), none.clone(), Ok(67.5)),
        (&none, tier("scale"), Err(UnknownFee::Tier("scale".into()))),
        (&none, searches(0), Ok(135.0)),
        (&none, searches(1), Err(UnknownFee::ProviderTool)),
        (&none, json!({"output": [{"type": "web_search_call"}]}), Err(UnknownFee::ProviderTool)),
        (&none, counts(json!({"details": {"audio_tokens": 9}})), Err(UnknownFee::Media)),
    ] {
        assert_eq!(billed(none.clone(), request.clone(), reply.clone()), expected, "{reply}");
    }
    for (region, usd) in [("global", 135.0), ("us-east5", 405.0)] {
        let cloud = json!({"platform": {"vertex": {"project": "p", "region": region}}});
        assert_eq!(billed(json!({"cloud": cloud}), none.clone(), none.clone()), Ok(usd));
    }
}
