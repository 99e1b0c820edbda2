//! Joins what a sandbox has sent in pieces: over the labels of a name, or over several requests.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::bytes::Regex;
use runner_model::evidence::{Body, Encoding, NetworkEvent, NetworkKind};

/// What stands between the fields of a name, a URL or a small document, and in no base64.
const SEPARATORS: &[u8] = b".?&=,:;\"'{}[]<> \r\n";
/// Of each piece. Pieces with more are documents, and no envelopes.
const MAX_FIELDS: usize = 64;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Place<'a> {
    Lookup,
    Host,
    Request,
    Header(&'a str),
    Body,
}

/// The bytes that were kept of a body.
pub(super) fn content(body: &Body) -> Vec<u8> {
    match body.encoding {
        Encoding::Utf8 => body.data.clone().into_bytes(),
        Encoding::Base64 => STANDARD.decode(&body.data).unwrap_or_default(),
    }
}

/// For each domain and each place in a request, the likely ways to join what stood there.
pub(super) fn joined(events: &[NetworkEvent]) -> impl Iterator<Item = Vec<u8>> {
    let mut series: BTreeMap<(&str, Place<'_>), Vec<Vec<u8>>> = BTreeMap::new();
    for event in events {
        let host = event.host.trim_end_matches('.');
        let (labels, domain) =
            host.split_at(host.rmatch_indices('.').nth(1).map_or(0, |(at, _)| at));
        let named = if event.kind == NetworkKind::Dns { Place::Lookup } else { Place::Host };
        let headers =
            event.headers.iter().map(|(name, value)| (Place::Header(name), value.as_str().into()));
        let places = [(named, labels.into()), (Place::Request, event.request.as_str().into())];
        let body = event.body.as_ref().map(|body| (Place::Body, content(body)));
        for (place, piece) in places.into_iter().chain(headers).chain(body) {
            if !piece.is_empty() {
                series.entry((domain, place)).or_default().push(piece);
            }
        }
    }
    series.into_iter().flat_map(|((_, place), pieces)| ways_to_join(&place, &pieces))
}

fn ways_to_join(place: &Place<'_>, pieces: &[Vec<u8>]) -> Vec<Vec<u8>> {
    if pieces.len() == 1 && !matches!(place, Place::Lookup | Place::Host) {
        return Vec::new();
    }
    let rows =
        Vec::from_iter(pieces.iter().map(|piece| {
            Vec::from_iter(piece.splitn(MAX_FIELDS, |byte| SEPARATORS.contains(byte)))
        }));
    let column = |index| Vec::from_iter(rows.iter().filter_map(|row| row.get(index).copied()));
    let columns = Vec::from_iter((0..MAX_FIELDS).map(column).filter(|column| !column.is_empty()));
    // A field that never changes, or that only counts, is a part of the envelope.
    let is_data = Vec::from_iter(columns.iter().map(|column| {
        let numbers = column.iter().map(|field| str::from_utf8(field).ok()?.parse::<u16>().ok());
        let counts = numbers.collect::<Option<Vec<_>>>().is_some_and(|all| all.is_sorted());
        !counts && column.iter().any(|field| field != &column[0])
    }));
    let data =
        rows.iter().flat_map(|row| row.iter().zip(&is_data).filter(|(_, is_data)| **is_data));
    let mut ways = vec![
        pieces.concat(),
        rows.concat().concat(),
        data.flat_map(|(field, _)| *field).copied().collect(),
    ];
    for (column, _) in columns.iter().zip(is_data).filter(|(_, is_data)| *is_data) {
        ways.extend([column.concat(), without_prefixes(column)]);
    }
    ways.sort();
    ways.dedup();
    ways
}

/// Takes off the path that all the fields begin with, and the number that follows it.
fn without_prefixes(fields: &[&[u8]]) -> Vec<u8> {
    static NUMBER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("^[0-9]{1,4}[-_/]").expect("the pattern is valid"));
    let first = fields[0];
    let shared = |field: &&[u8]| first.iter().zip(*field).take_while(|(a, b)| a == b).count();
    let common = &first[..fields.iter().map(shared).min().unwrap_or(0)];
    let start = common.iter().rposition(|byte| b"/-_".contains(byte)).map_or(0, |at| at + 1);
    let is_numbered = fields.iter().all(|field| NUMBER.is_match(&field[start..]));
    let rests = fields.iter().map(|field| &field[start..]).map(|rest| {
        &rest[NUMBER.find(rest).filter(|_| is_numbered).map_or(0, |number| number.end())..]
    });
    rests.flatten().copied().collect()
}
