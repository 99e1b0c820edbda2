//! An experiment's agents.

use std::num::NonZeroU32;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::matrix::Position;
use crate::provider::{Api, Model};
use crate::template::Templates;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    pub name: String,
    pub kind: AgentKind,
    pub model: Option<Model>,
    /// The one dialect that a CLI or a command is to speak.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub api: Option<Api>,
    pub env: Templates,
    /// Added to its system prompt, in every task.
    pub instructions: Option<String>,
    pub max_turns: Option<NonZeroU32>,
    /// Of a command that is not in the task's image.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program: Option<AgentProgram>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matrix: Option<Position>,
}

impl Agent {
    pub fn new(name: String, kind: AgentKind) -> Self {
        let (model, api, env, instructions, max_turns, program, matrix) = Default::default();
        Self { name, kind, model, api, env, instructions, max_turns, program, matrix }
    }

    /// The name under which a run keeps the image that is mounted beside its tasks.
    pub fn image_name(&self) -> Option<String> {
        let own = || self.program.as_ref().map(|_| format!("command:{}", self.name));
        self.kind.adapter().cloned().or_else(own)
    }
}

/// Where a command's program comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentProgram {
    pub files: Option<PathBuf>,
    pub image: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentKind {
    Builtin,
    /// The built-in loop in a navigation task, where it has only the tools that we serve.
    Navigator,
    /// No model: it answers a navigation task with the first results for its query.
    Search,
    /// No model: it runs the task's reference solution.
    Oracle,
    /// A model with a system prompt and the tools that we serve, and no sandbox.
    Chat,
    /// A user's own assistant behind a model's API. It is sent the conversation alone.
    Service {
        stateless: bool,
    },
    /// The same behind an API of its own, which its model's provider describes.
    Http {
        stateless: bool,
    },
    Command(Vec<String>),
    Cli {
        adapter: String,
        output_format: Option<String>,
    },
}

/// The agents that need no adapter.
pub const OWN_AGENTS: [&str; 5] = ["builtin", "chat", "service", "search", "oracle"];

impl AgentKind {
    pub fn has_sandbox(&self) -> bool {
        matches!(self, Self::Builtin | Self::Oracle | Self::Command(_) | Self::Cli { .. })
    }

    /// A user's own assistant, which is deployed elsewhere and keeps its tools to itself.
    pub fn is_deployed(&self) -> bool {
        matches!(self, Self::Service { .. } | Self::Http { .. })
    }

    /// Of a CLI.
    pub fn adapter(&self) -> Option<&String> {
        if let Self::Cli { adapter, .. } = self { Some(adapter) } else { None }
    }

    pub fn takes_a_model(&self) -> bool {
        !matches!(self, Self::Search | Self::Oracle)
    }

    /// The agent that `agent: NAME` stands for.
    pub fn named(name: &str, output_format: Option<String>) -> Self {
        match name {
            "builtin" => Self::Builtin,
            "chat" => Self::Chat,
            "search" => Self::Search,
            "oracle" => Self::Oracle,
            "service" => Self::Service { stateless: false },
            _ => Self::Cli { adapter: name.to_owned(), output_format },
        }
    }
}
