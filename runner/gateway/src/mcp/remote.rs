//! A user's MCP server at a URL: called and recorded, or in a replay served from the recording.

use std::sync::Arc;

use serde_json::Value;

use super::Client;
use crate::answers::{Answer, Outside};
use crate::session::Session;

pub(super) struct Remote {
    session: Arc<Session>,
    name: String,
}

impl Session {
    /// None in a simulation, or the replay of one, which cannot know the server's tools.
    pub async fn connect(
        self: &Arc<Self>,
        name: &str,
        url: String,
        headers: Vec<(String, String)>,
    ) -> Result<Option<Client>, String> {
        let mut entry = self.begin_entry(&format!("the MCP server `{name}`"), &[]);
        entry.answer = match self.outside() {
            Outside::Live => Answer::Mcp(Value::Null),
            Outside::Closed => Answer::Closed,
            Outside::Recorded => entry.replay().await,
        };
        let remote = Remote { session: Arc::clone(self), name: name.to_owned() };
        match &entry.answer {
            Answer::Closed => Ok(None),
            answer => reply(answer).and_then(|_| Client::remote(remote, url, headers)).map(Some),
        }
    }
}

fn reply(answer: &Answer) -> Result<Value, String> {
    match answer {
        Answer::Mcp(reply) => Ok(reply.clone()),
        Answer::Failed(cause) | Answer::Refused(cause) => Err(cause.clone()),
        _ => Err("its recorded answer is of another kind".to_owned()),
    }
}

impl Remote {
    /// `live` sends the message, and is dropped unstarted in a replay.
    pub async fn exchange(
        &self,
        message: &Value,
        live: impl Future<Output = Result<Value, String>>,
    ) -> Result<Value, String> {
        let (session, params) = (&self.session, &message["params"]);
        let scrubber = &session.gateway.scrubber;
        let asked = params["name"].as_str().or(message["method"].as_str()).unwrap_or_default();
        let target = format!("`{asked}` of the MCP server `{}`", self.name);
        let mut entry = session.begin_entry(&target, params["arguments"].to_string().as_bytes());
        entry.answer = match session.outside() {
            Outside::Live => match live.await {
                Ok(reply) => {
                    let text = reply.to_string();
                    let passed =
                        match reply["error"].is_null() && reply["result"]["isError"] != true {
                            true => scrubber.answer(text.as_bytes()),
                            false => scrubber.error(text.as_bytes()),
                        };
                    Answer::Mcp(serde_json::from_slice(&passed).unwrap_or_default())
                }
                Err(cause) => Answer::Failed(scrubber.error_text(&cause)),
            },
            Outside::Closed | Outside::Recorded => entry.replay().await,
        };
        reply(&entry.answer)
    }
}
