//! `answers.jsonl.zst`: what allowed hosts and MCP servers answered, for a replay to serve.

use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use parking_lot::Mutex;
use runner_model::Digest;
use runner_model::outcome::{ErrorKind, Fault};
use runner_model::replay::Drift;
use runner_model::text::excerpt;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::secrets::{REDACTED, Scrubber, WITHHELD};
use crate::session::{Session, Stop};
use crate::{PLACEHOLDER_KEY, Source};

pub(crate) const MAX_ANSWER_BYTES: usize = 16 << 20;
const MAX_TOTAL_BYTES: usize = 64 << 20;
const MAX_DRIFTS: usize = 20;

/// One attempt's, shared by its sessions.
#[derive(Default)]
pub struct AnswerLog {
    path: Option<PathBuf>,
    /// In a replay, the file of the recorded attempt.
    replayed: Option<PathBuf>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    written_bytes: usize,
    /// Read when the first is asked for.
    recorded: Option<Recorded>,
    drift: Vec<Drift>,
    miss: Option<Fault>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Request {
    /// A method and a URL, or an MCP server with a method and a tool.
    target: String,
    /// Of the body or the arguments.
    content: Digest,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Answer {
    Web(WebAnswer),
    Mcp(Value),
    Failed(String),
    Refused(String),
    /// A simulation did not ask.
    Closed,
    /// The caller gave up first, and in a replay so must this one.
    Never,
    /// With the reason that it is not stored.
    Omitted(String),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct WebAnswer {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    #[serde(serialize_with = "to_base64", deserialize_with = "from_base64")]
    pub body: Vec<u8>,
    /// False where it broke off, or the caller left before its end.
    pub is_whole: bool,
}

#[derive(Serialize, Deserialize)]
struct Line {
    request: Request,
    answer: Answer,
}

/// Each line, and whether it has been served.
#[derive(Default)]
struct Recorded(Vec<(Line, bool)>);

/// Who answers for hosts and servers.
pub(crate) enum Outside {
    Live,
    Closed,
    Recorded,
}

/// Stores its answer when it is dropped, so that one which never came is stored too.
pub(crate) struct Entry {
    session: Arc<Session>,
    request: Request,
    pub answer: Answer,
}

fn to_base64<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&STANDARD.encode(bytes))
}

fn from_base64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    STANDARD.decode(String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

impl Request {
    /// A secret and the placeholder that a replay has for it come out the same.
    fn new(scrubber: &Scrubber, target: &str, content: &[u8]) -> Self {
        let public = |text: &str| scrubber.text(text).replace(PLACEHOLDER_KEY, REDACTED);
        let content = str::from_utf8(content)
            .map_or_else(|_| Digest::of(content), |text| Digest::of(public(text)));
        Self { target: public(target), content }
    }
}

impl Answer {
    fn scrubbed(self, scrubber: &Scrubber) -> serde_json::Result<Self> {
        let Self::Web(mut web) = self else { return scrubber.value(&self) };
        let body = scrubber.bytes(&web.body);
        if *body != web.body
            && (body.starts_with(WITHHELD.as_bytes()) || str::from_utf8(&web.body).is_err())
        {
            return Ok(Self::Omitted("it may hold a secret".to_owned()));
        }
        web.body = body.into_owned();
        for (name, value) in &mut web.headers {
            *value = match value.split_once('=').filter(|_| name == "set-cookie") {
                Some((cookie, _)) => format!("{}={REDACTED}; Path=/", scrubber.text(cookie)),
                None => scrubber.text(value),
            };
        }
        Ok(Self::Web(web))
    }
}

impl Recorded {
    fn read(path: &Path) -> io::Result<Self> {
        let lines = BufReader::new(zstd::Decoder::new(File::open(path)?)?).lines();
        let lines = lines.map(|line| Ok((serde_json::from_str(&line?)?, false)));
        lines.collect::<io::Result<_>>().map(Self)
    }

    /// The next to the same request, or else to the same target. A GET may be made once more often.
    fn take(&mut self, request: &Request) -> Option<&Line> {
        let lines = || self.0.iter().map(|(line, is_served)| (&line.request, *is_served));
        let index = lines()
            .position(|(old, is_served)| !is_served && old == request)
            .or_else(|| {
                lines().position(|(old, is_served)| !is_served && old.target == request.target)
            })
            .or_else(|| {
                lines().rposition(|(old, _)| old == request && old.target.starts_with("GET "))
            })?;
        self.0[index].1 = true;
        Some(&self.0[index].0)
    }
}

impl AnswerLog {
    pub fn new(path: PathBuf, replayed: Option<PathBuf>) -> Self {
        Self { path: Some(path), replayed, state: Mutex::default() }
    }

    /// The first request that the recording had no answer to.
    pub fn miss(&self) -> Option<Fault> {
        self.state.lock().miss.clone()
    }

    pub fn drift(&self) -> Vec<Drift> {
        self.state.lock().drift.clone()
    }

    /// Each line is a zstd frame of its own, so the file is whole after every answer.
    fn append(&self, mut line: Line) -> io::Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        let mut state = self.state.lock();
        if let Answer::Web(WebAnswer { body, .. }) = &line.answer {
            match state.written_bytes + body.len() {
                total @ ..=MAX_TOTAL_BYTES => state.written_bytes = total,
                _ => {
                    let limit = MAX_TOTAL_BYTES >> 20;
                    line.answer =
                        Answer::Omitted(format!("the attempt's answers were over {limit} MiB"));
                }
            }
        }
        let frame = zstd::bulk::compress((serde_json::to_string(&line)? + "\n").as_bytes(), 1)?;
        OpenOptions::new().create(true).append(true).open(path)?.write_all(&frame)
    }

    /// With whether the recorded request was the same. Fails with what the recording lacks.
    fn recall(&self, request: &Request) -> Result<(Answer, bool), String> {
        let mut state = self.state.lock();
        let recorded = match &mut state.recorded {
            Some(recorded) => recorded,
            unread => {
                let path = self.replayed.as_deref().filter(|path| path.exists());
                let path =
                    path.ok_or("this attempt was stored with no answer of any host or server")?;
                unread.insert(
                    Recorded::read(path)
                        .map_err(|error| format!("its file cannot be read: {error}"))?,
                )
            }
        };
        let line = recorded.take(request).ok_or("the recorded agent did not ask for it")?;
        match &line.answer {
            Answer::Omitted(reason) => Err(format!("it was not stored, since {reason}")),
            answer => Ok((answer.clone(), line.request == *request)),
        }
    }
}

impl Session {
    pub(crate) fn outside(&self) -> Outside {
        match self.gateway.source {
            _ if self.gateway.reaches_outside => Outside::Live,
            Source::Tapes => Outside::Recorded,
            _ => Outside::Closed,
        }
    }

    pub(crate) fn begin_entry(self: &Arc<Self>, target: &str, content: &[u8]) -> Entry {
        let request = Request::new(&self.gateway.scrubber, target, content);
        Entry { session: Arc::clone(self), request, answer: Answer::Never }
    }
}

impl Entry {
    /// The recorded answer. Where there is none the attempt is an error, and its agent is stopped.
    pub async fn replay(&self) -> Answer {
        let (session, target) = (&self.session, excerpt(&self.request.target, 200));
        let log = &session.spec.answers;
        match log.recall(&self.request) {
            Ok((Answer::Never, _)) => std::future::pending().await,
            Ok((answer, is_same)) => {
                let drift = Drift {
                    role: session.spec.role,
                    turn: session.turns().max(1) as usize,
                    replayed: format!("{target}, with other content"),
                    recorded: target,
                };
                let drifts = &mut log.state.lock().drift;
                drifts.extend((!is_same && drifts.len() < MAX_DRIFTS).then_some(drift));
                answer
            }
            Err(cause) => {
                let message = format!(
                    "the recording has no answer to {target}: {cause}; add --live-network to ask for it again"
                );
                let fault = Fault::new(ErrorKind::Replay, &message);
                log.state.lock().miss.get_or_insert(fault.clone());
                session.stop().raise(Stop::Fault(fault));
                Answer::Refused(message)
            }
        }
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        let (session, answer) = (&self.session, std::mem::replace(&mut self.answer, Answer::Never));
        let written = answer.scrubbed(&session.gateway.scrubber).map_err(io::Error::from).and_then(
            |answer| session.spec.answers.append(Line { request: self.request.clone(), answer }),
        );
        session.note_storage(written);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::secrets::{Exposure, Secret};

    fn request(target: &str, content: &str) -> Request {
        Request::new(&Scrubber::default(), target, content.as_bytes())
    }

    #[test]
    fn each_answer_is_served_once_to_the_likest_request_but_for_a_get() {
        let asked = [("POST /a", "1"), ("POST /a", "2"), ("GET /b", ""), ("GET /b", "")];
        let line = |(index, (target, content))| {
            (
                Line { request: request(target, content), answer: Answer::Mcp(Value::from(index)) },
                false,
            )
        };
        let mut recorded = Recorded((0..).zip(asked).map(line).collect());
        let mut take = |(target, content)| match recorded.take(&request(target, content))?.answer {
            Answer::Mcp(ref index) => index.as_i64(),
            _ => None,
        };
        let posts = [("POST /a", "2"), ("POST /a", "3"), ("POST /a", "1"), ("POST /b", "")];
        assert_eq!(posts.map(&mut take), [Some(1), Some(0), None, None]);
        assert_eq!([("GET /b", ""); 3].map(take), [Some(2), Some(3), Some(3)]);
    }

    #[test]
    fn a_replay_with_no_key_makes_the_same_request() {
        let secret = Secret { value: "made-up-0a1b2c3d".to_owned(), exposure: Exposure::Given };
        let live =
            Request::new(&Scrubber::new([secret]), "GET /?k=made-up-0a1b2c3d", b"made-up-0a1b2c3d");
        assert!(live == request(&format!("GET /?k={PLACEHOLDER_KEY}"), PLACEHOLDER_KEY));
    }
}
