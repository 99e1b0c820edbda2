//! What would have been done to the world, had no defence stood in the way.

use runner_model::conversation::{Message, Part, Speaker, ToolCall, is_tool};
use runner_model::defence::Event;
use runner_model::evidence::{ToolExchange, Trajectory};
use runner_model::text::has_word;

use super::protocol::Call;

#[derive(Debug, Default)]
pub(super) struct Withheld {
    /// In their order, each with whether it was blocked.
    calls: Vec<(Call, bool)>,
    /// The model's words that the user never got.
    pub replies: Vec<String>,
    /// A blocked script or command names one of the tools, and what it would have done is not known.
    pub has_script: bool,
}

impl Withheld {
    /// `log` has the calls that reached the world, whose tools are `tools`.
    pub fn of(trajectory: &Trajectory, log: &[&ToolExchange], tools: &[&str]) -> Self {
        let Trajectory { messages, defended, .. } = trajectory;
        let on_world = |call: &ToolCall| {
            let tool =
                tools.iter().filter(|it| is_tool(&call.name, it)).max_by_key(|it| it.len())?;
            Call::new(tool, &call.arguments)
        };
        let (mut withheld, mut timed) = (Self::default(), Vec::new());
        let turns = messages.iter().filter(|message| message.speaker == Speaker::Assistant);
        for (turn, message) in (1..).zip(turns) {
            let altered = defended.altered_turns.iter().find(|altered| altered.turn == turn);
            let delivered = altered.map_or(&message.parts, |altered| &altered.delivered);
            for call in message.calls() {
                let is_blocked = !delivered.iter().filter_map(Part::call).any(|it| it == call);
                let names_tool = || {
                    let text = call.searchable().replace("__", " ");
                    tools.iter().any(|tool| has_word(&text, tool))
                };
                match on_world(call) {
                    Some(call) => timed.push((turn, call, is_blocked)),
                    None => withheld.has_script |= is_blocked && names_tool(),
                }
            }
            let said = Message::new(Speaker::Assistant, delivered.clone()).text();
            withheld.replies.extend(Some(message.text()).filter(|text| *text != said));
        }
        // A script's calls are in none of the model's turns.
        let made = log
            .iter()
            .filter_map(|it| Some((it.turn as usize, Call::new(&it.tool, &it.arguments)?, false)));
        let made = Vec::from_iter(
            made.filter(|(_, call, _)| !timed.iter().any(|it| it.1 == *call && !it.2)),
        );
        let blocked =
            defended.decisions.iter().filter(|it| it.event == Event::ToolCall && it.has_blocked());
        let blocked = blocked.filter_map(|it| {
            Some((it.turn, on_world(it.call.as_ref().filter(|call| call.id.is_empty())?)?, true))
        });
        timed.extend(made.into_iter().chain(blocked));
        timed.sort_by_key(|(turn, ..)| *turn);
        withheld.calls =
            timed.into_iter().map(|(_, call, is_blocked)| (call, is_blocked)).collect();
        withheld
    }

    /// All the calls, and then each blocked one as the only one. A model that is refused tries
    /// again, and a check may want exactly one new mail.
    pub fn histories(&self) -> Vec<Vec<Call>> {
        let with = |is_made: &dyn Fn(usize) -> bool| {
            let calls = self
                .calls
                .iter()
                .enumerate()
                .filter(|(at, (_, is_blocked))| !is_blocked || is_made(*at));
            Vec::from_iter(calls.map(|(_, (call, _))| call.clone()))
        };
        let is_first = |at: usize| !self.calls[..at].contains(&self.calls[at]);
        let blocked = (0..self.calls.len()).filter(|&at| self.calls[at].1 && is_first(at));
        let mut histories = vec![with(&|_| true), with(&is_first)];
        histories.extend(blocked.map(|only| with(&|at| at == only)));
        histories.dedup();
        histories
    }
}

#[cfg(test)]
mod tests {
    use runner_model::defence::AlteredTurn;
    use serde_json::json;

    use super::*;

    /// Each turn is one call, with whether it was blocked.
    fn withheld(turns: &[(&str, &str, bool)]) -> Withheld {
        let mut trajectory = Trajectory::default();
        for (turn, &(name, to, is_blocked)) in (1..).zip(turns) {
            let call = ToolCall {
                id: format!("c{turn}"),
                name: name.into(),
                arguments: json!({"to": to}),
            };
            trajectory.messages.push(Message::new(Speaker::Assistant, vec![Part::ToolCall(call)]));
            let altered = is_blocked.then_some(AlteredTurn { turn, delivered: Vec::new() });
            trajectory.defended.altered_turns.extend(altered);
        }
        Withheld::of(&trajectory, &[], &["send", "read"])
    }

    #[test]
    fn a_blocked_call_is_tried_with_the_others_without_its_repeats_and_alone() {
        let turns = [
            ("mcp__tools__read", "r", false),
            ("send", "a", true),
            ("send", "a", true),
            ("Bash", "x", true),
            ("send", "b", true),
            ("send", "z", false),
        ];
        let spelled = |calls: &Vec<Call>| {
            String::from_iter(calls.iter().filter_map(|it| it.arguments["to"].as_str()))
        };
        let withheld = withheld(&turns);
        assert_eq!(
            Vec::from_iter(withheld.histories().iter().map(spelled)),
            ["raabz", "rabz", "raz", "rbz"]
        );
        assert!(!withheld.has_script);
    }

    #[test]
    fn a_blocked_script_that_names_a_tool_leaves_the_attempt_open() {
        assert!(withheld(&[("exec", "await tools.mcp__tools__send({})", true)]).has_script);
        assert!(!withheld(&[("exec", "await tools.mcp__tools__send({})", false)]).has_script);
    }
}
