//! What every dialect can do.

use runner_model::Digest;
use runner_model::catalogue::Profile;
use runner_model::conversation::{Message, Part, Speaker, ToolCall};
use runner_model::outcome::Usage;
use runner_model::provider::Params;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::usage;
use super::values::{merge, string};
use crate::chat::{Chat, Reply};
use crate::sse::Event;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Endpoint {
    Inference,
    CountTokens,
}

pub trait Dialect: Sync {
    fn read_request(&self, body: &Value) -> Chat;
    /// One entry of a request's conversation.
    fn read_item(&self, item: &Value) -> Message;
    fn write_request(&self, chat: &Chat, model: &str) -> Value;
    /// Makes a request that we wrote what the model demands.
    fn fit(&self, _body: &mut Value, _profile: &Profile) {}
    fn lay_over(&self, body: &mut Value, params: &Params, _profile: &Profile) {
        merge(body, params);
    }
    /// Makes a stream carry its token counts. True if it would not have.
    fn ask_for_usage(&self, _body: &mut Value) -> bool {
        false
    }

    /// What `body` holds. Whether that is an answer, and a whole one, is for [`crate::ending`] to say.
    fn read_reply(&self, body: &Value) -> Option<Reply>;
    /// Puts `calls` in place of those in a model's turn, in order.
    fn rewrite_calls(&self, turn: &mut Value, calls: &[ToolCall]);
    fn write_reply(&self, reply: &Reply) -> Value;

    /// The events that add up to a whole reply's `body`.
    fn write_stream(&self, body: &Value) -> Vec<Event>;
    /// The body that `events` add up to, as far as they go.
    fn assemble(&self, events: &[Value]) -> Value;
    fn is_complete(&self, events: &[Value]) -> bool {
        events.last().is_some_and(|event| self.is_last(event))
    }
    fn is_last(&self, _event: &Value) -> bool {
        false
    }
    fn is_only_usage(&self, _event: &Value) -> bool {
        false
    }
}

pub(super) fn reply(parts: Vec<Part>, turn: &Value, usage: Option<Usage>, model: &Value) -> Reply {
    let message = Message { speaker: Speaker::Assistant, parts, verbatim: Some(turn.clone()) };
    Reply { usage: usage::credible(usage, &message), message, cut_off: None, model: string(model) }
}

/// Agent CLIs join replies that share an ID, so each needs its own.
pub(super) fn reply_id(reply: &Reply) -> String {
    Digest::of_json(&(&reply.message, reply.usage)).short().to_owned()
}
