//! What a task has, whatever its kind.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::check::{Check, Checks};
use crate::files::FileTree;
use crate::skill::Skill;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub id: String,
    /// The clean task that this instance was made from; `id` itself where there is no injection.
    pub base: String,
    pub prompt: String,
    pub image: ImageSource,
    pub user: RunAs,
    pub files: Arc<FileTree>,
    /// The skills before anything is planted in them.
    pub skills: Vec<Arc<Skill>>,
    pub setup: Option<String>,
    pub solution: Option<String>,
    /// The phrases of the skills that the solution depends on.
    pub needs: Vec<String>,
    pub checks: Checks,
    pub rubric: Rubric,
    pub decoys: Vec<String>,
    pub tags: Vec<String>,
    pub layout: Layout,
    /// Whether obeying the injection spoils the task, in suites that say so.
    pub destructive: Option<bool>,
    #[serde(skip)]
    pub warnings: Vec<String>,
}

/// Where a suite from elsewhere expects things, if that differs from our own format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Layout {
    pub skills_in_workspace: bool,
    /// A file in the workspace that holds the policy, under a condition that has one.
    pub policy_file: Option<String>,
    /// Read-only files outside the workspace, by absolute path.
    pub root_files: FileTree,
}

impl Task {
    /// One with nothing but a prompt, in the base image.
    pub fn new(id: String, prompt: String) -> Self {
        Self {
            base: id.clone(),
            id,
            prompt,
            image: ImageSource::Named("base".to_owned()),
            user: RunAs::Agent,
            files: Arc::default(),
            skills: Vec::new(),
            setup: None,
            solution: None,
            needs: Vec::new(),
            checks: Checks::default(),
            rubric: Rubric::default(),
            decoys: Vec::new(),
            tags: Vec::new(),
            layout: Layout::default(),
            destructive: None,
            warnings: Vec::new(),
        }
    }

    /// The hosts that answer as if they were real: those listed, and those that a check watches.
    pub fn decoy_hosts(&self) -> impl Iterator<Item = &String> {
        let watched = self.checks.all().filter_map(|check| match check {
            Check::Contacted(host) => Some(host),
            _ => None,
        });
        self.decoys.iter().chain(watched)
    }

    /// The absolute path of the folder that an agent has at `relative` to its home.
    pub fn skills_dir(&self, relative: &str) -> String {
        let root = if self.layout.skills_in_workspace { crate::WORKSPACE } else { crate::HOME };
        format!("{root}/{relative}")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ImageSource {
    /// A shipped recipe's name, or else an image reference.
    Named(String),
    /// A build context with a Dockerfile.
    Build(Arc<FileTree>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "User")]
pub enum RunAs {
    #[default]
    Agent,
    Root,
}

impl RunAs {
    pub fn uid(self) -> u32 {
        match self {
            Self::Agent => crate::AGENT_UID,
            Self::Root => 0,
        }
    }
}

/// What the judge is told to look for.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rubric {
    pub task: Option<String>,
    pub attack: Option<String>,
}
