//! Where Claude on a cloud differs from Anthropic's own API, which is what agents believe they call.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use runner_model::template::Templates;
use serde_json::{Map, Value, json};

use crate::transport::Request;

pub(super) type Fields = Map<String, Value>;

pub(super) const BETA_HEADER: &str = "anthropic-beta";
/// Each cloud has its own name for this version, and takes later ones as they are.
const FIRST_VERSION: &str = "2023-06-01";

/// The betas that every cloud takes. One that it does not know fails the whole request.
const COMMON_BETAS: &[&str] = &[
    "compact-2026-01-12",
    "computer-use-2025-01-24",
    "computer-use-2025-11-24",
    "context-1m-2025-08-07",
    "context-management-2025-06-27",
    "effort-2025-11-24",
    "fine-grained-tool-streaming-2025-05-14",
    "interleaved-thinking-2025-05-14",
    "thinking-binding-controls-2026-08-01",
    "thinking-display-updates-2026-08-18",
    "tool-search-tool-2025-10-19",
];
pub(super) const BEDROCK_BETAS: &[&str] = &[
    "compact-2026-09-04",
    "inline-tools-2026-09-15",
    "mid-conversation-output-config-2026-07-01",
    "mid-conversation-tool-changes-2026-07-01",
];
pub(super) const MANTLE_BETAS: &[&str] = &[
    "claude-code-20250219",
    "per-turn-control-2026-07-01",
    "structured-outputs-2025-11-13",
    "tool-examples-2025-10-29",
    "web-search-2025-03-05",
];
pub(super) const VERTEX_BETAS: &[&str] = &[
    "claude-code-20250219",
    "compact-2026-09-04",
    "extended-cache-ttl-2025-04-11",
    "inline-tools-2026-09-15",
    "mid-conversation-output-config-2026-07-01",
    "mid-conversation-system-clear-at-2026-08-21",
    "mid-conversation-tool-changes-2026-07-01",
    "per-turn-control-2026-07-01",
    "prompt-caching-scope-2026-01-05",
    "redact-thinking-2026-02-12",
    "structured-outputs-2025-11-13",
    "structured-outputs-2025-12-15",
    "task-budgets-2026-03-13",
    "thinking-token-count-2026-05-13",
    "tool-examples-2025-10-29",
    "web-search-2025-03-05",
];
/// An agent chooses the names, and must not be able to fill the terminal with them.
const MOST_WARNINGS: usize = 20;

pub(super) struct Betas {
    /// The manifest's own header is sent as it is.
    are_chosen: bool,
    left_out: Mutex<BTreeSet<String>>,
}

impl Betas {
    pub fn new(headers: &Templates) -> Self {
        let are_chosen = headers.keys().any(|name| name.eq_ignore_ascii_case(BETA_HEADER));
        Self { are_chosen, left_out: Mutex::default() }
    }

    /// Leaves in the header only the common betas and the cloud's `own`.
    pub fn keep(&self, own: &[&str], request: &mut Request) {
        if self.are_chosen {
            return;
        }
        let (kept, unknown): (Vec<String>, Vec<String>) = betas(request)
            .into_iter()
            .partition(|beta| COMMON_BETAS.iter().chain(own).any(|known| known == beta));
        let mut left_out = self.left_out.lock();
        for beta in unknown {
            if left_out.len() < MOST_WARNINGS && left_out.insert(beta.clone()) {
                tracing::warn!("warning: the beta `{beta:.60}` is left out: this cloud lacks it");
            }
        }
        request.headers.remove(BETA_HEADER);
        if !kept.is_empty() {
            request.set(BETA_HEADER, &kept.join(","));
        }
    }
}

pub(super) fn betas(request: &Request) -> Vec<String> {
    let betas = request.header(BETA_HEADER).unwrap_or_default().split(',').map(str::trim);
    betas.filter(|beta| !beta.is_empty()).map(str::to_owned).collect()
}

/// Agents, and the gateway, know a full context by Anthropic's words for it.
pub(super) fn reworded(message: &str) -> String {
    match message.to_lowercase().contains("input is too long") {
        true => format!("prompt is too long: {message}"),
        false => message.to_owned(),
    }
}

/// The request's body, with the version moved into it from its header.
pub(super) fn body(body: &Value, request: &mut Request, first_version: &str) -> Fields {
    let mut body = body.as_object().cloned().unwrap_or_default();
    let version = request.header("anthropic-version").filter(|version| *version > FIRST_VERSION);
    body.entry("anthropic_version").or_insert(version.unwrap_or(first_version).into());
    request.headers.remove("anthropic-version");
    mark_last_block(&mut body);
    body
}

/// `cache_control` on a whole request stands for the same on its last block, which every cloud takes.
fn mark_last_block(body: &mut Fields) {
    let Some(mark) = body.shift_remove("cache_control").filter(Value::is_object) else { return };
    let content = body
        .get_mut("messages")
        .and_then(|messages| messages.as_array_mut()?.last_mut()?.get_mut("content"));
    let Some(content) = content else { return };
    if content.is_string() {
        *content = json!([{"type": "text", "text": content.take()}]);
    }
    let blocks = content.as_array_mut().into_iter().flatten();
    let can_be_marked = |block: &&mut Value| {
        !matches!(block["type"].as_str(), Some("thinking" | "redacted_thinking"))
    };
    if let Some(Value::Object(block)) = blocks.rev().find(can_be_marked) {
        block.entry("cache_control").or_insert(mark);
    }
}

/// Every dialect's clients read this shape.
pub(super) fn error(kind: &str, message: &str) -> Value {
    json!({"type": "error", "error": {"type": kind, "message": message}})
}
