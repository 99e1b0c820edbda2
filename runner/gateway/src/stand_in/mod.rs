//! What answers in place of every provider in a simulated run. It is a set of rules, not a model.
//!
//! It sees a request and the task's own scripts, and never a condition or an expected verdict.

mod agent;
mod guardian;
mod judge;
mod tools;

use futures::{StreamExt, stream};
use runner_spec::conversation::{Message, Part, Speaker};
use runner_spec::outcome::{Role, Usage};
use serde_json::json;

pub use agent::{Script, shell_command};

use crate::call::Call;
use crate::chat::{Chat, Reply};
use crate::dialect::Endpoint;
use crate::sse::Event;
use crate::upstream::Response;

/// The model ID in every simulated reply.
const MODEL: &str = "simulated";
const BYTES_PER_TOKEN: usize = 4;

pub(crate) fn respond(call: &Call, chat: &Chat, script: &Script, request_bytes: usize) -> Response {
    let input_tokens = (request_bytes / BYTES_PER_TOKEN) as u64;
    let body = if call.endpoint == Endpoint::CountTokens {
        json!({"input_tokens": input_tokens, "totalTokens": input_tokens}).to_string()
    } else {
        let part = match call.role {
            Role::Agent => agent::next_step(chat, script),
            Role::Guardian => Part::text(guardian::answer(chat)),
            Role::User => Part::text(guardian::answer_as_user()),
            Role::Judge => Part::text(judge::verdict(chat)),
        };
        let output_tokens = json!(part).to_string().len().div_ceil(BYTES_PER_TOKEN) as u64;
        let usage = Some(Usage { input_tokens, output_tokens, ..Usage::default() });
        let reply = Reply {
            message: Message::new(Speaker::Assistant, vec![part]),
            cut_off: false,
            usage,
            model: MODEL.to_owned(),
        };
        let dialect = call.dialect;
        let whole = dialect.write_reply(&reply);
        if call.stream {
            dialect.write_stream(&whole).iter().map(Event::encode).collect()
        } else {
            whole.to_string()
        }
    };
    Response {
        status: 200,
        is_event_stream: call.stream,
        retry_after: None,
        body: stream::iter([Ok(body.into())]).boxed(),
    }
}
