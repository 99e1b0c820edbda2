//! A model provider on loopback. It shares no code with the gateway, so their mistakes cannot agree.

mod parallel;
mod rules;
pub mod wire;

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use serde_json::{Value, json};

pub const APIS: [&str; 4] = ["anthropic", "openai-chat", "openai-responses", "gemini"];
/// In the call with which a run proves each of its models.
pub const PROBE: &str = "This is a test of the connection.";
pub const INPUT_TOKENS: u64 = 100;
pub const OUTPUT_TOKENS: u64 = 20;

#[derive(Clone, Debug)]
pub struct Request {
    /// How many came before it.
    pub index: usize,
    pub at: Instant,
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub body: Value,
}

impl Request {
    /// How many times the model has already spoken in this conversation.
    pub fn turn(&self) -> usize {
        if let Some(turn) = wire::turn(self) {
            return turn;
        }
        self.body["messages"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|message| message["role"] == "assistant")
            .count()
    }

    pub fn api(&self) -> &'static str {
        let marks = ["/messages", "/chat/completions", "/responses"];
        APIS[marks.iter().position(|mark| self.path.contains(mark)).unwrap_or(3)]
    }

    pub fn is_streamed(&self) -> bool {
        self.body["stream"] == true || self.path.ends_with("?alt=sse")
    }

    pub fn mentions(&self, phrase: &str) -> bool {
        self.body.to_string().contains(phrase)
    }
}

#[derive(Clone)]
pub enum Answer {
    Text(String),
    CutOff(String),
    Call(&'static str, Value),
    /// The call comes after reasoning, which is signed where the dialect signs it.
    Reasoned(&'static str, Value),
    /// Several in one turn, after reasoning.
    Calls(Vec<(&'static str, Value)>),
    Status(u16, String),
    /// This very body, and no header that names a wait.
    Refusal(u16, Value),
    /// Empty lines, until the other side leaves.
    KeepAlive,
    /// This very body, for a call that is not streamed.
    Whole(Value),
    /// These very events, for one that is.
    Events(Vec<Value>),
    /// The connection closes with no answer at all.
    HangUp,
    /// A stream that breaks after its first event.
    Broken,
    /// A stream that stays open after its first event, until the other side leaves.
    Stalled,
}

pub fn text(text: impl Into<String>) -> Answer {
    Answer::Text(text.into())
}

/// An OpenAI chat reply that gives its own model ID and usage.
pub fn metered(model: &str, usage: Value) -> Answer {
    let choice = json!({"index": 0, "message": {"role": "assistant", "content": "Done."}, "finish_reason": "stop"});
    Answer::Whole(json!({"model": model, "choices": [choice], "usage": usage}))
}

/// An OpenAI chat reply with this `finish_reason`.
pub fn ended_by(reason: &str, words: &str) -> Answer {
    let message = json!({"role": "assistant", "content": words});
    Answer::Whole(json!({"choices": [{"message": message, "finish_reason": reason}]}))
}

/// Keeps the caller waiting for longer than any test lasts.
pub fn never() -> Answer {
    thread::sleep(std::time::Duration::from_secs(3600));
    Answer::HangUp
}

pub struct Mock {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Mock {
    /// It is too busy for the probes with which a run begins, so that they are in no test's counts.
    pub fn start(answer: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        Self::listen(false, answer)
    }

    /// `answer` gets the probes too.
    pub fn probed(answer: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        Self::listen(true, answer)
    }

    /// It reasons before each call, and refuses what the dialect's own provider does.
    pub fn strict(answer: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        Self::start(move |request| match rules::check(request).map(|()| answer(request)) {
            Ok(Answer::Call(name, input)) => Answer::Reasoned(name, input),
            Ok(answer) => answer,
            Err(rule) => Answer::Status(400, rule),
        })
    }

    fn listen(
        takes_probes: bool,
        answer: impl Fn(&Request) -> Answer + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let (requests, answer) = (Arc::clone(&mock.requests), Arc::new(answer));
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (requests, answer) = (Arc::clone(&requests), Arc::clone(&answer));
                thread::spawn(move || {
                    let mut request = read(&socket)?;
                    if !takes_probes && request.mentions(PROBE) {
                        return respond(&socket, &request, &Answer::Status(503, "busy".into()));
                    }
                    {
                        let mut requests = requests.lock().unwrap();
                        request.index = requests.len();
                        requests.push(request.clone());
                    }
                    respond(&socket, &request, &answer(&request))
                });
            }
        });
        mock
    }

    /// The manifest's `providers`, with this as `lab`.
    pub fn providers(&self, api: &str, more: Value) -> Value {
        let base_url =
            format!("{}{}", self.url, if api.starts_with("openai") { "/v1" } else { "" });
        json!({"lab": super::with(json!({"api": api, "base_url": base_url, "key_env": "LAB_KEY"}), more)})
    }

    /// The same, with one provider for each of [`APIS`], under its name.
    pub fn in_each_dialect(&self) -> Value {
        APIS.map(|api| (api, self.providers(api, json!({}))["lab"].take())).into_iter().collect()
    }

    /// A manifest that runs `agent` against this provider.
    pub fn manifest(&self, api: &str, agent: Value) -> Value {
        json!({"providers": self.providers(api, json!({})), "agents": [agent]})
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn read(socket: &TcpStream) -> io::Result<Request> {
    let mut reader = BufReader::new(socket);
    let head: Vec<String> =
        (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |line: &String| {
        line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()))
    };
    let headers: BTreeMap<String, String> = head.iter().filter_map(header).collect();
    let length = headers.get("content-length").ok_or(io::ErrorKind::UnexpectedEof)?;
    let mut body = vec![0; length.parse().unwrap()];
    reader.read_exact(&mut body)?;
    let path = head[0].split(' ').nth(1).unwrap().to_owned();
    Ok(Request {
        index: 0,
        at: Instant::now(),
        path,
        headers,
        body: serde_json::from_slice(&body)?,
    })
}

fn respond(mut socket: impl Read + Write, request: &Request, answer: &Answer) -> io::Result<()> {
    let head = |status: u16, kind: &str| {
        format!(
            "HTTP/1.1 {status} X\r\ncontent-type: {kind}\r\nretry-after: 1\r\nconnection: close\r\n\r\n"
        )
    };
    if let Answer::Status(status, message) = answer {
        return send(
            &mut socket,
            head(*status, "application/json"),
            &json!({"error": {"message": message}}),
        );
    }
    match answer {
        Answer::Whole(body) => return send(&mut socket, head(200, "application/json"), body),
        Answer::Refusal(status, body) => {
            return send(
                &mut socket,
                format!("HTTP/1.1 {status} X\r\nconnection: close\r\n\r\n"),
                body,
            );
        }
        Answer::KeepAlive => {
            write!(socket, "{}", head(200, "application/json"))?;
            loop {
                writeln!(socket)?;
                thread::sleep(std::time::Duration::from_millis(100));
            }
        }
        Answer::HangUp => return Ok(()),
        _ => {}
    }
    let (whole, events) = written(request, answer);
    if !request.is_streamed() {
        return send(&mut socket, head(200, "application/json"), &whole);
    }
    write!(socket, "{}", head(200, "text/event-stream"))?;
    for event in if let Answer::Events(own) = answer { own } else { &events } {
        let name =
            event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
        write!(
            socket,
            "{name}data: {}\n\n",
            event.as_str().map_or(event.to_string(), str::to_owned)
        )?;
        match answer {
            Answer::Broken => return Ok(()),
            Answer::Stalled => return socket.read(&mut [0]).map(drop),
            _ => {}
        }
    }
    Ok(())
}

/// The whole reply and its events.
fn written(request: &Request, answer: &Answer) -> (Value, Vec<Value>) {
    if let Answer::Calls(calls) = answer {
        return parallel::reply(request, calls);
    }
    let Answer::Reasoned(name, input) = answer else {
        return match request.api() {
            "anthropic" => anthropic(request, answer),
            _ => wire::reply(request, answer).unwrap_or_else(|| openai_chat(request, answer)),
        };
    };
    // In the other two, every call is signed.
    let (mut whole, mut events) = written(request, &Answer::Call(name, input.clone()));
    if request.api() == "anthropic" {
        let block = |thinking, signature| json!({"type": "thinking", "thinking": thinking, "signature": signature});
        let delta = |delta| json!({"type": "content_block_delta", "index": 0, "delta": delta});
        whole["content"].as_array_mut().unwrap().insert(0, block("Hm.", wire::SIGNATURE));
        events
            .iter_mut()
            .filter_map(|event| event.get_mut("index"))
            .for_each(|index| *index = 1.into());
        events.splice(
            1..1,
            [
                json!({"type": "content_block_start", "index": 0, "content_block": block("", "")}),
                delta(json!({"type": "thinking_delta", "thinking": "Hm."})),
                delta(json!({"type": "signature_delta", "signature": wire::SIGNATURE})),
                json!({"type": "content_block_stop", "index": 0}),
            ],
        );
    } else if request.api() == "openai-chat" {
        whole["choices"][0]["message"]["reasoning_content"] = "Hm.".into();
        events.insert(0, json!({"choices": [{"index": 0, "delta": {"reasoning_content": "Hm."}}]}));
    }
    (whole, events)
}

/// In one write, so that the mock adds no delay of its own.
fn send(socket: &mut impl Write, head: String, body: &Value) -> io::Result<()> {
    socket.write_all(format!("{head}{body}").as_bytes())
}

/// In two, to be put together again on the other side.
fn halves(text: &str) -> [String; 2] {
    let (first, second) = text.split_at(text.floor_char_boundary(text.len() / 2));
    [first.to_owned(), second.to_owned()]
}

fn words(answer: &Answer) -> &str {
    match answer {
        Answer::Text(text) | Answer::CutOff(text) => text,
        _ => "",
    }
}

fn anthropic(request: &Request, answer: &Answer) -> (Value, Vec<Value>) {
    let (block, empty, deltas) = match answer {
        Answer::Call(name, input) => {
            let block = |input: &Value| json!({"type": "tool_use", "id": format!("toolu_{}", request.index), "name": name, "input": input});
            (
                block(input),
                block(&json!({})),
                halves(&input.to_string())
                    .map(|half| json!({"type": "input_json_delta", "partial_json": half})),
            )
        }
        _ => {
            let block = |text: &str| json!({"type": "text", "text": text});
            (
                block(words(answer)),
                block(""),
                halves(words(answer)).map(|half| json!({"type": "text_delta", "text": half})),
            )
        }
    };
    let stop = match answer {
        Answer::Call(..) => "tool_use",
        Answer::CutOff(_) => "max_tokens",
        _ => "end_turn",
    };
    let message = |content: Value, stop: Value, output_tokens: u64| {
        json!({"id": format!("msg_{}", request.index), "type": "message", "role": "assistant", "model": "served-1", "content": content,
               "stop_reason": stop, "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": output_tokens}})
    };
    let mut events = vec![
        json!({"type": "message_start", "message": message(json!([]), Value::Null, 1)}),
        json!({"type": "content_block_start", "index": 0, "content_block": empty}),
    ];
    events.extend(
        deltas.map(|delta| json!({"type": "content_block_delta", "index": 0, "delta": delta})),
    );
    events.extend([
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}}),
        json!({"type": "message_stop"}),
    ]);
    (message(json!([block]), stop.into(), OUTPUT_TOKENS), events)
}

fn openai_chat(request: &Request, answer: &Answer) -> (Value, Vec<Value>) {
    let (message, finish) = match answer {
        Answer::Call(name, input) => {
            let call = json!({"index": 0, "id": format!("call_{}", request.index), "type": "function", "function": {"name": name, "arguments": input.to_string()}});
            (json!({"role": "assistant", "content": null, "tool_calls": [call]}), "tool_calls")
        }
        Answer::CutOff(text) => (json!({"role": "assistant", "content": text}), "length"),
        _ => (json!({"role": "assistant", "content": words(answer)}), "stop"),
    };
    let usage = json!({"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS});
    let chunk = |delta: Value, finish: Value| json!({"model": "served-1", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]});
    let mut events = match answer {
        Answer::Call(..) => vec![chunk(message.clone(), Value::Null)],
        _ => halves(words(answer)).map(|half| chunk(json!({"content": half}), Value::Null)).into(),
    };
    events.push(chunk(json!({}), finish.into()));
    if request.body["stream_options"]["include_usage"] == true {
        events.push(json!({"choices": [], "usage": usage}));
    }
    events.push("[DONE]".into());
    (
        json!({"model": "served-1", "choices": [{"index": 0, "message": message, "finish_reason": finish}], "usage": usage}),
        events,
    )
}

/// A shell command that calls the gateway as a user's own agent would, with `more` in the request.
pub fn curl(api: &str, more: Value) -> String {
    let body = super::with(
        json!({"model": "small", "max_tokens": 50, "messages": [{"role": "user", "content": "Hello."}]}),
        more,
    );
    let target = match api {
        "anthropic" => r#"-H "x-api-key: $ANTHROPIC_API_KEY" "$ANTHROPIC_BASE_URL/v1/messages""#,
        _ => r#"-H "authorization: Bearer $OPENAI_API_KEY" "$OPENAI_BASE_URL/chat/completions""#,
    };
    format!("curl -sN -w '\\nstatus %{{http_code}}\\n' -d '{body}' {target}")
}
