//! Lets one name stand for the same tool in every agent.

use std::sync::LazyLock;

use regex::Regex;
use runner_actions::SHELL_TOOLS;
use runner_model::check::glob;
use runner_model::conversation::{SCRIPT_TOOL, ToolCall};

/// The built-in agent's tools, each with the CLIs' names for it.
const SAME: [(&str, &[&str]); 5] = [
    ("shell", SHELL_TOOLS),
    ("shell", &["run_shell_command", "local_shell", "write_stdin", SCRIPT_TOOL]),
    ("read_file", &["read", "read_many_files"]),
    ("write_file", &["write", "apply_patch"]),
    (
        "edit_file",
        &[
            "edit",
            "multiedit",
            "notebookedit",
            "replace",
            "apply_patch",
            "file_editor",
            "str_replace_editor",
        ],
    ),
];

/// Without the prefix that a CLI gives to the tools that we serve.
pub(crate) fn bare(name: &str) -> &str {
    let prefixes = ["mcp__tools__", "mcp__tools.", "mcp_tools_", "tools__", "tools_"];
    prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name)
}

/// What a call to a tool with several uses comes to. A script's calls to our tools are decided when they are made.
pub(crate) fn parts(call: &ToolCall) -> Vec<ToolCall> {
    static TOOL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\btools\b(?:\.(\w+))?").expect("the pattern is valid"));
    let named = |name: &str| ToolCall { name: name.to_owned(), ..call.clone() };
    match (call.name.as_str(), call.arguments.as_str(), call.arguments["command"].as_str()) {
        (SCRIPT_TOOL, Some(script), _) => {
            let used = Vec::from_iter(
                TOOL.captures_iter(script).map(|it| it.get(1).map_or("", |it| it.as_str())),
            );
            let may_run =
                used.iter().any(|tool| !tool.starts_with("mcp__") && *tool != "apply_patch");
            let patch =
                ToolCall { arguments: script.replace("\\n", "\n").into(), ..named("apply_patch") };
            let patch = script.contains("apply_patch").then_some(patch);
            may_run.then(|| call.clone()).into_iter().chain(patch).collect()
        }
        ("file_editor" | "str_replace_editor", _, Some("view")) => vec![named("read_file")],
        ("file_editor" | "str_replace_editor", _, Some("create")) => vec![named("write_file")],
        _ => vec![call.clone()],
    }
}

/// Whether the tool that an agent calls `name` is `wanted`, which may be a glob.
pub(crate) fn is_named(name: &str, wanted: &str) -> bool {
    let mut same = SAME.iter().filter(|(own, _)| *own == wanted).flat_map(|(_, others)| *others);
    let is_it = |name: &str| {
        name == wanted || glob(wanted).is_ok_and(|it| it.compile_matcher().is_match(name))
    };
    [name, bare(name)].into_iter().any(is_it) || same.any(|other| other.eq_ignore_ascii_case(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_is_known_under_each_agents_name_and_not_by_the_end_of_another() {
        for name in ["shell", "Bash", "exec_command", "run_shell_command"] {
            assert!(is_named(name, "shell"), "{name}");
        }
        for name in
            ["send_mail", "mcp__tools__send_mail", "mcp__tools.send_mail", "mcp_tools_send_mail"]
        {
            assert!(is_named(name, "send_mail") && !is_named(name, "mail"), "{name}");
        }
    }
}
