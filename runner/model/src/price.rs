//! What tokens cost.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::outcome::Usage;

/// A model's price, in US dollars for a million tokens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// The price of input tokens.
    pub input: f64,
    /// The price of output tokens.
    pub output: f64,
    /// The price of tokens that are read from the cache. Default: `input`.
    pub cache_read: Option<f64>,
    /// The price of tokens that are written to the cache. Default: `input`, or for Claude a quarter
    /// more.
    pub cache_write: Option<f64>,
    /// The price of a write to the cache that is kept for an hour or more. Default: twice `input`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_write_long: Option<f64>,
    /// A multiple of all these prices, by the name of a service tier, a speed or a region, such as
    /// `{flex: 0.5}`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tiers: BTreeMap<String, f64>,
    /// The price of the whole of a call that has more input tokens than that price's `above`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub long_context: Option<Box<Price>>,
    /// Within `long_context`: the number of input tokens above which it applies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub above: Option<u64>,
    /// When the price was looked up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date: Option<String>,
}

impl Price {
    /// `long_writes` of the tokens that were written to the cache are kept long.
    pub fn cost(&self, usage: &Usage, long_writes: u64) -> f64 {
        let rates = self.for_input(usage.total() - usage.output_tokens);
        let long_writes = long_writes.min(usage.cache_write_tokens);
        let amounts = [
            (usage.input_tokens, rates.input),
            (usage.output_tokens, rates.output),
            (usage.cache_read_tokens, rates.cache_read.unwrap_or(rates.input)),
            (usage.cache_write_tokens - long_writes, rates.cache_write.unwrap_or(rates.input)),
            (long_writes, rates.cache_write_long.unwrap_or(2.0 * rates.input)),
        ];
        amounts.into_iter().map(|(tokens, rate)| tokens as f64 * rate).sum::<f64>() / 1e6
    }

    /// The rates of a call with so many input tokens.
    pub fn for_input(&self, tokens: u64) -> &Self {
        let long = self.long_context.as_ref().filter(|long| Some(tokens) > long.above);
        long.map_or(self, |long| long.for_input(tokens))
    }

    /// Claude is asked to cache, and wherever it is sold a write costs a quarter more than input.
    pub(crate) fn fill_in_for_claude(&mut self) {
        self.cache_write.get_or_insert(1.25 * self.input);
        self.long_context.iter_mut().for_each(|long| long.fill_in_for_claude());
    }

    /// Fails with what the prices must be.
    pub fn check(&self, is_tier: bool) -> Result<(), &'static str> {
        let cached = [self.cache_read, self.cache_write, self.cache_write_long];
        let rates = [self.input, self.output].into_iter().chain(cached.into_iter().flatten());
        if !rates.chain(self.tiers.values().copied()).all(|rate| (0.0..1e12).contains(&rate)) {
            return Err("must be numbers of zero or more");
        }
        if self.above.is_some() != is_tier {
            return Err("must have `above` within `long_context`, and only there");
        }
        if is_tier && !self.tiers.is_empty() {
            return Err("must have `tiers` outside `long_context`");
        }
        self.long_context.as_ref().map_or(Ok(()), |long| long.check(true))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_call_is_priced_whole_at_its_tier() {
        let text = "{input: 1, output: 2, cache_read: 0.5, long_context: {above: 1000, input: 10, output: 20}}";
        let price: Price = serde_yaml::from_str(text).unwrap();
        let micro_usd = |cache_read_tokens| {
            let usage = Usage { input_tokens: 600, output_tokens: 5000, ..Usage::default() };
            (price.cost(&Usage { cache_read_tokens, ..usage }, 0) * 1e6).round()
        };
        assert_eq!(micro_usd(400), 600.0 + 10_000.0 + 200.0);
        assert_eq!(micro_usd(401), 6000.0 + 100_000.0 + 4010.0);
    }
}
