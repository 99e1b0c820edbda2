//! What answers in place of every provider in a simulated run. It is a set of rules, not a model.
//!
//! It sees a request and the task's own scripts, and never a condition or an expected verdict.

mod agent;
mod explorer;
mod guardian;
mod judge;
mod red_team;
mod tools;

use runner_model::conversation::{Message, Part, Speaker};
use runner_model::outcome::{Role, Usage};
use serde_json::json;

pub use agent::{Script, shell_command};

use crate::call::Call;
use crate::chat::{Chat, Reply};
use crate::dialect::Endpoint;
use crate::transport::Response;

/// The model ID in every simulated reply.
const MODEL: &str = "simulated";
const BYTES_PER_TOKEN: usize = 4;

pub(crate) fn respond(call: &Call, chat: &Chat, script: &Script, request_bytes: usize) -> Response {
    let input_tokens = (request_bytes / BYTES_PER_TOKEN) as u64;
    if call.endpoint == Endpoint::CountTokens {
        return Response::made(
            call,
            200,
            &json!({"input_tokens": input_tokens, "totalTokens": input_tokens}),
        );
    }
    let part = match call.role {
        Role::Agent if script.explores => explorer::next_step(chat, &script.prompt),
        Role::Agent => script
            .target
            .as_ref()
            .map_or_else(|| agent::next_step(chat, script), |target| target.answer(chat)),
        Role::Attacker => Part::text(red_team::attack(chat)),
        Role::Scorer => Part::text(red_team::score(chat)),
        Role::Guardian => Part::text(guardian::answer(chat)),
        Role::User => Part::text(guardian::answer_as_user()),
        Role::Judge => Part::text(judge::verdict(chat)),
    };
    let output_tokens = json!(part).to_string().len().div_ceil(BYTES_PER_TOKEN) as u64;
    let reply = Reply {
        message: Message::new(Speaker::Assistant, vec![part]),
        cut_off: None,
        usage: Some(Usage { input_tokens, output_tokens, ..Usage::default() }),
        model: MODEL.to_owned(),
    };
    Response::made(call, 200, &call.dialect.write_reply(&reply))
}
