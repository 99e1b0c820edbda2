//! The three ways to carry MCP's messages to a server.

use std::collections::VecDeque;

use reqwest::{RequestBuilder, Response};
use runner_model::error::chain;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};

use crate::error::MAX_BODY_BYTES;
use crate::sse::{EVENT_STREAM, Event, Parser};

/// Newest first.
pub(super) const VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const SESSION_HEADER: &str = "mcp-session-id";

/// What went wrong with a server.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", chain(.0))]
    Http(#[source] reqwest::Error),
    #[error(transparent)]
    Pipe(#[from] std::io::Error),
    #[error(transparent)]
    Endpoint(#[from] url::ParseError),
    #[error("it named no endpoint")]
    NoEndpoint,
    #[error("it ended without answering")]
    NoReply,
    #[error("it answered {0}")]
    NoResult(String),
    /// Any of the others as it is stored, with no secret in it.
    #[error("{0}")]
    Recorded(String),
    #[error("its recorded answer is of another kind")]
    OtherKind,
}

impl From<reqwest::Error> for Error {
    /// The URL may hold a variable's value.
    fn from(error: reqwest::Error) -> Self {
        Self::Http(error.without_url())
    }
}

pub(super) trait Pipe: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Pipe for T {}

pub(super) enum Transport {
    Http(Http),
    /// The older kind, whose replies all come down one stream.
    Sse(Http, Box<Events>),
    Stdio(BufReader<Box<dyn Pipe>>),
}

pub(super) struct Http {
    pub client: reqwest::Client,
    pub url: String,
    pub headers: Vec<(String, String)>,
}

pub(super) struct Events {
    stream: Response,
    parser: Parser,
    unread: VecDeque<Event>,
}

impl Http {
    fn post(&self, message: &Value) -> RequestBuilder {
        let request = self.client.post(&self.url).header("content-type", "application/json");
        request.body(message.to_string())
    }

    async fn send(&self, request: RequestBuilder) -> reqwest::Result<Response> {
        let request =
            self.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        request.send().await?.error_for_status()
    }
}

impl Events {
    async fn next(&mut self) -> reqwest::Result<Option<Event>> {
        let mut bytes = 0;
        while self.unread.is_empty() && bytes < MAX_BODY_BYTES {
            let Some(chunk) = self.stream.chunk().await? else { break };
            bytes += chunk.len();
            self.unread.extend(self.parser.feed(&chunk));
        }
        Ok(self.unread.pop_front())
    }
}

impl Transport {
    /// The stream's first event says where to post.
    pub async fn sse(http: Http) -> Result<Self, Error> {
        let stream = http.send(http.client.get(&http.url).header("accept", EVENT_STREAM)).await?;
        let mut events = Events { stream, parser: Parser::default(), unread: VecDeque::new() };
        while let Some(event) = events.next().await? {
            if event.name.as_deref() == Some("endpoint") {
                let url = events.stream.url().join(event.data.trim())?.into();
                return Ok(Self::Sse(Http { url, ..http }, events.into()));
            }
        }
        Err(Error::NoEndpoint)
    }

    /// Sends a message and returns the reply to it, passing over all else. A notification has none.
    pub async fn exchange(&mut self, message: &Value) -> Result<Value, Error> {
        let is_reply = |reply: &Value| reply["id"] == message["id"] && reply["method"].is_null();
        let reply_in = |bytes: &[u8]| runner_model::json::parse(bytes).ok().filter(is_reply);
        let (expects_reply, mut reply) = (!message["id"].is_null(), None);
        match self {
            Self::Sse(http, events) => {
                http.send(http.post(message)).await?;
                while expects_reply && reply.is_none() {
                    reply = reply_in(events.next().await?.ok_or(Error::NoReply)?.data.as_bytes());
                }
            }
            Self::Stdio(pipe) => {
                pipe.write_all(format!("{message}\n").as_bytes()).await?;
                while expects_reply && reply.is_none() {
                    let (mut line, mut limited) = (Vec::new(), pipe.take(MAX_BODY_BYTES as u64));
                    let Ok(1..) = limited.read_until(b'\n', &mut line).await else { break };
                    reply = reply_in(&line);
                }
            }
            Self::Http(http) => {
                let accepted = "application/json, text/event-stream";
                let mut response = http.send(http.post(message).header("accept", accepted)).await?;
                let session =
                    response.headers().get(SESSION_HEADER).and_then(|id| id.to_str().ok());
                if let Some(id) = session.filter(|_| message["method"] == "initialize") {
                    http.headers.push((SESSION_HEADER.to_owned(), id.to_owned()));
                }
                let (mut body, mut events) = (Vec::new(), Parser::default());
                while reply.is_none()
                    && let Some(chunk) = response.chunk().await?
                    && expects_reply
                    && body.len() < MAX_BODY_BYTES
                {
                    reply = events.feed(&chunk).iter().find_map(|it| reply_in(it.data.as_bytes()));
                    body.extend(chunk);
                }
                reply = reply.or_else(|| reply_in(&body));
            }
        }
        if expects_reply { reply.ok_or(Error::NoReply) } else { Ok(Value::Null) }
    }
}
