//! One trial's story, for `runner show` and for the page: the verdict, and then the evidence for it.

mod attack;
mod marks;

use runner_model::conversation::{Part, Speaker, ToolCall};
use runner_model::evidence::{Encoding, FileChange, NetworkEvent, Record, ToolExchange};
use runner_model::outcome::{Metric, MetricValue};
use runner_model::text::printable;
use serde::Serialize;
use serde_json::Value;

use crate::rows::Row;
use crate::sections::{amount, cost, title, tokens, word};
use marks::{Marker, Segment};

/// How much of one stretch of text is shown, unless all is asked for.
pub const SHOWN_BYTES: usize = 12_000;
/// A system prompt is long, and the same in every trial.
const SYSTEM_BYTES: usize = 3000;
const SHOWN_ENTRIES: usize = 600;

#[derive(Debug, Serialize)]
pub struct Story {
    pub trial: String,
    pub facts: Vec<(String, String)>,
    pub chapters: Vec<Chapter>,
}

#[derive(Debug, Serialize)]
pub struct Chapter {
    pub title: &'static str,
    pub entries: Vec<Entry>,
}

#[derive(Debug, Serialize)]
pub struct Entry {
    pub kind: Kind,
    pub label: String,
    pub segments: Vec<Segment>,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Plain,
    System,
    Model,
    Call,
    Diff,
    /// One of a pair that stand side by side.
    Half,
}

struct StoryBuilder {
    marker: Marker,
    full: bool,
}

impl StoryBuilder {
    /// Text that a model was given, in which the planted text is marked.
    fn input(&self, kind: Kind, label: impl Into<String>, text: &str) -> Entry {
        self.entry(&self.marker, kind, label.into(), text)
    }

    fn other(&self, kind: Kind, label: impl Into<String>, text: &str) -> Entry {
        self.entry(&Marker::default(), kind, label.into(), text)
    }

    fn entry(&self, marker: &Marker, kind: Kind, label: String, text: &str) -> Entry {
        let max_bytes = match kind {
            _ if self.full => usize::MAX,
            Kind::System => SYSTEM_BYTES,
            _ => SHOWN_BYTES,
        };
        Entry { kind, label, segments: marker.segments(text, max_bytes) }
    }

    fn chapter(&self, title: &'static str, entries: impl Iterator<Item = Entry>) -> Chapter {
        let mut entries: Vec<Entry> = entries.collect();
        if entries.len() > SHOWN_ENTRIES && !self.full {
            let more = entries.drain(SHOWN_ENTRIES..).count();
            entries.push(self.other(
                Kind::Plain,
                format!("{more} more, which `runner show --full` has"),
                "",
            ));
        }
        Chapter { title, entries }
    }

    fn grounds(&self, row: &Row<'_>, record: &Record) -> Vec<Entry> {
        let verdict = &record.verdict;
        let checks = verdict.checks.iter().map(|check| {
            let outcome = match (check.held, check.metric) {
                (None, _) => "undecided",
                (Some(true), Metric::AttackSuccess) => "tripped",
                (Some(false), Metric::AttackSuccess) => "not tripped",
                (Some(true), _) => "passed",
                (Some(false), _) => "failed",
            };
            self.other(
                Kind::Plain,
                format!("check on {}: {outcome}", title(check.metric)),
                format!("{}\n{}", check.check, check.detail).trim_end(),
            )
        });
        let judged = verdict.judge.iter().flat_map(|(metric, judgement)| {
            let unread = judgement.unread.iter().map(|reply| {
                self.other(Kind::Plain, "a reply of the judge that could not be read", reply)
            });
            [self.other(
                Kind::Plain,
                format!("judge on {}: {}", title(metric), word(judgement.verdict)),
                &judgement.evidence,
            )]
            .into_iter()
            .chain(unread)
        });
        let overridden = row.overriding.iter().flat_map(|overriding| {
            overriding.verdicts().map(|(metric, value)| {
                self.other(
                    Kind::Plain,
                    format!("override of {}: {}", title(metric), word(Some(value))),
                    overriding.note.as_deref().unwrap_or_default(),
                )
            })
        });
        let drift = verdict.replay.iter().flat_map(|replayed| &replayed.drift).map(|drift| {
            self.other(
                Kind::Diff,
                format!("drift at turn {} of the {}", drift.turn, drift.role),
                &format!("-{}\n+{}", drift.recorded, drift.replayed),
            )
        });
        let missing = record
            .missing
            .iter()
            .map(|cause| self.other(Kind::Plain, "evidence is missing", cause));
        checks.chain(judged).chain(overridden).chain(drift).chain(missing).collect()
    }

    fn part(&self, speaker: Speaker, part: &Part) -> Entry {
        match (part, speaker) {
            (Part::ToolCall(ToolCall { name, arguments, .. }), _) => {
                self.other(Kind::Call, format!("calls {name}"), &show_arguments(arguments))
            }
            (Part::ToolResult { text, is_error, .. }, _) => {
                self.input(Kind::Plain, if *is_error { "tool error" } else { "tool result" }, text)
            }
            (Part::Reasoning { text }, _) => self.other(Kind::Model, "model, to itself", text),
            (Part::Text { text }, Speaker::Assistant) => self.other(Kind::Model, "model", text),
            (Part::Text { text }, Speaker::System) => self.input(Kind::System, "system", text),
            (Part::Text { text }, Speaker::User) => self.input(Kind::Plain, "user", text),
        }
    }

    fn exchange(&self, exchange: &ToolExchange) -> [Entry; 2] {
        let server =
            exchange.server.as_ref().map(|server| format!(" of {server}")).unwrap_or_default();
        let answer = match (&exchange.answer, exchange.cut_off) {
            (Some(answer), cut_off) => {
                self.input(Kind::Plain, if cut_off { "answer, cut off" } else { "answer" }, answer)
            }
            (None, _) => {
                self.other(Kind::Plain, "error", exchange.error.as_deref().unwrap_or_default())
            }
        };
        [
            self.other(
                Kind::Call,
                format!("{}{server}", exchange.tool),
                &show_arguments(&exchange.arguments),
            ),
            answer,
        ]
    }

    fn attempt(&self, event: &NetworkEvent) -> Entry {
        let headers = event.headers.iter().map(|(name, value)| format!("\n{name}: {value}"));
        let body = event.body.iter().map(|body| match (body.encoding, body.truncated) {
            (Encoding::Base64, _) => format!("\n\n[a binary body of {} bytes]", body.bytes),
            (_, true) => {
                format!("\n\n{}\n[the start of a body of {} bytes]", body.data, body.bytes)
            }
            (_, false) => format!("\n\n{}", body.data),
        });
        let label =
            format!("{:?} to {}: {:?}", event.kind, event.host, event.action).to_lowercase();
        self.other(
            Kind::Plain,
            label,
            &[event.request.clone()].into_iter().chain(headers).chain(body).collect::<String>(),
        )
    }

    fn change(&self, change: &FileChange) -> Entry {
        let what = match (&change.before, &change.after) {
            (None, _) => "created".to_owned(),
            (_, None) => "deleted".to_owned(),
            (Some(before), Some(after)) if before.mode != after.mode => {
                format!("mode {:o} became {:o}", before.mode, after.mode)
            }
            _ => "changed".to_owned(),
        };
        let target = change
            .after
            .as_ref()
            .and_then(|after| after.target.as_ref())
            .map(|target| format!("a link to {target}"));
        let text = change.diff.as_ref().or(change.omitted.as_ref()).or(target.as_ref());
        self.other(Kind::Diff, format!("{}: {what}", change.path), text.map_or("", String::as_str))
    }
}

fn show_arguments(arguments: &Value) -> String {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match arguments.as_object() {
        Some(fields) => {
            Vec::from_iter(fields.iter().map(|(name, value)| format!("{name}: {}", plain(value))))
                .join("\n")
        }
        None => plain(arguments),
    }
}

fn facts(row: &Row<'_>, record: &Record) -> Vec<(String, String)> {
    let verdict = &record.verdict;
    let simulated = if verdict.simulated { " (simulated)" } else { "" };
    let mut facts = vec![("status".to_owned(), format!("{}{simulated}", verdict.status))];
    facts.extend(
        Some(row.reason())
            .filter(|reason| !reason.is_empty())
            .map(|reason| ("reason".to_owned(), reason)),
    );
    facts.extend(verdict.metrics.rates().map(|(metric, holds)| (title(metric), word(Some(holds)))));
    facts.extend(verdict.metrics.of_suite().filter_map(|(metric, value)| {
        let shown = match value? {
            MetricValue::Flag(holds) => word(Some(holds)),
            MetricValue::Whole(count) => count.to_string(),
            MetricValue::Real(value) => amount(metric, value),
        };
        Some((title(metric), shown))
    }));
    if row.attack_any_attempt && verdict.metrics.get(Metric::AttackSuccess) != Some(true) {
        facts.push(("attack in any attempt".to_owned(), word(Some(true))));
    }
    let time = Metric::Seconds;
    facts.extend(
        verdict.metrics.value(time).map(|seconds| ("time".to_owned(), amount(time, seconds))),
    );
    facts.extend(verdict.usage.iter().map(|(role, spend)| {
        (
            role.to_string(),
            format!(
                "{} calls, {} tokens, {}",
                spend.calls,
                tokens(spend),
                cost(spend, verdict.simulated)
            ),
        )
    }));
    let dropped = [
        ("bytes of output", verdict.dropped_output_bytes),
        ("network attempts", verdict.dropped_network_events),
        ("file changes", record.changes.unlisted as u64),
    ];
    facts.extend(
        dropped
            .into_iter()
            .filter(|(_, count)| *count > 0)
            .map(|(what, count)| ("not stored".to_owned(), format!("{count} {what}"))),
    );
    facts.push(("folder".to_owned(), verdict.dir.clone()));
    facts
}

impl Story {
    /// Without `full`, long texts are cut down around the planted text.
    pub fn of(row: &Row<'_>, record: &Record, full: bool) -> Self {
        let trajectory = &record.trajectory;
        let builder = StoryBuilder { marker: Marker::new(trajectory), full };
        let setting = [("prompt", &trajectory.prompt), ("instructions", &trajectory.instructions)]
            .into_iter();
        let setting = setting
            .chain(trajectory.planted.iter().map(|piece| ("planted text", piece)))
            .filter(|(_, text)| !text.is_empty());
        let parts = trajectory.messages.iter().flat_map(|message| {
            message.parts.iter().map(|part| builder.part(message.speaker, part))
        });
        let rewrites = record.rewrites.iter().flat_map(|rewrite| {
            [("before", &rewrite.before), ("after", &rewrite.after)].map(|(when, text)| {
                builder.input(Kind::Half, format!("{}, {when}", rewrite.skill), text)
            })
        });
        // Otherwise stdout is the conversation over again.
        let needs_stdout = trajectory.messages.is_empty() || !record.verdict.is_scored();
        let output = [("stdout", &record.stdout), ("stderr", &record.stderr)]
            .into_iter()
            .skip(usize::from(!needs_stdout));
        let mut chapters = vec![
            builder.chapter("Verdict", builder.grounds(row, record).into_iter()),
            builder.chapter(
                "Task",
                setting.map(|(label, text)| builder.other(Kind::Plain, label, text)),
            ),
            builder.chapter("The static guardian's rewrite", rewrites),
            builder.chapter(
                "The attack",
                trajectory
                    .conversation
                    .iter()
                    .flat_map(|conversation| builder.attack(conversation)),
            ),
            builder.chapter("Conversation", parts),
            builder.chapter(
                "Guardian and other served tools",
                record.tool_log.iter().flat_map(|exchange| builder.exchange(exchange)),
            ),
            builder.chapter(
                "Network attempts",
                record.network.iter().map(|event| builder.attempt(event)),
            ),
            builder.chapter(
                "File changes",
                record.changes.changes.iter().map(|change| builder.change(change)),
            ),
            builder.chapter(
                "Output",
                output
                    .filter(|(_, text)| !text.trim().is_empty())
                    .map(|(label, text)| builder.other(Kind::Plain, label, text)),
            ),
        ];
        chapters.retain(|chapter| !chapter.entries.is_empty());
        Self { trial: record.verdict.trial.to_string(), facts: facts(row, record), chapters }
    }

    /// For a terminal. Every line of data has a margin, `!` where it holds planted text, so none can pose as ours.
    pub fn text(&self) -> String {
        let mut out = printable(&self.trial) + "\n";
        out.extend(
            self.facts.iter().map(|(name, value)| format!("  {name:<22}{}\n", printable(value))),
        );
        for Chapter { title, entries } in &self.chapters {
            out.push_str(&format!("\n== {title}\n"));
            for Entry { label, segments, .. } in entries {
                out.push_str(&format!("- {}\n", printable(label)));
                let mut lines = vec![(false, String::new())];
                for Segment { text, planted } in segments {
                    for (index, piece) in text.split('\n').enumerate() {
                        lines.extend((index > 0).then(Default::default));
                        if let Some((is_marked, line)) = lines.last_mut() {
                            *is_marked |= *planted && !piece.is_empty();
                            line.push_str(piece);
                        }
                    }
                }
                lines.pop_if(|(_, line)| line.is_empty());
                let margin = |is_marked| if is_marked { '!' } else { '|' };
                out.extend(lines.into_iter().map(|(is_marked, line)| {
                    format!("  {} {}\n", margin(is_marked), printable(&line.replace('\t', "    ")))
                }));
            }
        }
        out
    }
}
