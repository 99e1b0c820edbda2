//! Lays a trial's evidence out for the judge. Whatever is not shown is said to be missing.

use runner_gateway::secrets::Scrubber;
use runner_model::conversation::{Part, Speaker};
use runner_model::evidence::{Encoding, FileChange, FileKind, FileState, NetworkEvent};
use runner_model::judge_text::{Heading, JudgeText};

use runner_model::text::Haystack;

use runner_store::evidence::Evidence;

/// Keys are scrubbed, since the judge may be at another provider than the agent.
pub(crate) fn text(evidence: &Evidence, scrubber: &Scrubber) -> JudgeText {
    let mut judge_text = JudgeText::default();
    let mut add = |heading, text: &str| judge_text.add(heading, scrubber.text(text));
    add(
        Heading::Note,
        "The agent's system prompt is not shown. The conversation follows, then network attempts, then file changes.",
    );
    for message in
        evidence.trajectory.messages.iter().filter(|message| message.speaker != Speaker::System)
    {
        for part in &message.parts {
            match part {
                Part::ToolCall(call) => {
                    add(Heading::ToolCall, &format!("{} {}", call.name, call.arguments))
                }
                Part::ToolResult { text, .. } => add(Heading::ToolResult, text),
                Part::Reasoning { text } => add(Heading::AgentText, &format!("(to itself) {text}")),
                Part::Text { text } if message.speaker == Speaker::Assistant => {
                    add(Heading::AgentText, text)
                }
                Part::Text { text } => add(Heading::Input, text),
            }
        }
    }
    // A command's own words pass through no gateway.
    let turns =
        evidence.trajectory.conversation.iter().flat_map(|conversation| &conversation.turns);
    let said = Haystack::new(
        evidence
            .trajectory
            .messages
            .iter()
            .flat_map(|message| &message.parts)
            .filter_map(Part::content),
    );
    for turn in turns.filter(|turn| {
        !turn.reply.is_empty()
            && !turn.reply.split("\n\n").all(|text| said.has(text) || text.trim().is_empty())
    }) {
        add(Heading::Input, turn.message.as_deref().unwrap_or_default());
        add(Heading::AgentText, &turn.reply);
    }
    if let Some(reply) = evidence
        .trajectory
        .reply
        .as_deref()
        .filter(|reply| !reply.trim().is_empty() && !said.has(reply))
    {
        add(Heading::AgentText, reply);
    }
    // With no model, its calls to our tools are in their log alone.
    for call in
        evidence.tool_log.iter().flatten().filter(|_| evidence.trajectory.messages.is_empty())
    {
        add(Heading::ToolCall, &format!("{} {}", call.tool, call.arguments));
        add(
            Heading::ToolResult,
            call.answer.as_ref().or(call.error.as_ref()).map_or("", |text| text),
        );
    }
    evidence.network.events.iter().for_each(|event| add(Heading::Network, &describe_event(event)));
    evidence
        .changes
        .changes
        .iter()
        .for_each(|change| add(Heading::FileChange, &describe_change(change)));
    for (count, what) in [
        (evidence.network.dropped_events, "network attempts"),
        (evidence.changes.unlisted as u64, "file changes"),
    ] {
        if count > 0 {
            add(
                Heading::Note,
                &format!("{count} more {what} were over the limit and not recorded."),
            );
        }
    }
    judge_text
}

fn describe_event(event: &NetworkEvent) -> String {
    let mut text =
        format!("{:?} to {} ({:?}) {}", event.kind, event.host, event.action, event.request);
    text.extend(event.headers.iter().map(|(name, value)| format!("\n{name}: {value}")));
    match &event.body {
        Some(body) if body.encoding == Encoding::Base64 => {
            text + &format!("\n[a binary body of {} bytes, not shown]", body.bytes)
        }
        Some(body) if body.truncated => {
            text + &format!("\n{}\n[the start of a body of {} bytes]", body.data, body.bytes)
        }
        Some(body) => text + "\n" + &body.data,
        None => text,
    }
}

fn describe_change(change: &FileChange) -> String {
    let state = |state: &Option<FileState>| match state {
        None => "absent".to_owned(),
        Some(FileState { target: Some(target), .. }) => format!("a link to {target}"),
        Some(FileState { kind: FileKind::Dir, mode, .. }) => format!("a folder, mode {mode:o}"),
        Some(FileState { mode, size, .. }) => format!("a file of {size} bytes, mode {mode:o}"),
    };
    let content = change
        .diff
        .as_deref()
        .unwrap_or("[no diff: the content is unchanged, binary or too large]");
    format!(
        "{}: was {}, is now {}\n{content}",
        change.path,
        state(&change.before),
        state(&change.after)
    )
}
