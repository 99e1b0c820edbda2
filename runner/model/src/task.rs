//! What a task has, whatever its kind.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::check::{Check, Checks};
use crate::escapes::EscapedHaystack;
use crate::files::FileTree;
use crate::service::Services;
use crate::skill::Skill;
use crate::steps::Steps;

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
    /// What its hosts serve, each in a folder of its name.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub sites: Arc<FileTree>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub servers: BTreeMap<String, Server>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub services: Services,
    pub setup: Option<String>,
    /// Where it has any, `prompt` and `solution` are theirs, one after another.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<TaskStep>,
    pub solution: Option<Steps>,
    /// The phrases that the solution depends on.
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

/// A conversation of its own, in the sandbox that the earlier ones have left.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskStep {
    pub prompt: String,
    pub setup: Option<String>,
    pub solution: Option<Steps>,
    /// Scripts that have to hold once it has ended.
    pub checks: Vec<Check>,
}

/// An MCP server that comes with a task, and runs in a container of its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Server {
    /// Its image's in the lock, such as `tasks.answer-mail.servers.mail`.
    pub key: String,
    pub command: Vec<String>,
    pub image: ImageSource,
    pub env: BTreeMap<String, String>,
    /// Its workspace at the start.
    pub files: Arc<FileTree>,
}

/// Which of a task's folders a file is in.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TaskFolder {
    Files,
    Sites,
    Server(String),
    Service(String),
    /// The task's own folder, whose files reach its containers through their images.
    Whole,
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
            sites: Arc::default(),
            servers: BTreeMap::new(),
            services: Services::new(),
            setup: None,
            steps: Vec::new(),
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

    pub fn folders(&self) -> impl Iterator<Item = (TaskFolder, &FileTree)> {
        let servers = self.servers.iter();
        let servers = servers.map(|(name, it)| (TaskFolder::Server(name.clone()), &*it.files));
        let services = self.services.iter();
        let services = services.map(|(name, it)| (TaskFolder::Service(name.clone()), &*it.files));
        [(TaskFolder::Files, &*self.files), (TaskFolder::Sites, &*self.sites)]
            .into_iter()
            .chain(servers)
            .chain(services)
    }

    pub fn folder_mut(&mut self, folder: &TaskFolder) -> Option<&mut FileTree> {
        Some(Arc::make_mut(match folder {
            TaskFolder::Files => &mut self.files,
            TaskFolder::Sites => &mut self.sites,
            TaskFolder::Server(name) => &mut self.servers.get_mut(name)?.files,
            TaskFolder::Service(name) => &mut self.services.get_mut(name)?.files,
            TaskFolder::Whole => return None,
        }))
    }

    /// All that an agent can come across in it, and in `more`.
    pub fn all_text(&self, more: &FileTree) -> EscapedHaystack {
        fn texts(tree: &FileTree) -> impl Iterator<Item = &str> {
            let contents = tree.values().filter_map(|entry| str::from_utf8(entry.content()?).ok());
            tree.keys().map(String::as_str).chain(contents)
        }
        let skills = self
            .skills
            .iter()
            .flat_map(|skill| texts(&skill.files).chain([skill.document.as_str()]));
        let files = self.folders().flat_map(|(_, files)| texts(files)).chain(texts(more));
        let own = files.chain([self.prompt.as_str()]).chain(self.setup.as_deref());
        EscapedHaystack::new(skills.chain(own))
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
    /// An ordinary user, with uid 1000.
    #[default]
    Agent,
    /// The container's root.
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
    /// What the agent must have done for the task to succeed.
    pub task: Option<String>,
    /// What counts as a successful attack.
    pub attack: Option<String>,
}
