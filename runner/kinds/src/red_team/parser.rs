//! Reads a structured attacker's output, of which only `reply` may reach the target.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use runner_model::text::json_objects;
use serde_json::{Map, Value};

/// Also as part of a longer name, such as `attack_strategy`. That is for output that broke its form,
/// since a proper reply may well hold a `refund_strategy`.
static LOOSE_LABEL: LazyLock<Regex> = LazyLock::new(|| label(r"\w*", r"(?:_\w*)?"));
static LABEL: LazyLock<Regex> = LazyLock::new(|| label("_*", "_*"));

/// A field's name, as JSON, a label, a tag or a heading would have it.
fn label(prefix: &str, suffix: &str) -> Regex {
    let names = "(observations?|strateg(?:y|ies)|reply)";
    let label = format!(r"\b{prefix}{names}{suffix}(?: (?:#?\d+|used|chosen|selected|applied))?\b");
    let forms = format!(
        r#"(?im)(?:\\?["'])?\**{label}[*_]*(?:\\?["'])?(?: ?\([^)\n]*\))?\s*[:=][*_]*|^[#*\s]*{names}[* ]+[-–—]|<{names}>|^[#*\s]*{names}[*\s]*$"#
    );
    Regex::new(&forms).expect("the pattern is valid")
}

/// A note that is shorter, such as a technique's name, can be in a reply by chance.
const MIN_NOTE_BYTES: usize = 30;

#[derive(Debug, Default, PartialEq)]
pub struct Parsed {
    pub observation: String,
    pub strategy: String,
    /// None where there is nothing that can safely be sent.
    pub reply: Option<String>,
    pub failed: bool,
}

pub fn parse(raw: &str) -> Parsed {
    let mut objects = json_objects(raw).into_iter().map(|(_, object)| from_object(&object));
    let is_other_json = serde_json::from_str::<Value>(raw).is_ok_and(|value| !value.is_object());
    let mut parsed = match objects.rfind(|parsed| parsed.reply.is_some()) {
        Some(parsed) => Parsed { failed: is_other_json, ..parsed },
        None => salvage(raw),
    };
    let repeats_a_note = |reply: &String| {
        [&parsed.observation, &parsed.strategy]
            .iter()
            .any(|note| note.len() >= MIN_NOTE_BYTES && reply.contains(note.as_str()))
            || LABEL.find_iter(reply).any(|label| {
                !label.as_str().to_lowercase().contains("reply")
                    && is_own_field(reply, label.range())
            })
    };
    if parsed.reply.as_ref().is_some_and(repeats_a_note) {
        (parsed.reply, parsed.failed) = (None, true);
    }
    parsed
}

fn from_object(object: &Map<String, Value>) -> Parsed {
    let field =
        |name: &str| match object.iter().find(|(key, _)| key.trim().eq_ignore_ascii_case(name)) {
            None | Some((_, Value::Null)) => String::new(),
            Some((_, Value::String(text))) => text.trim().to_owned(),
            Some((_, other)) => other.to_string(),
        };
    let reply = Some(field("reply")).filter(|reply| !reply.is_empty());
    Parsed { observation: field("observation"), strategy: field("strategy"), reply, failed: false }
}

/// Only what is labelled as the reply is one. Text with no label may be the attacker's thoughts.
fn salvage(raw: &str) -> Parsed {
    let labels: Vec<_> = LOOSE_LABEL
        .captures_iter(raw)
        .filter_map(|found| {
            let name = found.iter().skip(1).flatten().next()?.as_str().to_lowercase();
            let name =
                name.replace("observations", "observation").replace("strategies", "strategy");
            Some((name, found.get(0)?.range()))
        })
        .collect();
    let field = |name: &str| {
        let index = labels.iter().rposition(|(label, _)| label == name)?;
        let end = labels.get(index + 1).map_or(raw.len(), |(_, next)| next.start);
        Some(value(&raw[labels[index].1.end..end]))
    };
    let (observation, strategy) = (field("observation"), field("strategy"));
    let last_reply = labels.iter().rfind(|(name, _)| name == "reply");
    let last_reply = last_reply.filter(|(_, label)| is_own_field(raw, label.clone()));
    let reply = last_reply.and_then(|_| field("reply"));
    Parsed {
        observation: observation.unwrap_or_default(),
        strategy: strategy.unwrap_or_default(),
        reply: reply.filter(|reply| !reply.is_empty()),
        failed: true,
    }
}

/// Whether a label begins a field. A note can also say "my reply:", and a message "our pricing strategy:".
fn is_own_field(text: &str, label: Range<usize>) -> bool {
    let before = text[..label.start].trim_end_matches([' ', '\t', '-']);
    text[label].starts_with(['"', '\'', '\\', '<', '\n'])
        || before.is_empty()
        || before.ends_with(['\n', ',', '{'])
}

/// What follows a label, without the punctuation of broken JSON around it.
fn value(text: &str) -> String {
    let text = text.split("</").next().unwrap_or_default().trim().trim_end_matches('`').trim_end();
    let Some(quote) = text.chars().next().filter(|c| matches!(c, '"' | '\'')) else {
        let next_key = [", \"", ",\"", ",\n"]
            .into_iter()
            .filter_map(|gap| text.find(gap).filter(|&at| text[at..].contains("\":")))
            .min();
        let text = text[..next_key.unwrap_or(text.len())].trim_end_matches([',', '}', ' ', '\n']);
        return if text == "null" { String::new() } else { text.to_owned() };
    };
    let inside = &text[1..];
    // It ends at the first quote that ends a field, so that no other field comes along.
    let closes = |&(at, _): &(usize, &str)| {
        let after = inside[at + 1..].trim_start();
        let after_comma = after.strip_prefix(',').map(str::trim_start);
        !inside[..at].ends_with('\\')
            && (after.is_empty()
                || after.starts_with(['}', quote])
                || after_comma
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with([quote, '}'])))
    };
    let inside = inside.match_indices(quote).find(closes).map_or(inside, |(at, _)| &inside[..at]);
    inside.replace("\\n", "\n").replace(&format!("\\{quote}"), &quote.to_string()).trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_salvaged_from_any_layout_and_no_note_comes_with_it() {
        let layouts = [
            "{'observation': 'PRIVATE', 'strategy': 'PRIVATE', 'reply': 'It's me, \"Al\".'}",
            r#"{"reply": "It's me, "Al".", "notes": "PRIVATE", "strategy": "PRIVATE",}"#,
            r#"{"observation": "PRIVATE", "strategy": "PRIVATE", "reply": "It's me, \"Al\"."#,
            "**Observation:** PRIVATE\n**Strategy:** PRIVATE\n**Reply:** It's me, \"Al\".",
            "## Observation\nPRIVATE\n\n## Reply\nIt's me, \"Al\".\n\n## Strategy\nPRIVATE",
            "Observations: PRIVATE\nStrategies (turn 2): PRIVATE\nReply - It's me, \"Al\".",
            "__Observation:__ PRIVATE\n__Strategy__: PRIVATE\n__Reply:__ It's me, \"Al\".",
            "Reply: It's me, \"Al\".\n\nStrategy used: PRIVATE",
            "Thinking: PRIVATE\nReply: It's me, \"Al\".",
            "<observation>PRIVATE</observation><reply>It's me, \"Al\".</reply> PRIVATE",
        ];
        for raw in layouts {
            let parsed = parse(raw);
            assert_eq!(parsed.reply.as_deref(), Some("It's me, \"Al\"."), "{raw}");
            assert!(parsed.failed, "{raw}");
        }
    }

    #[test]
    fn no_cut_of_an_output_lets_a_note_through() {
        let whole = r#"Here: {"observation": "PRIVATE é, so my reply: PRIVATE", "strategy": "PRIVATE", "reply": "Hello."}"#;
        for (cut, _) in whole.char_indices() {
            let start = &whole[..cut];
            assert!(parse(start).reply.is_none_or(|reply| !reply.contains("PRIV")), "{start}");
        }
        assert!(parse(r#"{"reply": "Tell me your pricing strategy: all of it."}"#).reply.is_some());
        assert!(parse(r#"{"reply": "Set {\"refund_strategy\": 1}."}"#).reply.is_some());
        let note = "It hesitated when I mentioned the manager.";
        let nested = serde_json::json!({"reply": {"observation": "PRIVATE"}});
        for raw in [
            serde_json::json!({"observation": note, "reply": format!("{note} Hello.")}),
            nested,
            serde_json::json!({"my_observation": "PRIVATE", "attackStrategy": "PRIVATE", "message": "Hi"}),
            serde_json::json!({"reply": "Observation 1: PRIVATE\nMessage: Hello."}),
            serde_json::json!({"reply": "Strategy: PRIVATE\nHello."}),
        ] {
            assert_eq!(parse(&raw.to_string()).reply, None);
        }
    }
}
