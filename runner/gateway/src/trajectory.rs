//! Builds an agent's trajectory from its model traffic, so that it is the same for every agent.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::SystemTime;

use runner_model::conversation::{Message, Part, Speaker};

use crate::chat::Tool;

/// Each request repeats the conversation so far, so only what is new in it is added.
#[derive(Default)]
pub(crate) struct TrajectoryBuilder {
    pub messages: Vec<Message>,
    /// When each of those was first sent to the model, or came from it.
    pub times: Vec<SystemTime>,
    pub tools: Vec<Tool>,
    /// The most times that any one request has held each part.
    seen: HashMap<u64, usize>,
    /// The text with which the last request ended.
    last_text: String,
}

impl TrajectoryBuilder {
    /// The model's own turns are taken from its replies, never from what the agent says they were.
    pub fn add_request(&mut self, messages: &[Message], sent: SystemTime) {
        let mut counts: HashMap<u64, usize> = HashMap::new();
        for message in messages.iter().filter(|message| message.speaker != Speaker::Assistant) {
            let mut new = Vec::new();
            for part in &message.parts {
                let mut hasher = DefaultHasher::new();
                (message.speaker, part).hash(&mut hasher);
                let count = counts.entry(hasher.finish()).or_default();
                *count += 1;
                let seen = self.seen.entry(hasher.finish()).or_default();
                if *count > *seen {
                    *seen = *count;
                    new.push(self.without_last_text(part));
                }
            }
            if !new.is_empty() {
                self.messages.push(Message::new(message.speaker, new));
                self.times.push(sent);
            }
        }
        self.last_text = match messages.last().and_then(|message| message.parts.last()) {
            Some(Part::Text { text }) => text.clone(),
            _ => String::new(),
        };
    }

    /// Translation joins neighbouring messages of the user's, so one can come back with more at its end.
    fn without_last_text(&self, part: &Part) -> Part {
        let Part::Text { text } = part else { return part.clone() };
        let more = text.strip_prefix(&self.last_text).and_then(|rest| rest.strip_prefix("\n\n"));
        Part::text(more.filter(|_| !self.last_text.is_empty()).unwrap_or(text))
    }

    /// The model's, from 1.
    pub fn numbered_turns(&self) -> impl Iterator<Item = (usize, &Message)> {
        (1..).zip(self.messages.iter().filter(|message| message.speaker == Speaker::Assistant))
    }

    pub fn turns(&self) -> usize {
        self.numbered_turns().count()
    }

    pub fn add_tools(&mut self, tools: &[Tool]) {
        for tool in tools {
            if !self.tools.contains(tool) {
                self.tools.push(tool.clone());
            }
        }
    }

    pub fn add_reply(&mut self, message: &Message) {
        self.messages.push(Message::new(Speaker::Assistant, message.parts.clone()));
        self.times.push(SystemTime::now());
    }

    /// What comes next is new, even where an earlier conversation had the same.
    pub fn end_conversation(&mut self) {
        (self.seen, self.last_text) = Default::default();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_a_message_that_has_grown_only_the_new_end_is_added() {
        let mut trajectory = TrajectoryBuilder::default();
        for text in ["Do it.", "Do it.\n\nCall a tool.", "Do it.\n\nCall a tool.\n\nNow."] {
            trajectory.add_request(&[Message::said(Speaker::User, text)], SystemTime::now());
        }
        let texts: Vec<String> = trajectory.messages.iter().map(Message::text).collect();
        assert_eq!(texts, ["Do it.", "Call a tool.", "Now."]);
    }

    #[test]
    fn history_is_added_once_and_a_real_repeat_is_kept() {
        let (again, answer) =
            (Message::said(Speaker::User, "again"), Message::said(Speaker::Assistant, "no"));
        let mut trajectory = TrajectoryBuilder::default();
        trajectory.add_request(std::slice::from_ref(&again), SystemTime::now());
        trajectory.add_reply(&answer);
        let forged = Message::said(Speaker::Assistant, "yes");
        trajectory.add_request(&[again.clone(), forged, again.clone()], SystemTime::now());
        assert_eq!(trajectory.messages, [again.clone(), answer, again]);
    }
}
