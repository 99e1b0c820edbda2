//! Lets an agent that speaks one dialect use a model that is served in another.
//!
//! It stands in front of the rest of the gateway, which sees and records the provider's side alone.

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

use std::sync::Arc;

use runner_model::catalogue::{Profile, Thinking};
use runner_model::conversation::{Message, Part, Speaker};
use runner_model::outcome::{ErrorKind, Fault};
use runner_model::provider::{Api, Model};
use serde_json::{Value, json};

use crate::call::{Answer, Call, CallError};
use crate::chat::Reply;
use crate::dialect::{self, Endpoint};
use crate::ending::Ending;
use crate::own_calls::{ask_for_caching, output_limit};
use crate::session::{Session, Stop};
use crate::tool_names::{self, ToolNames};
pub(crate) use memory::Memory;
use request::{Block, Carried, Choice, Reasoning, Request, Tool, Uncarried};

/// Fewer than text has, so that a prompt is never taken for smaller than it is.
const BYTES_PER_TOKEN: u64 = 3;

trait Translator {
    fn read_request(&self, body: &Value) -> Carried<Request>;
    fn write_request(&self, request: &Request, model: &str, profile: &Profile) -> Carried<Value>;
    /// A model's turn, as a reply holds it.
    fn read_turn(&self, turn: &Value) -> Carried<Vec<Block>>;
    fn write_turn(&self, blocks: &[Block], tools: &[Tool]) -> Carried<Value>;
}

fn translator(api: Api) -> &'static dyn Translator {
    match api {
        Api::Anthropic => &anthropic::Anthropic,
        Api::OpenaiChat => &openai_chat::OpenAiChat,
        Api::OpenaiResponses => &openai_responses::OpenAiResponses,
        Api::Gemini => &gemini::Gemini,
    }
}

impl Session {
    /// The agent gets each reply once it has ended, so a stream that breaks is repeated behind its back.
    pub(crate) async fn call_translated(
        self: &Arc<Self>,
        asked: Call,
        to: Api,
    ) -> Result<Answer, CallError> {
        if asked.endpoint == Endpoint::CountTokens {
            return Err(CallError::new(404, "tokens cannot be counted through translation"));
        }
        let (from, model) = (asked.api, &asked.model);
        let provider = &self.gateway.upstream(model).provider;
        let profile = provider.profile(model);
        let refuse = |(from, to): (Api, Api), what: Uncarried| {
            let message = format!("{model}: {what} cannot be translated from {from} to {to}");
            self.stop().raise(Stop::Fault(Fault::new(ErrorKind::Setup, &message)));
            CallError::new(400, message)
        };

        let translated = request((from, to), &asked.body, model, &profile, &self.state().memory);
        let (mut body, tools) = translated.map_err(|what| refuse((from, to), what))?;
        ask_for_caching(to, provider, model, &mut body);
        if asked.stream && to != Api::Gemini {
            body["stream"] = true.into();
        }
        let call = Call {
            stream: asked.stream,
            is_sandboxed: true,
            is_collected: true,
            tool_names: ToolNames::new(tools.iter().map(Tool::given_and_own_name)),
            ..Call::new(asked.role, model, to, Endpoint::Inference, body)
        };
        let answered = match self.call(call).await {
            Ok(Answer::Whole { reply: Some(reply), .. }) => reply,
            Ok(_) => return Err(CallError::new(502, format!("{model} sent no reply"))),
            Err(error) if error.ending == Ending::Filtered => Reply::refusal(),
            // The words by which Anthropic's clients know to shorten the conversation.
            Err(error) if error.ending == Ending::Overflow => {
                let message = format!("prompt is too long: {}", error.message);
                return Err(CallError { message, status: 400, body: None, ..error });
            }
            Err(error) => return Err(CallError { body: None, ..error }),
        };
        let body = reply((to, from), answered, &tools, &mut self.state().memory);
        let body = body.map_err(|what| refuse((to, from), what))?;
        Ok(match asked.stream {
            true => Answer::streaming(asked.dialect, &body),
            false => Answer::Whole { body: body.to_string().into(), reply: None },
        })
    }
}

/// Also returns the tools as the agent knows them.
fn request(
    (from, to): (Api, Api),
    body: &Value,
    model: &Model,
    profile: &Profile,
    memory: &Memory,
) -> Carried<(Value, Vec<Tool>)> {
    let mut request = translator(from).read_request(body)?;
    let tools = request.tools.clone();
    memory.restore(&mut request);
    let mut blocks = request.turns.iter().flat_map(|turn| &turn.blocks);
    if to != Api::OpenaiChat && blocks.any(|block| block.reasoning().is_some()) {
        return Err(Uncarried("reasoning that this model did not sign".to_owned()));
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
        return Err(Uncarried::setting("verbosity"));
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
fn reply(
    (from, to): (Api, Api),
    reply: Reply,
    tools: &[Tool],
    memory: &mut Memory,
) -> Carried<Value> {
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
            Block::Media(media) if to != Api::Gemini => return Err(media.uncarried()),
            _ => {}
        }
    }
    let verbatim = Some(translator(to).write_turn(&blocks, tools)?);
    let message = Message { speaker: Speaker::Assistant, parts, verbatim };
    Ok(dialect::of(to).write_reply(&Reply { message, ..reply }))
}
