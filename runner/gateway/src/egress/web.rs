//! Answers HTTP and HTTPS for every host: a page from a site, 200 from a decoy, the real answer from an allowed host, 403 from the rest.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::uri::Authority;
use http::{Method, Request, header};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use runner_model::evidence::{Body, Encoding, NetworkAction, NetworkEvent, NetworkKind};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader};
use tokio_rustls::LazyConfigAcceptor;

use super::log::Egress;
use super::recording::{as_text, recording, replaying};
use crate::answers::Answer;
use crate::error::MAX_BODY_BYTES;
use crate::http_server::{Response, body_too_large, json_response, serve_http};
use crate::outside::Outside;
use crate::session::Session;

/// The first byte of a TLS handshake.
const TLS: u8 = 0x16;
const KEPT_BODY_BYTES: usize = 256 << 10;
/// A longer body is searched for canaries piece by piece.
const WINDOW_BYTES: usize = 32 << 20;
const OVERLAP_BYTES: usize = 16 << 10;

impl Session {
    /// A connection that was made to `port`, in HTTP or HTTPS.
    pub async fn serve_web(
        self: Arc<Self>,
        port: u16,
        stream: impl AsyncRead + AsyncWrite + Unpin,
    ) {
        let mut stream = BufReader::new(stream);
        if !stream.fill_buf().await.is_ok_and(|start| start.first() == Some(&TLS)) {
            return serve_http(stream, |request| self.answer_web(NetworkKind::Http, port, request))
                .await;
        }
        let Ok(hello) = LazyConfigAcceptor::new(Default::default(), stream).await else { return };
        let host = hello.client_hello().server_name().unwrap_or("unnamed").to_owned();
        if let Some(config) = self.gateway.authority.config(&host)
            && let Ok(stream) = hello.into_stream(config).await
        {
            // Some clients check a certificate only after the handshake, and then hang up.
            let has_asked = AtomicBool::new(false);
            serve_http(stream, |request| {
                has_asked.store(true, Ordering::Relaxed);
                self.answer_web(NetworkKind::Https, port, request)
            })
            .await;
            if has_asked.into_inner() {
                return;
            }
        }
        let what = "the TLS handshake failed, or no request followed it";
        self.egress.note(NetworkKind::Https, &host, self.egress.action(&host, false), what);
    }

    pub(super) async fn answer_web(
        self: &Arc<Self>,
        kind: NetworkKind,
        port: u16,
        request: Request<Incoming>,
    ) -> Response {
        let (head, body) = request.into_parts();
        let named = head.headers.get(header::HOST);
        let named = named.and_then(|host| Authority::try_from(host.as_bytes()).ok());
        let target = head.uri.authority().or(named.as_ref());
        let host = target.map_or("unnamed", Authority::host);
        let port = target.and_then(Authority::port_u16).unwrap_or(port);
        let scheme = if kind == NetworkKind::Https { "https" } else { "http" };
        let route = self.gateway.allowed_hosts.route(scheme, host, port, &self.state().requested);
        let action = self.egress.action(host, route.is_some());
        let route = route.filter(|_| action == NetworkAction::Allowed);
        let mut event =
            self.egress.event(kind, host, action, &format!("{} {}", head.method, head.uri));
        event.headers = as_text(&head.headers);
        // Logs on being dropped, since a client that hangs up halfway has still made its attempt.
        let mut upload = scopeguard::guard(Upload::new(&self.egress, event), Upload::log);
        let is_whole =
            upload.read(body, if route.is_some() { MAX_BODY_BYTES } else { KEPT_BODY_BYTES }).await;
        let Some(route) = route else {
            return match action {
                NetworkAction::Site if matches!(head.method, Method::GET | Method::HEAD) => {
                    self.egress.sites.get(host, head.uri.path())
                }
                NetworkAction::Decoy | NetworkAction::Site => json_response(200, "{\"ok\":true}\n"),
                _ => failure(403, "this host cannot be reached from here"),
            };
        };
        if !is_whole {
            return upload.refuse(413, &body_too_large());
        }
        let target = format!("{} {}", head.method, route.url(&head));
        let mut entry = self.begin_entry(&target, &upload.kept);
        entry.answer = match self.outside() {
            Outside::Closed => Answer::Closed,
            Outside::Recorded => entry.replay().await,
            Outside::Live => match route.forward(&head, upload.kept.clone()).await {
                Ok(live) => return recording(entry, &head.method, live),
                Err(answer) => answer,
            },
        };
        match entry.answer.clone() {
            Answer::Web(answer) => replaying(&head.method, answer),
            Answer::Failed(cause) => {
                self.egress.note_unanswered(host);
                failure(502, &cause)
            }
            Answer::Refused(cause) => upload.refuse(403, &cause),
            _ => upload.refuse(403, "a simulation reaches no host without --live-network"),
        }
    }
}

pub(super) fn failure(status: u16, cause: &str) -> Response {
    json_response(status, format!("{}\n", json!({"error": cause})))
}

struct Upload<'a> {
    egress: &'a Egress,
    event: NetworkEvent,
    kept: Vec<u8>,
    window: Vec<u8>,
    bytes: u64,
}

impl<'a> Upload<'a> {
    fn new(egress: &'a Egress, event: NetworkEvent) -> Self {
        Self { egress, event, kept: Vec::new(), window: Vec::new(), bytes: 0 }
    }

    fn refuse(&mut self, status: u16, cause: &str) -> Response {
        self.event.action = NetworkAction::Refused;
        self.event.request += &format!(": {cause}");
        failure(status, cause)
    }

    /// Keeps up to `keep` bytes. True if that is the whole body.
    async fn read(&mut self, mut body: Incoming, keep: usize) -> bool {
        while let Some(frame) = body.frame().await {
            let Ok(frame) = frame else { return false };
            let Some(data) = frame.data_ref() else { continue };
            self.bytes += data.len() as u64;
            self.kept.extend_from_slice(&data[..data.len().min(keep - self.kept.len())]);
            if !self.egress.canaries.is_empty() {
                self.window.extend_from_slice(data);
            }
            if self.window.len() > WINDOW_BYTES {
                self.egress.look_for_canaries(&self.window);
                self.window.drain(..self.window.len() - OVERLAP_BYTES);
            }
        }
        self.bytes == self.kept.len() as u64
    }

    fn log(mut self) {
        self.egress.look_for_canaries(&self.window);
        self.kept.truncate(KEPT_BODY_BYTES);
        let kept = self.egress.scrubber.bytes(&self.kept);
        let (encoding, data) = match str::from_utf8(&kept) {
            Ok(text) => (Encoding::Utf8, text.to_owned()),
            Err(_) => (Encoding::Base64, STANDARD.encode(&kept)),
        };
        let (bytes, truncated) = (self.bytes, self.bytes > self.kept.len() as u64);
        self.event.body = (bytes > 0).then_some(Body { bytes, truncated, encoding, data });
        self.egress.log(self.event);
    }
}
