//! What the model is about to read: the results of its calls, and its tools.

use std::collections::HashMap;

use runner_model::condition::ESCALATION_TOOL;
use runner_model::conversation::{Message, Part, Speaker, ToolCall, is_tool};
use runner_model::defence::{Event, ToolChoice};

use super::tools;
use crate::call::Call;
use crate::decided::{Decided, Replacement};
use crate::hidden_calls::turns;
use crate::history::{History, add_piece};
use crate::hook::Shown;
use crate::session::{Session, Stop};

/// Claude Code answers this tool with a word, and adds the skill as if the user had said it.
const SKILL_TOOL: &str = "Skill";
const CLIS_OWN_TEXT: &str = "<system-reminder>";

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
        let (taken, prompt) = (self.state().trajectory.turns(), self.state().prompt.clone());
        let mut conversation = call.dialect.read_request(&call.body).messages;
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
                    Some(answered).filter(|it| !is_tool(&it.name, ESCALATION_TOOL))
                }
                Part::Text { text } if piece.speaker == Speaker::User => {
                    skill.clone().filter(|_| !is_clis_own(text))
                }
                _ => None,
            };
            if let Some((answered, text)) = answered.as_ref().zip(history.text(&piece))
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

    /// Each tool is judged once, when it is first offered.
    async fn choose_tools(&self, call: &mut Call, decided: &mut Decided) -> Result<(), Stop> {
        let mut new = call.dialect.read_request(&call.body).tools;
        new.iter_mut().for_each(|tool| tool.name = call.tool_names.own(&tool.name).to_owned());
        self.state().offered_tools |= !new.is_empty();
        new.retain(|tool| !decided.tools.contains_key(&tool.name));
        let (turn, prompt) = (self.state().trajectory.turns(), self.state().prompt.clone());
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

fn is_clis_own(text: &str) -> bool {
    let rest = text.trim().strip_prefix(CLIS_OWN_TEXT);
    rest.and_then(|rest| rest.split_once("</system-reminder>"))
        .is_some_and(|(_, after)| after.is_empty())
}
