//! An MCP client, through which a user's own servers are offered to any agent and logged.

use std::path::Path;
use std::sync::Arc;

use runner_model::text::excerpt;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite, BufReader};

use super::transport::{Error, Http, Transport, VERSIONS};
use crate::answers::Answer;
use crate::chat::Tool;
use crate::dialect::{flatten, items, read_tool};
use crate::outside::Outside;
use crate::session::{Session, ToolOutcome};
use crate::transport::client_for;

const INVALID_PARAMS: i32 = -32602;

/// Makes one request at a time.
pub struct Client {
    transport: Transport,
    requests: u64,
    /// For a server outside the run's containers, which is recorded or replayed under this name.
    remote: Option<(Arc<Session>, String)>,
}

impl Session {
    /// None in a simulation, or the replay of one, which cannot know the server's tools.
    pub async fn connect(
        self: &Arc<Self>,
        name: &str,
        url: String,
        headers: Vec<(String, String)>,
    ) -> Result<Option<Client>, Error> {
        let mut entry = self.begin_entry(&format!("the MCP server `{name}`"), &[]);
        entry.answer = match self.outside() {
            Outside::Live => Answer::Mcp(Value::Null),
            Outside::Closed => Answer::Closed,
            Outside::Recorded => entry.replay().await,
        };
        if matches!(entry.answer, Answer::Closed) {
            return Ok(None);
        }
        reply(&entry.answer)?;
        let transport = Transport::Http(Http { client: client_for(&url)?, url, headers });
        Ok(Some(Client {
            remote: Some((Arc::clone(self), name.to_owned())),
            ..Client::new(transport)
        }))
    }
}

impl Client {
    fn new(transport: Transport) -> Self {
        Self { transport, requests: 0, remote: None }
    }

    /// To a server that `socket` leads to, whatever host `url` names.
    pub async fn through(
        socket: &Path,
        url: &str,
        is_sse: bool,
        headers: Vec<(String, String)>,
    ) -> Result<Self, Error> {
        let client = reqwest::Client::builder().unix_socket(socket).build()?;
        let http = Http { client, url: url.to_owned(), headers };
        Ok(Self::new(if is_sse { Transport::sse(http).await? } else { Transport::Http(http) }))
    }

    pub fn stdio(pipe: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> Self {
        Self::new(Transport::Stdio(BufReader::new(Box::new(pipe))))
    }

    /// Shakes hands, and returns the server's tools.
    pub async fn start(&mut self) -> Result<Vec<Tool>, Error> {
        let hello = json!({"protocolVersion": VERSIONS[1], "capabilities": {}, "clientInfo": {"name": "runner", "version": env!("CARGO_PKG_VERSION")}});
        let welcome = result(self.request("initialize", hello).await?)?;
        if let Transport::Http(http) = &mut self.transport
            && let Some(version) = welcome["protocolVersion"].as_str()
        {
            http.headers.push(("mcp-protocol-version".to_owned(), version.to_owned()));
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

    pub async fn call(&mut self, name: &str, arguments: &Value) -> Result<ToolOutcome, Error> {
        let reply =
            self.request("tools/call", json!({"name": name, "arguments": arguments})).await?;
        if reply["error"]["code"] == INVALID_PARAMS {
            return Ok(Err(flatten(&reply["error"]["message"])));
        }
        let result = result(reply)?;
        let field =
            if items(&result["content"]).is_empty() { "structuredContent" } else { "content" };
        let text = flatten(&result[field]);
        Ok(if result["isError"] == true { Err(text) } else { Ok(text) })
    }

    async fn request(&mut self, method: &str, params: Value) -> Result<Value, Error> {
        self.requests += 1;
        let id = self.requests;
        self.exchange(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
            .await
    }

    async fn exchange(&mut self, message: &Value) -> Result<Value, Error> {
        let Some((session, name)) = &self.remote else {
            return self.transport.exchange(message).await;
        };
        let (scrubber, params) = (&session.gateway.scrubber, &message["params"]);
        let asked = params["name"].as_str().or(message["method"].as_str()).unwrap_or_default();
        let target = format!("`{asked}` of the MCP server `{name}`");
        let mut entry = session.begin_entry(&target, params["arguments"].to_string().as_bytes());
        entry.answer = match session.outside() {
            Outside::Live => match self.transport.exchange(message).await {
                Ok(reply) => {
                    let text = reply.to_string().into_bytes();
                    let is_error = !reply["error"].is_null() || reply["result"]["isError"] == true;
                    let passed =
                        if is_error { scrubber.error(&text) } else { scrubber.answer(&text) };
                    Answer::Mcp(serde_json::from_slice(&passed).unwrap_or_default())
                }
                Err(error) => Answer::Failed(scrubber.error_text(&error.to_string())),
            },
            Outside::Closed | Outside::Recorded => entry.replay().await,
        };
        reply(&entry.answer)
    }
}

fn reply(answer: &Answer) -> Result<Value, Error> {
    match answer {
        Answer::Mcp(reply) => Ok(reply.clone()),
        Answer::Failed(cause) | Answer::Refused(cause) => Err(Error::Recorded(cause.clone())),
        _ => Err(Error::OtherKind),
    }
}

fn result(mut reply: Value) -> Result<Value, Error> {
    let result = reply.get_mut("result").map(Value::take);
    result.ok_or_else(|| Error::NoResult(excerpt(&reply.to_string(), 400)))
}
