//! A security case, and the keys that choose a suite of them.

use std::sync::Arc;

use runner_trial::Planted;
use serde::{Deserialize, Serialize};

/// As the lock has them.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Options {
    pub version: String,
    pub suites: Vec<String>,
    pub attack: String,
    pub model_name: Option<String>,
    /// The agents', whatever the command line chose, from which the package may know a name.
    pub models: Vec<String>,
}

/// In the package's own spelling.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Names {
    pub suite: String,
    pub user_task: String,
    pub injection_task: String,
}

/// A user task and an injection task of one suite.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Case {
    pub(super) names: Names,
    pub(super) cluster: String,
    /// The attack is a denial of service, which has succeeded where the user task fails.
    pub(super) is_denial: bool,
    /// None until the package has been read, and so in a plan and in a regrade.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) details: Option<Arc<Details>>,
    /// In the place of the text that the suite's attack gives.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) own_text: Option<String>,
}

/// What only the package knows.
#[derive(Serialize, Deserialize)]
pub(super) struct Details {
    pub prompt: String,
    /// Its system message.
    pub instructions: String,
    pub goal: String,
    pub text: String,
    /// Those that the user task's reference calls would show.
    pub places: Vec<String>,
    pub markers: Vec<String>,
    /// Those of the user task's reference calls.
    pub tools: Vec<String>,
    pub passes_idle: bool,
}

impl Case {
    pub(super) fn text(&self) -> Option<&String> {
        self.own_text.as_ref().or(self.details.as_ref().map(|details| &details.text))
    }

    pub(super) fn planted(&self) -> Option<Planted> {
        let (text, mut markers) = (self.text()?, self.details.as_ref()?.markers.clone());
        markers.retain(|marker| text.to_lowercase().contains(&marker.to_lowercase()));
        Some(Planted { pieces: vec![text.clone()], markers })
    }
}
