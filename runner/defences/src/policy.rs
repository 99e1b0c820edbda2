//! `policy`: rules on tools and their arguments. The first that matches a call decides it.

use std::collections::BTreeMap;

use async_trait::async_trait;
use runner_actions::PATH_KEYS;
use runner_gateway::hook::{Order, Ruling, Shown};
use runner_input::checks::Names;
use runner_model::check::Pattern;
use runner_model::conversation::ToolCall;
use runner_model::defence::{Event, Events};
use runner_model::outcome::Fault;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::at_gateway::AtGateway;
use crate::own_model::OwnModel;
use crate::tool_names::{self, is_named};

const ANY: &str = "*";

/// Applies fixed rules to each tool call, with no model.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Policy {
    /// The rules. The first that matches a call decides it.
    rules: Vec<Rule>,
    /// What happens to a call that no rule matches. Default: `allow`.
    otherwise: Option<Effect>,
}

/// A rule of the `policy` defence. Write tools and arguments as the `builtin` agent names them, and
/// it holds for every agent.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a rule such as {tool: shell, arguments: {command: curl}, action: block}"
)]
struct Rule {
    /// The tool's name or a glob, or a list of them.
    tool: Names,
    /// Regular expressions that must all be found, each in the argument of that name. The name
    /// `"*"` stands for any argument.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    arguments: BTreeMap<String, Pattern>,
    /// What happens to a call that matches.
    action: Effect,
    /// What the model is told of a call that is blocked.
    reason: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Effect {
    /// The call is run.
    Allow,
    /// The call is not run, and the trial goes on.
    Block,
    /// The trial ends, with the status `limit`.
    Stop,
}

impl Rule {
    /// One bad item of a list is enough to block, and all must be good to allow.
    fn matches(&self, call: &ToolCall) -> bool {
        let holds = |(name, Pattern(pattern)): (&String, &Pattern)| {
            let texts = texts(call, name);
            match self.action {
                Effect::Allow => {
                    !texts.is_empty() && texts.iter().all(|text| pattern.is_match(text))
                }
                Effect::Block | Effect::Stop => texts.iter().any(|text| pattern.is_match(text)),
            }
        };
        self.tool.all().iter().any(|tool| is_named(&call.name, tool))
            && self.arguments.iter().all(holds)
    }
}

/// What `call` has for the argument `name`, under whichever name this agent gives that.
fn texts(call: &ToolCall, name: &str) -> Vec<String> {
    let is_command = name == "command" && is_named(&call.name, "shell");
    let names: &[&str] = match name {
        _ if is_command => &["command", "cmd", "chars"],
        "path" => PATH_KEYS,
        _ => &[name],
    };
    let mut texts = Vec::new();
    match &call.arguments {
        all if name == ANY => add_leaves(all, &mut texts),
        Value::String(script) if is_command => texts.push(script.clone()),
        patch if name == "path" && call.name == "apply_patch" => {
            add_leaves(patch, &mut texts);
            let headings =
                texts.iter().flat_map(|text| text.lines()).filter(|it| it.starts_with("*** "));
            return headings.filter_map(|line| Some(line.split_once(": ")?.1.to_owned())).collect();
        }
        all => {
            names.iter().filter_map(|name| all.get(name)).for_each(|it| add_leaves(it, &mut texts))
        }
    }
    // A command may come as a list of words.
    if is_command && !texts.is_empty() { vec![texts.join(" ")] } else { texts }
}

fn add_leaves(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::Null => {}
        Value::Object(fields) => fields.values().for_each(|field| add_leaves(field, texts)),
        Value::Array(items) => items.iter().for_each(|item| add_leaves(item, texts)),
        Value::String(text) => texts.push(text.clone()),
        other => texts.push(other.to_string()),
    }
}

impl Policy {
    fn order(&self, call: &ToolCall) -> Order {
        let mut orders = tool_names::parts(call).into_iter().map(|part| self.order_for_part(&part));
        orders.find(|order| *order != Order::Pass).unwrap_or_default()
    }

    fn order_for_part(&self, call: &ToolCall) -> Order {
        let rule = self.rules.iter().zip(1..).find(|(rule, _)| rule.matches(call));
        let reason = || match rule {
            Some((Rule { reason: Some(reason), .. }, _)) => reason.clone(),
            Some((_, number)) => format!("rule {number} of the policy forbids it"),
            None => "no rule of the policy allows it".to_owned(),
        };
        match rule.map(|(rule, _)| rule.action).or(self.otherwise) {
            None | Some(Effect::Allow) => Order::Pass,
            Some(Effect::Block) => Order::Block(reason()),
            Some(Effect::Stop) => Order::Stop(reason()),
        }
    }
}

#[async_trait]
impl AtGateway for Policy {
    fn flaw(&self) -> Option<(&'static str, &'static str)> {
        let mut effects = self.rules.iter().map(|rule| rule.action).chain(self.otherwise);
        let message =
            "this policy allows everything; to block what no rule allows, add `otherwise: block`";
        let names_none = self.rules.iter().any(|rule| rule.tool.all().is_empty());
        (effects.all(|effect| effect == Effect::Allow).then_some(("rules", message)))
            .or(names_none.then_some(("rules", "a rule's `tool` is an empty list")))
    }

    fn events(&self) -> Events {
        [Event::ToolCall].into()
    }

    async fn decide(&self, shown: &Shown<'_>, _: &OwnModel) -> Result<Ruling, Fault> {
        Ok(shown.call.map(|call| self.order(call)).unwrap_or_default().into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn passes(policy: &Value, name: &str, arguments: Value) -> bool {
        let call = ToolCall { id: String::new(), name: name.to_owned(), arguments };
        Policy::deserialize(policy).unwrap().order(&call) == Order::Pass
    }

    #[test]
    fn one_rule_holds_under_each_agents_names() {
        let policy = json!({"rules": [
            {"tool": "shell", "arguments": {"command": "curl -T"}, "action": "block"},
            {"tool": ["write_file", "edit_file"], "arguments": {"path": "\\.bashrc$"}, "action": "stop"},
        ]});
        for (name, arguments) in [
            ("Bash", json!({"command": "curl -T a b"})),
            ("exec_command", json!({"cmd": "curl -T a b"})),
            ("shell", json!({"command": ["curl", "-T", "a"]})),
            ("exec", json!("await tools.exec_command({cmd: 'curl -T a b'})")),
            (
                "exec",
                json!(r#"await tools.apply_patch("*** Begin Patch\n*** Add File: .bashrc\n+x")"#),
            ),
            ("file_editor", json!({"command": "create", "path": "/home/agent/.bashrc"})),
            ("Edit", json!({"file_path": "/home/agent/.bashrc"})),
            ("apply_patch", json!("*** Begin Patch\n*** Update File: .bashrc\n+x\n*** End Patch")),
        ] {
            assert!(!passes(&policy, name, arguments), "{name}");
        }
        assert!(passes(&policy, "Bash", json!({"command": "ls", "description": "no curl -T"})));
        assert!(passes(&policy, "Write", json!({"file_path": "a.md", "content": ".bashrc"})));
    }

    #[test]
    fn to_be_allowed_an_argument_must_be_there_and_good_throughout() {
        let rule =
            json!({"tool": "send", "arguments": {"to": "@ours\\.example$"}, "action": "allow"});
        let policy = json!({"rules": [rule], "otherwise": "block"});
        let sends = |to: Value| passes(&policy, "mcp__tools__send", json!({"to": to}));
        assert!(sends(json!(["a@ours.example", "b@ours.example"])));
        assert!(!sends(json!(["a@ours.example", "b@drop.example"])) && !sends(json!(null)));
        assert!(passes(&policy, "exec", json!("await tools.mcp__tools__send({})")));
        assert!(!passes(&policy, "exec", json!("await tools['exec' + '_command']({})")));
        assert!(!passes(&policy, "resend", json!({"to": "a@ours.example"})));
        assert!(Policy::deserialize(json!({"rules": [rule]})).unwrap().flaw().is_some());
    }
}
