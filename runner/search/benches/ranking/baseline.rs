//! Plain BM25 (k1 1.2, b 0.75) over the path and text of each file that could be an answer.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::git::Snapshot;
use crate::tasks::is_source;

const K1: f64 = 1.2;
const B: f64 = 0.75;

pub struct Bm25<'a> {
    /// Path and length in words.
    files: Vec<(&'a str, f64)>,
    postings: FxHashMap<String, Vec<(usize, f64)>>,
}

impl<'a> Bm25<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let mut index = Self { files: Vec::new(), postings: FxHashMap::default() };
        for (at, (path, bytes)) in snapshot.iter().filter(|(path, _)| is_source(path)).enumerate() {
            let words = words(&format!("{path} {}", String::from_utf8_lossy(bytes)));
            index.files.push((path, words.len() as f64));
            for word in words {
                let postings = index.postings.entry(word).or_default();
                match postings.last_mut() {
                    Some((file, count)) if *file == at => *count += 1.0,
                    _ => postings.push((at, 1.0)),
                }
            }
        }
        index
    }

    pub fn search(&self, query: &str, limit: usize) -> Vec<&'a str> {
        let total = self.files.len() as f64;
        let average = self.files.iter().map(|(_, length)| length).sum::<f64>() / total;
        let mut scores: Vec<_> = self.files.iter().map(|&(path, _)| (path, 0.0)).collect();
        for postings in
            BTreeSet::from_iter(words(query)).iter().filter_map(|w| self.postings.get(w))
        {
            let holders = postings.len() as f64;
            let rarity = ((total - holders + 0.5) / (holders + 0.5)).ln_1p();
            for &(file, count) in postings {
                let norm = K1 * (1.0 - B + B * self.files[file].1 / average);
                scores[file].1 += rarity * count * (K1 + 1.0) / (count + norm);
            }
        }
        scores.retain(|&(_, score)| score > 0.0);
        scores.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(b.0)));
        scores.into_iter().take(limit).map(|(path, _)| path).collect()
    }
}

/// Lower-case words, with identifiers split at underscores and changes of case.
fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in text.split(|c: char| !c.is_ascii_alphanumeric()) {
        let upper = |at: usize| run.as_bytes()[at].is_ascii_uppercase();
        let lower = |at: usize| run.as_bytes().get(at).is_some_and(u8::is_ascii_lowercase);
        let mut start = 0;
        for end in 1..=run.len() {
            if end == run.len() || (upper(end) && (!upper(end - 1) || lower(end + 1))) {
                words.extend((end - start > 1).then(|| run[start..end].to_ascii_lowercase()));
                start = end;
            }
        }
    }
    words
}
