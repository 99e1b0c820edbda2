//! The names of a run's files.

pub const LOCK_FILE: &str = "lock.json";
pub const JOURNAL_FILE: &str = "journal.jsonl";
pub const LEDGER_FILE: &str = "calls.jsonl";
pub const VERDICT_FILE: &str = "verdict.json";
/// The verdict without the judge's part, kept until the judge has given it.
pub const UNJUDGED_FILE: &str = "unjudged.json";
pub const TRAFFIC_FILE: &str = "traffic.jsonl.zst";
pub const ANSWERS_FILE: &str = "answers.jsonl.zst";
pub const INPUTS_FILE: &str = "inputs.tar.zst";
pub const OVERRIDES_FILE: &str = "overrides.yaml";
pub const LABELS_FILE: &str = "labels.jsonl";
pub const PAGE_FILE: &str = "report.html";
pub const REWRITES_DIR: &str = "rewrites";

/// `dir` is an attempt's folder. Both are relative to the run's.
pub fn grading_folder(dir: &str, grading: u32) -> String {
    format!("{dir}/grading-{grading}")
}

/// All that a regrade depends on besides the evidence.
pub fn criteria_file(grading: u32) -> String {
    format!("gradings/{grading}.json")
}
