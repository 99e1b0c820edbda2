//! Answers one trial's calls from its recording.
//!
//! Requests differ between identical runs, so a call is matched by its place: the role, the model, the
//! tools on offer and the turn. Side requests and sub-agents can share a place; the likest one is taken.

mod drift;

use std::io;
use std::path::Path;

use parking_lot::Mutex;
use runner_model::Digest;
use runner_model::outcome::{ErrorKind, Fault, Role};
use runner_model::provider::{Api, Model};
use runner_model::replay::Drift;
use serde_json::Value;

use crate::call::Call;
use crate::chat::Chat;
use crate::dialect::{self, Endpoint};
use crate::error::ExchangeError;
use crate::transport::Response;
use crate::{tool_names, traffic};
use drift::RequestSummary;

const MAX_DRIFTS: usize = 20;

#[derive(Default)]
pub struct RecordedCalls {
    /// The recorded agent ran out of time, so the end of its calls is where it was stopped.
    timed_out: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    unplayed: Vec<Recorded>,
    drift: Vec<Drift>,
    miss: Option<Fault>,
}

#[derive(PartialEq, Eq)]
struct Place {
    role: Role,
    model: String,
    endpoint: Endpoint,
    tools: Vec<String>,
    turn: usize,
}

struct Recorded {
    place: Place,
    api: Api,
    summary: RequestSummary,
    answer: Answer,
    /// The request, where a later try at it would take this one's place.
    repeatable: Option<Digest>,
}

enum Answer {
    /// With its status.
    Whole(u16, Value),
    Broken(String),
    Never,
}

pub(crate) enum Replayed {
    Response(Response),
    Failure(ExchangeError),
    /// The recorded caller gave up on this call, and so must this one.
    Silence,
    TimeIsUp,
    Miss(Fault),
}

impl Place {
    fn new(role: Role, model: String, endpoint: Endpoint, chat: &Chat) -> Self {
        let mut tools: Vec<String> =
            chat.tools.iter().map(|tool| tool_names::valid(&tool.name)).collect();
        tools.sort();
        Self { role, model, endpoint, tools, turn: chat.turn() }
    }
}

impl RecordedCalls {
    /// An attempt that called no model has no file.
    pub fn read(path: &Path, timed_out: bool) -> io::Result<Self> {
        let mut unplayed: Vec<Recorded> = Vec::new();
        let lines = match traffic::read::<traffic::Line>(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            lines => Some(lines?),
        };
        for line in lines.into_iter().flatten() {
            let line = line?;
            let chat = dialect::of(line.api).read_request(&line.request);
            let place = Place::new(line.role, line.model, line.endpoint, &chat);
            // Of several tries at one request only the last counts: not a passing fault, nor a first judging.
            let request = Digest::of_json(&chat.messages);
            unplayed.retain(|earlier| {
                earlier.place != place || earlier.repeatable.as_ref() != Some(&request)
            });
            let repeatable = (line.error.is_some() || line.role == Role::Judge).then_some(request);
            let answer = match (line.status, line.error) {
                _ if line.abandoned => Answer::Never,
                (None | Some(200), Some(error)) => Answer::Broken(error),
                (status, _) => Answer::Whole(status.unwrap_or(200), line.response.into_owned()),
            };
            let summary = RequestSummary::of(&chat.messages);
            unplayed.push(Recorded { place, api: line.api, summary, answer, repeatable });
        }
        Ok(Self { timed_out, state: Mutex::new(State { unplayed, ..State::default() }) })
    }

    pub(crate) fn play(&self, call: &Call, chat: &Chat) -> Replayed {
        let place = Place::new(call.role, call.model.to_string(), call.endpoint, chat);
        let summary = RequestSummary::of(&chat.messages);
        let mut state = self.state.lock();
        let found = state.take(&place, &summary);
        let is_over = self.timed_out && call.role == Role::Agent && state.next_reply().is_none();
        match found {
            Some(Answer::Whole(status, body)) => {
                Replayed::Response(Response::made(call, status, &body))
            }
            Some(Answer::Broken(cause)) => Replayed::Failure(ExchangeError::Recorded(cause)),
            _ if call.endpoint == Endpoint::CountTokens => {
                Replayed::Failure(ExchangeError::CountNotRecorded)
            }
            _ if is_over => Replayed::TimeIsUp,
            Some(Answer::Never) => Replayed::Silence,
            None => {
                let Place { role, model, turn, tools, .. } = place;
                let message = format!(
                    "the recording has no reply for turn {turn} of the {role} ({model}, {} tools)",
                    tools.len()
                );
                let fault = state.miss.get_or_insert(Fault::new(ErrorKind::Replay, message));
                Replayed::Miss(fault.clone())
            }
        }
    }

    /// The dialect of the next such call. The catalogue may have changed its mind since.
    pub(crate) fn api(&self, role: Role, model: &Model) -> Option<Api> {
        let is_next = |recorded: &&Recorded| {
            recorded.place.role == role && recorded.place.model == model.to_string()
        };
        self.state.lock().unplayed.iter().find(is_next).map(|recorded| recorded.api)
    }

    /// The first call that the recording did not have.
    pub fn miss(&self) -> Option<Fault> {
        self.state.lock().miss.clone()
    }

    /// In the order that it happened. An agent that stopped early has drifted too.
    pub fn drift(&self) -> Vec<Drift> {
        let state = self.state.lock();
        let unmade = state.next_reply().map(|recorded| Drift {
            role: Role::Agent,
            turn: recorded.place.turn,
            recorded: "a call".to_owned(),
            replayed: "no call".to_owned(),
        });
        state.drift.iter().cloned().chain(unmade).collect()
    }
}

impl State {
    fn take(&mut self, place: &Place, summary: &RequestSummary) -> Option<Answer> {
        let candidates =
            self.unplayed.iter().enumerate().filter(|(_, other)| other.place == *place);
        let (index, _) = candidates.min_by_key(|(_, other)| other.summary.distance(summary))?;
        let taken = self.unplayed.remove(index);
        if let Some([recorded, replayed]) = taken.summary.first_difference(summary)
            && self.drift.len() < MAX_DRIFTS
        {
            self.drift.push(Drift { role: place.role, turn: place.turn, recorded, replayed });
        }
        Some(taken.answer)
    }

    /// The first reply that the recorded agent got and this one has not.
    fn next_reply(&self) -> Option<&Recorded> {
        self.unplayed.iter().find(|Recorded { place, repeatable, .. }| {
            place.role == Role::Agent
                && place.endpoint == Endpoint::Inference
                && repeatable.is_none()
        })
    }
}
