//! A model call from start to finish. Each try is admitted, sent, received and recorded, in that order.

mod admit;
mod failure;
mod quota;
mod receive;
mod record;
mod send;

use std::sync::Arc;

use bytes::Bytes;

use crate::call::{Answer, Call, CallError};
use crate::ending::Ending;
use crate::session::Session;
use record::{Exchange, OutputCap};

impl Session {
    pub(crate) async fn call_provider(
        self: &Arc<Self>,
        mut call: Call,
    ) -> Result<Answer, CallError> {
        let is_turn = call.is_turn();
        if is_turn {
            self.begin_turn()?;
        }
        if call.is_inference() {
            let profile = self.gateway.upstream(&call.model).provider.profile(&call.model);
            call.dialect.lay_over(&mut call.body, &call.model.params, &profile);
        }
        let answer = self.keep_trying(call).await;
        self.state().turns_begun -= u64::from(is_turn && answer.is_err());
        answer
    }

    async fn keep_trying(self: &Arc<Self>, mut call: Call) -> Result<Answer, CallError> {
        let upstream = self.gateway.upstream(&call.model);
        let hide_usage = call.stream && call.dialect.ask_for_usage(&mut call.body);
        let chat = Arc::new(call.dialect.read_request(&call.body));
        self.state().tool_spans.end(&chat.messages);
        // Some CLIs ask again by themselves, which would be to draw until the model complies.
        if call.is_turn() && call.is_sandboxed && self.state().refusal.as_ref() == Some(&*chat) {
            let reason = "the provider refused this request, and the agent only repeats it";
            self.stop_at_limit(reason);
            return Err(CallError::new(400, reason));
        }
        let body = Bytes::from(call.body.to_string());
        let call = Arc::new(call);
        let retries = if self.gateway.is_live() { upstream.provider.limits.retries } else { 0 };
        let (mut failures, mut ceiling) = (0, u64::MAX);
        loop {
            if call.role == self.spec.role {
                self.wait_out_doubt().await;
            }
            let mut exchange = Exchange::new(self, &call, &chat, body.len());
            exchange.admit(ceiling).await?;
            let output_cap = exchange.admitted.output_cap;
            let response = exchange.send(&body).await?;
            let mut error = match exchange.receive(response, hide_usage).await {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            };
            error.message = format!("{}: {}", call.model, error.message);
            // An agent counts tokens as a convenience, and copes without.
            if !call.is_inference() {
                return Err(error);
            }
            // A limit of our own making must not fail the call.
            let output_cap = output_cap.filter(|_| chat.max_tokens.is_none());
            if let Some(lower) = output_cap.and_then(|cap| self.retry_lower(cap, &error)) {
                ceiling = lower;
                continue;
            }
            if call.is_probe {
                return Err(self.give_up(&call, &chat, error));
            }
            failures += 1;
            // A call that is giving up would only add its long back-off to the waits of others.
            self.back_off(&call, error.ending, if failures > retries { 1 } else { failures });
            if !error.ending.is_repeated() || failures > retries {
                return Err(self.give_up(&call, &chat, error));
            }
        }
    }

    /// The ceiling to try again with, if `error` may be over a limit that the request did not have.
    fn retry_lower(&self, output_cap: OutputCap, error: &CallError) -> Option<u64> {
        let text = error.message.to_lowercase().replace([' ', '_'], "");
        let names_limit = ["maxtokens", "completiontokens", "outputtokens"]
            .iter()
            .any(|name| text.contains(name));
        match (error.ending, output_cap.lower) {
            (Ending::Overflow, lower) => lower,
            (Ending::Other, None) if names_limit => {
                self.halt_for_budget(&format!("needs a limit on output: {}", error.message));
                Some(output_cap.limit)
            }
            (Ending::Other, lower) if names_limit => lower,
            _ => None,
        }
    }

    /// Counts the turn at once, so that calls made side by side cannot slip under the cap.
    fn begin_turn(&self) -> Result<(), CallError> {
        let mut state = self.state();
        let caps = [
            (self.spec.max_turns, state.turns_begun, "turns"),
            (self.spec.max_tokens, state.tokens_used, "tokens"),
        ];
        let reached = caps.into_iter().find_map(|(cap, used, what)| {
            cap.filter(|&cap| used >= cap).map(|cap| format!("the agent used up its {cap} {what}"))
        });
        let Some(message) = reached else {
            state.turns_begun += 1;
            return Ok(());
        };
        self.stop_at_limit(&message);
        Err(CallError::new(400, message))
    }
}
