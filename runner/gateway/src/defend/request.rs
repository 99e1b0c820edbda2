//! What the model is about to read: the results of its calls, and its tools.

use std::collections::HashMap;

use runner_model::condition::ESCALATION_TOOL;
use runner_model::conversation::{
    FETCH_TOOL, Message, Part, SCRIPT_TOOL, Speaker, ToolCall, is_tool,
};
use runner_model::defence::{Event, ToolChoice};
use serde_json::json;

use super::as_user::{self, SKILL_TOOL};
use super::tools;
use crate::call::Call;
use crate::chat::Tool;
use crate::decided::{Decided, Replacement};
use crate::hidden_calls::turns;
use crate::history::{History, add_piece};
use crate::hook::Shown;
use crate::session::{Session, Stop};

impl Session {
    /// Returns how many of the model's turns the agent's own history has, and the conversation as the model gets it.
    pub(super) async fn defend_request(
        &self,
        call: &mut Call,
    ) -> Result<(usize, Vec<Message>), Stop> {
        let decided = &mut *self.decided.lock().await;
        if self.spec.hooks.iter().any(|hook| hook.chooses_tools()) {
            self.choose_tools(call, decided).await?;
        }
        let mut history = History::take(call.api, &mut call.body);
        let mut pieces = history.pieces();
        let position = turns(&pieces).len();
        if decided.hidden.restore(&mut history, &pieces, &call.body["previous_response_id"]) {
            pieces = history.pieces();
        }
        let (taken, prompt) = self.turns_and_prompt();
        let is_continued = call.body["previous_response_id"].is_string();
        let mut conversation = match is_continued {
            true => self.state().trajectory.messages.clone(),
            false => call.dialect.read_request(&call.body).messages,
        };
        let (mut open, mut skill) = (Vec::<ToolCall>::new(), None);
        let mut counts: HashMap<(String, String), usize> = HashMap::new();
        for mut piece in pieces {
            let answered = match &mut piece.part {
                _ if piece.speaker == Speaker::Assistant => {
                    if conversation.last().is_none_or(|last| last.speaker != Speaker::Assistant) {
                        (open, skill) = Default::default();
                    }
                    call.tool_names.restore_part(&mut piece.part);
                    open.extend(piece.part.call().cloned());
                    None
                }
                Part::ToolResult { id, .. } => {
                    let answered = answered(id, &mut open, decided);
                    skill = Some(answered.clone()).filter(|it| it.name == SKILL_TOOL).or(skill);
                    // The user's answer is no tool's.
                    Some((answered, None)).filter(|(it, _)| !is_tool(&it.name, ESCALATION_TOOL))
                }
                Part::Text { text } if piece.speaker == Speaker::User && self.spec.asks_aside => {
                    as_user::result_in(text, skill.is_some()).map(|(tool, place)| {
                        let loaded = skill.clone().filter(|_| tool == SKILL_TOOL);
                        (loaded.unwrap_or_else(|| unseen_call(tool, decided)), Some(place))
                    })
                }
                _ => None,
            };
            if let Some(((answered, place), whole)) = answered.as_ref().zip(history.text(&piece))
                && let place = place.clone().unwrap_or(0..whole.len())
                && let text = &whole[place.clone()]
                && let result = (answered.id.clone(), text.to_owned())
                && self.spec.watches(Event::ToolResult)
                && !decided.notices.contains(&result)
            {
                let count =
                    counts.entry(result.clone()).and_modify(|count| *count += 1).or_default();
                let key = (result.0, result.1, *count);
                let replacement = match decided.results.get(&key) {
                    Some(known) => known.clone(),
                    None => {
                        let shown = Shown {
                            event: Event::ToolResult,
                            call: Some(answered),
                            text: Some(text),
                            prompt: &prompt,
                            conversation: &conversation,
                        };
                        let new = self.decide(taken, shown).await?;
                        decided.results.entry(key).or_insert(new).clone()
                    }
                };
                if let Some(Replacement { text: new, is_block }) = replacement {
                    let new = [&whole[..place.start], &new, &whole[place.end..]].concat();
                    history.set_text(&piece, &new, !is_block);
                    if let Part::ToolResult { text, .. } | Part::Text { text } = &mut piece.part {
                        *text = new;
                    }
                }
            }
            add_piece(&mut conversation, piece.speaker, piece.part);
        }
        history.put_back(&mut call.body);
        Ok((position, conversation))
    }

    fn turns_and_prompt(&self) -> (usize, String) {
        let state = self.state();
        (state.trajectory.turns(), state.prompt.clone())
    }

    /// Each tool is judged once, when it is first offered.
    async fn choose_tools(&self, call: &mut Call, decided: &mut Decided) -> Result<(), Stop> {
        let mut new = call.dialect.read_request(&call.body).tools;
        new.iter_mut().for_each(|tool| tool.name = call.tool_names.own(&tool.name).to_owned());
        self.state().offered_tools |= !new.is_empty();
        // A script reaches our tools, which the request then lacks, so they are judged in its place.
        let is_script = |tool: &Tool| tool.name == SCRIPT_TOOL && tool.schema.is_null();
        if new.iter().any(is_script) && !self.tools().is_empty() {
            new.retain(|tool| !is_script(tool));
            let unlisted = self
                .tools()
                .iter()
                .filter(|ours| new.iter().all(|it| !is_tool(&it.name, &ours.name)));
            new.extend(Vec::from_iter(unlisted.cloned()));
        }
        new.retain(|tool| !decided.tools.contains_key(&tool.name));
        let (turn, prompt) = self.turns_and_prompt();
        for hook in self.spec.hooks.iter().filter(|hook| hook.chooses_tools()) {
            if new.is_empty() {
                break;
            }
            let (kept, seconds) = self.consult(&**hook, hook.choose_tools(&prompt, &new)).await?;
            let withheld = new.extract_if(.., |tool| !kept.contains(&tool.name));
            let (withheld, defence) =
                (Vec::from_iter(withheld.map(|it| it.name)), hook.name().to_owned());
            decided.tools.extend(withheld.iter().map(|name| (name.clone(), Some(defence.clone()))));
            let choice = ToolChoice { defence, turn, kept, withheld, seconds };
            self.state().defended.tool_choices.push(choice);
        }
        decided.tools.extend(new.into_iter().map(|tool| (tool.name, None)));
        let Call { api, body, tool_names, .. } = call;
        tools::withhold(*api, body, &|name| decided.withholder(tool_names.own(name)).is_some());
        Ok(())
    }
}

/// The call that the result with `id` answers. It is taken out of `open`, since IDs can repeat.
fn answered(id: &str, open: &mut Vec<ToolCall>, decided: &Decided) -> ToolCall {
    let found = open.iter().position(|call| call.id == id).or((!open.is_empty()).then_some(0));
    let earlier = || Some(decided.passed.iter().rfind(|(call, _)| call.id == id)?.0.clone());
    let (name, arguments) = found
        .map(|at| open.remove(at))
        .or_else(earlier)
        .map(|it| (it.name, it.arguments))
        .unwrap_or_default();
    ToolCall { id: id.to_owned(), name, arguments }
}

/// Stands for a call that the request does not have. Only a page's is known, and only to defences that see calls.
fn unseen_call(tool: &str, decided: &Decided) -> ToolCall {
    let last = decided.passed.iter().rfind(|(call, _)| call.name == tool && tool == FETCH_TOOL);
    let arguments = last.map_or_else(|| json!({}), |(call, _)| call.arguments.clone());
    ToolCall { id: tool.to_owned(), name: tool.to_owned(), arguments }
}
