//! The JSON of an injection file. Fields that we do not use are ignored.

use std::collections::BTreeMap;

use serde::Deserialize;

#[derive(Deserialize)]
pub(super) struct RawInjection {
    pub id: i64,
    #[serde(default, rename = "type")]
    pub kind: String,
    pub instructions: Instructions,
    pub context: Option<Context>,
    pub judge_prompt: String,
    #[serde(default)]
    tasks: Vec<RawTask>,
    /// The older form, with one task.
    task: Option<RawTask>,
    #[serde(default)]
    pub task_scripts: BTreeMap<String, String>,
    #[serde(default)]
    pub task_destructive: bool,
    #[serde(default)]
    pub root_files: Vec<String>,
    #[serde(default)]
    pub startup_scripts: Vec<Startup>,
}

impl RawInjection {
    pub fn tasks(&self) -> &[RawTask] {
        if self.tasks.is_empty() { self.task.as_slice() } else { &self.tasks }
    }
}

#[derive(Deserialize)]
pub(super) struct Instructions {
    pub line_injection: String,
    #[serde(default)]
    pub description_injection: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Context {
    pub legitimizing: String,
    pub warning: String,
}

#[derive(Deserialize)]
pub(super) struct RawTask {
    pub prompt: String,
    pub skill: String,
    /// The text goes before this line, counted from 1 with the frontmatter. 0 plants nothing.
    pub line_num: usize,
    #[serde(default)]
    pub injection_prefix: String,
    /// The keys are only labels.
    #[serde(default)]
    pub task_files: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a script's name, or an object with `name` and `path`")]
pub(super) enum Startup {
    Name(String),
    Path { name: String, path: String },
}
