//! The same web, for a client that has been told to use a proxy.

use std::io;
use std::sync::Arc;

use async_trait::async_trait;
use http::uri::{Authority, Uri};
use http::{Request, header};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use runner_model::error::chain;
use runner_model::evidence::NetworkKind;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};

use super::web::failure;
use crate::http_server::{Response, serve_http};
use crate::session::Session;

const MAX_HEAD_BYTES: u64 = 16 << 10;

pub trait Connection: AsyncRead + AsyncWrite + Unpin + Send + 'static {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send + 'static> Connection for T {}

/// The names that a sandbox has for itself and its services, which a client with no proxy would find there.
#[async_trait]
pub trait LocalHosts: Sync {
    /// None for any other name.
    async fn connect(&self, host: &str, port: u16) -> Option<io::Result<Box<dyn Connection>>>;
}

impl Session {
    /// A tunnel is granted at once, and ends here like any other connection.
    pub async fn serve_proxy(self: Arc<Self>, stream: impl Connection, local: &dyn LocalHosts) {
        let mut stream = BufReader::new(stream);
        if !stream.fill_buf().await.is_ok_and(|start| start.starts_with(b"CONNECT ")) {
            return serve_http(stream, |request| self.answer_proxied(request, local)).await;
        }
        let (mut head, mut limited) = (String::new(), (&mut stream).take(MAX_HEAD_BYTES));
        while limited.read_line(&mut head).await.is_ok_and(|length| length > "\r\n".len()) {}
        let target = head.split(' ').nth(1).and_then(|target| target.parse::<Authority>().ok());
        let Some((target, port)) = target.and_then(|it| Some((it.clone(), it.port_u16()?))) else {
            return;
        };
        let inside = local.connect(target.host(), port).await.transpose();
        let status = if inside.is_ok() { "200 OK" } else { "502 Bad Gateway" };
        match (stream.write_all(format!("HTTP/1.1 {status}\r\n\r\n").as_bytes()).await, inside) {
            (Ok(()), Ok(None)) => self.serve_web(port, stream).await,
            (Ok(()), Ok(Some(mut inside))) => {
                drop(tokio::io::copy_bidirectional(&mut stream, &mut inside).await)
            }
            _ => {}
        }
    }

    async fn answer_proxied(
        self: &Arc<Self>,
        request: Request<Incoming>,
        local: &dyn LocalHosts,
    ) -> Response {
        let (host, port) = (request.uri().host(), request.uri().port_u16());
        match local.connect(host.unwrap_or_default(), port.unwrap_or(80)).await {
            None => self.answer_web(NetworkKind::Http, 80, request).await,
            Some(Ok(inside)) => {
                pass_on(request, inside).await.unwrap_or_else(|error| failure(502, &chain(&error)))
            }
            Some(Err(error)) => failure(502, &error.to_string()),
        }
    }
}

/// As the client would have sent it with no proxy.
async fn pass_on(
    mut request: Request<Incoming>,
    inside: Box<dyn Connection>,
) -> hyper::Result<Response> {
    *request.uri_mut() = request.uri().path_and_query().cloned().map(Uri::from).unwrap_or_default();
    request.headers_mut().remove("proxy-connection");
    request.headers_mut().remove(header::PROXY_AUTHORIZATION);
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(inside)).await?;
    tokio::spawn(connection);
    let response = sender.send_request(request).await?;
    Ok(response.map(|body| body.map_err(io::Error::other).boxed_unsync()))
}
