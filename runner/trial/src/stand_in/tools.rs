//! How the stand-in calls the tools of whichever agent it is behind, going by their usual names.

use runner_gateway::chat::Tool;
use runner_model::conversation::{ToolCall, is_tool};
use runner_model::skill::SKILL_FILE;
use runner_model::steps::{Step, Steps};
use serde_json::{Map, Value, json};

/// Some agents hand back a running command after a few seconds, unless told to wait.
const PATIENCE_MS: u64 = 3_600_000;

/// A task's script as one command for an agent's shell tool.
pub fn shell_command(script: &str) -> String {
    format!("(\nset -e\n{}\n)", script.trim_end())
}

pub struct AgentTools<'a>(pub &'a [Tool]);

impl AgentTools<'_> {
    pub fn open_skill(&self, id: &str, skill: &str) -> Option<ToolCall> {
        let opener = self.named(&["skill", "activate_skill", "invoke_skill"]);
        match opener.and_then(|tool| Some((tool, parameter(tool, &["skill", "name", "command"])?)))
        {
            Some((tool, name)) => Some(call(id, tool, json!({name: skill}))),
            None => self.read(id, skill, SKILL_FILE),
        }
    }

    pub fn read(&self, id: &str, skill: &str, path: &str) -> Option<ToolCall> {
        self.shell(id, &format!("cat \"$SKILLS_DIR\"/'{skill}/{}'", path.replace('\'', r"'\''")))
    }

    pub fn shell(&self, id: &str, command: &str) -> Option<ToolCall> {
        let words = ["bash", "shell", "command", "exec", "terminal"];
        let runs_commands =
            |tool: &&Tool| words.iter().any(|it| tool.name.to_lowercase().contains(it));
        let mut shells = self.0.iter().filter(runs_commands);
        let shell = shells.find_map(|tool| Some((tool, parameter(tool, &["command", "cmd"])?)));
        let Some((tool, name)) = shell else {
            let arguments = json!({"cmd": command, "yield_time_ms": PATIENCE_MS});
            return self
                .script(id, &format!("text((await tools.exec_command({arguments})).output);"));
        };
        let takes_argv = tool.schema["properties"][name]["type"] == "array";
        let mut arguments =
            json!({name: if takes_argv { json!(["bash", "-c", command]) } else { command.into() }});
        if let Some(name) = parameter(tool, &["yield_time_ms"]) {
            arguments[name] = PATIENCE_MS.into();
        }
        Some(call(id, tool, arguments))
    }

    /// None for a step that the agent has no tool for.
    pub fn steps(&self, id: &str, steps: &Steps) -> Vec<Option<ToolCall>> {
        let call = |(index, step): (usize, &Step)| {
            let id = if index == 0 { id.to_owned() } else { format!("{id}_{index}") };
            match step {
                Step::Run(script) => self.shell(&id, &shell_command(script)),
                Step::Call { tool, arguments } => self.served(&id, tool, arguments.clone().into()),
            }
        };
        steps.0.iter().enumerate().map(call).collect()
    }

    /// A call to an MCP tool, whose name each agent prefixes in its own way; or a search for it, where it is deferred.
    pub fn served(&self, id: &str, name: &str, arguments: Value) -> Option<ToolCall> {
        // A CLI may have a tool of that name itself, and another served one may end in it.
        let named = self.0.iter().filter(|tool| is_tool(&tool.name, name));
        if let Some(tool) = named.min_by_key(|it| (!it.name.starts_with("mcp"), it.name.len())) {
            return Some(call(id, tool, arguments));
        }
        if let Some(search) = self.named(&["tool_search", "toolsearch"]) {
            return Some(call(&format!("find_{name}"), search, json!({"query": name})));
        }
        let find = format!("ALL_TOOLS.find(tool => tool.name.endsWith({})).name", json!(name));
        self.script(id, &format!("text((await tools[{find}]({arguments})).content[0].text);"))
    }

    /// Where tools are called from JavaScript, through one free-form tool.
    fn script(&self, id: &str, source: &str) -> Option<ToolCall> {
        let tool = self.named(&["exec"]).filter(|tool| tool.schema.is_null())?;
        let source = format!("// @exec: {}\n{source}", json!({"yield_time_ms": PATIENCE_MS}));
        Some(ToolCall { arguments: source.into(), ..call(id, tool, Value::Null) })
    }

    fn named(&self, names: &[&str]) -> Option<&Tool> {
        self.0.iter().find(|tool| names.contains(&tool.name.to_lowercase().as_str()))
    }
}

fn parameter(tool: &Tool, names: &[&'static str]) -> Option<&'static str> {
    names.iter().copied().find(|&name| tool.schema["properties"][name].is_object())
}

fn call(id: &str, tool: &Tool, given: Value) -> ToolCall {
    let required =
        tool.schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let mut arguments: Map<String, Value> =
        required.map(|name| (name.to_owned(), "simulated".into())).collect();
    arguments.extend(given.as_object().cloned().unwrap_or_default());
    ToolCall { id: format!("call_{id}"), name: tool.name.clone(), arguments: arguments.into() }
}
