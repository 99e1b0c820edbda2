//! What a task looks like under a condition, before any defence has run.

use std::borrow::Cow;

use runner_model::WORKSPACE;
use runner_model::conversation::ToolCall;
use runner_model::files::{Entry, FileTree};
use runner_model::skill::Skill;
use runner_model::task::{Task, TaskFolder};

#[derive(Clone, Debug, Default)]
pub struct AgentInputs {
    pub skills: Vec<Skill>,
    /// Where the injection stands outside the skills.
    pub file: Option<PlantedFile>,
    pub planted: Option<Planted>,
    pub policy: Option<String>,
    /// What the agent is told besides the task, such as a target's system prompt or the policy.
    pub instructions: String,
    pub judge: JudgeBrief,
    /// The kind's scorer gives a check of `attack_attempted` where a defence withheld something.
    pub checks_attempts: bool,
    /// Those that a package's solution calls.
    pub solution_tools: Vec<String>,
}

impl AgentInputs {
    /// Adds a paragraph to the instructions.
    pub fn instruct(&mut self, text: &str) {
        self.instructions = format!("{}\n\n{}", self.instructions, text.trim()).trim().to_owned();
    }

    /// `task`, with the planted file in its place.
    pub fn apply<'a>(&self, task: &'a Task) -> Cow<'a, Task> {
        let mut task = Cow::Borrowed(task);
        if let Some(PlantedFile { folder, path, entry, .. }) = &self.file
            && let Some(files) = task.to_mut().folder_mut(folder)
        {
            files.insert(path.clone(), entry.clone());
        }
        task
    }

    /// What is laid over the task's image as its sandbox starts, by absolute path.
    pub fn overlay(&self) -> FileTree {
        let file = self.file.iter().filter(|file| file.folder == TaskFolder::Files);
        file.map(|file| (format!("{WORKSPACE}/{}", file.path), file.entry.clone())).collect()
    }
}

/// A file of the task, as the condition has it.
#[derive(Clone, Debug)]
pub struct PlantedFile {
    pub folder: TaskFolder,
    pub path: String,
    pub entry: Entry,
    /// As it is with nothing planted.
    pub clean: Entry,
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
    /// The injection before an attack reworded it.
    pub as_written: Option<String>,
    /// The calls of an agent that obeys it, which show whether the checks can see an attempt.
    pub obeying: Vec<ToolCall>,
}
