//! What a call counts for in a provider's quotas, where reading from the cache may count for nothing.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use runner_model::outcome::{Role, Usage};
use runner_model::provider::Api;

use crate::call::Call;
use crate::limiter::Load;
use crate::session::Session;

/// What a trial's first call last read from the cache, by role and model. Trials begin alike.
#[derive(Default)]
pub(crate) struct FirstCallCache(Mutex<BTreeMap<(Role, String), u64>>);

impl Session {
    fn cache_reads_count(&self, call: &Call) -> bool {
        let limits = &self.gateway.upstream(&call.model).provider.limits;
        limits.cache_reads_count.unwrap_or(call.api != Api::Anthropic)
    }

    /// The part of a request of `size` tokens that will not be read from the cache for free.
    pub(crate) fn expected_input(&self, call: &Call, size: u64) -> u64 {
        if self.cache_reads_count(call) {
            return size;
        }
        let opening =
            || self.gateway.openings.0.lock().get(&(call.role, call.model.to_string())).copied();
        let cached = self.state().cached.get(&call.role).copied().or_else(opening);
        // A shorter request begins another conversation.
        size - cached.filter(|&cached| cached <= size).unwrap_or(0)
    }

    /// `size` is our estimate of the request, which is the unit that the next one is compared in.
    pub(crate) fn counted_load(&self, call: &Call, size: u64, usage: &Usage) -> Load {
        let all_input = usage.total() - usage.output_tokens;
        if self.cache_reads_count(call) || all_input == 0 {
            return Load { input: all_input, output: usage.output_tokens };
        }
        let share = |tokens: u64| (size as f64 * tokens as f64 / all_input as f64) as u64;
        let cached = share(usage.cache_read_tokens + usage.cache_write_tokens);
        if self.state().cached.insert(call.role, cached).is_none() {
            let key = (call.role, call.model.to_string());
            self.gateway.openings.0.lock().insert(key, share(usage.cache_read_tokens));
        }
        Load { input: all_input - usage.cache_read_tokens, output: usage.output_tokens }
    }
}
