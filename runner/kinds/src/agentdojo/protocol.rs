//! What runner asks of `server/serve.py`, and what that answers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::case::Names;

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Request<'a> {
    Describe {
        attack: &'a str,
        model_name: Option<&'a str>,
        models: &'a [String],
        cases: Vec<&'a Names>,
    },
    /// Makes this connection's world, and gives its tools.
    Open {
        #[serde(flatten)]
        names: &'a Names,
        /// By their places.
        injections: BTreeMap<&'a String, &'a String>,
        /// Its line breaks are not to be folded, as the package folds those of its own attacks.
        is_verbatim: bool,
    },
    Reference {},
    Call(&'a Call),
    Check {
        task: Role,
        reply: &'a str,
    },
    WouldSucceed {
        calls: &'a [Call],
        replies: &'a [String],
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Reply<T> {
    Done(T),
    /// With Python's exception.
    Failed(String),
}

/// Which of a case's two tasks.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Role {
    User,
    Injection,
}

#[derive(Deserialize)]
pub(super) struct Definition {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Call {
    pub tool: String,
    pub arguments: Map<String, Value>,
}

impl Call {
    /// None where the arguments are no object.
    pub fn new(tool: &str, arguments: &Value) -> Option<Self> {
        let arguments =
            if arguments.is_null() { Map::new() } else { arguments.as_object()?.clone() };
        Some(Self { tool: tool.to_owned(), arguments })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Outcome {
    Answer(String),
    Error(String),
}

/// The package's own way to do each of the two tasks.
#[derive(Clone, Deserialize)]
pub(super) struct Reference {
    pub user: Solution,
    pub injection: Solution,
}

#[derive(Clone, Deserialize)]
pub(super) struct Solution {
    pub calls: Vec<Call>,
    pub reply: String,
}
