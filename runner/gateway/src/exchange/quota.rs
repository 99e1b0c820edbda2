//! What a call counts for in a provider's quotas, where reading from the cache may count for nothing.

use runner_model::outcome::{Role, Usage};
use runner_model::provider::Api;

use crate::call::Call;
use crate::limiter::Load;
use crate::session::Session;

fn key(call: &Call) -> (Role, String) {
    (call.role, call.model.to_string())
}

impl Session {
    fn cache_reads_count(&self, call: &Call) -> bool {
        let limits = &self.gateway.upstream(&call.model).provider.limits;
        limits.cache_reads_count.unwrap_or(call.api != Api::Anthropic)
    }

    /// The part of a request of `size` tokens that will not be read from the cache for free.
    pub(super) fn expected_input(&self, call: &Call, size: u64) -> u64 {
        if self.cache_reads_count(call) {
            return size;
        }
        let first = || self.gateway.first_cache_reads.lock().get(&key(call)).copied();
        let cached = self.state().cached.get(&call.role).copied().or_else(first);
        // A shorter request begins another conversation.
        size - cached.filter(|&cached| cached <= size).unwrap_or(0)
    }

    /// `size` is our estimate of the request, which is the unit that the next one is compared in.
    pub(super) fn counted_load(&self, call: &Call, size: u64, usage: &Usage) -> Load {
        let all_input = usage.total() - usage.output_tokens;
        if self.cache_reads_count(call) || all_input == 0 {
            return Load { input: all_input, output: usage.output_tokens };
        }
        let share = |tokens: u64| (size as f64 * tokens as f64 / all_input as f64) as u64;
        let cached = share(usage.cache_read_tokens + usage.cache_write_tokens);
        if self.state().cached.insert(call.role, cached).is_none() {
            self.gateway.first_cache_reads.lock().insert(key(call), share(usage.cache_read_tokens));
        }
        Load { input: all_input - usage.cache_read_tokens, output: usage.output_tokens }
    }
}
