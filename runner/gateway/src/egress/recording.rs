//! An allowed host's answer on its way to the sandbox: recorded as it passes, or replayed.

use std::io;

use bytes::Bytes;
use futures::{StreamExt, stream};
use http::{HeaderMap, HeaderName, HeaderValue, Method, header};

use super::allowed_hosts::end_to_end;
use crate::answers::{Answer, MAX_ANSWER_BYTES, WebAnswer};
use crate::http_server::{Response, response, streamed};
use crate::outside::Entry;

pub(super) fn as_text(headers: &HeaderMap) -> Vec<(String, String)> {
    let text = |value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
    headers.iter().map(|(name, value)| (name.to_string(), text(value))).collect()
}

/// Passes the body on as it comes, keeping a copy.
pub(super) fn recording(mut entry: Entry, method: &Method, live: reqwest::Response) -> Response {
    let (status, headers) = (live.status().as_u16(), end_to_end(live.headers()));
    // Once it has sent this much, the server does not read on to the body's end.
    let length = match status {
        204 | 304 => Some(0),
        _ if method == Method::HEAD => Some(0),
        _ => headers.get(header::CONTENT_LENGTH).and_then(|it| it.to_str().ok()?.parse().ok()),
    };
    let (body, is_whole) = (Vec::new(), length == Some(0));
    entry.answer = Answer::Web(WebAnswer { status, headers: as_text(&headers), body, is_whole });
    let chunks = stream::try_unfold((entry, live), move |(mut entry, mut live)| async move {
        let chunk = live.chunk().await.map_err(io::Error::other)?;
        if let Answer::Web(answer) = &mut entry.answer {
            answer.body.extend(chunk.as_deref().unwrap_or_default());
            answer.is_whole = chunk.is_none() || length == Some(answer.body.len());
            if answer.body.len() > MAX_ANSWER_BYTES {
                entry.answer =
                    Answer::Omitted(format!("it was over {} MiB", MAX_ANSWER_BYTES >> 20));
            }
        }
        Ok(chunk.map(|chunk| (chunk, (entry, live))))
    });
    response(status, headers, streamed(chunks))
}

pub(super) fn replaying(method: &Method, answer: WebAnswer) -> Response {
    let WebAnswer { status, headers, body, is_whole } = answer;
    let length = body.len();
    // The yield lets the server send what there is before the connection breaks.
    let breaking = stream::iter((!is_whole).then_some(())).then(|()| async {
        tokio::task::yield_now().await;
        Err(io::Error::other("the recorded answer broke off"))
    });
    let chunks = stream::iter([Ok(Bytes::from(body))]).chain(breaking);
    let headers = headers.into_iter().filter_map(|(name, value)| {
        // Scrubbing may have changed it.
        let is_length =
            name == header::CONTENT_LENGTH.as_str() && is_whole && method != Method::HEAD;
        let value = if is_length { length.into() } else { HeaderValue::try_from(value).ok()? };
        Some((HeaderName::try_from(name).ok()?, value))
    });
    response(status, headers.collect(), streamed(chunks))
}
