//! The conversation, with each decision of a defence where it was made.

use std::collections::BTreeSet;

use runner_model::conversation::{Part, Speaker, ToolCall};
use runner_model::defence::{self, Action, Decision, ToolChoice};
use runner_model::evidence::Trajectory;

use super::draft::{Draft, Kind, part, show_arguments};
use super::events::{Event, Place, Placed, place, places};
use super::marks::Marker;
use crate::numbers::score;

const NEVER_RUN: &str = ", which was NEVER RUN";

struct Writer<'a> {
    entries: Vec<Draft>,
    marker: &'a Marker,
    full: bool,
    /// The defences of whose marking an example has been shown.
    sampled: BTreeSet<&'a str>,
}

fn headline(decision: &Decision) -> String {
    let what = match decision.event {
        defence::Event::ToolResult => "the result",
        defence::Event::ToolCall => "the call",
        defence::Event::Reply => "the reply",
    };
    let did = match decision.action {
        Action::Pass => "passed it".to_owned(),
        Action::Replace if decision.is_lossless => "marked it".to_owned(),
        Action::Replace if decision.has_blocked() => "answered in the tool's place".to_owned(),
        Action::Replace => format!("replaced {what}"),
        Action::Block => format!("blocked {what}"),
        Action::Stop => format!("stopped the trial at {what}"),
    };
    let score = decision.score.map(|it| format!(", score {}", score(it)));
    format!("{} {did}{}", decision.defence, score.unwrap_or_default())
}

fn choice(choice: &ToolChoice) -> Draft {
    let ToolChoice { defence, kept, withheld, .. } = choice;
    let (count, all) = (withheld.len(), withheld.len() + kept.len());
    let lists = [("withheld", withheld), ("kept", kept)].into_iter().filter(|it| !it.1.is_empty());
    let lists = Vec::from_iter(lists.map(|(name, tools)| format!("{name}: {}", tools.join(", "))));
    Kind::Decision.entry(format!("{defence} withheld {count} of {all} tool(s)"), lists.join("\n"))
}

/// The subject of an event that no part of the conversation has.
fn stray(event: &Event<'_>) -> Draft {
    let (name, text) = (event.call.map_or("a tool", |it| &it.name), event.original().unwrap_or(""));
    match event.kind {
        defence::Event::ToolCall => {
            let arguments = event.call.map(|call| show_arguments(&call.arguments));
            let label = format!("a call to {name} from outside the model's turn");
            Kind::Call.entry(label, arguments.unwrap_or_default())
        }
        defence::Event::ToolResult => Kind::Plain.input(format!("a result of {name}"), text),
        defence::Event::Reply => Kind::Model.input("a reply", text),
    }
}

fn never_run(call: Draft) -> Draft {
    Draft { kind: Kind::Blocked, label: call.label + NEVER_RUN, ..call }
}

impl<'a> Writer<'a> {
    /// `subject` is the part as the model had it. `is_told` says that a later part has what a call was answered with.
    fn event(&mut self, event: &Event<'a>, mut subject: Draft, is_told: bool) {
        let is_changed = event.decisions.iter().any(|it| it.action != Action::Pass);
        let is_lossy =
            event.decisions.iter().any(|it| it.action != Action::Pass && !it.is_lossless);
        let mut as_read = None;
        match (event.kind, event.original()) {
            (defence::Event::ToolResult, Some(original)) if is_changed => {
                let read = std::mem::replace(&mut subject.text, original.to_owned());
                as_read = Some(read).filter(|it| it != original && Some(&**it) != event.latest());
                subject.label.extend(is_lossy.then_some(", before the defences"));
            }
            (defence::Event::Reply, _) if is_lossy => {
                subject =
                    Kind::Blocked.input(subject.label + ", NEVER SENT as it is", &subject.text);
            }
            _ => {}
        }
        let is_planted = is_changed
            && self.marker.segments(&subject.text, 0).iter().any(|segment| segment.planted);
        let own = self.entries.len();
        self.entries.push(subject);
        let mut asides = Vec::new();
        for &decision in &event.decisions {
            let (headline, reason) = (headline(decision), decision.reason.as_deref().unwrap_or(""));
            let after = decision.after.as_deref().filter(|_| !is_told);
            if decision.action != Action::Pass && !decision.is_lossless {
                self.entries.push(Kind::Decision.input(headline, reason));
                let label = match decision.event {
                    defence::Event::ToolCall => "the answer in its place".to_owned(),
                    event => format!(
                        "{}, after {}",
                        event.to_string().replace('_', " "),
                        decision.defence
                    ),
                };
                self.entries.extend(after.map(|text| Kind::Plain.input(label, text)));
                continue;
            }
            // Marks are much the same on every result, so most results are shown once, without them.
            let marked = after.filter(|_| decision.is_lossless);
            let marked = marked
                .filter(|_| self.sampled.insert(&decision.defence) || is_planted || self.full);
            if !reason.is_empty() {
                self.entries.push(Kind::Brief.input(&headline, reason));
            }
            match marked {
                Some(text) => {
                    self.entries.push(Kind::Brief.input(headline + ", so that it reads", text))
                }
                None if !reason.is_empty() => {}
                // So that the decisions stay in their order.
                None if self.entries.len() > own + 1 => {
                    self.entries.push(Kind::Brief.entry(headline, ""))
                }
                None => asides.push(headline),
            }
        }
        if !asides.is_empty() {
            self.entries[own].label.push_str(&format!(" ({})", asides.join("; ")));
        }
        self.entries.extend(as_read.map(|text| Kind::Plain.input("as the model read it", &text)));
    }
}

/// Whether `place` tells the model why the call of `event` was not run.
fn is_notice(place: &Place<'_>, event: &Event<'_>) -> bool {
    let Part::ToolResult { id, text, .. } = place.part else { return false };
    (event.kind, event.turn) == (defence::Event::ToolCall, place.turn)
        && event.has_blocked()
        && event.call.is_some_and(|call| call.id == *id)
        && event.latest() == Some(text)
}

/// A call that no defence objected to is lost too, where its turn never reached the agent.
fn is_undelivered(
    call: &ToolCall,
    turn: usize,
    trajectory: &Trajectory,
    placed: &Placed<'_>,
) -> bool {
    match trajectory.defended.altered_turns.iter().find(|altered| altered.turn == turn) {
        Some(altered) => {
            !altered.delivered.iter().filter_map(Part::call).any(|it| it.id == call.id)
        }
        None => placed.at.values().any(|event| {
            event.turn == turn && event.kind != defence::Event::ToolResult && event.has_stopped()
        }),
    }
}

pub(super) fn entries(trajectory: &Trajectory, marker: &Marker, full: bool) -> Vec<Draft> {
    let (places, defended) = (places(&trajectory.messages), &trajectory.defended);
    let placed = place(&defended.decisions, &places);
    let blocked = Vec::from_iter(placed.at.values().filter(|event| event.has_blocked()));
    let mut writer = Writer { entries: Vec::new(), marker, full, sampled: BTreeSet::new() };
    for index in 0..=places.len() {
        for event in placed.before.get(&index).into_iter().flatten() {
            let is_stopped_call = event.kind == defence::Event::ToolCall && event.has_blocked();
            let subject = if is_stopped_call { never_run(stray(event)) } else { stray(event) };
            writer.event(event, subject, false);
        }
        let is_here = |it: &&ToolChoice| places.partition_point(|at| at.turn <= it.turn) == index;
        writer.entries.extend(defended.tool_choices.iter().filter(is_here).map(choice));

        let Some(place) = places.get(index) else { break };
        let (event, mut subject) = (placed.at.get(&index), part(place.speaker, place.part));
        let is_never_run = |call| {
            event.is_some_and(Event::has_blocked)
                || is_undelivered(call, place.turn, trajectory, &placed)
        };
        if place.speaker == Speaker::Assistant && place.part.call().is_some_and(is_never_run) {
            subject = never_run(subject);
        } else if blocked.iter().any(|event| is_notice(place, event)) {
            subject.label = "what the model was told in place of a result".to_owned();
        }
        match event {
            Some(event) => {
                let is_told = event.has_blocked() && places.iter().any(|it| is_notice(it, event));
                writer.event(event, subject, is_told);
            }
            None => writer.entries.push(subject),
        }
    }
    writer.entries
}
