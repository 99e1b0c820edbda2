//! Has a try answered by the provider, the stand-in or the recording.

use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, timeout_at};

use super::record::Exchange;
use crate::call::CallError;
use crate::error::ExchangeError;
use crate::gateway::Source;
use crate::replay::Replayed;
use crate::session::Stop;
use crate::transport::Response;
use crate::{http_agent, stand_in};

impl Exchange {
    /// `body` is the call's as it was before admission. The outer error is one that no try can mend.
    pub async fn send(
        &mut self,
        body: &Bytes,
    ) -> Result<Result<Response, ExchangeError>, CallError> {
        let Self { session, call, chat, .. } = &*self;
        let recorded_calls = match &session.gateway.source {
            Source::Providers(client)
                if let Some(agent) = &session.gateway.upstream(&call.model).provider.http =>
            {
                let sending = http_agent::send(client, agent, session, (call, chat));
                return Ok(within(session.gateway.call_timeout, sending).await);
            }
            Source::Providers(client) => {
                let body =
                    self.admitted.output_cap.map_or(body.clone(), |_| call.body.to_string().into());
                let sending = session.gateway.upstream(&call.model).send(client, call, body);
                return Ok(within(session.gateway.call_timeout, sending).await);
            }
            Source::StandIn => {
                return Ok(Ok(stand_in::respond(
                    call,
                    chat,
                    session.spec.stand_in.as_ref(),
                    body.len(),
                )));
            }
            Source::Recording => session.spec.recorded_calls.clone().unwrap_or_default(),
        };
        let stop = match recorded_calls.play(call, chat) {
            Replayed::Response(response) => return Ok(Ok(response)),
            Replayed::Failure(error) => return Ok(Err(error)),
            Replayed::Silence => return std::future::pending().await,
            Replayed::TimeIsUp => Stop::Timeout,
            Replayed::Miss(fault) => Stop::Fault(fault),
        };
        session.stop().raise(stop);
        Err(self.fail(CallError::new(400, "the recording has no reply for this call")))
    }
}

/// The deadline is for the whole reply, since keep-alive bytes can go on for ever.
async fn within(
    allowed: Duration,
    sending: impl Future<Output = Result<Response, ExchangeError>>,
) -> Result<Response, ExchangeError> {
    let (deadline, late) = (Instant::now() + allowed, move |_| ExchangeError::Late(allowed));
    let response = timeout_at(deadline, sending).await.map_err(late)??;
    let body = stream::try_unfold(response.body, move |mut body| async move {
        let chunk = timeout_at(deadline, body.try_next()).await.map_err(late)??;
        Ok(chunk.map(|chunk| (chunk, body)))
    });
    Ok(Response { body: body.boxed(), ..response })
}
