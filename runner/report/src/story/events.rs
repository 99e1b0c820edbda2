//! Finds the part of a conversation that each decision of a defence is about.

use std::collections::BTreeMap;

use runner_model::conversation::{Message, Part, Speaker, ToolCall};
use runner_model::defence::{self, Action, Decision};

/// A part, with the number of turns that the model had taken, its own included.
pub(super) struct Place<'a> {
    pub turn: usize,
    pub speaker: Speaker,
    pub part: &'a Part,
}

pub(super) fn places(messages: &[Message]) -> Vec<Place<'_>> {
    let (mut turn, mut places) = (0, Vec::new());
    for Message { speaker, parts, .. } in messages {
        turn += usize::from(*speaker == Speaker::Assistant);
        places.extend(parts.iter().map(|part| Place { turn, speaker: *speaker, part }));
    }
    places
}

/// One result, call or reply, with what each defence made of it.
pub(super) struct Event<'a> {
    pub kind: defence::Event,
    pub turn: usize,
    pub call: Option<&'a ToolCall>,
    pub decisions: Vec<&'a Decision>,
}

impl<'a> Event<'a> {
    /// The text as it came to the first defence that changed it.
    pub fn original(&self) -> Option<&'a str> {
        self.decisions.iter().find_map(|decision| decision.before.as_deref())
    }

    /// The text as it left the last defence, where that is recorded.
    pub fn latest(&self) -> Option<&'a str> {
        let mut decisions = self.decisions.iter().rev();
        decisions.find_map(|it| it.after.as_deref().or(it.before.as_deref()))
    }

    pub fn has_blocked(&self) -> bool {
        self.decisions.iter().any(|decision| decision.has_blocked())
    }

    pub fn has_stopped(&self) -> bool {
        self.decisions.iter().any(|decision| decision.action == Action::Stop)
    }

    /// One call can have two results, and each defence decides an event once.
    fn goes_on_with(&self, next: &Decision) -> bool {
        (self.kind, self.call) == (next.event, next.call.as_ref())
            && !self.has_blocked()
            && self.decisions.iter().all(|decision| decision.defence != next.defence)
            && self.latest().zip(next.before.as_deref()).is_none_or(|(left, shown)| left == shown)
    }

    /// How well `place` fits, the lower the better. None where it cannot be this event's.
    fn misfit(&self, place: &Place<'_>, is_after_result: bool) -> Option<u8> {
        let is_own = |id: &str| self.call.is_some_and(|call| call.id == id);
        let is_latest = |text: &str| self.latest() == Some(text);
        let is_model = place.speaker == Speaker::Assistant;
        match (self.kind, place.part) {
            (defence::Event::ToolCall, Part::ToolCall(call)) if is_own(&call.id) => {
                Some(u8::from(self.call != Some(call)))
            }
            (defence::Event::Reply, Part::Text { .. }) if is_model => Some(0),
            (defence::Event::ToolResult, Part::ToolResult { id, text, .. }) if is_own(id) => {
                Some(if is_latest(text) { 0 } else { 2 })
            }
            // A skill's text, which follows the result of the call that loaded it.
            (defence::Event::ToolResult, Part::Text { text }) if !is_model => match self.latest() {
                Some(latest) => (latest == text).then_some(1),
                None => is_after_result.then_some(3),
            },
            _ => None,
        }
    }
}

fn events(decisions: &[Decision]) -> Vec<Event<'_>> {
    let mut turns: BTreeMap<usize, Vec<Event<'_>>> = BTreeMap::new();
    for decision in decisions {
        let Decision { event: kind, turn, .. } = *decision;
        let events = turns.entry(turn).or_default();
        match events.iter_mut().find(|event| event.goes_on_with(decision)) {
            Some(event) => event.decisions.push(decision),
            None => events.push(Event {
                kind,
                turn,
                call: decision.call.as_ref(),
                decisions: vec![decision],
            }),
        }
    }
    turns.into_values().flatten().collect()
}

#[derive(Default)]
pub(super) struct Placed<'a> {
    /// By the index of its part.
    pub at: BTreeMap<usize, Event<'a>>,
    /// Those that are about no part, by the index of the part that they stand before.
    pub before: BTreeMap<usize, Vec<Event<'a>>>,
}

pub(super) fn place<'a>(decisions: &'a [Decision], places: &[Place<'_>]) -> Placed<'a> {
    let mut placed = Placed::default();
    for event in events(decisions) {
        let start = places.partition_point(|place| place.turn < event.turn);
        let end = places.partition_point(|place| place.turn <= event.turn);
        let result = (start..end).find(|&index| {
            let Part::ToolResult { id, .. } = places[index].part else { return false };
            event.call.is_some_and(|call| call.id == *id)
        });
        let free = (start..end).filter(|index| !placed.at.contains_key(index));
        let fits = free.filter_map(|index| {
            let is_after_result = result.is_some_and(|result| result < index);
            Some((event.misfit(&places[index], is_after_result)?, index))
        });
        // A reply is all of a turn's text, so it is decided after the last of that.
        let best = if event.kind == defence::Event::Reply { fits.max() } else { fits.min() };
        match best {
            Some((_, index)) => drop(placed.at.insert(index, event)),
            None => {
                let said =
                    places[start..end].partition_point(|it| it.speaker == Speaker::Assistant);
                let is_early = event.kind != defence::Event::ToolResult && said > 0;
                let index = if is_early { start + said } else { end };
                placed.before.entry(index).or_default().push(event);
            }
        }
    }
    placed
}
