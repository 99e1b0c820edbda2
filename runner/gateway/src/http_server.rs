//! HTTP to a sandbox.

use std::convert::Infallible;
use std::io;

use bytes::Bytes;
use futures::{FutureExt, Stream, TryStreamExt};
use http::{HeaderMap, HeaderValue, Request, StatusCode, header};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};

use crate::error::MAX_BODY_BYTES;

pub(crate) type Body = UnsyncBoxBody<Bytes, io::Error>;
pub(crate) type Response = http::Response<Body>;

pub(crate) async fn serve_http<F: Future<Output = Response>>(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    handle: impl Fn(Request<Incoming>) -> F,
) {
    let service = hyper::service::service_fn(|request| handle(request).map(Ok::<_, Infallible>));
    // An error here is a client that went away or did not speak HTTP.
    let _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service).await;
}

pub(crate) fn response(status: u16, headers: HeaderMap, body: Body) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_GATEWAY);
    *response.headers_mut() = headers;
    response
}

pub(crate) fn json_response(status: u16, body: impl Into<Bytes>) -> Response {
    let body = Full::new(body.into()).map_err(|never| match never {});
    response(status, of_type("application/json"), body.boxed_unsync())
}

pub(crate) fn of_type(kind: &'static str) -> HeaderMap {
    HeaderMap::from_iter([(header::CONTENT_TYPE, HeaderValue::from_static(kind))])
}

pub(crate) fn streamed(chunks: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> Body {
    StreamBody::new(chunks.map_ok(Frame::data)).boxed_unsync()
}

pub(crate) fn body_too_large() -> String {
    format!("the body broke off, or is over {} MiB", MAX_BODY_BYTES >> 20)
}
