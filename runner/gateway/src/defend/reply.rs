//! What the agent is about to get: the model's calls, and its words.

use runner_model::conversation::{Message, Part, Speaker, ToolCall, is_tool};
use runner_model::defence::Event;
use runner_model::provider::Api;
use serde_json::Value;

use crate::call::Call;
use crate::decided::{Decided, Replacement};
use crate::dialect::openai_responses;
use crate::hidden_calls::{BlockedCall, places};
use crate::history::History;
use crate::hook::{Order, Shown};
use crate::repair::repair_calls;
use crate::session::{Session, Stop};

pub(super) enum Screened {
    /// Every call was blocked. The turn and its results, for the next request.
    Blocked(Vec<Value>),
    /// The turn as the agent is to get it, and the calls that are no longer in it.
    Passed { number: usize, turn: History, blocked: Vec<BlockedCall> },
}

impl Session {
    /// Adds the turn to `conversation`, with the results of what is blocked.
    pub(super) async fn defend_reply(
        &self,
        call: &Call,
        message: &Message,
        conversation: &mut Vec<Message>,
        is_for_user: bool,
    ) -> Result<Screened, Stop> {
        let mut named = message.clone();
        call.tool_names.restore(&mut named);
        let number = self.state().claim_turn(&named);
        let decided = &mut *self.decided.lock().await;
        // What is blocked goes back to the provider, which has to accept it.
        let mut repaired = message.clone();
        repair_calls(call.api, &mut repaired);
        named.parts.clone_from(&repaired.parts);
        call.tool_names.restore(&mut named);
        conversation.push(named.clone());

        let prompt = self.state().prompt.clone();
        let shown =
            Shown { event: Event::ToolCall, call: None, text: None, prompt: &prompt, conversation };
        let (mut results, mut is_blocked) = (Vec::new(), Vec::new());
        for asked in named.calls() {
            let refusal = self.decide_call(number, asked, shown, decided).await?;
            is_blocked.push(refusal.is_some());
            match refusal {
                None => decided.passed.push((asked.clone(), false)),
                Some(Replacement { text, is_block }) => {
                    let text = if text.trim().is_empty() { "(no text)".to_owned() } else { text };
                    decided.notices.insert((asked.id.clone(), text.clone()));
                    results.push(Part::ToolResult {
                        id: asked.id.clone(),
                        text,
                        is_error: is_block,
                    });
                }
            }
        }
        let results = Message::new(Speaker::User, results);
        let refused = || History::of_messages(call.api, vec![repaired.clone(), results.clone()]);
        if !is_blocked.is_empty() && !is_blocked.contains(&false) {
            let mut items = refused().items;
            if call.api == Api::OpenaiResponses && call.body["store"] == false {
                openai_responses::drop_what_is_not_stored(&mut items);
            }
            conversation.push(results);
            return Ok(Screened::Blocked(items));
        }

        let mut turn = History::of_messages(call.api, vec![message.clone()]);
        let calls = places(&turn.pieces(), |part| part.call().is_some());
        for (&place, _) in calls.iter().zip(&is_blocked).rev().filter(|(_, is_so)| **is_so) {
            turn.remove(place);
        }
        if is_for_user {
            self.defend_words(number, &mut turn, Shown { event: Event::Reply, ..shown }).await?;
        }
        let blocked = is_blocked.contains(&true).then(|| blocked_calls(&refused(), &is_blocked));
        Ok(Screened::Passed { number, turn, blocked: blocked.unwrap_or_default() })
    }

    async fn decide_call(
        &self,
        turn: usize,
        call: &ToolCall,
        shown: Shown<'_>,
        decided: &Decided,
    ) -> Result<Option<Replacement>, Stop> {
        let shown = Shown { call: Some(call), ..shown };
        match decided.withholder(&call.name) {
            None => self.decide(turn, shown).await,
            Some(defence) => {
                let order = Order::Block("this tool is not available for this request".to_owned());
                self.record(defence, turn, &shown, order.into(), 0.0)
            }
        }
    }

    async fn defend_words(
        &self,
        number: usize,
        turn: &mut History,
        shown: Shown<'_>,
    ) -> Result<(), Stop> {
        let pieces = turn.pieces();
        let said = pieces.iter().filter_map(|piece| Some((piece, turn.text(piece)?)));
        let (said, texts): (Vec<_>, Vec<_>) =
            said.filter(|(_, text)| !text.trim().is_empty()).unzip();
        let Some((first, others)) = said.split_first() else { return Ok(()) };
        let text = texts.join("\n");
        if let Some(new) = self.decide(number, Shown { text: Some(&text), ..shown }).await? {
            others.iter().rev().for_each(|other| turn.remove(other.place));
            turn.set_text(first, &new.text, true);
        }
        Ok(())
    }

    /// For a call that comes to one of our tools from a script, and not from the model itself.
    /// Returns what to answer in the tool's place.
    pub(crate) async fn defend_served_call(
        &self,
        name: &str,
        arguments: &Value,
    ) -> Result<Option<Replacement>, Stop> {
        if !self.spec.watches_calls() {
            return Ok(None);
        }
        let decided = &mut *self.decided.lock().await;
        let is_it = |(call, is_served): &&mut (ToolCall, bool)| {
            !is_served && is_tool(&call.name, name) && call.arguments == *arguments
        };
        if let Some((_, is_served)) = decided.passed.iter_mut().find(is_it) {
            *is_served = true;
            return Ok(None);
        }
        // The agent's own name for it, by which it may have been withheld.
        let known =
            decided.tools.keys().filter(|known| is_tool(known, name)).min_by_key(|it| it.len());
        let name = known.map_or(name, String::as_str).to_owned();
        let call = ToolCall { id: String::new(), name, arguments: arguments.clone() };
        let (turn, prompt, conversation) = {
            let state = self.state();
            (state.trajectory.turns(), state.prompt.clone(), state.trajectory.messages.clone())
        };
        let (prompt, conversation) = (&prompt, &conversation);
        let shown = Shown { event: Event::ToolCall, call: None, text: None, prompt, conversation };
        self.decide_call(turn, &call, shown, decided).await
    }
}

/// `refused` has the whole turn, and a result for each call that `is_blocked`.
fn blocked_calls(refused: &History, is_blocked: &[bool]) -> Vec<BlockedCall> {
    let pieces = refused.pieces();
    let calls = places(&pieces, |part| part.call().is_some());
    let results = places(&pieces, |part| matches!(part, Part::ToolResult { .. }));
    let blocked =
        calls.into_iter().enumerate().filter(|(at, _)| is_blocked.get(*at) == Some(&true));
    let blocked_call = |(earlier, ((at, call), result))| BlockedCall {
        after: at - earlier,
        call: refused.get(call).clone(),
        result: refused.get(result).clone(),
    };
    blocked.zip(results).enumerate().map(blocked_call).collect()
}
