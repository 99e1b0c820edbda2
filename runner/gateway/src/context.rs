//! How full a model's context is, and whether a provider has cut a prompt without saying so.
//!
//! Ollama drops the oldest messages of a prompt that is too long, the task among them, and answers 200.
//! All that shows is a count of input tokens that is too small.

use std::sync::Arc;

use runner_model::conversation::{Message, Part, inputs};
use runner_model::outcome::Usage;
use runner_model::provider::Api;

use crate::chat::{Chat, Reply};

/// No context is so small that a cut prompt has fewer tokens.
const SMALLEST_CUT: u64 = 1000;
pub(crate) const REMEDY: &str =
    "give the model a larger context; for Ollama, set OLLAMA_CONTEXT_LENGTH where it is served";

/// The requests of one conversation, in turn.
#[derive(Default)]
pub(crate) struct Meter {
    last: Option<(Arc<Chat>, u64)>,
}

/// Fewer than any tokeniser makes of what a model was given: one for every two words.
pub(crate) fn fewest_tokens(messages: &[Message]) -> u64 {
    inputs(messages).map(count_words).sum::<u64>() / 2
}

/// Every call waits for this, and `split_whitespace` takes a millisecond for 64 KiB in our lightly optimised build.
fn count_words(text: &str) -> u64 {
    let (mut bytes, mut count, mut was_space) = (text.as_bytes(), 0, true);
    while let [byte, rest @ ..] = bytes {
        let is_space = *byte <= b' ';
        count += (was_space && !is_space) as u64;
        (bytes, was_space) = (rest, is_space);
    }
    count
}

pub(crate) fn input_tokens(usage: Usage) -> u64 {
    usage.total().saturating_sub(usage.output_tokens)
}

/// Says how it shows, if `counted` tokens cannot be the whole of `chat`.
fn cut(chat: &Chat, counted: u64) -> Option<String> {
    let fewest = fewest_tokens(&chat.messages);
    (SMALLEST_CUT..fewest).contains(&counted).then(|| format!("the provider cut the prompt: it counted {counted} tokens of at least {fewest}; {REMEDY}"))
}

impl Meter {
    /// As [`cut`], and also where a conversation has grown and its count has not.
    pub fn cut(&mut self, chat: &Arc<Chat>, counted: u64) -> Option<String> {
        let grown = self.last.replace((Arc::clone(chat), counted)).and_then(|(last, before)| {
            let added = chat.messages.strip_prefix(&last.messages[..]).filter(|_| chat.tools == last.tools)?;
            // A message from the user makes a template drop the reasoning before it.
            let has_reasoning = last.messages.iter().flat_map(|message| &message.parts).any(|part| matches!(part, Part::Reasoning { .. }));
            let is_spoken_to = added.iter().any(|message| !inputs(std::slice::from_ref(message)).all(str::is_empty) && !message.text().is_empty());
            (before >= SMALLEST_CUT && counted < before.saturating_add(fewest_tokens(added)) && !(has_reasoning && is_spoken_to))
                .then(|| format!("the provider cut the prompt: the conversation grew, and its count went from {before} to {counted} tokens; {REMEDY}"))
        });
        grown.or_else(|| cut(chat, counted))
    }
}

/// Only servers of this dialect are known to cut prompts.
pub(crate) fn may_cut(api: Api) -> bool {
    api == Api::OpenaiChat
}

/// For a call that stands alone, such as a judge's.
pub(crate) fn was_cut(api: Api, chat: &Chat, reply: &Reply) -> Option<String> {
    cut(chat, input_tokens(reply.usage.filter(|_| may_cut(api))?))
}

#[cfg(test)]
mod tests {
    use runner_model::conversation::Speaker;

    use super::*;

    fn chat(turns: usize) -> Arc<Chat> {
        let messages = vec![Message::said(Speaker::User, "word ".repeat(1000)); turns];
        Arc::new(Chat { messages, ..Chat::default() })
    }

    #[test]
    fn words_are_parted_by_runs_of_white_space() {
        assert_eq!(["", " \n", "one", " naïve\t\r\n 言葉  x "].map(count_words), [0, 0, 1, 3]);
    }

    #[test]
    fn a_count_that_stops_growing_or_is_far_too_small_is_a_cut() {
        let mut meter = Meter::default();
        let verdicts = [(1, 1100), (2, 2200), (3, 2300), (1, 1100), (9, 4096)]
            .map(|(turns, counted)| meter.cut(&chat(turns), counted).is_some());
        assert_eq!(verdicts, [false, false, true, false, true]);
        assert!(
            cut(&chat(9), 4096).is_some_and(|cause| cause.contains("4096 tokens of at least 4500"))
        );
    }
}
