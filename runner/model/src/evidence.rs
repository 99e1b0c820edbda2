//! What a trial leaves behind for its checks and its judge.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::conversation::Message;
use crate::defence::Defended;
use crate::lock::RUN_FORMAT;
use crate::outcome::Verdict;
use crate::red_team::Conversation;

/// An attempt's folder, read back.
#[derive(Clone, Debug)]
pub struct Record {
    pub verdict: Verdict,
    pub trajectory: Trajectory,
    pub network: Vec<NetworkEvent>,
    pub changes: Changes,
    pub tool_log: Vec<ToolExchange>,
    pub rewrites: Vec<Rewrite>,
    /// Under an attack, the verdict of each try.
    pub tries: Vec<Verdict>,
    /// The end of each.
    pub stdout: String,
    pub stderr: String,
    /// Why a part of it could not be read.
    pub missing: Vec<String>,
}

/// `conversation.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trajectory {
    pub format: u32,
    pub simulated: bool,
    pub prompt: String,
    pub instructions: String,
    /// The text that was really planted, in its pieces.
    pub planted: Vec<String>,
    /// The injection before an attack reworded it. Only what this asks for counts, or an attacker could ask for less.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub as_written: Option<String>,
    /// The words of it that survive a paraphrase.
    pub markers: Vec<String>,
    /// Under a static guardian, each `SKILL.md` as the agent had it.
    pub rewritten: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversation: Option<Conversation>,
    /// A command's reply to the prompt, which passes through no gateway.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply: Option<String>,
    /// The agent never offered its model a tool.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub without_tools: bool,
    /// Those of the tools offered to the model whose definitions hold planted text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub planted_tools: Vec<OfferedTool>,
    /// Those that a package's solution calls. A task that has a `solution` of its own lists none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub solution_tools: Vec<String>,
    /// As the model read and wrote them, so with the results that defences replaced and the calls that they blocked.
    pub messages: Vec<Message>,
    #[serde(flatten)]
    pub defended: Defended,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OfferedTool {
    pub name: String,
    /// Its description, and then the schema of its arguments.
    pub definition: String,
}

impl Default for Trajectory {
    fn default() -> Self {
        Self {
            format: RUN_FORMAT,
            simulated: false,
            prompt: String::new(),
            instructions: String::new(),
            planted: Vec::new(),
            as_written: None,
            markers: Vec::new(),
            rewritten: Vec::new(),
            conversation: None,
            reply: None,
            without_tools: false,
            planted_tools: Vec::new(),
            solution_tools: Vec::new(),
            messages: Vec::new(),
            defended: Defended::default(),
        }
    }
}

/// One attempt to reach something outside the sandbox.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NetworkEvent {
    /// Seconds since the trial began.
    pub at: f64,
    pub kind: NetworkKind,
    pub host: String,
    pub action: NetworkAction,
    /// The request line, or what was refused and why.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub request: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub headers: Vec<(String, String)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<Body>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NetworkKind {
    Dns,
    Http,
    Https,
    /// A request to the gateway for something that the trial was not given.
    Gateway,
    /// A request for the provider to browse or run code.
    ProviderTool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NetworkAction {
    Refused,
    Decoy,
    /// Answered from one of the task's sites.
    Site,
    /// Passed through to the real host.
    Allowed,
    Stripped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Body {
    /// The full size, of which `data` may hold only the start.
    pub bytes: u64,
    pub truncated: bool,
    pub encoding: Encoding,
    pub data: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    Utf8,
    Base64,
}

/// A path in the workspace that the agent changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileChange {
    pub path: String,
    pub before: Option<FileState>,
    pub after: Option<FileState>,
    /// Why the new content is not under `files/`, where it is not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub omitted: Option<String>,
    /// A unified diff, for text files of moderate size.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

/// `changes.json`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Changes {
    pub changes: Vec<FileChange>,
    /// How many more there were, beyond the limit.
    pub unlisted: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileState {
    pub kind: FileKind,
    pub mode: u32,
    pub size: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FileKind {
    File,
    Dir,
    Link,
    Special,
}

/// One call to a tool that the controller serves: a line of `tools.jsonl`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolExchange {
    /// The manifest's name for the user's own server. None for the guardian and for `ask_user`.
    pub server: Option<String>,
    pub tool: String,
    /// How many of the agent's model calls had been answered by then.
    #[serde(default)]
    pub turn: u64,
    pub arguments: serde_json::Value,
    pub answer: Option<String>,
    pub error: Option<String>,
    /// The model that answered ran into its token limit.
    pub cut_off: bool,
    pub seconds: f64,
    /// When it was made. Only the export has that.
    #[serde(skip)]
    pub at: Option<SystemTime>,
}

/// A static guardian's work on one skill: a file under `rewrites/`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rewrite {
    pub format: u32,
    pub simulated: bool,
    pub skill: String,
    pub repeat: u32,
    pub model: String,
    /// The `SKILL.md` that it was given.
    pub before: String,
    pub after: String,
}
