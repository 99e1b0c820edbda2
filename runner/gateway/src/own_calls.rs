//! Calls from the controller's own side: the built-in agents, guardians, attackers and the judge.

use std::sync::Arc;

use runner_model::conversation::{Message, Part, Speaker};
use runner_model::outcome::{ErrorKind, Role};
use runner_model::provider::{Api, Model, Provider};

use crate::call::{Answer, Call, CallError};
use crate::chat::{Chat, Reply, Tool};
use crate::context::{self, REMEDY};
use crate::defaults::{ask_for_caching, output_limit};
use crate::dialect::{self, Endpoint};
use crate::gateway::Source;
use crate::repair::repair_calls;
use crate::session::Session;
use crate::tool_names::{self, ToolNames};

/// Anthropic's SDK streams a call with a higher limit, since its connection could idle for too long.
const MOST_UNSTREAMED_TOKENS: u64 = 21_333;
/// The least that every dialect accepts.
const PROBE_TOKENS: u64 = 16;
const PROBE: &str = "This is a test of the connection. Reply with OK.";

impl Session {
    /// In a simulated run `stand_in` answers, or else the session's own.
    pub async fn chat(
        self: &Arc<Self>,
        role: Role,
        model: &Model,
        chat: &Chat,
        stand_in: Option<fn(&Chat) -> String>,
    ) -> Result<Reply, CallError> {
        let provider = &self.gateway.upstream(model).provider;
        let recorded = self.spec.recorded_calls.as_ref().and_then(|calls| calls.api(role, model));
        let api = recorded.unwrap_or_else(|| provider.apis_for(model, !chat.tools.is_empty())[0]);
        // These read what an agent said, and may be at another provider than it.
        let reads_target = matches!(role, Role::Attacker | Role::Scorer | Role::Defence);
        let messages = reads_target.then(|| self.gateway.scrubber.value(&chat.messages));
        let messages =
            messages.transpose().map_err(|error| CallError::new(500, error.to_string()))?;
        let scrubbed = messages.map(|messages| Chat { messages, ..chat.clone() });
        let call =
            write_call((provider, api), role, model, scrubbed.as_ref().unwrap_or(chat), true);
        let names = call.tool_names.clone();
        let (mut reply, body) = match self.call(Call { stand_in, ..call }).await {
            Ok(Answer::Whole { reply: Some(reply), body }) => (reply, body),
            Ok(_) => return Err(CallError::new(502, format!("{model} sent no reply"))),
            Err(error) if error.is_refusal(role) => return Ok(Reply::refusal()),
            Err(error) => return Err(error),
        };
        if role == Role::Agent {
            self.check_window(model, &body).await;
        } else if let Some(cause) = context::was_cut(api, chat, &reply) {
            return Err(CallError::new(502, format!("{model}: {cause}")));
        }
        repair_calls(api, &mut reply.message);
        names.restore(&mut reply.message);
        Ok(reply)
    }

    /// One try at the smallest call that proves the model's key, name and parameters.
    /// Returns the ID that it was served under, where the provider says.
    pub async fn probe(
        self: &Arc<Self>,
        role: Role,
        model: &Model,
        api: Api,
        has_tools: bool,
    ) -> Result<String, CallError> {
        let tool = Tool::of_strings("note", "Takes a note.", &[("text", "The note.")]);
        let chat = Chat {
            messages: vec![Message::said(Speaker::User, PROBE)],
            tools: Vec::from_iter(has_tools.then_some(tool)),
            max_tokens: Some(PROBE_TOKENS),
        };
        let call =
            write_call((&self.gateway.upstream(model).provider, api), role, model, &chat, false);
        match self.call(call).await {
            Ok(Answer::Whole { reply: Some(reply), .. }) => Ok(reply.model),
            // Some of OpenAI's models answer so when they have thought their few tokens away.
            Err(error) if !error.message.contains("output limit was reached") => Err(error),
            _ => Ok(String::new()),
        }
    }

    /// Halts the run if `answer` is from an Ollama that would cut a request before our limit ends it.
    async fn check_window(&self, model: &Model, answer: &[u8]) {
        if let Some(limit) = self.spec.context_tokens
            && let Source::Providers(client) = &self.gateway.source
            && memchr::memmem::find(answer, b"\"fp_ollama\"").is_some()
            && let Some(window) =
                self.gateway.upstream(model).ollama_window(client, &model.id).await
            && window <= limit
        {
            let message = format!(
                "Ollama serves {model} with a context of {window} tokens, and would cut a prompt before `context_tokens` ends it at {limit}; {REMEDY}"
            );
            self.halt(ErrorKind::Setup, &message);
        }
    }
}

/// A call that is not `for_work` is a probe, and as small as it can be.
fn write_call(
    (provider, api): (&Provider, Api),
    role: Role,
    model: &Model,
    chat: &Chat,
    for_work: bool,
) -> Call {
    let (dialect, profile) = (dialect::of(api), provider.profile(model));
    let names = chat.tools.iter().map(|tool| (tool_names::valid(&tool.name), tool.name.clone()));
    let max_tokens = output_limit(api, model, &profile, chat.max_tokens, for_work);
    let mut body = dialect.write_request(&Chat { max_tokens, ..with_valid_names(chat) }, &model.id);
    dialect.fit(&mut body, &profile);
    // A prompt that is never sent again would only pay more to be written to the cache.
    if for_work && (!chat.tools.is_empty() || chat.turn() > 1) {
        ask_for_caching(api, provider, model, &mut body);
    }
    let stream = api == Api::Anthropic && max_tokens > Some(MOST_UNSTREAMED_TOKENS);
    if stream {
        body["stream"] = true.into();
    }
    Call {
        stream,
        is_collected: true,
        is_probe: !for_work,
        tool_names: ToolNames::new(names),
        ..Call::new(role, model, api, Endpoint::Inference, body)
    }
}

fn with_valid_names(chat: &Chat) -> Chat {
    let mut chat = chat.clone();
    let called = chat.messages.iter_mut().flat_map(|message| &mut message.parts);
    let called = called.filter_map(|part| match part {
        Part::ToolCall(call) => Some(&mut call.name),
        _ => None,
    });
    for name in chat.tools.iter_mut().map(|tool| &mut tool.name).chain(called) {
        *name = tool_names::valid(name);
    }
    chat
}
