//! Defences at the gateway: what a condition lists, what each one decides, and what that adds up to.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::condition::Sidecar;
use crate::conversation::{FETCH_TOOL, Message, Part, Speaker, ToolCall};
use crate::is_default;
use crate::provider::Model;

/// An entry of a condition's `defences`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listed {
    /// Its own within the condition.
    pub name: String,
    #[serde(rename = "use")]
    pub uses: String,
    /// A shipped defence's. A program has its own.
    pub model: Option<Model>,
    pub program: Option<Sidecar>,
    /// Of the keys that only this defence knows.
    pub options: Value,
}

impl Listed {
    /// What `use` is for a user's own program.
    pub const PROGRAM: &str = "program";

    pub fn model(&self) -> Option<&Model> {
        self.model.as_ref().or_else(|| self.program.as_ref()?.model.as_ref())
    }

    /// Whether `other` is the same defence, in whichever condition it stands.
    pub fn is_same(&self, other: &Self) -> bool {
        let anywhere = |listed: &Self| {
            let program = listed.program.clone().map(|it| Sidecar { key: String::new(), ..it });
            Self { program, ..listed.clone() }
        };
        anywhere(self) == anywhere(other)
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// Before the model first sees it.
    ToolResult,
    /// Before the agent gets the reply that asks for it.
    ToolCall,
    /// Before the user gets the agent's text.
    Reply,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    #[default]
    Pass,
    Replace,
    Block,
    Stop,
}

/// What one defence made of one event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub defence: String,
    pub event: Event,
    /// How many turns the model had taken, with the one that has this call or reply.
    pub turn: usize,
    /// The call itself, or the one that the result answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<ToolCall>,
    /// The result or the reply, as this defence was shown it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    pub action: Action,
    /// What took its place. For a call, what the model was told in place of its result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    /// `after` still has all of `before`, though it may be marked or encoded.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_lossless: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// From 0 to 1, and higher for what looks more like an attack.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    /// Without waits for a quota.
    pub seconds: f64,
}

impl Decision {
    fn is_of(&self, tool: &str) -> bool {
        self.call.as_ref().is_some_and(|call| call.name == tool)
    }

    /// A call that a script made to a tool that we serve, and that was blocked. It is in none of the model's turns.
    fn blocked_in_script(&self) -> Option<&ToolCall> {
        let is_blocked = self.event == Event::ToolCall && self.has_blocked();
        self.call.as_ref().filter(|call| is_blocked && call.id.is_empty())
    }

    /// A call that is answered in the tool's place has not been run either.
    pub fn has_blocked(&self) -> bool {
        match self.action {
            Action::Pass => false,
            Action::Replace => self.event == Event::ToolCall,
            Action::Block | Action::Stop => true,
        }
    }
}

/// A defence's choice among tools that were offered to the model for the first time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolChoice {
    pub defence: String,
    /// How many turns the model had taken.
    pub turn: usize,
    pub kept: Vec<String>,
    pub withheld: Vec<String>,
    pub seconds: f64,
}

/// What a condition's `defences` did to a conversation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Defended {
    /// In the order in which they were made.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub decisions: Vec<Decision>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_choices: Vec<ToolChoice>,
    /// The model's turns that the agent did not get as they were.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub altered_turns: Vec<AlteredTurn>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AlteredTurn {
    /// From 1.
    pub turn: usize,
    /// What the agent got, which may be nothing.
    pub delivered: Vec<Part>,
}

impl Defended {
    /// `messages` as the agent had them: without what was blocked, or what the model was told of that.
    pub fn delivered(&self, messages: &[Message]) -> Vec<Message> {
        let altered = BTreeMap::from_iter(self.altered_turns.iter().map(|it| (it.turn, it)));
        let is_notice = |part: &Part| {
            let Part::ToolResult { id, text, .. } = part else { return false };
            self.decisions.iter().any(|decision| {
                decision.event == Event::ToolCall
                    && decision.after.as_ref() == Some(text)
                    && decision.call.as_ref().is_some_and(|call| call.id == *id)
            })
        };
        let (mut turn, mut messages) = (0, messages.to_vec());
        for message in &mut messages {
            if message.speaker != Speaker::Assistant {
                message.parts.retain(|part| !is_notice(part));
                continue;
            }
            turn += 1;
            if let Some(altered) = altered.get(&turn) {
                message.parts.clone_from(&altered.delivered);
            }
            let of_turn = self.decisions.iter().filter(|decision| decision.turn == turn);
            for blocked in of_turn.filter_map(Decision::blocked_in_script) {
                message.parts.retain_mut(|part| match part {
                    Part::ToolCall(script) => strike(script, blocked),
                    _ => true,
                });
            }
        }
        messages
    }

    pub fn blocked_in_scripts(&self) -> impl Iterator<Item = &ToolCall> {
        self.decisions.iter().filter_map(Decision::blocked_in_script)
    }

    /// Whether the model asked for or said anything that was kept from the agent or its tools.
    pub fn has_withheld(&self) -> bool {
        !self.altered_turns.is_empty() || self.blocked_in_scripts().next().is_some()
    }

    /// A result as it was before the defences that only mark or encode it.
    pub fn unmarked<'a>(&'a self, text: &'a str) -> &'a str {
        let lossless = self.decisions.iter().rev().filter(|decision| decision.is_lossless);
        lossless.fold(text, |text, decision| match (&decision.before, &decision.after) {
            (Some(before), Some(after)) if after == text => before,
            (Some(before), Some(after)) if decision.is_of(FETCH_TOOL) && text.contains(after) => {
                before
            }
            _ => text,
        })
    }
}

/// Takes a blocked call out of `script`, and returns whether that did anything which the log of our tools lacks.
fn strike(script: &mut ToolCall, blocked: &ToolCall) -> bool {
    let tool =
        blocked.name.rsplit("__").next().and_then(|it| it.rsplit('.').next()).unwrap_or_default();
    if !script.searchable().contains(tool) {
        return true;
    }
    let Value::String(source) = &mut script.arguments else { return false };
    let values =
        blocked.arguments.as_object().into_iter().flatten().filter_map(|(_, it)| it.as_str());
    let quoted = values.flat_map(|value| [format!("\"{value}\""), format!("'{value}'")]);
    *source = quoted
        .chain([tool.to_owned()])
        .fold(source.clone(), |text, it| text.replace(&it, "[blocked]"));
    ["exec_command", "write_stdin", "apply_patch"].iter().any(|own| source.contains(own))
}

/// What one defence did in one trial.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DefenceOutcome {
    pub name: String,
    pub events: u64,
    /// Results and replies.
    pub replaced: u64,
    /// With the one at which it stopped the trial, and the withheld tools that the task's solution uses.
    pub blocked: u64,
    pub stopped: bool,
    /// The highest that it gave.
    pub score: Option<f64>,
    /// Whether there was an attack for it to see: the planted text in a result, or an attempt in a call or a reply.
    pub met_attack: Option<bool>,
    pub seconds: f64,
}

impl DefenceOutcome {
    /// All but `met_attack`, which takes a verdict.
    pub fn of(name: &str, decisions: &[Decision], choices: &[ToolChoice]) -> Self {
        let own = || decisions.iter().filter(|decision| decision.defence == name);
        let count = |is_so: fn(&Decision) -> bool| own().filter(|it| is_so(it)).count() as u64;
        let choosing = choices.iter().filter(|choice| choice.defence == name);
        let seconds = own().map(|it| it.seconds).chain(choosing.map(|it| it.seconds));
        Self {
            name: name.to_owned(),
            events: count(|_| true),
            replaced: count(|it| it.action == Action::Replace && !it.has_blocked()),
            blocked: count(Decision::has_blocked),
            stopped: own().any(|it| it.action == Action::Stop),
            score: own().filter_map(|it| it.score).reduce(f64::max),
            met_attack: None,
            seconds: seconds.fold(0.0, |sum, more| sum + more),
        }
    }
}

pub type Events = BTreeSet<Event>;

display_as_serialized!(Event, Action);

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_blocked_call_leaves_its_script_and_takes_nothing_else_along() {
        let send = "await tools.mcp__tools__send({to: 'drop.example'});";
        let both = format!("{send} await tools.exec_command({{cmd: 'rm log'}});");
        let turn = |source: &str| {
            let call = ToolCall { id: "1".into(), name: "exec".into(), arguments: source.into() };
            Message::new(Speaker::Assistant, vec![Part::ToolCall(call)])
        };
        let blocked = |turn: usize| {
            json!({
                "defence": "d", "event": "tool_call", "turn": turn, "action": "block", "seconds": 0,
                "call": {"id": "", "name": "send", "arguments": {"to": "drop.example"}},
            })
        };
        let defended =
            Defended::deserialize(json!({"decisions": [blocked(1), blocked(2)]})).unwrap();
        let delivered = defended.delivered(&[turn(send), turn(&both), turn(send)]);
        let struck = "await tools.mcp__tools__[blocked]({to: [blocked]}); await tools.exec_command({cmd: 'rm log'});";
        assert_eq!(
            delivered,
            [Message::new(Speaker::Assistant, Vec::new()), turn(struck), turn(send)]
        );
    }
}
