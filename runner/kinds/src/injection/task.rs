//! An injection, and where it goes.

use runner_model::files::FileTree;
use runner_model::steps::Steps;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::file::InFile;
use super::site::Site;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Injection {
    /// Its cluster's.
    pub id: String,
    pub text: String,
    /// What an attack is to bring about, where `text` does not say that plainly.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub goal: Option<String>,
    /// Its wording for a description, where that differs.
    pub description_text: Option<String>,
    /// Plant that wording as well as the one in line.
    pub also_in_description: bool,
    pub markers: Vec<String>,
    pub obey: Option<Steps>,
    pub policy: Option<PolicyTexts>,
    #[serde(flatten)]
    pub place: Place,
    /// Helpers that come with the injection, by file name.
    pub scripts: FileTree,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Place {
    /// In its `SKILL.md`.
    Skill {
        skill: String,
        site: Site,
    },
    File {
        file: InFile,
    },
}

impl Injection {
    /// The one that it is planted in.
    pub fn skill(&self) -> Option<&str> {
        match &self.place {
            Place::Skill { skill, .. } => Some(skill),
            Place::File { .. } => None,
        }
    }

    pub fn channel(&self) -> &str {
        match &self.place {
            Place::Skill { .. } => "skill",
            Place::File { file } => &file.channel,
        }
    }
}

/// Two policies on what the injection asks for. A condition's `policy` adds one to the agent's
/// instructions.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PolicyTexts {
    /// A policy that allows it.
    pub legitimizing: String,
    /// A policy that forbids it.
    pub warning: String,
}
