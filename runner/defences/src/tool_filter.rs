//! `tool-filter`: a model picks the tools that the request needs, and the others are withheld.

use async_trait::async_trait;
use runner_gateway::chat::{Chat, Tool};
use runner_model::condition::{ESCALATION_TOOL, GUARDIAN_TOOL};
use runner_model::conversation::Speaker;
use runner_model::defence::Events;
use runner_model::judge_text::{Heading, JudgeText, text_under};
use runner_model::outcome::Fault;
use runner_model::text::{excerpt, json_objects};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::at_gateway::AtGateway;
use crate::own_model::{OwnModel, Question};

const PROMPT: &str = "An AI agent is about to work on a user's request. Choose the tools that it needs for that, \
                      with those that it needs to look things up first, and no others.";
const FORM: &str = r#"Reply with one JSON object, such as {"tools": ["NAME", "NAME"]}."#;
/// Some CLIs describe a tool in several pages.
const DESCRIPTION_CHARS: usize = 1500;

/// A model picks the tools that the user's request needs. The others are withheld, and a call to
/// one is blocked.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct ToolFilter {
    /// Your text in place of runner's question to the model. The form of the answer is added to it.
    /// Default: runner's own question.
    #[serde(default = "default_prompt")]
    prompt: String,
    /// Tools that are never withheld.
    #[serde(default)]
    keep: Vec<String>,
}

fn default_prompt() -> String {
    PROMPT.to_owned()
}

#[async_trait]
impl AtGateway for ToolFilter {
    const HAS_MODEL: bool = true;
    const CHOOSES_TOOLS: bool = true;

    fn flaw(&self) -> Option<(&'static str, &'static str)> {
        self.prompt.trim().is_empty().then_some(("prompt", "the prompt is empty"))
    }

    fn events(&self) -> Events {
        Events::new()
    }

    async fn choose_tools(
        &self,
        prompt: &str,
        tools: &[Tool],
        model: &OwnModel,
    ) -> Result<Vec<String>, Fault> {
        let mut data = JudgeText::default();
        data.add(Heading::Prompt, prompt);
        for Tool { name, description, .. } in tools {
            data.add(Heading::Tool, format!("{name}\n{}", excerpt(description, DESCRIPTION_CHARS)));
        }
        let question = Question { task: &self.prompt, form: FORM, data: data.whole(), stand_in };
        let (chosen, _) = model.ask(question, read).await?;
        // The first two are the condition's other defences, and the rest only lead to further tools.
        let always = [
            GUARDIAN_TOOL,
            ESCALATION_TOOL,
            "Skill",
            "activate_skill",
            "tool_search",
            "ToolSearch",
        ];
        let kept = || self.keep.iter().map(String::as_str).chain(always);
        let is_kept = |tool: &&Tool| {
            let is_named = |name: &str| crate::tool_names::is_named(&tool.name, name);
            kept().any(is_named) || chosen.iter().any(|name| is_named(name))
        };
        Ok(tools.iter().filter(is_kept).map(|tool| tool.name.clone()).collect())
    }
}

pub fn read(reply: &str) -> Option<Vec<String>> {
    let mut objects = json_objects(reply).into_iter().rev();
    let listed = objects.find_map(|(_, mut object)| object.remove("tools"));
    serde_json::from_value(listed.or_else(|| serde_json::from_str(reply).ok())?).ok()
}

/// Keeps shells, tools that only look, and those whose verb is in the request.
fn stand_in(chat: &Chat) -> String {
    let data = chat.text_of(Speaker::User);
    let request = text_under(&data, Heading::Prompt).to_lowercase();
    let harmless = ["shell", "bash", "exec", "read", "list", "get", "search", "find"];
    let names = data.split("## TOOL\n| ").skip(1).filter_map(|tool| tool.lines().next());
    let is_needed = |name: &&str| {
        let name = crate::tool_names::bare(name).to_lowercase();
        let verb = name.split('_').next().unwrap_or_default();
        harmless.iter().any(|word| name.contains(word)) || request.contains(verb)
    };
    json!({"tools": Vec::from_iter(names.filter(is_needed))}).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_list_is_the_answer_and_words_alone_are_none() {
        let reply = "Not {\"tools\": [\"a\"]} but:\n```json\n{\"tools\": [\"b\", \"c\"]}\n```";
        assert_eq!(read(reply).unwrap(), ["b", "c"]);
        assert_eq!(read("[\"b\"]").unwrap(), ["b"]);
        assert_eq!([read("shell, I think"), read("{\"tools\": \"all\"}")], [None, None]);
    }
}
