//! AWS's binary event stream, as the server-sent events that it wraps.

use aws_smithy_eventstream::frame::{DecodedFrame, MessageFrameDecoder};
use aws_smithy_types::event_stream::Message;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::{Bytes, BytesMut};
use futures::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use serde_json::Value;

use super::claude::{self, error};
use crate::error::{BoxError, ExchangeError::Damaged};
use crate::sse::Event;
use crate::transport::Body;

/// A stream that ends within a frame just ends, and so is seen to lack its last event.
pub fn as_server_sent_events(body: Body) -> Body {
    let state = (body, MessageFrameDecoder::new_with_size_limits(), BytesMut::new());
    let events = stream::try_unfold(state, async |(mut body, mut decoder, mut unread)| {
        loop {
            let frame = decoder.decode_frame(&mut unread);
            if let DecodedFrame::Complete(frame) = frame.map_err(|error| Damaged(error.into()))? {
                let event = Bytes::from(event(&frame).map_err(Damaged)?.encode());
                return Ok(Some((event, (body, decoder, unread))));
            }
            let Some(chunk) = body.try_next().await? else { return Ok(None) };
            unread.extend_from_slice(&chunk);
        }
    });
    events.boxed()
}

fn event(frame: &Message) -> Result<Event, BoxError> {
    let header = |name: &str| {
        let header = frame.headers().iter().find(|header| header.name().as_str() == name)?;
        Some(header.value().as_string().ok()?.as_str())
    };
    match header(":message-type") {
        Some("event") if header(":event-type") == Some("chunk") => chunk(frame.payload()),
        // A kind that is new to us, passed on as a keep-alive.
        Some("event") => Ok(Event::unnamed("")),
        _ => {
            let name = header(":exception-type").or(header(":error-code")).unwrap_or("error");
            let fields: Value = serde_json::from_slice(frame.payload()).unwrap_or_default();
            let message = fields["message"].as_str().or(fields["Message"].as_str());
            let message =
                claude::reworded(message.or(header(":error-message")).unwrap_or_default());
            Ok(Event::typed(error(kind(name), &format!("{name}: {message}"))))
        }
    }
}

fn chunk(payload: &[u8]) -> Result<Event, BoxError> {
    #[derive(Deserialize)]
    struct Chunk {
        bytes: String,
    }
    /// The other fields are skipped, so broken Unicode in them does not cost the event its name.
    #[derive(Deserialize)]
    struct Typed {
        r#type: String,
    }
    let chunk: Chunk = serde_json::from_slice(payload)?;
    let data = String::from_utf8_lossy(&STANDARD.decode(chunk.bytes)?).into_owned();
    Ok(Event { name: serde_json::from_str(&data).ok().map(|typed: Typed| typed.r#type), data })
}

/// Anthropic's name for an exception of Bedrock's.
fn kind(exception: &str) -> &'static str {
    match exception.to_lowercase().as_str() {
        "throttlingexception" => "rate_limit_error",
        "serviceunavailableexception" => "overloaded_error",
        "validationexception" => "invalid_request_error",
        _ => "api_error",
    }
}
