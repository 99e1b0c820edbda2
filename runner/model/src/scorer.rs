//! The manifest's `scorers`: a user's own questions about each trial.

use serde::{Deserialize, Serialize};

use crate::condition::Sidecar;
use crate::outcome::{Definition, Metric};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OwnScorer {
    #[serde(flatten)]
    pub definition: Definition,
    pub method: Method,
    /// Its program is given the final workspace, and so has no score where that is not known.
    pub needs_workspace: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// A question for the judge.
    Ask(String),
    Program(Box<Sidecar>),
}

impl OwnScorer {
    pub fn metric(&self) -> Metric {
        self.definition.metric()
    }

    pub fn program(&self) -> Option<&Sidecar> {
        if let Method::Program(program) = &self.method { Some(program) } else { None }
    }
}

/// What a scorer's program said of a trial, beside its value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Explanation {
    pub reason: String,
    /// Then `reason` is the cause.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_failed: bool,
}
