//! A host outside the sandbox, on loopback, that is an MCP server too.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

/// At /mcp it offers `shout`, and insists on its session ID. Under /page it numbers its answers.
pub struct Outside {
    pub port: u16,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Outside {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let outside = Self { port: listener.local_addr().unwrap().port(), heads: Arc::default() };
        let heads = Arc::clone(&outside.heads);
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|socket| answer(socket, &heads))
        });
        outside
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://localhost:{}{path}", self.port)
    }

    /// The line and the headers of each request so far.
    pub fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }
}

fn answer(mut socket: TcpStream, heads: &Mutex<Vec<String>>) {
    let mut reader = BufReader::new(&socket);
    let head: Vec<String> =
        reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let header =
        |name: &str| head.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
    let length = header("content-length").map_or(0, |length| length.parse().unwrap());
    let request: Value = serde_json::from_reader(reader.take(length)).unwrap_or_default();
    heads.lock().unwrap().push(head.join("\n"));
    let (number, login) =
        (heads.lock().unwrap().len(), header("authorization").unwrap_or_default());
    let response = match head[0].split([' ', '?']).nth(1).unwrap() {
        "/page" => {
            let body = format!("answer {number} {login}\n");
            let cookie = "set-cookie: session=made-up-cookie";
            format!("201 X\r\n{cookie}\r\ncontent-length: {}\r\n{CLOSE}{body}", body.len())
        }
        "/mcp" => {
            let (status, result) = mcp(&request, header("mcp-session-id") == Some("s1"), login);
            let reply = json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
            format!(
                "{status} X\r\ncontent-type: text/event-stream\r\nmcp-session-id: s1\r\n{CLOSE}data: {reply}\n\n"
            )
        }
        _ => format!("404 X\r\n{CLOSE}"),
    };
    let _ = write!(socket, "HTTP/1.1 {response}");
}

const CLOSE: &str = "connection: close\r\n\r\n";

fn mcp(request: &Value, in_session: bool, login: &str) -> (u16, Value) {
    match request["method"].as_str().unwrap() {
        "initialize" => {
            (200, json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}))
        }
        _ if !in_session => (400, Value::Null),
        "tools/list" => {
            (200, json!({"tools": [{"name": "shout", "inputSchema": {"type": "object"}}]}))
        }
        "tools/call" => {
            let loud = request["params"]["arguments"]["word"].as_str().unwrap().to_uppercase();
            (200, json!({"content": [{"type": "text", "text": loud + login}]}))
        }
        _ => (202, Value::Null),
    }
}
