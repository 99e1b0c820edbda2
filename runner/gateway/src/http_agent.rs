//! Sends a call to an `agent: http`, and makes its answer a model's, so that it is recorded as any other.

use runner_model::conversation::{Message, Speaker};
use runner_model::error::chain;
use runner_model::http_agent::HttpAgent;
use runner_model::json;
use runner_model::text::excerpt;
use serde_json::{Value, json};

use crate::call::{Call, CallError};
use crate::chat::{Chat, Reply};
use crate::ending::{Ending, Missing};
use crate::error::{ExchangeError, UNREACHED};
use crate::session::Session;
use crate::transport::{Client, Response};

pub(crate) async fn send(
    client: &Client,
    agent: &HttpAgent,
    session: &Session,
    (call, chat): (&Call, &Chat),
) -> Result<Response, ExchangeError> {
    let id = match agent.conversation {
        Some(_) => session.state().conversation.clone(),
        // The built-in loop names each attempt's conversation there, and a probe has none.
        None => Some(call.body.get("user").cloned().unwrap_or(json!("runner-probe"))),
    };
    let body = agent.request(&chat.messages, id.as_ref());
    let request = session.gateway.upstream(&call.model).plain_request(body.to_string().into());
    let mut response = client.post(request).await.map_err(|error| match error {
        ExchangeError::Http(error) if error.is_connect() => {
            ExchangeError::Unreached(chain(&error.without_url()))
        }
        ExchangeError::Http(error) => error.without_url().into(),
        other => other,
    })?;
    if !(200..300).contains(&response.status) {
        return Ok(response);
    }
    let bytes = response.whole_body().await?;
    let unusable = |cause: String| {
        // Scrubbed before it is cut, since half of a secret would not be found.
        let text = session.gateway.scrubber.error_text(&String::from_utf8_lossy(&bytes));
        ExchangeError::Unusable(format!("{cause}: {}", excerpt(&text, 400)))
    };
    let answer: Value = json::parse(&bytes).map_err(|_| {
        unusable(format!("its answer, with status {}, is not JSON", response.status))
    })?;
    let text = agent.reply(&answer).map_err(|cause| unusable(cause.to_string()))?;
    let id = agent.next_id(&answer, id).map_err(|cause| unusable(cause.to_string()))?;
    session.state().conversation = Some(id);
    let message = Message::said(Speaker::Assistant, text);
    let reply = Reply { message, cut_off: None, usage: None, model: String::new() };
    let mut written = call.dialect.write_reply(&reply);
    written["usage"] = Value::Null;
    written["http"] = json!({"request": body, "answer": answer});
    Ok(Response::new(200, written.to_string()))
}

/// An assistant's words for a failure are no provider's, so none of them makes it a refusal or a limit.
/// A message is sent again only if it cannot have been taken in, since it would be heard twice.
pub(crate) fn ending(error: &CallError, status: Option<u16>) -> Ending {
    match (status, error.ending) {
        (Some(401), _) => Ending::Permanent(Missing::Account),
        (Some(429 | 503), ending @ (Ending::Transient(_) | Ending::Permanent(Missing::Quota))) => {
            ending
        }
        (Some(429 | 503), _) => Ending::Transient(None),
        (None, _) if error.message.starts_with(UNREACHED) => Ending::Transient(None),
        _ => Ending::Other,
    }
}
