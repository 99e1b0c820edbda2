//! Lets a try at a provider go once the budget and each quota have room for it.

use std::sync::Arc;

use super::record::{Exchange, OutputCap};
use crate::billing::{Quote, UnknownFee, set_output_limit};
use crate::budget::Budget;
use crate::call::{Call, CallError};

use crate::session::{Session, Stop};

/// Each goes on from "the budget of $1".
#[derive(Debug, thiserror::Error)]
enum Unaffordable {
    #[error("cannot be kept for {0}: {1}")]
    UnknownFee(String, #[source] UnknownFee),
    #[error("has ${left:.4} left, and a call to {model} may cost ${least:.4} or more")]
    Spent { left: f64, model: String, least: f64 },
}

impl Exchange {
    /// Where the budget has to limit the output, it asks for no more than `ceiling`.
    pub async fn admit(&mut self, ceiling: u64) -> Result<(), CallError> {
        let session = Arc::clone(&self.session);
        let halt = &session.gateway.halt;
        if session.gateway.is_live() {
            let room = async {
                tokio::select! {
                    biased;
                    _ = halt.wait() => {}
                    () = self.make_room(&session, ceiling) => {}
                }
            };
            session.hold(room).await;
        }
        if halt.get().is_none() && self.note_sent() {
            return Ok(());
        }
        let fault = halt.wait().await;
        session.stop().raise(Stop::Fault(fault.clone()));
        Err(CallError::new(400, &fault.message))
    }

    async fn make_room(&mut self, session: &Session, ceiling: u64) {
        let call = Arc::clone(&self.call);
        let upstream = session.gateway.upstream(&call.model);
        let provider = &upstream.provider;
        let price = provider.prices.get(&call.model.id);
        let quote = price.filter(|_| call.is_inference()).map(|price| {
            Quote::of((provider, price), &call, self.request_bytes, self.chat.max_tokens)
        });
        match (quote, &session.gateway.budget) {
            (Some(quote), Some(budget)) => {
                if let Err(cause) = self.reserve(budget, quote, ceiling).await {
                    return session.halt_for_budget(&cause.to_string());
                }
            }
            (quote, _) => self.admitted.reserved_usd = quote.map(|quote| quote.most_usd()),
        }
        let input = session.expected_input(&call, self.estimated_tokens());
        for limiter in upstream.limiters(&call.model.id) {
            self.admitted.charged.push(limiter.admit(input).await);
        }
    }

    /// The request is sent as it is unless the money that is left cannot pay for its longest reply.
    async fn reserve(
        &mut self,
        budget: &Budget,
        quote: Quote,
        ceiling: u64,
    ) -> Result<(), Unaffordable> {
        let model = self.call.model.clone();
        if let Some(fee) = quote.unknown {
            return Err(Unaffordable::UnknownFee(model.to_string(), fee));
        }
        let (quote, mut limit) = (quote.times(budget.factor(&model)), None);
        let reserved = budget.reserve(quote.most_usd(), |left| {
            limit = quote.limit_within(left, ceiling);
            limit.map(|limit| quote.usd_at(limit))
        });
        let spent =
            |left| Unaffordable::Spent { left, model: model.to_string(), least: quote.least_usd() };
        self.admitted.reserved_usd = Some(reserved.await.map_err(spent)?);
        if let Some(limit) = limit {
            let profile = self.session.gateway.upstream(&model).provider.profile(&model);
            let Call { api, body, .. } = Arc::make_mut(&mut self.call);
            set_output_limit(*api, body, &profile, limit);
            self.admitted.output_cap = Some(OutputCap { limit, lower: quote.below(limit) });
        }
        Ok(())
    }
}
