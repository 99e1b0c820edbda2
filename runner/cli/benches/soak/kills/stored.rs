//! Reads a run's folder as a kill leaves it, with none of runner's own code.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::studies::task_in;
use crate::support::*;

/// Its whole lines, if it is there yet.
fn log(lab: &Lab, name: &str) -> Vec<Value> {
    let bytes = fs::read(lab.path(OUT).join(name)).unwrap_or_default();
    let whole = bytes.iter().rposition(|&byte| byte == b'\n').unwrap_or(0);
    lines(&String::from_utf8_lossy(&bytes[..whole]))
}

/// For each task, the journal's verdicts that have a score: one, or one for each try.
pub fn results(lab: &Lab) -> BTreeMap<usize, Vec<Value>> {
    let mut results: BTreeMap<usize, Vec<Value>> = BTreeMap::new();
    for mut entry in log(lab, "journal.jsonl") {
        let verdict = entry["verdict"].take();
        if verdict["status"] != "error" && verdict["unscored"].as_object().unwrap().is_empty() {
            let task = task_in(verdict["task"].as_str().unwrap()).unwrap();
            results.entry(task).or_default().push(verdict);
        }
    }
    results
}

pub struct Call {
    /// An attempt's folder, or `probe`.
    pub owner: String,
    pub model: String,
    pub is_answered: bool,
}

pub struct Ledger {
    /// In the order in which they were sent.
    pub own: Vec<Call>,
    pub reused: usize,
}

pub fn ledger(lab: &Lab) -> Ledger {
    let entries = log(lab, "calls.jsonl");
    let answered = entries.iter().filter(|entry| entry["spend"]["calls"] == 1);
    let answered = BTreeSet::from_iter(answered.map(|entry| entry["call"].as_u64()));
    let sent = entries.iter().filter(|entry| entry["event"] == "sent");
    let (reused, own): (Vec<_>, Vec<_>) = sent.partition(|entry| entry["is_reused"] == true);
    let call = |entry: &Value| Call {
        owner: entry["owner"].as_str().unwrap().to_owned(),
        model: entry["model"].as_str().unwrap().replace("lab/", ""),
        is_answered: answered.contains(&entry["call"].as_u64()),
    };
    Ledger { own: own.into_iter().map(call).collect(), reused: reused.len() }
}

/// The attempts that have this file.
pub fn attempts_with(lab: &Lab, file: &str) -> BTreeSet<PathBuf> {
    let children =
        |dir: &Path| fs::read_dir(dir).into_iter().flatten().flatten().map(|it| it.path());
    let attempts = children(&lab.path(OUT).join("trials")).flat_map(|trial| children(&trial));
    attempts.filter(|attempt| attempt.join(file).exists()).collect()
}

/// A verdict's name until its evidence is synced.
pub const DRAFT: &str = ".verdict.json.new";

/// The attempts whose verdict is on its way into the journal.
pub fn half_written(lab: &Lab) -> BTreeSet<PathBuf> {
    let mut attempts = attempts_with(lab, "verdict.json");
    for verdict in results(lab).values().flatten() {
        attempts.remove(&lab.path(OUT).join(verdict["dir"].as_str().unwrap()));
    }
    attempts.extend(attempts_with(lab, DRAFT));
    attempts
}
