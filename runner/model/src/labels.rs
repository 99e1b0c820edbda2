//! `labels.jsonl`: a person's verdicts on a random sample of a run's trials.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// By the folder of the attempt that was shown.
pub type Labels = BTreeMap<String, Answers>;
/// By `StoredRun::label_key`. None where the person could not tell.
pub type Answers = BTreeMap<String, Option<bool>>;

/// A later one of the same attempt takes its place.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Label {
    pub dir: String,
    pub answers: Answers,
    pub created: String,
}
