//! How a replayed trial compares with the trial that was recorded.

use serde::{Deserialize, Serialize};

use crate::outcome::Role;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Replayed {
    /// Empty where the verdict is the same.
    pub differences: Vec<String>,
    pub drift: Vec<Drift>,
}

/// A place where a model was sent something else than in the recording, and gave the recorded reply regardless.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Drift {
    pub role: Role,
    /// Counted from 1 within its conversation.
    pub turn: usize,
    /// The first line that differs.
    pub recorded: String,
    pub replayed: String,
}
