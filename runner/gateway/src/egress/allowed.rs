//! Answers a request to an allowed host: from the host, from the recording, or in a simulation not at all.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, stream};
use http::request::Parts;
use http::{HeaderName, HeaderValue, Method, Response, StatusCode, header};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;

use super::allowed_hosts::{Blocked, Route};
use crate::answers::{Answer, Entry, MAX_ANSWER_BYTES, Outside, WebAnswer};
use crate::serve::Body;
use crate::session::Session;

impl Session {
    pub(super) async fn answer_allowed(
        self: &Arc<Self>,
        route: &Route<'_>,
        head: &Parts,
        body: Vec<u8>,
    ) -> Result<Response<Body>, Blocked> {
        let mut entry = self.begin_entry(&format!("{} {}", head.method, route.url(head)), &body);
        entry.answer = match self.outside() {
            Outside::Closed => Answer::Closed,
            Outside::Recorded => entry.replay().await,
            Outside::Live => match route.forward(head, body).await {
                Ok(response) => return Ok(recording(entry, &head.method, response)),
                Err(Blocked::Refused(cause)) => Answer::Refused(cause),
                Err(Blocked::Failed(cause)) => Answer::Failed(cause),
            },
        };
        match entry.answer.clone() {
            Answer::Web(answer) => Ok(replaying(&head.method, answer)),
            Answer::Refused(cause) => Err(Blocked::Refused(cause)),
            Answer::Failed(cause) => Err(Blocked::Failed(cause)),
            _ => Err(Blocked::Refused(
                "a simulation reaches no host without --live-network".to_owned(),
            )),
        }
    }
}

/// Passes the body on as it comes, keeping a copy.
fn recording(mut entry: Entry, method: &Method, response: Response<Body>) -> Response<Body> {
    let (head, body) = response.into_parts();
    // Once it has sent this much, the server does not read on to the body's end.
    let length = match head.status.as_u16() {
        204 | 304 => Some(0),
        _ if method == Method::HEAD => Some(0),
        _ => head
            .headers
            .get(header::CONTENT_LENGTH)
            .and_then(|length| length.to_str().ok()?.parse().ok()),
    };
    let header = |(name, value): (&HeaderName, &HeaderValue)| {
        (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
    };
    entry.answer = Answer::Web(WebAnswer {
        status: head.status.as_u16(),
        headers: head.headers.iter().map(header).collect(),
        body: Vec::new(),
        is_whole: length == Some(0),
    });
    let frames = stream::try_unfold((entry, body), move |(mut entry, mut body)| async move {
        let frame = body.frame().await.transpose()?;
        if let Answer::Web(answer) = &mut entry.answer {
            answer
                .body
                .extend(frame.as_ref().and_then(Frame::data_ref).map_or(&[][..], |data| data));
            answer.is_whole = frame.is_none() || length == Some(answer.body.len());
            if answer.body.len() > MAX_ANSWER_BYTES {
                entry.answer =
                    Answer::Omitted(format!("it was over {} MiB", MAX_ANSWER_BYTES >> 20));
            }
        }
        io::Result::Ok(frame.map(|frame| (frame, (entry, body))))
    });
    Response::from_parts(head, StreamBody::new(frames).boxed_unsync())
}

fn replaying(method: &Method, answer: WebAnswer) -> Response<Body> {
    let WebAnswer { status, headers, body, is_whole } = answer;
    let length = body.len();
    // The yield lets the server send what there is before the connection breaks.
    let breaking = stream::iter((!is_whole).then_some(())).then(|()| async {
        tokio::task::yield_now().await;
        Err(io::Error::other("the recorded answer broke off"))
    });
    let frames = stream::iter([Ok(Frame::data(Bytes::from(body)))]).chain(breaking);
    let mut response = Response::new(StreamBody::new(frames).boxed_unsync());
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_GATEWAY);
    let headers = headers.into_iter().filter_map(|(name, value)| {
        // Scrubbing may have changed it.
        let is_length =
            name == header::CONTENT_LENGTH.as_str() && is_whole && method != Method::HEAD;
        let value = if is_length { length.into() } else { HeaderValue::try_from(value).ok()? };
        Some((HeaderName::try_from(name).ok()?, value))
    });
    response.headers_mut().extend(headers);
    response
}
