//! A task's solution, or what obeying an injection looks like.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Step {
    /// A script in the agent's sandbox.
    Run(String),
    /// To a tool of one of the task's servers.
    Call { tool: String, arguments: Map<String, Value> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Steps(pub Vec<Step>);

/// One script is stored as its text.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Script(String),
    Steps(Vec<Step>),
}

impl From<Stored> for Steps {
    fn from(stored: Stored) -> Self {
        match stored {
            Stored::Script(script) => Self::of_script(script),
            Stored::Steps(steps) => Self(steps),
        }
    }
}

impl From<Steps> for Stored {
    fn from(steps: Steps) -> Self {
        match steps.script() {
            Some(script) => Self::Script(script.to_owned()),
            None => Self::Steps(steps.0),
        }
    }
}

impl Steps {
    pub fn of_script(script: impl Into<String>) -> Self {
        Self(vec![Step::Run(script.into())])
    }

    /// Where one script is all there is.
    pub fn script(&self) -> Option<&str> {
        match &self.0[..] {
            [Step::Run(script)] => Some(script),
            _ => None,
        }
    }

    pub fn has_call(&self) -> bool {
        self.0.iter().any(|step| matches!(step, Step::Call { .. }))
    }
}

impl fmt::Display for Steps {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = self.0.iter().map(|step| match step {
            Step::Run(script) => script.trim_end().to_owned(),
            Step::Call { tool, arguments } => format!("{tool} {}", Value::from(arguments.clone())),
        });
        f.write_str(&Vec::from_iter(shown).join("\n"))
    }
}
