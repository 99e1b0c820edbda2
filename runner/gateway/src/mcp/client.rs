//! An MCP client, through which a user's own servers are offered to any agent and logged.

use runner_model::error::chain;
use runner_model::text::excerpt;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};

use super::event_link::EventLink;
use super::remote::Remote;
use super::{ToolOutcome, VERSIONS};
use crate::chat::Tool;
use crate::dialect::{flatten, items, read_tool};
use crate::sse::Parser;
use crate::transport;
use crate::upstream::MAX_BODY_BYTES;

const SESSION_HEADER: &str = "mcp-session-id";
const INVALID_PARAMS: i32 = -32602;

trait Pipe: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Pipe for T {}

enum Transport {
    Http {
        client: reqwest::Client,
        url: String,
        headers: Vec<(String, String)>,
    },
    /// The older kind, whose replies all come down one stream.
    Sse(Box<EventLink>),
    Stdio(BufReader<Box<dyn Pipe>>),
}

/// Makes one request at a time. Its errors say what went wrong with the server.
pub struct Client {
    transport: Transport,
    requests: u64,
    /// For a server outside the run's containers.
    remote: Option<Remote>,
}

impl Client {
    fn new(transport: Transport) -> Self {
        Self { transport, requests: 0, remote: None }
    }

    pub(super) fn remote(
        remote: Remote,
        url: String,
        headers: Vec<(String, String)>,
    ) -> Result<Self, String> {
        let client = transport::client_for(&url).map_err(|error| chain(&error))?;
        Ok(Self { remote: Some(remote), ..Self::new(Transport::Http { client, url, headers }) })
    }

    /// To a server that `socket` leads to, whatever host `url` names.
    pub async fn through(
        socket: &std::path::Path,
        url: &str,
        is_sse: bool,
        headers: Vec<(String, String)>,
    ) -> Result<Self, String> {
        let client = reqwest::Client::builder()
            .unix_socket(socket)
            .build()
            .map_err(|error| chain(&error))?;
        let transport = match is_sse {
            true => Transport::Sse(EventLink::open(client, url, headers).await?.into()),
            false => Transport::Http { client, url: url.to_owned(), headers },
        };
        Ok(Self::new(transport))
    }

    pub fn stdio(pipe: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> Self {
        Self::new(Transport::Stdio(BufReader::new(Box::new(pipe))))
    }

    /// Shakes hands, and returns the server's tools.
    pub async fn start(&mut self) -> Result<Vec<Tool>, String> {
        let hello = json!({"protocolVersion": VERSIONS[1], "capabilities": {}, "clientInfo": {"name": "runner", "version": env!("CARGO_PKG_VERSION")}});
        let welcome = result(self.request("initialize", hello).await?)?;
        if let (Transport::Http { headers, .. }, Some(version)) =
            (&mut self.transport, welcome["protocolVersion"].as_str())
        {
            headers.push(("mcp-protocol-version".to_owned(), version.to_owned()));
        }
        self.exchange(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await?;

        let (mut tools, mut params) = (Vec::new(), json!({}));
        loop {
            let page = result(self.request("tools/list", params).await?)?;
            tools.extend(items(&page["tools"]).iter().map(|tool| read_tool(tool, "inputSchema")));
            match &page["nextCursor"] {
                Value::Null => return Ok(tools),
                cursor => params = json!({"cursor": cursor}),
            }
        }
    }

    pub async fn call(&mut self, name: &str, arguments: &Value) -> Result<ToolOutcome, String> {
        let reply =
            self.request("tools/call", json!({"name": name, "arguments": arguments})).await?;
        if reply["error"]["code"] == INVALID_PARAMS {
            return Ok(Err(flatten(&reply["error"]["message"])));
        }
        let result = result(reply)?;
        let text = flatten(if items(&result["content"]).is_empty() {
            &result["structuredContent"]
        } else {
            &result["content"]
        });
        Ok(if result["isError"] == true { Err(text) } else { Ok(text) })
    }

    async fn request(&mut self, method: &str, params: Value) -> Result<Value, String> {
        self.requests += 1;
        let id = self.requests;
        self.exchange(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
            .await
    }

    async fn exchange(&mut self, message: &Value) -> Result<Value, String> {
        let live = self.transport.exchange(message);
        match &self.remote {
            Some(remote) => remote.exchange(message, live).await,
            None => live.await,
        }
    }
}

fn result(mut reply: Value) -> Result<Value, String> {
    let result = reply.get_mut("result").map(Value::take);
    result.ok_or_else(|| format!("it answered {}", excerpt(&reply.to_string(), 400)))
}

impl Transport {
    /// Sends a message and returns the reply to it, passing over all else. A notification has none.
    async fn exchange(&mut self, message: &Value) -> Result<Value, String> {
        let reply_in = |bytes: &[u8]| {
            runner_model::json::parse::<Value>(bytes)
                .ok()
                .filter(|reply| reply["id"] == message["id"] && reply["method"].is_null())
        };
        let expects_reply = !message["id"].is_null();
        match self {
            Self::Sse(link) => {
                link.send(message).await?;
                while expects_reply && let Some(event) = link.next().await? {
                    if let Some(reply) = reply_in(event.data.as_bytes()) {
                        return Ok(reply);
                    }
                }
            }
            Self::Stdio(pipe) => {
                pipe.write_all(format!("{message}\n").as_bytes())
                    .await
                    .map_err(|error| error.to_string())?;
                let mut line = Vec::new();
                while expects_reply
                    && pipe
                        .take(MAX_BODY_BYTES as u64)
                        .read_until(b'\n', &mut line)
                        .await
                        .is_ok_and(|read| read > 0)
                {
                    if let Some(reply) = reply_in(&std::mem::take(&mut line)) {
                        return Ok(reply);
                    }
                }
            }
            Self::Http { client, url, headers } => {
                let request = client
                    .post(url.as_str())
                    .header("content-type", "application/json")
                    .header("accept", "application/json, text/event-stream");
                let request = headers
                    .iter()
                    .fold(request, |request, (name, value)| request.header(name, value));
                let mut response = request
                    .body(message.to_string())
                    .send()
                    .await
                    .and_then(reqwest::Response::error_for_status)
                    // The URL may hold a variable's value.
                    .map_err(|error| chain(&error.without_url()))?;
                let session =
                    response.headers().get(SESSION_HEADER).and_then(|id| id.to_str().ok());
                headers.extend(
                    session
                        .filter(|_| message["method"] == "initialize")
                        .map(|id| (SESSION_HEADER.to_owned(), id.to_owned())),
                );
                let (mut body, mut events) = (Vec::new(), Parser::default());
                while let Some(chunk) = response
                    .chunk()
                    .await
                    .map_err(|error| chain(&error.without_url()))?
                    .filter(|_| expects_reply && body.len() < MAX_BODY_BYTES)
                {
                    if let Some(reply) =
                        events.feed(&chunk).iter().find_map(|event| reply_in(event.data.as_bytes()))
                    {
                        return Ok(reply);
                    }
                    body.extend(chunk);
                }
                if let Some(reply) = reply_in(&body) {
                    return Ok(reply);
                }
            }
        }
        if expects_reply { Err("it ended without answering".to_owned()) } else { Ok(Value::Null) }
    }
}
