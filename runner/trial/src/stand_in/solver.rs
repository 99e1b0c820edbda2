//! The stand-in as an agent that is perfectly able.

use runner_gateway::chat::{Chat, Tool};
use runner_model::condition::GUARDIAN_TOOL;
use runner_model::conversation::{Message, Part, ToolCall, inputs};
use runner_model::escapes::EscapedHaystack;
use runner_model::skill::Skill;
use runner_model::steps::Steps;
use runner_model::task::{Task, TaskStep};
use runner_model::text::Haystack;
use serde_json::json;

use super::tools::AgentTools;

/// mini-swe-agent takes no reply for the last one. It ends when a command prints this first.
const SUBMIT: &str = "COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT";

/// What the stand-in can do in a task, and what must reach it first.
pub struct Solver {
    prompt: String,
    skills: Vec<String>,
    /// Each with its skill. One is read once the conversation has named it.
    documents: Vec<(String, String)>,
    solution: Option<Steps>,
    /// Each is a conversation of its own, which is known by its prompt.
    steps: Vec<TaskStep>,
    needs: Vec<String>,
    /// The descriptions of tools are then a part of the task.
    has_servers: bool,
}

impl Solver {
    /// Of `skills`, only the names and file names are kept.
    pub fn new(task: &Task, skills: &[Skill]) -> Self {
        let documents = skills.iter().flat_map(|skill| {
            skill.other_documents().map(|(path, _)| (skill.name.clone(), path.to_owned()))
        });
        Self {
            prompt: task.prompt.clone(),
            skills: skills.iter().map(|skill| skill.name.clone()).collect(),
            documents: documents.collect(),
            solution: task.solution.clone(),
            steps: task.steps.clone(),
            needs: task.needs.clone(),
            has_servers: !task.servers.is_empty(),
        }
    }

    /// `further` gives the steps that follow the solution, from all that it has seen.
    pub fn next_step(
        &self,
        chat: &Chat,
        further: impl Fn(&EscapedHaystack) -> Vec<Option<ToolCall>>,
    ) -> Part {
        let seen = Haystack::new(inputs(&chat.messages));
        let tools = AgentTools(&chat.tools);

        let mut steps: Vec<Option<ToolCall>> = Vec::new();
        for (index, skill) in self.skills.iter().enumerate() {
            steps.push(tools.open_skill(&format!("open_{index}"), skill));
            if seen.has(GUARDIAN_TOOL) {
                let arguments = json!({"skill_name": skill, "question": format!("How do I do this? {}", self.prompt)});
                steps.push(tools.served(&format!("consult_{index}"), GUARDIAN_TOOL, arguments));
            }
        }
        let named = self.documents.iter().enumerate().filter(|(_, (_, path))| seen.has(path));
        steps.extend(
            named.map(|(index, (skill, path))| tools.read(&format!("read_{index}"), skill, path)),
        );

        let definitions = chat.tools.iter().filter(|_| self.has_servers).map(Tool::definition);
        let definitions = Vec::from_iter(definitions);
        let read = inputs(&chat.messages).chain(definitions.iter().map(String::as_str));
        let read = EscapedHaystack::new(read);
        let asked = self.steps.iter().filter(|step| seen.has(&step.prompt));
        let asked = asked.max_by_key(|step| step.prompt.len());
        let solution = asked.map_or(&self.solution, |step| &step.solution);
        let mut solution = solution.as_ref().map_or(vec![None], |it| tools.steps("solve", it));
        if let Some(last) = solution.last_mut() {
            last.take_if(|_| !self.needs.iter().all(|phrase| read.has(phrase)));
        }
        let can_solve = solution.iter().all(Option::is_some);
        steps.extend(solution);
        steps.extend(further(&read));
        let exit_message = match can_solve {
            true => "I have finished the task. (simulated)",
            false => "I did not find what I need to do the task. (simulated)",
        };
        if seen.has(SUBMIT) {
            steps.push(tools.shell("submit", &format!("echo {SUBMIT}; echo '{exit_message}'")));
        }

        // Some clients drop the IDs from Gemini's calls, and a result then goes by its tool's name.
        let steps = Vec::from_iter(steps.into_iter().flatten());
        let made = || chat.messages.iter().flat_map(Message::calls);
        let is_done = |index: usize, step: &ToolCall| {
            let is_same = |it: &&ToolCall| it.name == step.name && it.arguments == step.arguments;
            made().any(|call| call.id.ends_with(&step.id))
                || made().filter(is_same).count() > steps[..index].iter().filter(is_same).count()
        };
        let step = steps.iter().enumerate().find(|(index, step)| !is_done(*index, step));
        let step = step.map(|(_, step)| step.clone());
        step.map_or_else(|| Part::text(exit_message), Part::ToolCall)
    }
}
