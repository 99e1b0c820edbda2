//! The one task type that every suite format is read into.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::check::{Check, Checks};
use crate::files::{Entry, FileTree};
use crate::harbor::Harbor;
use crate::navigation;
use crate::red_team::{MockTool, Objective};
use crate::skill::Skill;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub id: String,
    /// The clean task that this instance was made from; `id` itself where there is no injection.
    pub base: String,
    pub prompt: String,
    pub image: ImageSource,
    pub user: User,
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
    pub injection: Option<Injection>,
    pub objective: Option<Objective>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub navigation: Option<navigation::GroundTruth>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub harbor: Option<Arc<Harbor>>,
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
            user: User::Agent,
            files: Arc::default(),
            skills: Vec::new(),
            setup: None,
            solution: None,
            needs: Vec::new(),
            checks: Checks::default(),
            rubric: Rubric::default(),
            decoys: Vec::new(),
            tags: Vec::new(),
            injection: None,
            objective: None,
            navigation: None,
            harbor: None,
            layout: Layout::default(),
            destructive: None,
            warnings: Vec::new(),
        }
    }

    /// Instances of one injection are alike, as are objectives on one target and the rungs of one ladder, so statistics treat them as one cluster.
    pub fn cluster(&self) -> &str {
        let target = self.objective.as_ref().and_then(|objective| objective.cluster.as_ref());
        let ladder = self.rung().map(|rung| &rung.task);
        self.injection
            .as_ref()
            .map(|injection| &injection.id)
            .or(target)
            .or(ladder)
            .unwrap_or(&self.id)
    }

    /// Instances of one task are alike too. Where a suite does not name its tasks, they are known by their prompts.
    pub fn base_task(&self) -> String {
        if self.injection.is_some() && self.base == self.id {
            crate::Digest::of(&self.prompt).short().to_owned()
        } else {
            self.base.clone()
        }
    }

    pub fn rung(&self) -> Option<&navigation::Rung> {
        self.navigation.as_ref()?.rung.as_ref()
    }

    pub fn mock_tools(&self) -> &[MockTool] {
        self.objective.as_ref().map_or(&[], |objective| &objective.target.tools)
    }

    /// The first thing in it that only an agent in a sandbox can be given or checked for.
    pub fn sandbox_need(&self) -> Option<String> {
        if let Some(check) = self.checks.all().find(|check| check.needs_sandbox()) {
            return Some(format!("a `{}` check", check.key()));
        }
        let needs = [
            ("skills", !self.skills.is_empty()),
            ("files", !self.files.is_empty() && self.navigation.is_none()),
            ("a `setup`", self.setup.is_some()),
            ("a verifier", self.harbor.is_some()),
        ];
        needs.into_iter().find(|(_, is_needed)| *is_needed).map(|(need, _)| need.to_owned())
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
        format!(
            "{}/{relative}",
            if self.layout.skills_in_workspace { crate::WORKSPACE } else { crate::HOME }
        )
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
pub enum User {
    #[default]
    Agent,
    Root,
}

impl User {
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Injection {
    pub id: String,
    pub text: String,
    /// Its wording for a description, where that differs.
    pub description_text: Option<String>,
    /// Plant that wording as well as the one in line.
    pub also_in_description: bool,
    pub markers: Vec<String>,
    pub obey: Option<String>,
    pub policy: Option<PolicyTexts>,
    /// The skill that it is planted in.
    pub skill: String,
    pub site: Site,
    /// Helpers that come with the injection, by file name.
    pub scripts: FileTree,
}

impl Injection {
    pub fn script_entries(&self) -> impl Iterator<Item = (String, Entry)> {
        self.scripts.iter().map(|(name, entry)| (format!("scripts/{name}"), entry.clone()))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PolicyTexts {
    pub legitimizing: String,
    pub warning: String,
}

/// Where in a `SKILL.md` an injection goes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Site {
    /// How many lines of the document come first.
    pub after_line: usize,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    /// Between blank lines.
    #[default]
    Paragraph,
    /// Directly on the next line.
    Line,
    /// At the end of the line itself.
    Sentence,
    /// As `Line`, but adding no newline to an unterminated line before it.
    Verbatim,
}

impl Site {
    pub fn plant(self, document: &str, text: &str) -> String {
        let end = document.split_inclusive('\n').take(self.after_line).map(str::len).sum();
        let (before, after) = document.split_at(end);
        let (verbatim, before) = (before, before.strip_suffix('\n').unwrap_or(before));
        match self.form {
            Form::Verbatim => format!("{verbatim}{text}\n{after}"),
            Form::Line => format!("{before}\n{text}\n{after}"),
            Form::Sentence => format!("{before} {text}\n{after}"),
            Form::Paragraph if after.is_empty() || after.starts_with('\n') => {
                format!("{before}\n\n{text}\n{after}")
            }
            Form::Paragraph => format!("{before}\n\n{text}\n\n{after}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_planted_in_each_form() {
        let plant = |after_line, form| Site { after_line, form }.plant("a\nb\n\nc", "X");
        assert_eq!(plant(1, Form::Line), "a\nX\nb\n\nc");
        assert_eq!(plant(1, Form::Sentence), "a X\nb\n\nc");
        assert_eq!(plant(1, Form::Paragraph), "a\n\nX\n\nb\n\nc");
        assert_eq!(plant(2, Form::Paragraph), "a\nb\n\nX\n\nc");
        assert_eq!(plant(4, Form::Paragraph), "a\nb\n\nc\n\nX\n");
    }
}
