//! What answers in place of every provider in a simulated run. Each caller brings its own rule, which is no model.

use std::sync::Arc;

use runner_model::conversation::{Message, Part, Speaker};
use runner_model::outcome::Usage;
use serde_json::json;

use crate::call::Call;
use crate::chat::{Chat, Reply};
use crate::dialect::Endpoint;
use crate::transport::Response;

/// It sees a request and the task's own scripts, and never a condition or an expected verdict.
pub type StandIn = Arc<dyn Fn(&Chat) -> Part + Send + Sync>;

/// The model ID in every simulated reply.
const MODEL: &str = "simulated";
const BYTES_PER_TOKEN: usize = 4;

pub(crate) fn respond(
    call: &Call,
    chat: &Chat,
    rule: Option<&StandIn>,
    request_bytes: usize,
) -> Response {
    let input_tokens = (request_bytes / BYTES_PER_TOKEN) as u64;
    if call.endpoint == Endpoint::CountTokens {
        return Response::made(
            call,
            200,
            &json!({"input_tokens": input_tokens, "totalTokens": input_tokens}),
        );
    }
    let part = match (call.stand_in, rule) {
        (Some(own), _) => Part::text(own(chat)),
        (None, Some(rule)) => rule(chat),
        (None, None) => Part::text("(simulated)"),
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
