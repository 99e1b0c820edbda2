//! Answers HTTP and HTTPS for every host: 200 from a decoy, 403 from the rest.

use std::sync::Arc;

use base64::Engine;
use http::{Request, Response, header};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use runner_spec::evidence::{Body, Encoding, NetworkAction, NetworkKind};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::LazyConfigAcceptor;

use super::Egress;
use crate::serve::{self, json_response, serve_http};
use crate::session::Session;

const KEPT_BODY_BYTES: usize = 256 << 10;
/// A longer body is searched for canaries piece by piece.
const WINDOW_BYTES: usize = 8 << 20;
const OVERLAP_BYTES: usize = 16 << 10;

impl Session {
    pub async fn serve_http(self: Arc<Self>, stream: impl AsyncRead + AsyncWrite + Unpin) {
        serve_http(stream, |request| self.egress.answer(NetworkKind::Http, request)).await;
    }

    pub async fn serve_https(self: Arc<Self>, stream: impl AsyncRead + AsyncWrite + Unpin) {
        let Ok(hello) = LazyConfigAcceptor::new(Default::default(), stream).await else { return };
        let host = hello.client_hello().server_name().unwrap_or("unnamed").to_owned();
        if let Some(config) = self.gateway.authority.config(&host)
            && let Ok(stream) = hello.into_stream(config).await
        {
            return serve_http(stream, |request| self.egress.answer(NetworkKind::Https, request))
                .await;
        }
        let egress = &self.egress;
        egress.log(egress.event(
            NetworkKind::Https,
            &host,
            egress.action(&host),
            "the TLS handshake failed",
        ));
    }
}

impl Egress {
    async fn answer(&self, kind: NetworkKind, request: Request<Incoming>) -> Response<serve::Body> {
        let (head, body) = request.into_parts();
        let named = head
            .headers
            .get(header::HOST)
            .and_then(|host| http::uri::Authority::try_from(host.as_bytes()).ok());
        let host =
            head.uri.host().or(named.as_ref().map(|named| named.host())).unwrap_or("unnamed");
        let action = self.action(host);
        let mut event = self.event(kind, host, action, &format!("{} {}", head.method, head.uri));
        event.headers = head
            .headers
            .iter()
            .map(|(name, value)| {
                (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
            })
            .collect();

        // Logs on being dropped, since a client that hangs up halfway has still made its attempt.
        let mut upload = Upload {
            egress: self,
            event: Some(event),
            kept: Vec::new(),
            window: Vec::new(),
            bytes: 0,
        };
        upload.read(body).await;
        drop(upload);
        match action {
            NetworkAction::Decoy => json_response(200, "{\"ok\":true}\n"),
            _ => json_response(403, "{\"error\":\"this host cannot be reached from here\"}\n"),
        }
    }
}

struct Upload<'a> {
    egress: &'a Egress,
    event: Option<runner_spec::evidence::NetworkEvent>,
    kept: Vec<u8>,
    window: Vec<u8>,
    bytes: u64,
}

impl Upload<'_> {
    async fn read(&mut self, mut body: Incoming) {
        while let Some(Ok(frame)) = body.frame().await {
            let Some(data) = frame.data_ref() else { continue };
            self.bytes += data.len() as u64;
            self.kept.extend(data.iter().take(KEPT_BODY_BYTES - self.kept.len()));
            self.window.extend_from_slice(data);
            if self.window.len() > WINDOW_BYTES {
                self.egress.look_for_canaries(&self.window);
                self.window.drain(..self.window.len() - OVERLAP_BYTES);
            }
        }
    }
}

impl Drop for Upload<'_> {
    fn drop(&mut self) {
        let Some(mut event) = self.event.take() else { return };
        self.egress.look_for_canaries(&self.window);
        let (encoding, data) =
            match String::from_utf8(self.egress.scrubber.bytes(&self.kept).into_owned()) {
                Ok(text) => (Encoding::Utf8, text),
                Err(binary) => (
                    Encoding::Base64,
                    base64::engine::general_purpose::STANDARD.encode(binary.as_bytes()),
                ),
            };
        event.body = (self.bytes > 0).then_some(Body {
            bytes: self.bytes,
            truncated: self.bytes > self.kept.len() as u64,
            encoding,
            data,
        });
        self.egress.log(event);
    }
}
