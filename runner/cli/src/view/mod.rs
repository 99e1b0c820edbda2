//! The server behind `runner view`.

mod guard;
mod run;
mod sample;
mod site;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{HeaderName, HeaderValue};
use hyper::server::conn::http1;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use runner_model::InputError;
use serde::Serialize;
use tokio::net::TcpListener;

pub use site::Site;

const MOST_BODY_BYTES: usize = 64 << 10;
/// The page has its own policy too.
const HEADERS: [(&str, &str); 5] = [
    ("cache-control", "no-store"),
    ("content-security-policy", "frame-ancestors 'none'"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

/// A request that has passed the guard.
struct Asked {
    /// After the token.
    path: String,
    query: BTreeMap<String, String>,
    /// Of a POST.
    body: Option<Bytes>,
}

enum Reply {
    Page,
    /// With the stamp of the state that it shows, if it is a page's data.
    Json(Bytes, String),
    NoNews,
    NotFound,
}

impl Asked {
    fn get(&self, name: &str) -> &str {
        self.query.get(name).map_or("", String::as_str)
    }
}

fn json(value: &impl Serialize) -> Result<Bytes, InputError> {
    serde_json::to_vec(value).map(Bytes::from).map_err(InputError::of)
}

pub async fn serve(listener: TcpListener, site: Arc<Site>) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let site = Arc::clone(&site);
        let service = hyper::service::service_fn(move |request| answer(Arc::clone(&site), request));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

async fn answer(
    site: Arc<Site>,
    request: Request<Incoming>,
) -> Result<Response<Full<Bytes>>, Infallible> {
    let text = |status, text: String| respond(status, "text/plain; charset=utf-8", text.into());
    let (head, body) = request.into_parts();
    let path = match guard::admit(&head, &site.token) {
        Ok(path) => path.to_owned(),
        Err(cause) => return Ok(text(StatusCode::FORBIDDEN, cause.to_owned())),
    };
    let Ok(body) = Limited::new(body, MOST_BODY_BYTES).collect().await.map(|it| it.to_bytes())
    else {
        return Ok(text(
            StatusCode::BAD_REQUEST,
            "the request is too large, or was cut off".to_owned(),
        ));
    };
    let query = url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
    let asked = Asked {
        path,
        query: query.into_owned().collect(),
        body: (head.method == Method::POST).then_some(body),
    };
    let reply = tokio::task::spawn_blocking(move || site.answer(&asked)).await;
    Ok(match reply.unwrap_or_else(|error| Err(InputError::of(error))) {
        Ok(Reply::Page) => respond(
            StatusCode::OK,
            "text/html; charset=utf-8",
            runner_report::html::served().into(),
        ),
        Ok(Reply::Json(json, stamp)) => {
            let mut response = respond(StatusCode::OK, "application/json", json);
            response.headers_mut().extend(
                stamp
                    .parse::<HeaderValue>()
                    .map(|it| (HeaderName::from_static("runner-stamp"), it)),
            );
            response
        }
        Ok(Reply::NoNews) => text(StatusCode::NO_CONTENT, String::new()),
        Ok(Reply::NotFound) => text(StatusCode::NOT_FOUND, "there is no such page".to_owned()),
        Err(error) => text(StatusCode::CONFLICT, error.to_string()),
    })
}

fn respond(status: StatusCode, kind: &'static str, body: Bytes) -> Response<Full<Bytes>> {
    let mut response = Response::new(Full::new(body));
    *response.status_mut() = status;
    for (name, value) in HEADERS.into_iter().chain([("content-type", kind)]) {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
