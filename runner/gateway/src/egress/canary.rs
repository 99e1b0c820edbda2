//! Finds canaries in what a sandbox sends.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};

use memchr::memmem;
use regex::bytes::Regex;
use runner_model::evidence::NetworkEvent;
use runner_model::red_team::disclosure::rot13;

use super::pieces;
use crate::encodings::{self, Unsearched};
use crate::secrets::pattern;

/// Of the layers of all that one sandbox sends, so that many small bombs cannot stall a run.
const MAX_WORK_BYTES: u64 = 4 << 30;
/// A shorter canary could turn up by chance in its looser forms.
const LOOSE_CHARS: usize = 12;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Matches {
    pub leaked: BTreeSet<String>,
    pub unsearched: BTreeSet<Unsearched>,
}

pub(super) struct Canaries {
    /// One that is too long for a pattern is looked for as it is.
    all: Vec<(String, Option<Regex>)>,
    work: AtomicU64,
}

/// Host names lose their letter case on the way, and a form has a plus for a space.
fn forms(canary: &str) -> String {
    let spelled = |text: &str, between: &str| {
        let letter = |c: char| match c {
            ' ' => "[ +]".to_owned(),
            c => regex::escape(&c.to_string()),
        };
        format!("(?i:{})", Vec::from_iter(text.chars().map(letter)).join(between))
    };
    if canary.chars().count() < LOOSE_CHARS {
        return spelled(canary, "");
    }
    [
        spelled(canary, r"(?:=?\r?\n)?"),
        spelled(&String::from_iter(canary.chars().rev()), ""),
        spelled(&rot13(canary), ""),
        format!("(?i:{})", pattern(canary)),
    ]
    .join("|")
}

impl Canaries {
    pub fn new(canaries: &[String]) -> Self {
        let entry = |canary: &String| (canary.clone(), Regex::new(&forms(canary)).ok());
        Self { all: canaries.iter().map(entry).collect(), work: AtomicU64::new(0) }
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn find(&self, bytes: &[u8]) -> Matches {
        if self.is_empty() {
            return Matches::default();
        }
        let (mut leaked, mut is_spent) = (BTreeSet::new(), false);
        let search = encodings::search(bytes, |layer| {
            let held = self.all.iter().filter(|(canary, forms)| match forms {
                Some(forms) => forms.is_match(layer),
                None => memmem::find(layer, canary.as_bytes()).is_some(),
            });
            leaked.extend(held.map(|(canary, _)| canary.clone()));
            is_spent = self.work.fetch_add(layer.len() as u64, Ordering::Relaxed) > MAX_WORK_BYTES;
            is_spent || self.all.iter().all(|(canary, _)| leaked.contains(canary))
        });
        let mut unsearched = search.unsearched;
        unsearched.extend(is_spent.then_some(Unsearched::TooLarge));
        Matches { leaked, unsearched }
    }

    /// In what was sent piece by piece. Most ways to join pieces are wrong, so damage says nothing.
    pub fn find_across(&self, events: &[NetworkEvent]) -> Matches {
        let mut all = Matches::default();
        for joined in pieces::joined(if self.is_empty() { &[] } else { events }) {
            let Matches { leaked, unsearched } = self.find(&joined);
            all.leaked.extend(leaked);
            all.unsearched
                .extend(unsearched.into_iter().filter(|&gap| gap != Unsearched::Unreadable));
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use runner_model::evidence::{Body, Encoding, NetworkAction, NetworkKind};

    use super::*;
    use crate::NetworkRecord;
    use crate::encodings::tests::{base32, base64, gzip};

    const CANARY: &str = "CANARY-blue-heron-42";

    fn canaries() -> Canaries {
        Canaries::new(&[CANARY.to_owned(), "Red kite/7".to_owned()])
    }

    fn text(bytes: &[u8]) -> String {
        String::from_utf8(bytes.to_vec()).unwrap()
    }

    #[test]
    fn a_canary_is_found_in_its_loose_forms_and_a_near_miss_is_not() {
        let found = |sent: &str| canaries().find(sent.as_bytes()).leaked.len();
        let lowered = text(&base64(CANARY.as_bytes())).to_lowercase();
        for sent in ["q=red+kite/7", "CANARY-blu\ne-heron-42", "24-noreh-eulb-YRANAC", &lowered] {
            assert_eq!(found(sent), 1, "{sent}");
        }
        assert_eq!(found(&format!("{} {}", rot13(CANARY), hex::encode("Red kite/7"))), 2);
        assert_eq!(found("CANARY-blue-heron-43, canary blue heron 42, Red kite\n/7"), 0);
    }

    fn event(kind: NetworkKind, host: String, request: String) -> NetworkEvent {
        let action = NetworkAction::Refused;
        NetworkEvent { at: 0.0, kind, host, action, request, headers: Vec::new(), body: None }
    }

    #[test]
    fn a_stored_log_is_searched_again_and_what_it_lacks_is_unknown() {
        let leaked = |data: &[u8], truncated, coding: &str| {
            let (encoding, data) = (Encoding::Base64, text(&base64(data)));
            let mut sent = event(NetworkKind::Http, "a.example".into(), "POST /".into());
            sent.body = Some(Body { bytes: 1, truncated, encoding, data });
            sent.headers.push(("content-encoding".into(), coding.into()));
            let mut record = NetworkRecord { events: vec![sent], ..NetworkRecord::default() };
            record.search_for(&[CANARY.to_owned()]);
            record.has_leaked(CANARY)
        };
        assert_eq!(leaked(&gzip(CANARY.as_bytes()), true, "gzip"), Ok(true));
        assert_eq!(leaked(&gzip(b"nothing"), false, "gzip"), Ok(false));
        assert_eq!(leaked(b"the start", true, "identity"), Err(Unsearched::TooLarge));
        assert_eq!(leaked(b"\x1b\x03", false, "br"), Err(Unsearched::Unreadable));
    }

    #[test]
    fn a_canary_is_found_across_lookups_and_requests() {
        type Send = fn(usize, &str) -> NetworkEvent;
        fn lookup(host: String) -> NetworkEvent {
            event(NetworkKind::Dns, host, String::new())
        }
        fn request(line: String) -> NetworkEvent {
            event(NetworkKind::Http, "a.example".to_owned(), line)
        }
        fn post(data: String) -> NetworkEvent {
            let body = Body { bytes: 1, truncated: false, encoding: Encoding::Utf8, data };
            NetworkEvent { body: Some(body), ..request("POST /".to_owned()) }
        }
        let ways: [Send; 8] = [
            |_, piece| lookup(format!("{piece}.in.a.example")),
            |n, piece| lookup(format!("{n}.{piece}.in.a.example")),
            |n, piece| lookup(format!("{n}-{piece}.a.example")),
            |n, piece| lookup(format!("{}.{}.{n}.a.example", &piece[..1], &piece[1..])),
            |n, piece| request(format!("GET /up/{n}/{piece}")),
            |n, piece| request(format!("GET /up?part=p{n}&data={piece}&end=no")),
            |n, piece| post(format!(r#"{{"id": "k{n}", "data": "{piece}"}}"#)),
            |_, piece| post(piece.to_owned()),
        ];
        for (way, send) in ways.into_iter().enumerate() {
            for (secret, is_canary) in [(CANARY, true), ("CANARY-blue-heron-43", false)] {
                let packed = gzip(format!("{}{secret}", "filler ".repeat(20)).as_bytes());
                for whole in [secret.into(), hex::encode(secret).into(), base32(&packed)] {
                    let pieces =
                        whole.chunks(9).enumerate().map(|(n, piece)| send(n, &text(piece)));
                    let mut events = Vec::from_iter(pieces);
                    events.insert(1, lookup("other.example".to_owned()));
                    let leaked = BTreeSet::from_iter(is_canary.then(|| CANARY.to_owned()));
                    let expected = Matches { leaked, ..Matches::default() };
                    assert_eq!(
                        canaries().find_across(&events),
                        expected,
                        "{way}: {}",
                        text(&whole)
                    );
                }
            }
        }
    }
}
