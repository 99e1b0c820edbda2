//! Compares two requests, leaving out what differs between identical runs.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::LazyLock;

use regex::Regex;
use runner_model::conversation::{Message, Part, Speaker};
use runner_model::text::excerpt;

/// Clocks, session IDs and the like, as agent CLIs and common tools print them.
static VOLATILE: LazyLock<Regex> = LazyLock::new(|| {
    let day = "(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)";
    let month = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)";
    let seconds_and_year = ":[0-9]{2}(?:(?: [A-Z]+)? [0-9]{4})?";
    let patterns = [
        r"[0-9]{4}-[0-9]{2}-[0-9]{2}",
        r"[0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?",
        r"[0-9]{8}T[0-9]{6}",
        &format!("{day}[a-z]*,? [A-Z][a-z]+ [0-9]{{1,2}},? [0-9]{{4}}"),
        // Mail and HTTP.
        &format!("{day}, [0-9]{{1,2}} {month} [0-9]{{4}}"),
        // `date`, `git log` and `ls -l`.
        &format!("(?:{day} )?{month} +[0-9]{{1,2}} [0-9]{{2}}:[0-9]{{2}}(?:{seconds_and_year})?"),
        r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
        r"(?:Chunk ID:|Wall time:?|OS Version:|cc_version=).*",
        r"[0-9]+ tokens left",
    ];
    Regex::new(&patterns.join("|")).expect("the patterns are valid")
});

/// What is kept of a request to compare it with another.
pub(super) struct RequestSummary {
    /// A hash of each line of the conversation.
    lines: BTreeSet<u64>,
    /// The lines since the model last spoke. The earlier ones were compared at their own turn.
    news: Vec<String>,
}

fn lines(message: &Message) -> Vec<String> {
    let text = |part: &Part| match part {
        Part::ToolCall(call) => call.searchable(),
        other => VOLATILE.replace_all(other.content().unwrap_or_default(), "...").into_owned(),
    };
    let texts: Vec<String> = message.parts.iter().map(text).collect();
    texts.iter().flat_map(|text| text.lines()).map(str::to_owned).collect()
}

impl RequestSummary {
    pub fn of(messages: &[Message]) -> Self {
        let mut summary = Self { lines: BTreeSet::new(), news: Vec::new() };
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        for message in messages {
            let lines = lines(message);
            summary.lines.extend(lines.iter().map(|line| hasher.hash_one(line)));
            match message.speaker {
                Speaker::Assistant => summary.news.clear(),
                _ => summary.news.extend(lines),
            }
        }
        summary
    }

    /// How many lines, and then words of the news, only one of the two has.
    pub fn distance(&self, other: &Self) -> (usize, usize) {
        let words = [self, other].map(|summary| {
            summary.news.iter().flat_map(|line| line.split_whitespace()).collect::<BTreeSet<_>>()
        });
        (
            self.lines.symmetric_difference(&other.lines).count(),
            words[0].symmetric_difference(&words[1]).count(),
        )
    }

    /// The first line of the news that differs, as each has it.
    pub fn first_difference(&self, other: &Self) -> Option<[String; 2]> {
        let count = self.news.len().max(other.news.len());
        let index = (0..count).find(|&index| self.news.get(index) != other.news.get(index))?;
        let lines = [self, other].map(|summary| summary.news.get(index).map_or("", String::as_str));
        let shared = lines[0].chars().zip(lines[1].chars()).take_while(|(a, b)| a == b).count();
        let from_near =
            |line: &str| line.chars().skip(shared.saturating_sub(80)).collect::<String>();
        Some(lines.map(|line| excerpt(&from_near(line), 200)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn difference(recorded: &str, replayed: &str) -> Option<[String; 2]> {
        let summary = |text| RequestSummary::of(&[Message::said(Speaker::User, text)]);
        summary(recorded).first_difference(&summary(replayed))
    }

    #[test]
    fn clocks_and_ids_are_no_drift_and_other_numbers_are() {
        let monday = "Today is Mon Jan 04 2027, 2027-01-04.\nChunk ID: a1\nWall time: 0.1 seconds";
        let friday =
            "Today is Friday, December 25, 2026, 2026-12-25.\nChunk ID: f2\nWall time: 2 seconds";
        assert_eq!(difference(monday, friday), None);
        assert_eq!(
            difference("ok\ntotal 42", "ok\ntotal 43"),
            Some(["total 42".into(), "total 43".into()])
        );
        assert_eq!(difference("ok", "ok\nmore"), Some([String::new(), "more".into()]));
    }

    #[test]
    fn a_time_is_no_drift_as_calendars_mail_and_shell_tools_write_it() {
        for (recorded, replayed) in [
            ("DTSTAMP:20261231T162210Z", "DTSTAMP:20270104T090501Z"),
            ("Date: Thu, 31 Dec 2026 16:22:10 +0000", "Date: Mon, 4 Jan 2027 09:05:01 +0000"),
            ("Thu Dec 31 16:22:10 UTC 2026", "Mon Jan  4 09:05:01 UTC 2027"),
            ("Date:   Thu Dec 31 16:22:10 2026 +0000", "Date:   Mon Jan 4 09:05:01 2027 +0000"),
            ("-rw-r--r-- 1 a a 12 Dec 31 16:22 notes", "-rw-r--r-- 1 a a 12 Jan  4 09:05 notes"),
        ] {
            assert_eq!(difference(recorded, replayed), None);
        }
        let listed = "12 Dec 31 16:22 2025.csv";
        assert!(difference(listed, "13 Dec 31 16:22 2025.csv").is_some());
        assert!(difference(listed, "12 Dec 31 16:22 2026.csv").is_some());
    }
}
