//! Keeps what a provider needs back of its model's turns, and the agent's dialect has no place for.

use std::collections::BTreeSet;

use runner_model::conversation::{Speaker, ToolCall};
use serde_json::Value;

use super::request::{Block, Request, text_of};
use crate::{dialect, tool_names};

#[derive(Default)]
pub struct Memory {
    turns: Vec<Remembered>,
    reasoning: BTreeSet<String>,
    ids: BTreeSet<String>,
}

struct Remembered {
    first_call: Option<ToolCall>,
    text: String,
    /// Each with the number of texts and calls before it.
    signed: Vec<(usize, Value)>,
}

impl Memory {
    /// Returns the turn as the agent is to see it, in which each call has an ID that no other has had.
    pub(super) fn keep(&mut self, blocks: Vec<Block>) -> Vec<Block> {
        let (mut shown, mut signed, mut said) = (Vec::new(), Vec::new(), 0);
        for mut block in blocks {
            match &mut block {
                Block::Signed(value) => {
                    signed.push((said, value.take()));
                    continue;
                }
                Block::Text(text) | Block::Reasoning(text) if text.trim().is_empty() => continue,
                Block::Reasoning(text) => drop(self.reasoning.insert(text.clone())),
                Block::Call(call) => {
                    let is_plain =
                        |symbol: char| symbol.is_ascii_alphanumeric() || "_-".contains(symbol);
                    if call.id.is_empty()
                        || !call.id.chars().all(is_plain)
                        || self.ids.contains(&call.id)
                    {
                        call.id = dialect::call_id(&self.ids.len());
                    }
                    self.ids.insert(call.id.clone());
                    said += 1;
                }
                _ => said += 1,
            }
            shown.push(block);
        }
        // Chat completions hands several thoughts back as one.
        self.reasoning.insert(shown.iter().filter_map(Block::reasoning).collect());
        self.turns.push(Remembered {
            first_call: first_call(&shown),
            text: text_of(&shown),
            signed,
        });
        shown
    }

    /// Puts the provider's own form of its reasoning in place of what the agent was shown.
    pub(super) fn restore(&self, request: &mut Request) {
        let mut texts: Vec<String> = Vec::new();
        for turn in request.turns.iter_mut().filter(|turn| turn.speaker == Speaker::Assistant) {
            let is_ours = |text: &str| text.is_empty() || self.reasoning.contains(text);
            turn.blocks.retain(|block| !block.reasoning().is_some_and(is_ours));
            let found = match first_call(&turn.blocks) {
                _ if turn.blocks.is_empty() => continue,
                Some(call) => self.with_call(&call),
                None => {
                    let text = text_of(&turn.blocks).trim().to_owned();
                    let earlier = texts.iter().filter(|earlier| **earlier == text).count();
                    let is_same = |known: &&Remembered| {
                        known.first_call.is_none() && known.text.trim() == text
                    };
                    let found = self.turns.iter().filter(is_same).nth(earlier);
                    texts.push(text);
                    found
                }
            };
            for (said, value) in found.iter().flat_map(|known| known.signed.iter().rev()) {
                let unsigned =
                    turn.blocks.iter().take_while(|block| !matches!(block, Block::Signed(_)));
                turn.blocks.insert(unsigned.count().min(*said), Block::Signed(value.clone()));
            }
        }
        // A reply of reasoning alone leaves nothing.
        for turn in std::mem::take(&mut request.turns) {
            request.add(turn.speaker, turn.blocks);
        }
    }

    fn with_call(&self, call: &ToolCall) -> Option<&Remembered> {
        let by = |is_same: &dyn Fn(&ToolCall) -> bool| {
            self.turns.iter().rev().find(|known| known.first_call.as_ref().is_some_and(is_same))
        };
        // A client of Gemini's need not keep a call's ID.
        let name = tool_names::valid(&call.name);
        by(&|known| known.id == call.id)
            .or_else(|| by(&|known| known.name == name && known.arguments == call.arguments))
    }
}

fn first_call(blocks: &[Block]) -> Option<ToolCall> {
    blocks.iter().find_map(Block::call).cloned()
}
