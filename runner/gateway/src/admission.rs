//! Lets a try at a provider go once the budget and each quota have room for it.

use std::sync::Arc;

use runner_model::outcome::{ErrorKind, Fault};

use crate::billing::{Quote, set_output_limit};
use crate::budget::Budget;
use crate::call::{Call, CallError};
use crate::dialect::Endpoint;
use crate::ending::Ending;
use crate::exchange::Exchange;
use crate::session::{Session, Stop};

/// A limit on output that the budget has laid over a request.
#[derive(Clone, Copy)]
pub(crate) struct OutputCap {
    pub limit: u64,
    /// The one to try if the model turns out to allow less.
    lower: Option<u64>,
}

impl Session {
    /// Where the budget has to limit the output, it asks for no more than `ceiling`.
    pub(crate) async fn admit(
        &self,
        exchange: &mut Exchange,
        ceiling: u64,
    ) -> Result<(), CallError> {
        let halt = &self.gateway.halt;
        if self.gateway.is_live() {
            let room = async {
                tokio::select! {
                    biased;
                    _ = halt.wait() => {}
                    () = self.make_room(exchange, ceiling) => {}
                }
            };
            self.hold(room).await;
        }
        if halt.get().is_none() && exchange.send() {
            return Ok(());
        }
        let fault = halt.wait().await;
        self.stop().raise(Stop::Fault(fault.clone()));
        Err(CallError::new(400, &fault.message))
    }

    async fn make_room(&self, exchange: &mut Exchange, ceiling: u64) {
        let call = Arc::clone(&exchange.call);
        let upstream = self.gateway.upstream(&call.model);
        let provider = &upstream.provider;
        let price = provider.prices.get(&call.model.id);
        let quote = price.filter(|_| call.endpoint == Endpoint::Inference).map(|price| {
            Quote::of((provider, price), &call, exchange.request_bytes, exchange.chat.max_tokens)
        });
        match (quote, &self.gateway.budget) {
            (Some(quote), Some(budget)) => {
                if let Err(cause) = self.reserve(budget, quote, exchange, ceiling).await {
                    return self.halt_for_budget(&cause);
                }
            }
            (quote, _) => exchange.reserved_usd = quote.map(|quote| quote.most_usd()),
        }
        let input = self.expected_input(&call, exchange.estimated_tokens);
        for limiter in upstream.limiters(&call.model.id) {
            exchange.charged.push(limiter.admit(input).await);
        }
    }

    /// The request is sent as it is unless the money that is left cannot pay for its longest reply.
    async fn reserve(
        &self,
        budget: &Budget,
        quote: Quote,
        exchange: &mut Exchange,
        ceiling: u64,
    ) -> Result<(), String> {
        let model = exchange.call.model.clone();
        if let Some(fee) = &quote.unknown {
            return Err(format!("cannot be kept for {model}: {fee}"));
        }
        let (quote, mut limit) = (quote.times(budget.factor(&model)), None);
        let reserved = budget.reserve(quote.most_usd(), |left| {
            limit = quote.limit_within(left, ceiling);
            limit.map(|limit| quote.usd_at(limit))
        });
        exchange.reserved_usd = Some(reserved.await.map_err(|left| {
            let least = quote.least_usd();
            format!("has ${left:.4} left, and a call to {model} may cost ${least:.4} or more")
        })?);
        if let Some(limit) = limit {
            let mut call = Call::clone(&exchange.call);
            let profile = self.gateway.upstream(&model).provider.profile(&model);
            set_output_limit(call.api, &mut call.body, &profile, limit);
            exchange.call = Arc::new(call);
            exchange.output_cap = Some(OutputCap { limit, lower: quote.below(limit) });
        }
        Ok(())
    }

    /// `cause` goes on from "the budget of $1". The trial has no score, and a resume runs it again.
    pub(crate) fn halt_for_budget(&self, cause: &str) {
        if let Some(budget) = &self.gateway.budget {
            let fault =
                Fault::new(ErrorKind::Budget, format!("the budget of ${} {cause}", budget.cap));
            self.stop().raise(Stop::Fault(fault.clone()));
            self.gateway.halt.raise(fault);
        }
    }

    /// The ceiling to try again with, if `error` may be over a limit that the request did not have.
    pub(crate) fn retry_lower(&self, output_cap: OutputCap, error: &CallError) -> Option<u64> {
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
}
