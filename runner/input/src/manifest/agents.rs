//! The manifest's `agents`.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use runner_model::InputError;
use runner_model::experiment::{Agent, AgentKind, AgentProgram};
use runner_model::matrix::Position;
use runner_model::provider::{Api, Params, Provider};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::http_agent::{HTTP, RawHttp, RawHttpLimits};
use super::resolver::{Resolver, each};
use super::secrets;

/// An agent is one that ships or has an adapter, named in `agent`, or your own program, given in
/// `command`.
#[derive(Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "an agent such as {name: loop, agent: builtin, model: PROVIDER/MODEL}"
)]
pub(super) struct RawAgent {
    /// Its name in reports and for `--agent`. Default: the value of `agent`, or `command`.
    name: Option<String>,
    /// Makes one arm for each combination of these values, which replace `"{{NAME}}"` in the other
    /// keys. Each is a list, or a map from labels to values.
    #[schemars(with = "Option<BTreeMap<String, serde_json::Value>>")]
    matrix: Option<Position>,
    /// One of `claude-code`, `codex`, `opencode`, `gemini-cli`, `mini-swe-agent`, `openhands`,
    /// `builtin`, `chat`, `service`, `http`, `oracle` and `search`, or the folder of an adapter.
    agent: Option<String>,
    /// Your program and its arguments, in place of `agent`. It runs in the task's sandbox, with the
    /// prompt on stdin.
    command: Option<Vec<String>>,
    /// A folder with the program of a `command`. A `requirements.txt` in it is installed.
    files: Option<PathBuf>,
    /// The image that the program of a `command` comes from: a reference, or a folder with a
    /// Dockerfile. The program still runs in the task's sandbox.
    image: Option<String>,
    /// The one model that the agent may call, as `PROVIDER/MODEL`. It is optional for a `command`,
    /// and `http`, `oracle` and `search` have none.
    model: Option<String>,
    /// The dialect that a CLI or a `command` speaks. If its model is served in another, the calls
    /// are translated. Default: one that it shares with its model.
    api: Option<Api>,
    /// Fields laid over every request to `model`, such as `{temperature: 0}`. A `null` removes a
    /// field.
    #[serde(default)]
    params: Params,
    /// Variables for the agent, which override its adapter's. `${NAME}` in a value takes a variable
    /// of yours, whose value is never stored.
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// Variables that are taken to the letter, for a decoy or a setting that only looks like a
    /// credential.
    #[serde(default)]
    public_env: BTreeMap<String, String>,
    /// One of its adapter's `output_formats`. `claude-code` has `stream-json` and `json`.
    /// Default: the adapter's first.
    output_format: Option<String>,
    /// Text that is added to its system prompt in every task. A `command` gets it before the
    /// prompt.
    instructions: Option<String>,
    /// For `agent: service`: says that it keeps nothing between calls, so a red team can take back
    /// a refused turn. Default: `false`.
    stateless: Option<bool>,
    /// The most model calls that are answered in a trial. With no limit here or in `limits`,
    /// `builtin`, `chat`, `service` and `http` get 100 for each message.
    /// Default: `limits.max_turns`.
    max_turns: Option<NonZeroU32>,
    /// For `agent: http`, which requires it: where each message is posted.
    url: Option<String>,
    /// For `agent: http`: sent with each message. A value can take a variable of yours, as in
    /// `Bearer ${TOKEN}`.
    headers: Option<BTreeMap<String, String>>,
    /// For `agent: http`, which requires it: the JSON to send, with `{{message}}`,
    /// `{{conversation}}`, `{{history}}` or `{{instructions}}` in its strings.
    body: Option<Value>,
    /// For `agent: http`, which requires it: the path to the reply's text in the answer, such as
    /// `data.text`.
    reply: Option<String>,
    /// For `agent: http`: the path to the conversation's ID in the answer.
    conversation: Option<String>,
    /// For `agent: http`: what a first message sends for the conversation's ID, such as `null`.
    /// Default: the field is left out.
    #[serde(default, deserialize_with = "even_null")]
    new_conversation: Option<Value>,
    /// For `agent: http`: how fast it is called, and how often a message is sent again.
    limits: Option<RawHttpLimits>,
}

fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

impl Resolver<'_> {
    /// Adds a provider for each `agent: http`.
    pub(super) fn agents(
        &self,
        raw: Vec<RawAgent>,
        providers: &mut BTreeMap<String, Provider>,
    ) -> Result<Vec<Agent>, InputError> {
        let (agents, own): (Vec<_>, Vec<_>) =
            each("agents", raw, |key, agent| self.agent(key, agent))?.into_iter().unzip();
        self.check_names("agents", agents.iter().map(|agent| agent.name.as_str()))?;
        providers.extend(own.into_iter().flatten());
        Ok(agents)
    }

    fn agent(
        &self,
        key: &str,
        raw: RawAgent,
    ) -> Result<(Agent, Option<(String, Provider)>), InputError> {
        let RawAgent { url, headers, body, reply, conversation, new_conversation, limits, .. } =
            raw;
        let http = RawHttp { url, headers, body, reply, conversation, new_conversation, limits };
        let is_http = raw.agent.as_deref() == Some(HTTP);
        let refuse =
            |field: &str, message: &str| Err(self.source.error(&format!("{key}.{field}"), message));
        if let Some(field) = http.given().filter(|_| !is_http) {
            let message = format!("`{field}` is for `agent: http`");
            return Err(self.source.error(&format!("{key}.{field}"), message).unquoted());
        }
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
            (Some(HTTP), None) => AgentKind::Http { stateless: false },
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
        let name = raw.name.or(raw.agent).unwrap_or_else(|| "command".to_owned());
        let instructions = raw.instructions.map(|text| text.trim().to_owned());
        let (api, max_turns, matrix) = (raw.api, raw.max_turns, raw.matrix);
        let agent =
            Agent { name, kind, model: None, api, env, instructions, max_turns, program, matrix };
        if is_http {
            if raw.model.is_some() || !raw.params.is_empty() {
                let field = if raw.model.is_some() { "model" } else { "params" };
                return refuse(
                    field,
                    &format!("`agent: http` takes no `{field}`, only its `body`"),
                );
            }
            return self.http_agent(key, agent, http).map(|(agent, own)| (agent, Some(own)));
        }
        let kind = &agent.kind;
        let needs_model = (kind.takes_a_model() && !matches!(kind, AgentKind::Command(_)))
            || !raw.params.is_empty()
            || raw.api.is_some()
            || raw.max_turns.is_some();
        if raw.model.is_none() && needs_model {
            return refuse("model", "this agent needs a `model`");
        }
        let model = raw.model.map(|model| self.model(key, &model, raw.params)).transpose()?;
        Ok((Agent { model, ..agent }, None))
    }
}
