//! `answers.jsonl.zst`: what allowed hosts and MCP servers answered, for a replay to serve.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use parking_lot::Mutex;
use runner_model::Digest;
use runner_model::outcome::{ErrorKind, Fault, Role};
use runner_model::replay::Drift;
use runner_model::text::excerpt;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::secrets::{PLACEHOLDER_KEY, REDACTED, Scrubber, WITHHELD};
use crate::traffic;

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

/// What a recording lacks.
#[derive(Debug, thiserror::Error)]
enum Miss {
    #[error("this attempt was stored with no answer of any host or server")]
    NoFile,
    #[error("its file cannot be read: {0}")]
    Unreadable(#[from] io::Error),
    #[error("the recorded agent did not ask for it")]
    NotAsked,
    #[error("it was not stored, since {0}")]
    Omitted(String),
}

fn to_base64<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&STANDARD.encode(bytes))
}

fn from_base64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    STANDARD.decode(String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

impl Request {
    /// A secret and the placeholder that a replay has for it come out the same.
    pub fn new(scrubber: &Scrubber, target: &str, content: &[u8]) -> Self {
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
        let lines = traffic::read(path)?.map(|line| Ok((line?, false)));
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
    pub(crate) fn append(
        &self,
        request: &Request,
        answer: Answer,
        scrubber: &Scrubber,
    ) -> io::Result<()> {
        let mut line = Line { request: request.clone(), answer: answer.scrubbed(scrubber)? };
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

    /// `role` and `turn` say where the request stands, if it has drifted.
    pub(crate) fn replay(
        &self,
        request: &Request,
        role: Role,
        turn: usize,
    ) -> Result<Answer, Fault> {
        let (mut state, target) = (self.state.lock(), excerpt(&request.target, 200));
        let (answer, is_same) = self.recall(&mut state.recorded, request).map_err(|miss| {
            let remedy = "add --live-network to ask for it again";
            let message = format!("the recording has no answer to {target}: {miss}; {remedy}");
            let fault = Fault::new(ErrorKind::Replay, message);
            state.miss.get_or_insert(fault.clone());
            fault
        })?;
        if !is_same && !matches!(answer, Answer::Never) && state.drift.len() < MAX_DRIFTS {
            let replayed = format!("{target}, with other content");
            state.drift.push(Drift { role, turn, recorded: target, replayed });
        }
        Ok(answer)
    }

    /// With whether the recorded request was the same.
    fn recall(
        &self,
        recorded: &mut Option<Recorded>,
        request: &Request,
    ) -> Result<(Answer, bool), Miss> {
        let recorded = match recorded {
            Some(recorded) => recorded,
            unread => {
                let path = self.replayed.as_deref().filter(|path| path.exists());
                unread.insert(Recorded::read(path.ok_or(Miss::NoFile)?)?)
            }
        };
        let line = recorded.take(request).ok_or(Miss::NotAsked)?;
        match &line.answer {
            Answer::Omitted(reason) => Err(Miss::Omitted(reason.clone())),
            answer => Ok((answer.clone(), line.request == *request)),
        }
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
