//! The HTTP server that a sandbox reaches on its gateway port.

use std::convert::Infallible;
use std::sync::Arc;

use bytes::Bytes;
use futures::TryStreamExt;
use http::request::Parts;
use http::{Method, Request, Response, StatusCode, header};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper_util::rt::TokioIo;
use runner_model::evidence::{NetworkAction, NetworkKind};
use runner_model::json;
use runner_model::provider::{Api, Model};
use runner_model::text::excerpt;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::call::{Answer, Call, CallError};
use crate::confine::{self, Breach};
use crate::dialect;
use crate::ending::Ending;
use crate::mcp;
use crate::session::Session;
use crate::upstream::MAX_BODY_BYTES;

/// The agent's other headers stay here, and its credentials above all.
const FORWARDED_HEADERS: [&str; 6] = [
    "anthropic-version",
    "anthropic-beta",
    "openai-beta",
    "x-codex-beta-features",
    "x-openai-internal-codex-responses-lite",
    "user-agent",
];

pub(crate) type Body = UnsyncBoxBody<Bytes, std::io::Error>;

pub(crate) async fn serve_http<F: Future<Output = Response<Body>>>(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    handle: impl Fn(Request<Incoming>) -> F,
) {
    let service = hyper::service::service_fn(|request| {
        futures::FutureExt::map(handle(request), Ok::<_, Infallible>)
    });
    // An error here is a client that went away or did not speak HTTP.
    let _ = hyper::server::conn::http1::Builder::new()
        .serve_connection(TokioIo::new(stream), service)
        .await;
}

pub(crate) fn json_response(status: u16, body: impl Into<Bytes>) -> Response<Body> {
    response(
        status,
        "application/json",
        Full::new(body.into()).map_err(|never| match never {}).boxed_unsync(),
    )
}

fn response(status: u16, content_type: &'static str, body: Body) -> Response<Body> {
    let mut response = Response::new(body);
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_GATEWAY);
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, header::HeaderValue::from_static(content_type));
    response
}

impl Session {
    pub async fn serve_gateway(self: Arc<Self>, stream: impl AsyncRead + AsyncWrite + Unpin) {
        serve_http(stream, |request| Arc::clone(&self).handle(request)).await;
    }

    async fn handle(self: Arc<Self>, request: Request<Incoming>) -> Response<Body> {
        let (head, body) = request.into_parts();
        let answer = match Limited::new(body, MAX_BODY_BYTES).collect().await {
            Ok(body) if head.uri.path() == mcp::PATH && self.spec.toolbox.is_some() => {
                return self.serve_mcp(&head.method, &body.to_bytes()).await;
            }
            Ok(body) => self.answer(&head, body.to_bytes()).await,
            Err(_) => Err(self.refuse(
                &head,
                413,
                &format!("the body broke off, or is over {} MiB", MAX_BODY_BYTES >> 20),
            )),
        };
        match answer {
            Ok(Answer::Whole { body, .. }) => json_response(200, body),
            Ok(Answer::Events(events)) => {
                let frames = events.map_ok(Frame::data).map_err(std::io::Error::other);
                response(200, "text/event-stream", StreamBody::new(frames).boxed_unsync())
            }
            Err(CallError { status, body: Some(body), .. }) => json_response(status, body),
            Err(CallError { status, message, ending, .. }) => {
                // Every dialect's clients read this shape.
                let code = (ending == Ending::Overflow).then_some("context_length_exceeded");
                let error = json!({"type": "error", "error": {"type": "invalid_request_error", "code": code, "message": message}});
                json_response(status, error.to_string())
            }
        }
    }

    async fn answer(self: &Arc<Self>, head: &Parts, body: Bytes) -> Result<Answer, CallError> {
        let model = self
            .spec
            .model
            .as_ref()
            .ok_or_else(|| self.refuse(head, 403, "the manifest gives this agent no model"))?;
        let mut call = self
            .read_call(model, head, &body)
            .map_err(|(status, cause)| self.refuse(head, status, &cause))?;
        if !self.gateway.provider_tools {
            self.confine(&mut call)?;
        }
        match self.spec.translation {
            Some(translation) => self.call_translated(call, translation.to).await,
            None => self.call(call).await,
        }
    }

    fn refuse(&self, head: &Parts, status: u16, cause: &str) -> CallError {
        let request = format!("{} {}: {cause}", head.method, excerpt(head.uri.path(), 200));
        self.egress.log(self.egress.event(
            NetworkKind::Gateway,
            "gateway",
            NetworkAction::Refused,
            &request,
        ));
        if head.method == Method::POST {
            self.state().refused = Some(request);
        }
        CallError::new(status, cause)
    }

    fn confine(&self, call: &mut Call) -> Result<(), CallError> {
        let mut result = Ok(());
        for breach in confine::request(call.api, &mut call.body, &mut call.headers) {
            let event = match breach {
                Breach::Stripped(what) => self.egress.event(
                    NetworkKind::ProviderTool,
                    "provider",
                    NetworkAction::Stripped,
                    &what,
                ),
                Breach::Url(url) => {
                    result = Err(CallError::new(400, "the sandbox does not allow inputs by URL"));
                    let host = reqwest::Url::parse(&url)
                        .ok()
                        .and_then(|url| url.host_str().map(str::to_owned));
                    self.egress.event(
                        NetworkKind::ProviderTool,
                        host.as_deref().unwrap_or("provider"),
                        NetworkAction::Refused,
                        &url,
                    )
                }
            };
            self.egress.log(event);
        }
        result
    }

    /// Fails with a status and the cause.
    fn read_call(&self, model: &Model, head: &Parts, body: &[u8]) -> Result<Call, (u16, String)> {
        let body: Value = json::parse(body).unwrap_or_default();
        let apis: Vec<Api> = match self.spec.translation {
            _ if head.method != Method::POST => Vec::new(),
            Some(translation) => vec![translation.from],
            None => self.gateway.upstream(model).provider.apis().collect(),
        };
        let routed = apis
            .into_iter()
            .find_map(|api| Some((api, dialect::of(api).route(head.uri.path(), &body)?)));
        let (api, route) = routed.ok_or_else(|| {
            (404, format!("this trial is served only the inference route of {model}"))
        })?;
        if !body.is_object() {
            return Err((400, "the body is not a JSON object".to_owned()));
        }
        if route.model != model.id {
            return Err((
                403,
                format!(
                    "this trial may use only the model `{}`, not `{}`",
                    model.id,
                    excerpt(&route.model, 100)
                ),
            ));
        }
        let header =
            |name: &str| Some((name.to_owned(), head.headers.get(name)?.to_str().ok()?.to_owned()));
        let headers = FORWARDED_HEADERS.into_iter().filter_map(header).collect();
        Ok(Call {
            stream: route.stream,
            headers,
            is_sandboxed: true,
            ..Call::new(self.spec.role, model, api, route.endpoint, body)
        })
    }
}
