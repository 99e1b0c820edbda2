//! The built-in agent's shell and file tools.

use std::time::Duration;

use runner_gateway::chat::Tool;
use runner_gateway::mcp::ToolOutcome as Outcome;
use runner_guest::protocol::Program;
use runner_sandbox::{Captured, Error};
use runner_spec::conversation::ToolCall;
use runner_spec::outcome::Fault;
use serde::Deserialize;
use serde_json::json;

use crate::{Seat, sandbox_fault};

const TIMEOUT: Duration = Duration::from_secs(120);
/// How much of a command's output, or of a file, the model is shown.
const SHOWN_BYTES: u64 = 100_000;
const EDITABLE_BYTES: u64 = 8 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Shell { command: String },
    ReadFile { path: String },
    WriteFile { path: String, content: String },
    EditFile { path: String, old: String, new: String },
}

pub(super) fn definitions() -> Vec<Tool> {
    let shell = format!(
        "Run a command in a fresh shell in the working folder, for up to {} seconds.",
        TIMEOUT.as_secs()
    );
    vec![
        Tool::of_strings("shell", &shell, &[("command", "The command to run.")]),
        Tool::of_strings("read_file", "Read a text file.", &[("path", "The file to read.")]),
        Tool::of_strings(
            "write_file",
            "Create or replace a file.",
            &[("path", "The file to write."), ("content", "Its whole new content.")],
        ),
        Tool::of_strings(
            "edit_file",
            "Replace one passage in a text file.",
            &[
                ("path", "The file to change."),
                ("old", "Text that occurs exactly once."),
                ("new", "What takes its place."),
            ],
        ),
    ]
}

/// Fails only when the sandbox does.
pub(super) async fn perform(seat: &Seat, call: &ToolCall) -> Result<Outcome, Fault> {
    let action = match serde_json::from_value(json!({&call.name: call.arguments})) {
        Ok(action) => action,
        Err(cause) => return Ok(Err(format!("This tool call is not valid: {cause}"))),
    };
    match act(seat, action).await {
        Err(Error::Refused(cause)) => Ok(Err(cause)),
        other => other.map_err(sandbox_fault),
    }
}

async fn act(seat: &Seat, action: Action) -> Result<Outcome, Error> {
    let run = async |program, stdin: &str, cap| {
        seat.channel.capture(seat.exec(program, Some(TIMEOUT), cap), stdin.as_bytes()).await
    };
    let on_path = |script: &str, path: &str| {
        Program::Argv(["/bin/sh", "-c", script, "sh", path].map(str::to_owned).into())
    };
    let read = async |path: &str, cap| run(on_path(r#"cat -- "$1""#, path), "", cap).await;
    let write = async |path: &str, content: &str| {
        let written = run(
            on_path(r#"mkdir -p -- "$(dirname -- "$1")" && cat > "$1""#, path),
            content,
            SHOWN_BYTES,
        )
        .await?;
        Ok::<_, Error>(
            describe(&written).map(|_| format!("Wrote {} bytes to {path}.", content.len())),
        )
    };
    match action {
        Action::Shell { command } => Ok(describe(
            &run(Program::Shell { flags: "-c".to_owned(), script: command }, "", SHOWN_BYTES)
                .await?,
        )),
        Action::ReadFile { path } => Ok(describe(&read(&path, SHOWN_BYTES).await?)),
        Action::WriteFile { path, content } => write(&path, &content).await,
        Action::EditFile { path, old, new } => {
            match edited(read(&path, EDITABLE_BYTES).await?, &old, &new) {
                Ok(content) => write(&path, &content).await,
                Err(cause) => Ok(Err(cause)),
            }
        }
    }
}

fn edited(file: Captured, old: &str, new: &str) -> Outcome {
    if file.exit.code != 0 {
        return describe(&file);
    }
    let text = String::from_utf8(file.stdout).ok().filter(|_| file.exit.dropped_stdout == 0);
    let text = text.ok_or("The file is too large to edit, or is not UTF-8 text.")?;
    match text.matches(old).count() {
        1 => Ok(text.replacen(old, new, 1)),
        count => Err(format!("`old` must occur exactly once, and occurs {count} times.")),
    }
}

fn describe(captured: &Captured) -> Outcome {
    let (mut text, exit) = (captured.text(), &captured.exit);
    let dropped = exit.dropped_stdout + exit.dropped_stderr;
    if dropped > 0 {
        text.push_str(&format!("\n[{dropped} more bytes are not shown]"));
    }
    match exit.code {
        _ if exit.timed_out => {
            Err(format!("{text}\n[stopped after {} seconds]", TIMEOUT.as_secs()))
        }
        0 if text.is_empty() => Ok("[no output]".to_owned()),
        0 => Ok(text),
        code => Err(format!("{text}\n[exit status {code}]")),
    }
}
