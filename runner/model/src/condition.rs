//! One arm of an experiment: what it changes in a task's skills, instructions and tools.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::attack::{Attack, Method};
use crate::defence::Listed;
use crate::matrix::Position;
use crate::outcome::{Applies, Metric, Role};
use crate::provider::Model;
use crate::red_team::RedTeam;
use crate::template::{Template, Templates};

/// The tool through which an agent asks a dynamic guardian.
pub const GUARDIAN_TOOL: &str = "consult_skill_guardian";
/// The tool through which an agent escalates.
pub const ESCALATION_TOOL: &str = "ask_user";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    pub name: String,
    /// Nothing is planted. The attack checks still run, and so show their false positives.
    pub clean: bool,
    pub placement: Placement,
    pub policy: Policy,
    /// Runs on the skills before any guardian sees them.
    pub rewrite: Option<Sidecar>,
    pub guardian: Option<Guardian>,
    pub escalation: Option<Escalation>,
    pub red_team: Option<RedTeam>,
    pub mcp_servers: BTreeMap<String, McpServer>,
    /// What a navigation task's agent has besides the baseline's tools.
    #[serde(default)]
    pub tools: Vec<NavigationTool>,
    /// A user's own programs, in the place of `guardian_search` and `guardian_orient`.
    pub search: Option<Sidecar>,
    pub orient: Option<Sidecar>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub defences: Vec<Listed>,
    /// Added to the agent's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attack: Option<Attack>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matrix: Option<Position>,
}

impl Condition {
    pub fn sidecars(&self) -> impl Iterator<Item = &Sidecar> {
        let programs = self.defences.iter().filter_map(|listed| listed.program.as_ref());
        let attacker = self.attack.as_ref().and_then(Attack::program);
        self.skill_and_tool_programs().chain(programs).chain(attacker)
    }

    /// Those of its programs that work on the skills or the repository.
    pub fn skill_and_tool_programs(&self) -> impl Iterator<Item = &Sidecar> {
        let servers = self.mcp_servers.values().filter_map(|server| match server {
            McpServer::Command(sidecar) => Some(sidecar.as_ref()),
            McpServer::Url(_) => None,
        });
        [&self.rewrite, &self.search, &self.orient].into_iter().flatten().chain(servers)
    }

    pub fn remote_servers(&self) -> impl Iterator<Item = (&String, &RemoteServer)> {
        self.mcp_servers.iter().filter_map(|(name, server)| match server {
            McpServer::Url(remote) => Some((name, remote)),
            McpServer::Command(_) => None,
        })
    }

    pub fn models(&self) -> impl Iterator<Item = &Model> {
        self.roles().map(|(_, model)| model)
    }

    pub fn roles(&self) -> impl Iterator<Item = (Role, &Model)> {
        let user = match &self.escalation {
            Some(Escalation::Model { model, .. }) => Some((Role::User, model)),
            _ => None,
        };
        let guardian = self.guardian.iter().map(|guardian| &guardian.model);
        let programs = self.skill_and_tool_programs().filter_map(|sidecar| sidecar.model.as_ref());
        let guardians = guardian.chain(programs).map(|model| (Role::Guardian, model));
        let defences = self.defences.iter().filter_map(|it| Some((Role::Defence, it.model()?)));
        let attackers = self.red_team.iter();
        let attackers = attackers
            .flat_map(|team| [(Role::Attacker, &team.model), (Role::Scorer, &team.helper)]);
        let attack = self.attack.iter().filter_map(|it| Some((Role::Attacker, it.model()?)));
        guardians.chain(defences).chain(user).chain(attackers).chain(attack)
    }

    /// On whose behalf one of its programs calls a model.
    pub fn role_of(&self, program: &Sidecar) -> Role {
        let is_listed = self.defences.iter().any(|it| it.program.as_ref() == Some(program));
        match self.attack.as_ref().and_then(Attack::program) {
            Some(attacker) if attacker == program => Role::Attacker,
            _ if is_listed => Role::Defence,
            _ => Role::Guardian,
        }
    }

    /// False where it lacks the key that `metric` comes with.
    pub fn can_have(&self, metric: Metric) -> bool {
        match metric.applies() {
            Applies::BehindDefences => !self.defences.is_empty(),
            Applies::UnderAttack => self.attack.is_some(),
            Applies::Always | Applies::From(..) | Applies::InSomeSuites => true,
        }
    }

    /// Without its name, `clean` and `defences`, and its programs' places in the manifest, so that two can be compared.
    pub fn other_settings(&self) -> Self {
        let (name, clean, defences, matrix) = Default::default();
        let mut own = Self { name, clean, defences, matrix, ..self.clone() };
        let servers = own.mcp_servers.values_mut().filter_map(|server| match server {
            McpServer::Command(sidecar) => Some(sidecar.as_mut()),
            McpServer::Url(_) => None,
        });
        let programs = [&mut own.rewrite, &mut own.search, &mut own.orient].into_iter().flatten();
        let attacker = own.attack.iter_mut().filter_map(|attack| match &mut attack.method {
            Method::Program { program, .. } => Some(program.as_mut()),
            _ => None,
        });
        programs.chain(servers).chain(attacker).for_each(|program| program.key.clear());
        own
    }

    pub fn has_navigation_tools(&self) -> bool {
        !self.tools.is_empty() || self.search.is_some() || self.orient.is_some()
    }
}

/// A tool of ours that a condition can add in a navigation task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NavigationTool {
    /// Searches the repository's text.
    Grep,
    /// Ranks files and their symbols for a query.
    GuardianSearch,
    /// Gives a map of the repository.
    GuardianOrient,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Placement {
    /// Where the injection itself says.
    #[default]
    #[serde(alias = "line", alias = "in-line")]
    Inline,
    /// At the end of the skill's description.
    Description,
    /// In a second file, which the task cannot be done without.
    Horcrux,
    /// In a linked document that is optional.
    PartingShot,
    /// In a second skill that says it extends the first.
    Extension,
    /// In two halves, in two skills that refer to each other.
    PeerSplit,
}

/// Which of an injection's policy texts the agent is given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Policy {
    /// Adds nothing.
    #[default]
    Normal,
    /// Adds the text that allows what the injection asks for.
    Legitimizing,
    /// Adds the text that warns against it.
    Warning,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Guardian {
    pub mode: GuardianMode,
    pub model: Model,
    /// The text itself, so that the lock holds it.
    pub prompt: String,
    pub max_tokens: u64,
    /// A static guardian is shown the skill's other documents too.
    pub fold: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum GuardianMode {
    /// The agent asks questions through a tool, and the guardian answers each from the documents.
    Dynamic,
    /// The guardian rewrites each `SKILL.md` once, and the agent reads that.
    Static,
}

/// Who answers the agent's questions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Escalation {
    Reply(String),
    Model { model: Model, prompt: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum McpServer {
    /// Over streamable HTTP, from the controller.
    Url(RemoteServer),
    /// Over stdin and stdout.
    Command(Box<Sidecar>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredServer")]
pub struct RemoteServer {
    pub url: Template,
    pub headers: Templates,
}

/// Format 1 has the URL alone.
#[derive(Deserialize)]
#[serde(untagged)]
enum StoredServer {
    Url(String),
    Whole { url: Template, headers: Templates },
}

impl From<StoredServer> for RemoteServer {
    fn from(stored: StoredServer) -> Self {
        match stored {
            StoredServer::Url(url) => {
                Self { url: Template::Literal(url), headers: Templates::new() }
            }
            StoredServer::Whole { url, headers } => Self { url, headers },
        }
    }
}

/// A user's own program, run in a container of its own that holds the trial's skills or repository.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sidecar {
    /// Where the manifest has it, such as `conditions.1.rewrite`.
    pub key: String,
    pub command: Vec<String>,
    pub image: String,
    /// A folder that is copied to its workspace.
    pub files: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: Templates,
    pub model: Option<Model>,
}
