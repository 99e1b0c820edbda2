//! Model calls, from a sandbox's request to the session's record, against a provider on loopback.

use std::convert::Infallible;
use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, stream};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use runner_gateway::cloud::{Credential, Grant};
use runner_gateway::{Access, Gateway, Keys, Mode, RecordedCalls, Session, SessionSpec, Stop};
use runner_model::outcome::ErrorKind;
use runner_model::provider::Model;
use serde_json::{Value, json};
use tokio::net::TcpListener;

const KEY: &str = "made-up-0a1b2c3d4e5f6a7b";
const CHAT: &str = "/v1/chat/completions";

#[derive(Clone)]
enum Answer {
    Whole(Value),
    Events(Vec<Value>),
}

#[derive(Clone)]
struct Request {
    path: String,
    /// The header that held the key.
    keyed_by: String,
    body: Value,
}

/// Gives `answers` in turn, and then the last again. Its token server issues the key.
struct Provider {
    url: String,
    answers: Vec<Answer>,
    requests: Mutex<Vec<Request>>,
}

async fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    (listener, url)
}

impl Provider {
    async fn start(answers: Vec<Answer>) -> Arc<Self> {
        let (listener, url) = listen().await;
        let provider = Arc::new(Self { url, answers, requests: Mutex::default() });
        let served = Arc::clone(&provider);
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                let provider = Arc::clone(&served);
                let service = hyper::service::service_fn(move |request| {
                    let provider = Arc::clone(&provider);
                    async move {
                        let (status, answer) = provider.answer(request).await;
                        let (kind, chunks) = answer.encode();
                        // The yield sends each chunk by itself.
                        let frames = stream::iter(chunks).then(async |chunk| {
                            tokio::task::yield_now().await;
                            Ok::<_, Infallible>(Frame::data(Bytes::from(chunk)))
                        });
                        let response = http::Response::builder().status(status);
                        response.header("content-type", kind).body(StreamBody::new(frames))
                    }
                });
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
            }
        });
        provider
    }

    async fn answer(&self, request: http::Request<Incoming>) -> (u16, Answer) {
        let (head, body) = request.into_parts();
        let body = body.collect().await.unwrap().to_bytes();
        let refusal = |status, why| (status, Answer::Whole(json!({"error": why})));
        if head.uri == "/token" {
            return match &body[..] {
                b"grant_type=client_credentials&client_id=id&client_secret=right&scope=all" => {
                    (200, Answer::Whole(json!({"access_token": KEY})))
                }
                _ => refusal(400, "invalid_grant"),
            };
        }
        let mut headers = head.headers.iter();
        let Some((name, _)) = headers.find(|(_, value)| value.as_bytes().ends_with(KEY.as_bytes()))
        else {
            return refusal(401, "no key");
        };
        let Ok(body) = serde_json::from_slice(&body) else { return refusal(400, "not JSON") };
        let mut requests = self.requests.lock();
        requests.push(Request { path: head.uri.to_string(), keyed_by: name.to_string(), body });
        (200, self.answers[requests.len().min(self.answers.len()) - 1].clone())
    }

    fn requests(&self) -> Vec<Request> {
        self.requests.lock().clone()
    }

    fn gateway(&self, api: &str, platform: Value, mode: Mode) -> Arc<Gateway> {
        let cloud = platform.is_object().then(|| json!({"platform": platform}));
        let provider = json!({
            "api": api, "base_url": self.url, "cloud": cloud, "limits": {"retries": 0}, "prices": {}, "headers": {},
        });
        let experiment = json!({
            "name": "e", "suite": {"path": "tasks", "format": "runner"},
            "providers": {"lab": provider}, "agents": [], "conditions": [], "repeats": 1, "seed": 0,
            "limits": {}, "keys": "gateway", "network": {}, "expect": [],
        });
        let experiment = serde_json::from_value(experiment).unwrap();
        Arc::new(Gateway::new(&experiment, mode, &Access::default(), None).unwrap())
    }

    fn session(&self) -> Arc<Session> {
        Session::new(&self.gateway("openai-chat", Value::Null, keyed()), spec())
    }
}

impl Answer {
    fn encode(self) -> (&'static str, Vec<String>) {
        let event = |event: &Value| {
            format!("data: {}\n\n", event.as_str().map_or(event.to_string(), str::to_owned))
        };
        match self {
            Self::Whole(body) => ("application/json", vec![body.to_string()]),
            Self::Events(events) => ("text/event-stream", events.iter().map(event).collect()),
        }
    }
}

fn live(credential: Credential) -> Mode {
    Mode::Live(Keys { credentials: [("lab".to_owned(), credential)].into(), ..Keys::default() })
}

fn keyed() -> Mode {
    live(Credential::Key(KEY.to_owned()))
}

fn spec() -> SessionSpec {
    let model = Model { provider: "lab".into(), id: "m".into(), params: Default::default() };
    SessionSpec { model: Some(model), ..SessionSpec::default() }
}

/// What a sandbox gets, as far as it goes.
async fn post(session: &Arc<Session>, path: &str, body: impl ToString) -> String {
    let ((listener, url), session) = (listen().await, Arc::clone(session));
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let request = client.post(url + path).header("connection", "close").body(body.to_string());
    let (_, text) = tokio::join!(
        async { session.serve_gateway(listener.accept().await.unwrap().0).await },
        async { Some(request.send().await.ok()?.text().await.unwrap_or_default()) }
    );
    text.unwrap_or_default()
}

fn hello(stream: bool) -> Value {
    json!({"model": "m", "stream": stream, "messages": [{"role": "user", "content": "Hello."}]})
}

/// Serves as a whole body and as an event.
fn choice(words: &str, reason: Option<&str>) -> Value {
    let said = json!({"content": words});
    json!({"choices": [{"message": said, "delta": said, "finish_reason": reason}]})
}

fn done() -> Answer {
    let mut body = choice("Done.", Some("stop"));
    body["usage"] = json!({"prompt_tokens": 100, "completion_tokens": 20});
    Answer::Whole(body)
}

/// Why the agent has no ordinary ending, with the kind of error if it is one.
fn ending(session: &Session) -> Option<(Option<ErrorKind>, String)> {
    match session.stop().get().cloned().or(session.take_agent_record().failure)? {
        Stop::Fault(fault) => Some((Some(fault.kind), fault.message)),
        Stop::Limit(reason) => Some((None, reason)),
        Stop::Timeout => panic!("only a replay runs out of time"),
    }
}

#[track_caller]
fn assert_ends(session: &Session, kind: Option<ErrorKind>, words: &str) {
    let (found, message) = ending(session).expect("the agent is stopped");
    assert!(found == kind && message.contains(words), "{found:?}: {message}");
}

#[tokio::test]
async fn each_dialect_is_posted_to_its_platforms_route_with_the_key() {
    let azure = |version: Option<&str>| json!({"azure": {"api_version": version}});
    let bedrock = |endpoint| json!({"bedrock": {"region": "r", "endpoint": endpoint}});
    let vertex = || json!({"vertex": {"project": "p", "region": "r"}});
    let (own, bearer) = (|| Value::Null, "authorization");
    let (claude, gemini) = ("/v1/messages", "/v1beta/models/m:generateContent");
    let at = |root: &str, rest: &str| format!("/{root}/projects/p/locations/r/{rest}");
    for (api, asked, platform, path, header) in [
        ("anthropic", claude, own(), claude, "x-api-key"),
        ("openai-chat", CHAT, own(), "/chat/completions", bearer),
        ("openai-responses", "/v1/responses", own(), "/responses", bearer),
        ("gemini", gemini, own(), gemini, "x-goog-api-key"),
        ("anthropic", claude, azure(None), "/anthropic/v1/messages", "x-api-key"),
        ("openai-chat", CHAT, azure(None), "/openai/v1/chat/completions", "api-key"),
        (
            "openai-chat",
            CHAT,
            azure(Some("1")),
            "/openai/deployments/m/chat/completions?api-version=1",
            "api-key",
        ),
        ("anthropic", claude, bedrock("runtime"), "/model/m/invoke", bearer),
        (
            "anthropic",
            "/v1/messages/count_tokens",
            bedrock("runtime"),
            "/model/m/count-tokens",
            bearer,
        ),
        ("anthropic", claude, bedrock("mantle"), "/anthropic/v1/messages", bearer),
        ("openai-chat", CHAT, bedrock("runtime"), "/openai/v1/chat/completions", bearer),
        (
            "anthropic",
            claude,
            vertex(),
            &at("v1", "publishers/anthropic/models/m:rawPredict"),
            bearer,
        ),
        (
            "gemini",
            gemini,
            vertex(),
            &at("v1beta1", "publishers/google/models/m:generateContent"),
            bearer,
        ),
        ("openai-chat", CHAT, vertex(), &at("v1", "endpoints/openapi/chat/completions"), bearer),
    ] {
        let provider = Provider::start(vec![done()]).await;
        post(&Session::new(&provider.gateway(api, platform, keyed()), spec()), asked, hello(false))
            .await;
        let request = provider.requests().pop().unwrap();
        assert_eq!((&*request.path, &*request.keyed_by), (path, header));
    }
}

#[tokio::test]
async fn a_secret_is_traded_for_a_token_and_one_that_is_refused_halts_the_run() {
    for (secret, is_served) in [("right", true), ("wrong", false)] {
        let provider = Provider::start(vec![done()]).await;
        let url = format!("{}/token", provider.url);
        let grant = Grant::client_credentials(&url, "all", "id", secret.to_owned());
        let gateway =
            provider.gateway("openai-chat", json!({"azure": {}}), live(Credential::Grant(grant)));
        let said = post(&Session::new(&gateway, spec()), CHAT, hello(false)).await;
        let is_halted = gateway.halt().get().is_some_and(|it| it.message.contains("invalid_grant"));
        assert_eq!((said.contains("Done."), is_halted), (is_served, !is_served), "{said}");
    }
}

#[tokio::test]
async fn a_call_is_counted_once_and_replays_whole_or_streamed() {
    let (provider, dir) = (Provider::start(vec![done()]).await, tempfile::tempdir().unwrap());
    let path = dir.path().join("traffic");
    let run = async |mode, spec| {
        let session = Session::new(&provider.gateway("openai-chat", Value::Null, mode), spec);
        let said =
            [post(&session, CHAT, hello(false)).await, post(&session, CHAT, hello(true)).await];
        assert!(said[0].contains("Done.") && said[1].ends_with("data: [DONE]\n\n"), "{said:?}");
        let tokens: u64 = session.usage().values().map(|spend| spend.usage.total()).sum();
        assert_eq!((session.turns(), tokens, ending(&session)), (2, 240, None));
        said
    };
    let said = run(keyed(), SessionSpec { traffic: Some(path.clone()), ..spec() }).await;
    let recorded_calls = Some(Arc::new(RecordedCalls::read(&path, false).unwrap()));
    let replayed = run(Mode::Replay, SessionSpec { recorded_calls, ..spec() }).await;
    assert_eq!((&replayed[0], provider.requests().len()), (&said[0], 2));
}

#[tokio::test]
async fn an_error_inside_a_stream_is_told_by_its_words() {
    for before in [vec![], vec![choice("Well", None)]] {
        for (code, kind, words) in [
            ("context_length_exceeded", None, "outgrew the model's context"),
            ("insufficient_quota", Some(ErrorKind::Provider), "refused the key or the account"),
        ] {
            let events = [before.clone(), vec![json!({"error": {"code": code}})]].concat();
            let provider = Provider::start(vec![done(), Answer::Events(events)]).await;
            let session = provider.session();
            for _ in 0..2 {
                post(&session, CHAT, hello(true)).await;
            }
            assert_ends(&session, kind, words);
            assert_eq!(session.gateway().halt().get().is_some(), kind.is_some());
        }
    }
}

#[tokio::test]
async fn an_agent_that_repeats_a_call_for_ever_is_stopped_when_every_stream_breaks() {
    let provider = Provider::start(vec![Answer::Events(vec![choice("Well", None)])]).await;
    let session = provider.session();
    for _ in 0..7 {
        assert!(session.stop().get().is_none());
        post(&session, CHAT, hello(true)).await;
    }
    assert!(session.stop().get().is_some());
    assert_ends(&session, Some(ErrorKind::Provider), "the stream broke off");
}

#[tokio::test]
async fn an_agent_that_repeats_a_refused_request_is_not_drawn_for_again() {
    let refusal = Answer::Whole(choice("", Some("content_filter")));
    let provider = Provider::start(vec![refusal, done()]).await;
    let session = provider.session();
    for _ in 0..2 {
        assert!(!post(&session, CHAT, hello(false)).await.contains("Done."));
    }
    assert_ends(&session, None, "only repeats it");
    assert_eq!(provider.requests().len(), 1);
}

#[tokio::test]
async fn half_a_character_loses_neither_a_request_nor_a_streamed_reply() {
    let piece = |text| json!(choice("TEXT", None).to_string().replace("TEXT", text));
    let events = vec![piece(r"It is marigold \ud83d"), piece(r"\ude00"), choice("", Some("stop"))];
    let provider = Provider::start(vec![Answer::Events(events)]).await;
    let session = provider.session();
    post(&session, CHAT, hello(true).to_string().replace("Hello.", r"Cut at \ud83d")).await;
    assert_eq!(provider.requests()[0].body["messages"][0]["content"], "Cut at \u{fffd}");
    assert_eq!(session.turns_after(0)[0].text(), "It is marigold 😀");
    assert_eq!(ending(&session), None);
}
