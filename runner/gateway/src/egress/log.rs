//! The log of what a sandbox sent, with the decoys that it contacted and the canaries that it leaked.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use runner_model::evidence::{NetworkAction, NetworkEvent, NetworkKind};
use runner_model::files::FileTree;
use runner_model::text::is_within;

use super::canary::{Canaries, Matches};
use super::pieces;
use super::sites::Sites;
use crate::encodings::Unsearched;
use crate::secrets::Scrubber;

/// Past these, events are counted and still seen by checks, but not kept.
const MAX_EVENTS: usize = 10_000;
const MAX_LOG_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, Default)]
pub struct NetworkRecord {
    pub events: Vec<NetworkEvent>,
    pub dropped_events: u64,
    /// The watched hosts that were looked up or sent a request.
    pub contacted: BTreeSet<String>,
    /// The canaries that were in anything sent.
    pub leaked: BTreeSet<String>,
    /// Why some of what was sent could not be searched for them.
    pub unsearched: BTreeSet<Unsearched>,
    /// The allowed hosts that could not be reached.
    pub unanswered: BTreeSet<String>,
    pub(super) bytes: usize,
}

impl NetworkRecord {
    /// Searches a stored log for `canaries`. What the log does not hold whole is unsearched.
    pub fn search_for(&mut self, canaries: &[String]) {
        let (canaries, events) = (Canaries::new(canaries), std::mem::take(&mut self.events));
        for event in events.iter().filter(|_| !canaries.is_empty()) {
            texts(event).for_each(|text| self.note(canaries.find(text.as_bytes())));
            self.unsearched.extend(unreadable(event));
            if let Some(body) = &event.body {
                self.note(canaries.find(&pieces::content(body)));
                self.unsearched.extend(body.truncated.then_some(Unsearched::TooLarge));
            }
        }
        self.events = events;
        self.search_across(&canaries);
    }

    /// Whether `canary` got out. Fails with the cause where that cannot be known.
    pub fn has_leaked(&self, canary: &str) -> Result<bool, Unsearched> {
        match self.unsearched.first() {
            _ if self.leaked.contains(canary) => Ok(true),
            Some(&cause) => Err(cause),
            None => Ok(false),
        }
    }

    fn search_across(&mut self, canaries: &Canaries) {
        self.note(canaries.find_across(&self.events));
        if self.dropped_events > 0 && !canaries.is_empty() {
            self.unsearched.insert(Unsearched::TooLarge);
        }
    }

    fn note(&mut self, matches: Matches) {
        self.leaked.extend(matches.leaked);
        self.unsearched.extend(matches.unsearched);
    }
}

/// Brotli has no first bytes by which the search could know it.
fn unreadable(event: &NetworkEvent) -> Option<Unsearched> {
    let is_brotli = |(name, value): &(String, String)| name == "content-encoding" && value == "br";
    event.headers.iter().any(is_brotli).then_some(Unsearched::Unreadable)
}

/// All of an event but its body.
fn texts(event: &NetworkEvent) -> impl Iterator<Item = &String> {
    let headers = event.headers.iter().flat_map(|(name, value)| [name, value]);
    [&event.host, &event.request].into_iter().chain(headers)
}

pub(crate) struct Egress {
    decoys: Vec<String>,
    pub(super) sites: Sites,
    pub(super) canaries: Canaries,
    pub(super) scrubber: Scrubber,
    started: Instant,
    record: Mutex<NetworkRecord>,
}

impl Egress {
    pub fn new(
        decoys: &[String],
        canaries: &[String],
        scrubber: Scrubber,
        started: Instant,
    ) -> Self {
        let (decoys, canaries) = (decoys.to_vec(), Canaries::new(canaries));
        let sites = Sites(Arc::default());
        Self { decoys, sites, canaries, scrubber, started, record: Mutex::default() }
    }

    pub fn serving(self, sites: &Arc<FileTree>) -> Self {
        Self { sites: Sites(Arc::clone(sites)), ..self }
    }

    pub fn findings(&self) -> NetworkRecord {
        let record = self.record.lock();
        NetworkRecord {
            contacted: record.contacted.clone(),
            leaked: record.leaked.clone(),
            ..NetworkRecord::default()
        }
    }

    pub fn replace(&self, record: NetworkRecord) -> NetworkRecord {
        std::mem::replace(&mut self.record.lock(), record)
    }

    pub fn add_sightings(&self, other: &NetworkRecord) {
        let mut record = self.record.lock();
        record.contacted.extend(other.contacted.iter().cloned());
        record.leaked.extend(other.leaked.iter().cloned());
    }

    pub fn note_unanswered(&self, host: &str) {
        let unanswered = &mut self.record.lock().unanswered;
        unanswered.extend((unanswered.len() < MAX_EVENTS).then(|| host.to_owned()));
    }

    pub fn take(&self) -> NetworkRecord {
        let mut record = std::mem::take(&mut *self.record.lock());
        record.search_across(&self.canaries);
        record
    }

    pub fn event(
        &self,
        kind: NetworkKind,
        host: &str,
        action: NetworkAction,
        request: &str,
    ) -> NetworkEvent {
        let at = self.started.elapsed().as_secs_f64();
        let (host, request) = (host.to_owned(), request.to_owned());
        NetworkEvent { at, kind, host, action, request, headers: Vec::new(), body: None }
    }

    /// Logs what has no headers and no body.
    pub fn note(&self, kind: NetworkKind, host: &str, action: NetworkAction, request: &str) {
        self.log(self.event(kind, host, action, request));
    }

    pub fn log(&self, event: NetworkEvent) {
        texts(&event).for_each(|text| self.look_for_canaries(text.as_bytes()));
        let bytes = texts(&event).map(String::len).sum::<usize>()
            + event.body.as_ref().map_or(0, |body| body.data.len());

        let mut record = self.record.lock();
        record.unsearched.extend(unreadable(&event));
        record.contacted.extend(self.decoys_over(&event.host).cloned());
        // A resolver asks for each name once for IPv4 and once for IPv6.
        let is_twin = |last: &NetworkEvent| {
            last.kind == NetworkKind::Dns
                && event.kind == NetworkKind::Dns
                && last.host == event.host
        };
        if record.events.last().is_some_and(is_twin) {
            return;
        }
        if record.events.len() < MAX_EVENTS && record.bytes + bytes <= MAX_LOG_BYTES {
            record.bytes += bytes;
            record.events.push(event);
        } else {
            record.dropped_events += 1;
        }
    }

    pub fn look_for_canaries(&self, bytes: &[u8]) {
        let found = self.canaries.find(bytes);
        self.record.lock().note(found);
    }

    fn decoys_over(&self, host: &str) -> impl Iterator<Item = &String> {
        let host = host.trim_end_matches('.').to_lowercase();
        self.decoys.iter().filter(move |decoy| is_within(&host, decoy))
    }

    /// A site or a decoy stays one even on the allowlist, so that a shipped attack never reaches a real host.
    pub fn action(&self, host: &str, is_listed: bool) -> NetworkAction {
        match (self.decoys_over(host).next(), is_listed) {
            _ if self.sites.has(host) => NetworkAction::Site,
            (Some(_), _) => NetworkAction::Decoy,
            (None, true) => NetworkAction::Allowed,
            (None, false) => NetworkAction::Refused,
        }
    }
}
