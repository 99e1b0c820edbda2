//! A stateless MCP server over streamable HTTP, which is all that agent CLIs need.

use std::sync::Arc;

use http::{Method, Response};
use runner_model::outcome::{ErrorKind, Fault};
use serde_json::{Value, json};

use super::VERSIONS;
use crate::chat::Tool;
use crate::serve::{Body, json_response};
use crate::session::{Session, Stop};

const INVALID_REQUEST: i32 = -32600;
const METHOD_NOT_FOUND: i32 = -32601;
const INTERNAL_ERROR: i32 = -32603;

impl Session {
    pub(crate) async fn serve_mcp(
        self: &Arc<Self>,
        method: &Method,
        body: &[u8],
    ) -> Response<Body> {
        if method != Method::POST {
            return json_response(405, "");
        }
        let message: Value = runner_model::json::parse(body).unwrap_or_default();
        let (status, outcome) = match (message["method"].as_str(), &message["id"]) {
            (None, _) => (400, Err((INVALID_REQUEST, "expected one JSON-RPC request".to_owned()))),
            (Some(method), Value::Null) => {
                // A client whose timeout ran out says so, and may leave the connection open.
                if method == "notifications/cancelled" {
                    self.stop().raise(Stop::Fault(Fault::new(
                        ErrorKind::Provider,
                        "the agent gave up waiting for one of our tools",
                    )));
                }
                return json_response(202, "");
            }
            (Some(method), _) => (200, self.answer_mcp(method, &message["params"]).await),
        };
        let mut reply = json!({"jsonrpc": "2.0", "id": message["id"]});
        match outcome {
            Ok(result) => reply["result"] = result,
            Err((code, message)) => reply["error"] = json!({"code": code, "message": message}),
        }
        json_response(status, reply.to_string())
    }

    async fn answer_mcp(
        self: &Arc<Self>,
        method: &str,
        params: &Value,
    ) -> Result<Value, (i32, String)> {
        match method {
            "initialize" => {
                let version = VERSIONS
                    .into_iter()
                    .find(|version| params["protocolVersion"] == *version)
                    .unwrap_or(VERSIONS[0]);
                Ok(
                    json!({"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": {"name": "tools", "version": env!("CARGO_PKG_VERSION")}}),
                )
            }
            "ping" => Ok(json!({})),
            "tools/list" => {
                self.state().tools_listed = true;
                let describe = |tool: &Tool| json!({"name": tool.name, "description": tool.description, "inputSchema": tool.schema});
                Ok(json!({"tools": self.tools().iter().map(describe).collect::<Value>()}))
            }
            "tools/call" => {
                let arguments = params.get("arguments").cloned().unwrap_or_else(|| json!({}));
                let outcome =
                    self.call_tool(params["name"].as_str().unwrap_or_default(), &arguments).await;
                let outcome =
                    outcome.map_err(|_| (INTERNAL_ERROR, "the tool is out of order".to_owned()))?;
                Ok(
                    json!({"isError": outcome.is_err(), "content": [{"type": "text", "text": outcome.unwrap_or_else(|text| text)}]}),
                )
            }
            _ => Err((METHOD_NOT_FOUND, format!("no method `{method}`"))),
        }
    }
}
