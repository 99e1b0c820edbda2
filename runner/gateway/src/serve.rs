//! The HTTP server that a sandbox reaches on its gateway port.

use std::sync::Arc;

use futures::TryStreamExt;
use http::request::Parts;
use http::{Method, Request};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use runner_model::evidence::{NetworkAction, NetworkKind};
use runner_model::json;
use runner_model::provider::Api;
use runner_model::text::excerpt;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::call::{Answer, Call, CallError};
use crate::confine::{self, Violation};

use crate::ending::Ending;
use crate::error::MAX_BODY_BYTES;
use crate::http_server::{self, Response, json_response, of_type, serve_http, streamed};

use crate::session::Session;
use crate::sse::EVENT_STREAM;
use crate::{mcp, routes};

/// The agent's other headers stay here, and its credentials above all.
const FORWARDED_HEADERS: [&str; 6] = [
    "anthropic-version",
    "anthropic-beta",
    "openai-beta",
    "x-codex-beta-features",
    "x-openai-internal-codex-responses-lite",
    "user-agent",
];

impl Session {
    pub async fn serve_gateway(self: Arc<Self>, stream: impl AsyncRead + AsyncWrite + Unpin) {
        serve_http(stream, |request| Arc::clone(&self).handle(request)).await;
    }

    async fn handle(self: Arc<Self>, request: Request<Incoming>) -> Response {
        let (head, body) = request.into_parts();
        let answer = match Limited::new(body, MAX_BODY_BYTES).collect().await {
            Ok(body) if head.uri.path() == mcp::PATH && self.spec.toolbox.is_some() => {
                return self.serve_mcp(&head.method, &body.to_bytes()).await;
            }
            Ok(body) => self.answer(&head, &body.to_bytes()).await,
            Err(_) => Err(self.refuse(&head, 413, &http_server::body_too_large())),
        };
        match answer {
            Ok(Answer::Whole { body, .. }) => json_response(200, body),
            Ok(Answer::Events(events)) => {
                let body = streamed(events.map_err(std::io::Error::other));
                http_server::response(200, of_type(EVENT_STREAM), body)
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

    async fn answer(self: &Arc<Self>, head: &Parts, body: &[u8]) -> Result<Answer, CallError> {
        let mut call = self.read_call(head, body)?;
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
        self.egress.note(NetworkKind::Gateway, "gateway", NetworkAction::Refused, &request);
        if head.method == Method::POST {
            self.state().refused = Some(request);
        }
        CallError::new(status, cause)
    }

    fn confine(&self, call: &mut Call) -> Result<(), CallError> {
        let mut result = Ok(());
        for violation in confine::request(call.api, &mut call.body, &mut call.headers) {
            let (action, url, what) = match violation {
                Violation::Stripped(what) => (NetworkAction::Stripped, None, what),
                Violation::Url(url) => {
                    result = Err(CallError::new(400, "the sandbox does not allow inputs by URL"));
                    (NetworkAction::Refused, url::Url::parse(&url).ok(), url)
                }
            };
            let host = url.as_ref().and_then(url::Url::host_str).unwrap_or("provider");
            self.egress.note(NetworkKind::ProviderTool, host, action, &what);
        }
        result
    }

    fn read_call(&self, head: &Parts, body: &[u8]) -> Result<Call, CallError> {
        let refuse = |status, cause: &str| Err(self.refuse(head, status, cause));
        let Some(model) = &self.spec.model else {
            return refuse(403, "the manifest gives this agent no model");
        };
        let body: Value = json::parse(body).unwrap_or_default();
        let apis: Vec<Api> = match self.spec.translation {
            _ if head.method != Method::POST => Vec::new(),
            Some(translation) => vec![translation.from],
            None => self.gateway.upstream(model).provider.apis().collect(),
        };
        let route = |api| Some((api, routes::read(api, head.uri.path(), &body)?));
        let Some((api, route)) = apis.into_iter().find_map(route) else {
            return refuse(
                404,
                &format!("this trial is served only the inference route of {model}"),
            );
        };
        if !body.is_object() {
            return refuse(400, "the body is not a JSON object");
        }
        if route.model != model.id {
            let (id, asked) = (&model.id, excerpt(&route.model, 100));
            return refuse(
                403,
                &format!("this trial may use only the model `{id}`, not `{asked}`"),
            );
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
