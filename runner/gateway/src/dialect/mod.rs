//! The wire formats of providers. Pure functions on JSON, which keep fields that they do not know.

mod anthropic;
pub(crate) mod gemini;
mod interface;
pub(crate) mod openai_chat;
mod openai_chat_stream;
pub(crate) mod openai_responses;
#[cfg(test)]
pub(crate) mod tests;
mod usage;
mod values;

use runner_model::provider::Api;

pub(crate) use interface::{Dialect, Endpoint};
pub(crate) use values::*;

pub fn of(api: Api) -> &'static dyn Dialect {
    match api {
        Api::Anthropic => &anthropic::Anthropic,
        Api::OpenaiChat => &openai_chat::OpenAiChat,
        Api::OpenaiResponses => &openai_responses::OpenAiResponses,
        Api::Gemini => &gemini::Gemini,
    }
}
