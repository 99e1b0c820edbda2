//! What a trial leaves behind for its checks and its judge.

use serde::{Deserialize, Serialize};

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
