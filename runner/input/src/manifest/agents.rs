//! The manifest's `agents`.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use runner_model::InputError;
use runner_model::experiment::{Agent, AgentKind, AgentProgram};
use runner_model::provider::{Api, Params};
use schemars::JsonSchema;
use serde::Deserialize;

use super::resolver::{Resolver, each};
use super::secrets;

#[derive(Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "an agent such as {name: loop, agent: builtin, model: PROVIDER/MODEL}"
)]
pub(super) struct RawAgent {
    name: Option<String>,
    agent: Option<String>,
    command: Option<Vec<String>>,
    /// A folder with the command's program, and its requirements.txt.
    files: Option<PathBuf>,
    /// The image that the command's program comes from. It still runs in the task's.
    image: Option<String>,
    model: Option<String>,
    api: Option<Api>,
    #[serde(default)]
    params: Params,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(default)]
    public_env: BTreeMap<String, String>,
    output_format: Option<String>,
    instructions: Option<String>,
    stateless: Option<bool>,
    max_turns: Option<NonZeroU32>,
}

impl Resolver<'_> {
    pub(super) fn agents(&self, raw: Vec<RawAgent>) -> Result<Vec<Agent>, InputError> {
        let agents = each("agents", raw, |key, agent| self.agent(key, agent))?;
        self.check_names("agents", agents.iter().map(|agent| agent.name.as_str()))?;
        Ok(agents)
    }

    fn agent(&self, key: &str, raw: RawAgent) -> Result<Agent, InputError> {
        let refuse =
            |field: &str, message: &str| Err(self.source.error(&format!("{key}.{field}"), message));
        secrets::check_command(self.source, key, raw.command.as_deref().unwrap_or_default())?;
        let env = secrets::env(self.source, key, raw.env, raw.public_env)?;
        let mut kind = match (raw.agent.as_deref(), raw.command) {
            (None | Some("command"), Some(command)) if command.is_empty() => {
                return refuse("command", "`command` is empty");
            }
            (None | Some("command"), Some(command)) => AgentKind::Command(command),
            (Some(_), Some(_)) => return refuse("command", "give `agent` or `command`, not both"),
            (None | Some("command"), None) => {
                return refuse("agent", "an agent needs `agent` (such as builtin) or `command`");
            }
            (Some(name), None) => AgentKind::named(name, raw.output_format.clone()),
        };
        let program = (raw.files.is_some() || raw.image.is_some())
            .then_some(AgentProgram { files: raw.files, image: raw.image });
        if let Some(program) = program.as_ref().filter(|_| !matches!(kind, AgentKind::Command(_))) {
            let field = if program.files.is_some() { "files" } else { "image" };
            return refuse(field, &format!("`{field}` is for an agent that has a `command`"));
        }
        if raw.output_format.is_some() && !matches!(kind, AgentKind::Cli { .. }) {
            return refuse(
                "output_format",
                "`output_format` is for agent CLIs, such as claude-code",
            );
        }
        if raw.api.is_some() && !matches!(kind, AgentKind::Cli { .. } | AgentKind::Command(_)) {
            return refuse(
                "api",
                "`api` is for a command or a CLI; this agent speaks every dialect",
            );
        }
        match (&mut kind, raw.stateless) {
            (AgentKind::Service { .. }, _) if raw.instructions.is_some() => {
                return refuse(
                    "instructions",
                    "a service has its own system prompt, and is sent none",
                );
            }
            (AgentKind::Service { stateless }, given) => *stateless = given.unwrap_or(false),
            (_, Some(_)) => return refuse("stateless", "`stateless` is for `agent: service`"),
            (_, None) => {}
        }
        if !kind.has_sandbox() && !env.is_empty() {
            return refuse("env", "this agent has no sandbox to set `env` in");
        }
        if !kind.takes_a_model() && (raw.model.is_some() || raw.instructions.is_some()) {
            let message = "this agent calls no model, so it takes no `model` or `instructions`";
            return refuse("agent", message);
        }
        let needs_model = (kind.takes_a_model() && !matches!(kind, AgentKind::Command(_)))
            || !raw.params.is_empty()
            || raw.api.is_some()
            || raw.max_turns.is_some();
        if raw.model.is_none() && needs_model {
            return refuse("model", "this agent needs a `model`");
        }
        Ok(Agent {
            name: raw.name.or(raw.agent).unwrap_or_else(|| "command".to_owned()),
            kind,
            model: raw.model.map(|model| self.model(key, &model, raw.params)).transpose()?,
            api: raw.api,
            env,
            instructions: raw.instructions.map(|text| text.trim().to_owned()),
            max_turns: raw.max_turns,
            program,
        })
    }
}
