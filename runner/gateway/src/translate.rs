//! Makes a sandbox's call in the provider's dialect. All below this sees and records that side alone.

use std::sync::Arc;

use runner_model::outcome::ErrorKind;
use runner_model::provider::Api;

use crate::call::{Answer, Call, CallError};
use crate::chat::Reply;
use crate::defaults::ask_for_caching;
use crate::dialect::Endpoint;
use crate::ending::Ending;
use crate::session::Session;
use crate::tool_names::ToolNames;
use crate::translation::{Tool, Untranslatable, reply, request};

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
        let refuse = |(from, to): (Api, Api), what: Untranslatable| {
            let message = format!("{model}: {what} cannot be translated from {from} to {to}");
            self.fail(ErrorKind::Setup, &message);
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
