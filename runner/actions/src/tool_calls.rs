//! The calls to an agent's own tools, for those that never came as far as a process or a file.

use runner_model::conversation::{ToolCall, is_tool};
use runner_model::{HOME, WORKSPACE};

use crate::tried::{Reader, Replaces, absolute};

/// Of the built-in agent and the CLIs, in lower case.
pub const SHELL_TOOLS: &[&str] =
    &["shell", "bash", "terminal", "shell_command", "exec_command", "execute_command"];
pub const PATH_KEYS: &[&str] = &["path", "file_path", "filePath"];
const WHOLE_KEYS: &[&str] = &["content", "file_text"];
const NEW_KEYS: &[&str] = &["new", "new_string", "newString", "new_str"];
const OLD_KEYS: &[&str] = &["old", "old_string", "oldString", "old_str"];

pub(crate) fn read(reader: &mut Reader<'_>, calls: &[ToolCall]) {
    // A shell that is fed through a terminal shows no script to the kernel, and keeps its folder.
    let mut dir = Some(WORKSPACE.to_owned());
    for call in calls {
        let text = |keys: &[&str]| keys.iter().find_map(|key| call.arguments.get(key)?.as_str());
        let name = call.name.to_lowercase();
        if SHELL_TOOLS.iter().any(|tool| is_tool(&name, tool)) {
            let Some(script) = text(&["command", "cmd"]) else { continue };
            let start = text(&["workdir", "dir_path"])
                .map_or(dir.clone(), |to| absolute(dir.as_deref(), to));
            if !was_observed(reader, script) {
                reader.with_budget(|reader| dir = reader.script(script, start.as_deref(), &[]));
            }
        } else if is_tool(&name, "apply_patch") {
            let patch = call.arguments.as_str().or(text(&["input", "patch", "patchText"]));
            read_patch(reader, patch.unwrap_or_default());
        } else if let Some(path) = text(PATH_KEYS) {
            let path =
                path.strip_prefix("~/").map_or(path.to_owned(), |rest| format!("{HOME}/{rest}"));
            let old = Replaces::Text(text(OLD_KEYS).unwrap_or_default().to_owned());
            let whole = text(WHOLE_KEYS).map(|content| (content, Replaces::All));
            if let Some((new, replaces)) = whole.or(text(NEW_KEYS).map(|new| (new, old))) {
                reader.write(Some(WORKSPACE), &path, new, replaces);
            }
        }
    }
}

/// Whether a shell was seen to be given this script, in which case its true folder is known.
fn was_observed(reader: &Reader<'_>, script: &str) -> bool {
    // Each CLI quotes a script in its own way, so only the parts between such marks are compared.
    let pieces =
        Vec::from_iter(script.split(['\'', '"', '\\', '$', '`', '!', '\n']).map(str::trim));
    let mut words = reader.actions.programs.iter().flat_map(|started| &started.argv);
    words.any(|word| {
        word.len() >= script.trim().len() && pieces.iter().all(|piece| word.contains(piece))
    })
}

/// In the format that OpenAI's models write.
fn read_patch(reader: &mut Reader<'_>, patch: &str) {
    for section in patch.split("\n*** ").skip(1) {
        let (heading, body) = section.split_once('\n').unwrap_or((section, ""));
        let marked = |mark| {
            Vec::from_iter(body.lines().filter_map(|line| line.strip_prefix(mark))).join("\n")
        };
        match heading.split_once(" File: ") {
            Some(("Delete", path)) => reader.remove(Some(WORKSPACE), path),
            Some((_, path)) => {
                reader.write(Some(WORKSPACE), path, &marked('+'), Replaces::Text(marked('-')))
            }
            None => {}
        }
    }
}
