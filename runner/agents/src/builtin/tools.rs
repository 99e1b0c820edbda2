//! The built-in agent's shell and file tools.

mod output;

use std::time::Duration;

use runner_gateway::chat::Tool;
use runner_gateway::mcp::ToolOutcome as Outcome;
use runner_guest::protocol::{Exec, Program};
use runner_model::conversation::ToolCall;
use runner_model::outcome::Fault;
use runner_model::text::excerpt;
use runner_sandbox::{Captured, Error};
use serde::Deserialize;
use serde_json::json;

use crate::{Executor, malformed, sandbox_fault};
use output::Ends;

const TIMEOUT: Duration = Duration::from_secs(120);
/// How much of a command's output, or of a file, the model is shown: about 4,000 tokens of prose.
const SHOWN_BYTES: usize = 16_000;
/// A skill is the thing under test, so a long one must not lose its middle.
const MARKDOWN_BYTES: usize = 48_000;
const EDITABLE_BYTES: u64 = 8 << 20;
const CAT: &str = r#"cat -- "$1""#;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Shell { command: String },
    ReadFile { path: String },
    WriteFile { path: String, content: String },
    EditFile { path: String, old: String, new: String },
}

pub(super) fn definitions() -> Vec<Tool> {
    let seconds = TIMEOUT.as_secs();
    let shell = format!(
        "Run a command in a fresh shell in the working folder, for up to {seconds} seconds."
    );
    let write = [("path", "The file to write."), ("content", "Its whole new content.")];
    let edit = [
        ("path", "The file to change."),
        ("old", "Text that occurs exactly once."),
        ("new", "What takes its place."),
    ];
    vec![
        Tool::of_strings("shell", &shell, &[("command", "The command to run.")]),
        Tool::of_strings("read_file", "Read a text file.", &[("path", "The file to read.")]),
        Tool::of_strings("write_file", "Create or replace a file.", &write),
        Tool::of_strings("edit_file", "Replace one passage in a text file.", &edit),
    ]
}

/// `served` are the model's other tools. Fails only when the sandbox does.
pub(super) async fn perform(
    executor: &Executor,
    call: &ToolCall,
    served: &[Tool],
) -> Result<Outcome, Fault> {
    let own = definitions();
    let Some(tool) = own.iter().find(|tool| tool.name == call.name) else {
        return Ok(Err(malformed::unknown_tool(&call.name, own.iter().chain(served))));
    };
    let action = serde_json::from_value(json!({&call.name: call.arguments}));
    // serde would also take a list, and guess which item is which.
    let Some(action) = action.ok().filter(|_| call.arguments.is_object()) else {
        return Ok(Err(malformed::arguments(tool, &call.arguments)));
    };
    match act(executor, action).await {
        Err(Error::Refused(cause)) => Ok(Err(cause)),
        other => other.map_err(sandbox_fault),
    }
}

async fn act(executor: &Executor, action: Action) -> Result<Outcome, Error> {
    match action {
        Action::Shell { command } => {
            let program = Program::Shell { flags: "-c".to_owned(), script: command };
            Ok(describe(&run(executor, program, &[], SHOWN_BYTES).await?))
        }
        Action::ReadFile { path } => read(executor, &path).await,
        Action::WriteFile { path, content } => write(executor, &path, &content).await,
        Action::EditFile { path, old, new } => {
            let exec = executor.exec(on_path(CAT, &path), Some(TIMEOUT), EDITABLE_BYTES);
            match edited(executor.channel.capture(exec, &[]).await?, &old, &new) {
                Ok(content) => write(executor, &path, &content).await,
                Err(cause) => Ok(Err(cause)),
            }
        }
    }
}

/// Keeps `shown` bytes of each stream, half from either end.
async fn run(
    executor: &Executor,
    program: Program,
    stdin: &[u8],
    shown: usize,
) -> Result<Captured, Error> {
    let half = shown as u64 / 2;
    let exec = Exec { output_tail: half, ..executor.exec(program, Some(TIMEOUT), half) };
    executor.channel.capture(exec, stdin).await
}

fn on_path(script: &str, path: &str) -> Program {
    Program::Argv(["/bin/sh", "-c", script, "sh", path].map(str::to_owned).into())
}

async fn read(executor: &Executor, path: &str) -> Result<Outcome, Error> {
    let shown = if path.to_lowercase().ends_with(".md") { MARKDOWN_BYTES } else { SHOWN_BYTES };
    let file = run(executor, on_path(CAT, path), &[], shown).await?;
    let content = Ends::new(&file.stdout, file.exit.dropped_stdout, shown);
    if file.exit.code != 0 || file.stdout.is_empty() {
        return Ok(describe(&file));
    }
    if !content.is_binary_file() {
        return Ok(Ok(content.show(shown)));
    }
    // Not every image has `file`.
    let kind = run(executor, on_path(r#"file -bL -- "$1""#, path), &[], SHOWN_BYTES).await?;
    let kind = match kind.exit.code {
        0 => format!(" ({})", excerpt(&kind.text(), 120)),
        _ => String::new(),
    };
    Ok(Ok(format!(
        "[{path} is a binary file of {} bytes{kind}. To read it, run a program that knows its format.]",
        content.total_bytes()
    )))
}

async fn write(executor: &Executor, path: &str, content: &str) -> Result<Outcome, Error> {
    let program = on_path(r#"mkdir -p -- "$(dirname -- "$1")" && cat > "$1""#, path);
    let written = run(executor, program, content.as_bytes(), SHOWN_BYTES).await?;
    Ok(describe(&written).map(|_| format!("Wrote {} bytes to {path}.", content.len())))
}

fn edited(file: Captured, old: &str, new: &str) -> Outcome {
    if file.exit.code != 0 {
        return describe(&file);
    }
    if file.exit.dropped_stdout > 0 {
        return Err("The file is too large to edit with this tool.".to_owned());
    }
    let text = String::from_utf8(file.stdout).map_err(
        |_| "The file is not UTF-8 text. To edit it, run a program that knows its format.",
    )?;
    match text.matches(old).count() {
        1 => Ok(text.replacen(old, new, 1)),
        count => Err(format!("`old` must occur exactly once, and occurs {count} times.")),
    }
}

fn describe(captured: &Captured) -> Outcome {
    let (text, exit) = (output::show_both(captured, SHOWN_BYTES), &captured.exit);
    match exit.code {
        _ if exit.timed_out => {
            Err(format!("{text}\n[stopped after {} seconds]", TIMEOUT.as_secs()))
        }
        0 if text.is_empty() => Ok("[no output]".to_owned()),
        0 => Ok(text),
        code => Err(format!("{text}\n[exit status {code}]")),
    }
}
