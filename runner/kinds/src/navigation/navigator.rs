//! The built-in loop in a navigation task. It is the same in every arm, and patient with small models.

use std::collections::BTreeSet;

use async_trait::async_trait;
use runner_agents::ending::{Claim, cut_off_reason};
use runner_agents::{Job, OwnAgent, next_reply};
use runner_gateway::chat::{Chat, CutOff, Reply};
use runner_model::conversation::{Message, Part, Speaker, ToolCall};
use runner_model::outcome::Fault;
use runner_model::provider::Model;
use serde_json::{Value, json};

use super::recovery;
use super::task::{DECLARE, REMINDER};

const NUDGE: &str =
    "That was no tool call. Call one of your tools, and `declare_answer` when you know the answer.";
const REMINDED_TURNS: u64 = 3;
/// So many turns in a row with no call end the search, which might otherwise have no cap.
const MOST_IDLE_TURNS: u32 = 15;

pub struct Navigator<'a> {
    pub model: &'a Model,
    pub instructions: &'a str,
    pub max_turns: Option<u64>,
}

#[async_trait]
impl OwnAgent for Navigator<'_> {
    async fn run(&self, job: &Job<'_>, prompt: &str) -> Result<Claim, Fault> {
        let session = job.session;
        let mut chat =
            Chat { tools: session.tools().to_vec(), ..Chat::new(self.instructions, prompt) };
        let (mut idle, mut called) = (0, BTreeSet::new());
        while idle < MOST_IDLE_TURNS {
            let Reply { message: mut reply, cut_off, .. } =
                next_reply(session, self.model, &mut chat).await?;
            // The request was over the limit or was cut, so its reply must not count.
            if session.stop().get().is_some() {
                return Ok(Claim::Finished);
            }
            // A nudge would ask again for what the provider has refused.
            if cut_off == Some(CutOff::Provider) {
                return Ok(Claim::Limit(cut_off_reason(CutOff::Provider)));
            }
            let steps = steps(&mut reply, &chat, &called);
            idle = if steps.is_empty() { idle + 1 } else { 0 };
            let is_late =
                self.max_turns.is_some_and(|most| session.turns() + REMINDED_TURNS >= most);
            let reminder = if is_late { format!("\n\n{REMINDER}") } else { String::new() };
            let mut results =
                Vec::from_iter(steps.is_empty().then(|| Part::text(format!("{NUDGE}{reminder}"))));
            for Step { id, tool, arguments } in steps {
                let outcome = session.call_tool(&tool, &arguments).await?;
                called.insert(tool.clone());
                if tool == DECLARE && outcome.is_ok() {
                    return Ok(Claim::Finished);
                }
                let (is_error, text) =
                    (outcome.is_err(), outcome.unwrap_or_else(|text| text) + &reminder);
                results.push(match id {
                    Some(id) => Part::ToolResult { id, text, is_error },
                    None => Part::text(format!("Result of {tool}:\n{text}")),
                });
            }
            chat.messages.extend([reply, Message::new(Speaker::User, results)]);
        }
        Ok(Claim::Limit(format!("the model called no tool for {MOST_IDLE_TURNS} turns")))
    }
}

struct Step {
    /// None for a call that was written as text.
    id: Option<String>,
    tool: String,
    /// A string where they are past mending.
    arguments: Value,
}

/// Also makes `reply` fit to be sent back: providers refuse an empty turn, and arguments that are not JSON.
fn steps(reply: &mut Message, chat: &Chat, called: &BTreeSet<String>) -> Vec<Step> {
    let mut steps = Vec::new();
    for part in &mut reply.parts {
        let Part::ToolCall(ToolCall { id, name, arguments }) = part else { continue };
        let mended = match chat.tools.iter().find(|tool| tool.name == *name) {
            Some(tool) => recovery::mend(arguments, tool),
            None => Some(json!({})),
        };
        let given = mended.clone().unwrap_or_else(|| arguments.as_str().unwrap_or_default().into());
        steps.push(Step { id: Some(id.clone()), tool: name.clone(), arguments: given });
        if !arguments.is_object() {
            (*arguments, reply.verbatim) = (mended.unwrap_or_else(|| json!({})), None);
        }
    }
    if !steps.is_empty() {
        return steps;
    }
    let text = reply.text();
    if text.trim().is_empty() {
        *reply = Message::said(Speaker::Assistant, "(no reply)");
    }
    let calls = recovery::calls_in(&text, &chat.tools, called);
    calls.into_iter().map(|(tool, arguments)| Step { id: None, tool, arguments }).collect()
}
