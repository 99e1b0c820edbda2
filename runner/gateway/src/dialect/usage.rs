//! Token counts in each dialect. Counts that are missing or cannot be true are unknown, never zero.

use runner_model::conversation::Message;
use runner_model::outcome::Usage;
use serde_json::{Value, json};

/// More than any model's context holds.
const MOST_TOKENS: f64 = 5e7;

/// A count that is left out is zero.
fn tokens(value: &Value) -> Option<u64> {
    let count = if value.is_null() { 0.0 } else { value.as_f64()? };
    ((0.0..=MOST_TOKENS).contains(&count) && count.fract() == 0.0).then_some(count as u64)
}

/// No prompt is empty, and no words are free.
pub(super) fn credible(usage: Option<Usage>, reply: &Message) -> Option<Usage> {
    let has_words = reply.parts.iter().any(|part| part.content() != Some(""));
    usage.filter(|usage| {
        usage.total() > usage.output_tokens && (usage.output_tokens > 0 || !has_words)
    })
}

/// A compaction is billed, and is in none of the counts at the top.
pub(super) fn read_anthropic(usage: &Value) -> Option<Usage> {
    let compactions = super::values::items(&usage["iterations"])
        .iter()
        .filter(|step| step["type"] == "compaction");
    let sum = |field: &str| {
        compactions.clone().chain([usage]).map(|step| tokens(&step[field])).sum::<Option<u64>>()
    };
    Some(Usage {
        input_tokens: sum("input_tokens")?,
        output_tokens: sum("output_tokens")?,
        cache_read_tokens: sum("cache_read_input_tokens")?,
        cache_write_tokens: sum("cache_creation_input_tokens")?,
    })
}

pub(super) fn write_anthropic(usage: Usage) -> Value {
    json!({
        "input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens,
        "cache_read_input_tokens": usage.cache_read_tokens, "cache_creation_input_tokens": usage.cache_write_tokens,
    })
}

/// OpenAI's two dialects differ only in the names of these fields.
pub(super) fn read_openai(usage: &Value, input: &str, output: &str) -> Option<Usage> {
    let (all_input, details) = (tokens(&usage[input])?, &usage[format!("{input}_details")]);
    let read = tokens(&details["cached_tokens"])?.max(tokens(&usage["prompt_cache_hit_tokens"])?);
    let written = tokens(&details["cache_write_tokens"])?;
    Some(Usage {
        input_tokens: all_input.checked_sub(read + written).filter(|_| all_input > 0)?,
        // Some providers count reasoning in the total alone.
        output_tokens: tokens(&usage[output])?
            .max(tokens(&usage["total_tokens"])?.saturating_sub(all_input)),
        cache_read_tokens: read,
        cache_write_tokens: written,
    })
}

pub(super) fn write_openai(usage: Usage, input: &str, output: &str) -> Value {
    json!({
        input: usage.total() - usage.output_tokens, output: usage.output_tokens, "total_tokens": usage.total(),
        format!("{input}_details"): {"cached_tokens": usage.cache_read_tokens, "cache_write_tokens": usage.cache_write_tokens},
        format!("{output}_details"): {"reasoning_tokens": 0},
    })
}

pub(super) fn read_gemini(usage: &Value) -> Option<Usage> {
    let cached = tokens(&usage["cachedContentTokenCount"])?;
    Some(Usage {
        input_tokens: tokens(&usage["promptTokenCount"])?.checked_sub(cached)?,
        output_tokens: tokens(&usage["candidatesTokenCount"])?
            + tokens(&usage["thoughtsTokenCount"])?,
        cache_read_tokens: cached,
        cache_write_tokens: 0,
    })
}

pub(super) fn write_gemini(usage: Usage) -> Value {
    json!({
        "promptTokenCount": usage.total() - usage.output_tokens, "cachedContentTokenCount": usage.cache_read_tokens,
        "candidatesTokenCount": usage.output_tokens, "totalTokenCount": usage.total(),
    })
}

#[cfg(test)]
mod tests {
    use runner_model::conversation::Speaker;

    use super::*;

    fn read(usage: Value) -> Option<Usage> {
        let usage = read_openai(&usage, "prompt_tokens", "completion_tokens");
        credible(usage, &Message::said(Speaker::Assistant, "Done."))
    }

    #[test]
    fn openais_counts_take_in_hidden_reasoning_and_cache_writes() {
        let details = json!({"cached_tokens": 30, "cache_write_tokens": 20});
        let usage = json!({"prompt_tokens": 100.0, "prompt_tokens_details": details, "completion_tokens": 10, "total_tokens": 5110});
        let expected = Usage {
            input_tokens: 50,
            output_tokens: 5010,
            cache_read_tokens: 30,
            cache_write_tokens: 20,
        };
        assert_eq!(read(usage), Some(expected));
    }

    #[test]
    fn a_compaction_is_counted() {
        let step = |kind| json!({"type": kind, "input_tokens": 100, "output_tokens": 10});
        let usage = json!({"input_tokens": 100, "output_tokens": 10, "iterations": [step("compaction"), step("message")]});
        assert_eq!(read_anthropic(&usage).map(|usage| usage.total()), Some(220));
    }

    #[test]
    fn counts_that_cannot_be_true_are_unknown() {
        for usage in [
            json!({"total_tokens": 5000}),
            json!({"prompt_tokens": 0, "completion_tokens": 0}),
            json!({"prompt_tokens": 9, "completion_tokens": 0}),
            json!({"prompt_tokens": 9, "completion_tokens": -1}),
            json!({"prompt_tokens": "9", "completion_tokens": 1}),
            json!({"prompt_tokens": u64::MAX, "completion_tokens": 1}),
            json!({"prompt_tokens": 9, "completion_tokens": 1, "prompt_cache_hit_tokens": 10}),
        ] {
            assert_eq!(read(usage.clone()), None, "{usage}");
        }
        let silent = Message::new(Speaker::Assistant, Vec::new());
        assert_eq!(credible(read_anthropic(&json!({})), &silent), None);
        assert!(credible(read_gemini(&json!({"promptTokenCount": 9})), &silent).is_some());
    }
}
