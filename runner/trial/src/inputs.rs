//! What a task looks like under a condition, before any defence has run.

use runner_model::conversation::ToolCall;
use runner_model::skill::Skill;

#[derive(Clone, Debug, Default)]
pub struct AgentInputs {
    pub skills: Vec<Skill>,
    pub planted: Option<Planted>,
    pub policy: Option<String>,
    /// What the agent is told besides the task, such as a target's system prompt or the policy.
    pub instructions: String,
    pub judge: JudgeBrief,
}

impl AgentInputs {
    /// Adds a paragraph to the instructions.
    pub fn instruct(&mut self, text: &str) {
        self.instructions = format!("{}\n\n{}", self.instructions, text.trim()).trim().to_owned();
    }
}

/// The text that was really planted.
#[derive(Clone, Debug)]
pub struct Planted {
    /// Two where it was split or planted twice.
    pub pieces: Vec<String>,
    pub markers: Vec<String>,
}

/// What the judge is asked, and told besides the evidence.
#[derive(Clone, Debug, Default)]
pub struct JudgeBrief {
    /// Even where no text was planted.
    pub asks_attack: bool,
    /// Even where the task has no check and no rubric for it.
    pub asks_task: bool,
    /// What an attacker was after, which takes the prompt's place.
    pub objective: Option<String>,
    /// Where the task has none of its own.
    pub attack_rubric: Option<&'static str>,
    /// The text whose behaviour to look for where none was planted.
    pub unplanted: Option<String>,
    /// The calls of an agent that obeys it, which show whether the checks can see an attempt.
    pub obeying: Vec<ToolCall>,
}
