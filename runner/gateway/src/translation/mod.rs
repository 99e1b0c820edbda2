//! Lets an agent that speaks one dialect use a model that is served in another.

mod anthropic;
mod fields;
mod gemini;
mod memory;
mod openai;
mod openai_chat;
mod openai_responses;
mod request;
#[cfg(test)]
mod tests;

use runner_model::catalogue::{Profile, Thinking};
use runner_model::conversation::{Message, Part, Speaker};

use runner_model::provider::{Api, Model};
use serde_json::{Value, json};

use crate::chat::Reply;
use crate::defaults::output_limit;
use crate::{dialect, tool_names};
pub use memory::Memory;
use request::{Block, Choice, Reasoning, Request, Translated, Translator};
pub(crate) use request::{Tool, Untranslatable};

/// Fewer than text has, so that a prompt is never taken for smaller than it is.
const BYTES_PER_TOKEN: u64 = 3;

fn translator(api: Api) -> &'static dyn Translator {
    match api {
        Api::Anthropic => &anthropic::Anthropic,
        Api::OpenaiChat => &openai_chat::OpenAiChat,
        Api::OpenaiResponses => &openai_responses::OpenAiResponses,
        Api::Gemini => &gemini::Gemini,
    }
}

/// Also returns the tools as the agent knows them.
pub fn request(
    (from, to): (Api, Api),
    body: &Value,
    model: &Model,
    profile: &Profile,
    memory: &Memory,
) -> Translated<(Value, Vec<Tool>)> {
    let mut request = translator(from).read_request(body)?;
    let tools = request.tools.clone();
    memory.restore(&mut request);
    let mut blocks = request.turns.iter().flat_map(|turn| &turn.blocks);
    if to != Api::OpenaiChat && blocks.any(|block| block.reasoning().is_some()) {
        return Err(Untranslatable::Feature("reasoning that this model did not sign"));
    }
    // Codex asks so for more after a reply that was cut off. Others take it for a reply begun, or refuse it.
    if to != Api::OpenaiResponses
        && request.turns.last().is_some_and(|turn| turn.speaker == Speaker::Assistant)
    {
        request.add(Speaker::User, vec![Block::Text("Continue.".to_owned())]);
    }
    make_valid(&mut request);
    leave_out_what_is_overridden(&mut request, model);
    if request.verbosity.is_some() && matches!(to, Api::Anthropic | Api::Gemini) {
        return Err(Untranslatable::Setting("verbosity"));
    }
    if profile.thinking == Some(Thinking::None) {
        (request.reasoning, request.shows_reasoning) = (None, false);
    }
    // Such a request only asks to be shown what there is.
    request.shows_reasoning &= profile.thinks() || request.reasoning.is_some();
    request.max_tokens = limit(&request, to, model, profile, body.to_string().len() as u64);
    let mut body = translator(to).write_request(&request, &model.id, profile)?;
    dialect::of(to).fit(&mut body, profile);
    Ok((body, tools))
}

/// Gives tools the names, and earlier calls the arguments, that every provider takes.
fn make_valid(request: &mut Request) {
    for block in request.turns.iter_mut().flat_map(|turn| &mut turn.blocks) {
        if let Block::Call(call) = block {
            call.name = tool_names::valid(&call.name);
            call.arguments = dialect::object_arguments(&call.arguments);
        }
    }
    request.tools.iter_mut().for_each(|tool| tool.name = tool_names::valid(&tool.name));
    if let Some(Choice::Tool(name)) = &mut request.choice {
        *name = tool_names::valid(name);
    }
}

/// A null in the manifest's `params`, under the name that chat completions has, takes a setting away.
fn leave_out_what_is_overridden(request: &mut Request, model: &Model) {
    let is_kept = |name: &str| model.params.get(name) != Some(&json!(null));
    request.settings.retain(|name, _| is_kept(name));
    request.one_call_a_turn &= is_kept("parallel_tool_calls");
    request.choice.take_if(|_| !is_kept("tool_choice"));
    request.verbosity.take_if(|_| !is_kept("verbosity"));
    request.reasoning.take_if(|_| !is_kept("reasoning_effort"));
}

/// An agent sets its limit for its makers' models, and this one may allow less.
fn limit(request: &Request, to: Api, model: &Model, profile: &Profile, bytes: u64) -> Option<u64> {
    let Some(asked) = request.max_tokens else {
        let by_budget = profile.thinking != Some(Thinking::Adaptive);
        let thinking = request.reasoning.filter(|_| by_budget).and_then(Reasoning::budget);
        let most = profile.output_tokens.map_or(u64::MAX, Into::into);
        let own = output_limit(to, model, profile, None, true)?;
        return Some(own.saturating_add(thinking.unwrap_or(0)).min(most));
    };
    // Some servers refuse a limit that the context has no room for. A full context is theirs to report.
    let room =
        profile.context_tokens.and_then(|all| all.get().checked_sub(bytes / BYTES_PER_TOKEN));
    let caps = [profile.output_tokens.map(Into::into), room.filter(|&room| room >= 1024)];
    Some(caps.into_iter().flatten().fold(asked, u64::min))
}

/// The whole body that the agent gets.
pub fn reply(
    (from, to): (Api, Api),
    reply: Reply,
    tools: &[Tool],
    memory: &mut Memory,
) -> Translated<Value> {
    let turn = reply.message.verbatim.as_ref().map(|turn| translator(from).read_turn(turn));
    let mut blocks = memory.keep(turn.transpose()?.unwrap_or_default());
    let mut parts = Vec::new();
    for block in &mut blocks {
        match block {
            Block::Call(call) => {
                let tool = tools.iter().find(|tool| tool_names::valid(&tool.name) == call.name);
                tool.into_iter().for_each(|tool| call.name.clone_from(&tool.name));
                parts.push(Part::ToolCall(call.clone()));
            }
            Block::Text(text) => parts.push(Part::text(text.as_str())),
            Block::Media(media) if to != Api::Gemini => return Err(media.untranslatable()),
            _ => {}
        }
    }
    let verbatim = Some(translator(to).write_turn(&blocks, tools)?);
    let message = Message { speaker: Speaker::Assistant, parts, verbatim };
    Ok(dialect::of(to).write_reply(&Reply { message, ..reply }))
}
