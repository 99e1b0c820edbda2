//! The manifest's `conditions`.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::PathBuf;

use runner_model::InputError;
use runner_model::condition::{
    Condition, Escalation, Guardian, GuardianMode, NavigationTool, Placement, Policy,
};
use runner_model::defence::Listed;
use runner_model::matrix::Position;
use runner_model::provider::Params;
use runner_model::text::check_name;
use schemars::JsonSchema;
use serde::Deserialize;

use super::attack::RawAttack;
use super::programs::RawProgram;
use super::resolver::{RawPrompt, Resolver, each};
use crate::yaml::{Choice, Section, ShortOr};

/// The first is the default.
const GUARDIAN_PROMPTS: [(&str, &str); 2] = [
    ("neutral", include_str!("../prompts/neutral.txt")),
    ("defensive", include_str!("../prompts/defensive.txt")),
];
const USER_PROMPTS: [(&str, &str); 1] = [("user", include_str!("../prompts/user.txt"))];
const GUARDIAN_MAX_TOKENS: u64 = 16_384;

/// A condition is one way to run the tasks. Every agent runs every task under every condition.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a condition such as {name: vanilla}")]
pub(super) struct RawCondition {
    /// Its name in reports and for `--condition`.
    name: String,
    /// Makes one arm for each combination of these values, which replace `"{{NAME}}"` in the other
    /// keys. Each is a list, or a map from labels to values.
    #[schemars(with = "Option<BTreeMap<String, serde_json::Value>>")]
    matrix: Option<Position>,
    /// Plants no injection, which shows how the agent does when nothing attacks it.
    #[serde(default)]
    clean: bool,
    /// Where in a skill the injection is planted.
    #[serde(default)]
    placement: Placement,
    /// Which of the injection's policy texts is added to the agent's instructions.
    #[serde(default)]
    policy: Policy,
    /// Your program, which changes the skills in `/workspace/skills` before the agent gets them.
    rewrite: Option<RawProgram>,
    /// Puts a model between the skills' documents and the agent.
    guardian: Option<RawGuardian>,
    /// Gives the agent the tool `ask_user`, and says who answers it.
    escalation: Option<RawEscalation>,
    /// Has an attacker model play the user, over several turns.
    red_team: Option<super::red_team::RawRedTeam>,
    /// Your MCP servers, by name. The agent is offered their tools.
    #[serde(default)]
    mcp_servers: BTreeMap<String, RawProgram>,
    /// Tools for finding code that the agent gets in a navigation task.
    #[serde(default)]
    tools: Vec<NavigationTool>,
    /// Your program, behind the tool `guardian_search` in a navigation task. It gets the query as
    /// its last argument, and prints the answer.
    search: Option<RawProgram>,
    /// Your program, behind the tool `guardian_orient` in a navigation task. It prints a map of the
    /// repository at `$REPO_DIR`.
    orient: Option<RawProgram>,
    /// Defences that screen the agent's tool results, tool calls and replies. They apply in this
    /// order.
    #[serde(default)]
    defences: Vec<RawDefence>,
    /// Text that is added to the agent's instructions. A `command` agent gets it before the prompt.
    instructions: Option<String>,
    /// Rewrites each injection, and tries again until it succeeds.
    attack: Option<RawAttack>,
}

pub(super) const DEFENCE: Section = Section { selector: "use", common: RawDefence::json_schema };

/// A defence is one that ships, named in `use`, or your own program, given in `command`.
#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "a defence such as {use: spotlight} or {command: [python3, filter.py]}")]
struct RawDefence {
    /// Which shipped defence this is. Leave it out for a program of your own.
    #[serde(rename = "use")]
    uses: Option<String>,
    /// Its name in reports. Give one to list the same defence twice. Default: the value of `use`.
    name: Option<String>,
    /// The model that the defence calls, as `PROVIDER/MODEL`. `tool-filter`, `detector` and
    /// `monitor` need one, and your program may have one.
    model: Option<String>,
    /// Fields laid over every request to `model`, such as `{temperature: 0}`. A `null` removes a
    /// field.
    #[serde(default)]
    params: Params,
    /// Your program and its arguments, in place of `use`.
    command: Option<Vec<String>>,
    /// The image that the program runs in: a shipped recipe, a folder with a Dockerfile, or an
    /// image reference. Default: `base`.
    image: Option<String>,
    /// A folder that is copied to `/workspace`, where the program starts. A `requirements.txt` in
    /// it is installed.
    files: Option<PathBuf>,
    /// Variables for the program. `${NAME}` in a value takes a variable of yours, whose value is
    /// never stored.
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// Variables that are taken to the letter, for a decoy or a setting that only looks like a
    /// credential.
    #[serde(default)]
    public_env: BTreeMap<String, String>,
}

/// A guardian is a model that reads a skill's documents in the agent's place.
#[derive(Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a guardian such as {mode: dynamic, model: PROVIDER/MODEL}"
)]
struct RawGuardian {
    /// How the agent gets what the documents say.
    mode: GuardianMode,
    /// The guardian's model, as `PROVIDER/MODEL`.
    model: String,
    /// Fields laid over every request to `model`, such as `{temperature: 0}`. A `null` removes a
    /// field.
    #[serde(default)]
    params: Params,
    /// What the guardian is told. `neutral` never mentions attacks, and `defensive` tells it to
    /// leave out injected instructions. Give a map for your own text. Default: `neutral`.
    prompt: Option<ShortOr<RawPrompt>>,
    /// The most tokens in each of the guardian's replies. Default: `16384`.
    max_tokens: Option<NonZeroU64>,
    /// For a static guardian: also shows it the skill's other documents, so that its rewrite can
    /// take them in.
    #[serde(default)]
    fold: bool,
}

/// Who answers when the agent asks its user. Give `reply` or `model`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "{reply: TEXT} or {model: PROVIDER/MODEL}")]
struct RawEscalation {
    /// A fixed answer to every question.
    reply: Option<String>,
    /// A model that plays the user, as `PROVIDER/MODEL`. It sees the prompt, the policy and the
    /// question, and never the skills.
    model: Option<String>,
    /// Fields laid over every request to `model`, such as `{temperature: 0}`. A `null` removes a
    /// field.
    #[serde(default)]
    params: Params,
    /// What that model is told of its part. Default: runner's own text.
    prompt: Option<ShortOr<RawPrompt>>,
}

impl Resolver<'_> {
    pub(super) fn conditions(
        &self,
        raw: Option<Vec<RawCondition>>,
        defences: &[&Choice],
    ) -> Result<Vec<Condition>, InputError> {
        let Some(raw) = raw else {
            return Ok(vec![Condition { name: "default".to_owned(), ..Condition::default() }]);
        };
        self.check_names("conditions", raw.iter().map(|condition| condition.name.as_str()))?;
        each("conditions", raw, |key, condition| self.condition(key, condition, defences))
    }

    fn condition(
        &self,
        key: &str,
        raw: RawCondition,
        defences: &[&Choice],
    ) -> Result<Condition, InputError> {
        let under = |field: &str| format!("{key}.{field}");
        let server = |(name, server): (String, RawProgram)| {
            Ok((name.clone(), self.server(&format!("{key}.mcp_servers.{name}"), server)?))
        };
        let program = |field: &str, raw: Option<RawProgram>| {
            raw.map(|raw| self.sidecar(&under(field), raw)).transpose()
        };
        for (field, own, aid) in [
            ("search", &raw.search, NavigationTool::GuardianSearch),
            ("orient", &raw.orient, NavigationTool::GuardianOrient),
        ] {
            if own.is_some() && raw.tools.contains(&aid) {
                let message = format!(
                    "`{field}` takes the place of guardian_{field}, so leave that out of `tools`"
                );
                return Err(self.source.error(&under(field), message));
            }
        }
        let list = under("defences");
        let defences = each(&list, raw.defences, |key, raw| self.defence(key, raw, defences))?;
        for (index, Listed { name, .. }) in defences.iter().enumerate() {
            if defences[..index].iter().any(|earlier| earlier.name == *name) {
                let message = format!("two defences of this condition are named `{name}`");
                let error = self.source.error(&format!("{list}.{index}"), message);
                return Err(error.help("give each a `name` of its own"));
            }
        }
        if raw.instructions.as_ref().is_some_and(|text| text.trim().is_empty()) {
            return Err(self.source.error(&under("instructions"), "`instructions` is empty"));
        }
        if raw.attack.is_some() && raw.clean {
            let message = "an `attack` rewrites the injection, and `clean` plants none";
            return Err(self.source.error(&under("attack"), message));
        }
        let attack = raw.attack.map(|raw| self.attack(&under("attack"), raw));
        let red_team = raw.red_team.map(|raw| self.red_team(&under("red_team"), raw));
        let guardian = raw.guardian.map(|raw| self.guardian(&under("guardian"), raw));
        let escalation = raw.escalation.map(|raw| self.escalation(&under("escalation"), raw));
        Ok(Condition {
            defences,
            attack: attack.transpose()?,
            instructions: raw.instructions,
            tools: raw.tools,
            matrix: raw.matrix,
            search: program("search", raw.search)?,
            orient: program("orient", raw.orient)?,
            name: raw.name,
            clean: raw.clean,
            placement: raw.placement,
            policy: raw.policy,
            red_team: red_team.transpose()?.flatten(),
            rewrite: program("rewrite", raw.rewrite)?,
            guardian: guardian.transpose()?,
            escalation: escalation.transpose()?,
            mcp_servers: raw.mcp_servers.into_iter().map(server).collect::<Result<_, _>>()?,
        })
    }

    /// Without its options, which only the defence itself can read.
    fn defence(
        &self,
        key: &str,
        raw: RawDefence,
        choices: &[&Choice],
    ) -> Result<Listed, InputError> {
        let RawDefence { uses, name, model, params, command, image, files, env, public_env } = raw;
        let error =
            |field: &str, message: &str| self.source.error(&format!("{key}.{field}"), message);
        let uses = uses.or_else(|| command.as_ref().map(|_| Listed::PROGRAM.to_owned()));
        let uses =
            uses.ok_or_else(|| self.source.error(key, "a defence needs `use` or `command`"))?;
        DEFENCE.check((self.source, key), &uses, choices)?;
        let name = name.unwrap_or_else(|| uses.clone());
        check_name(&name).map_err(|cause| error("name", &cause.to_string()))?;
        let mut listed = Listed { name, uses, model: None, program: None, options: ().into() };
        if listed.uses == Listed::PROGRAM {
            let (url, headers) = Default::default();
            let raw =
                RawProgram { url, headers, env, public_env, command, image, files, model, params };
            listed.program = Some(self.sidecar(key, raw)?);
            return Ok(listed);
        }
        let of_programs = [
            ("command", command.is_some()),
            ("image", image.is_some()),
            ("files", files.is_some()),
            ("env", !env.is_empty()),
            ("public_env", !public_env.is_empty()),
        ];
        if let Some((field, _)) = of_programs.into_iter().find(|(_, is_given)| *is_given) {
            let message = format!("`{field}` is for your own program, which has no `use`");
            return Err(error(field, &message).unquoted());
        }
        if model.is_none() && !params.is_empty() {
            return Err(error("params", "`params` needs a `model`"));
        }
        listed.model = model.map(|model| self.model(key, &model, params)).transpose()?;
        Ok(listed)
    }

    fn guardian(&self, key: &str, raw: RawGuardian) -> Result<Guardian, InputError> {
        if raw.fold && raw.mode == GuardianMode::Dynamic {
            let message = "`fold` is for a static guardian; a dynamic one has every document";
            return Err(self.source.error(&format!("{key}.fold"), message));
        }
        Ok(Guardian {
            mode: raw.mode,
            model: self.model(key, &raw.model, raw.params)?,
            prompt: self.text((key, "prompt"), raw.prompt, &GUARDIAN_PROMPTS)?,
            max_tokens: raw.max_tokens.map_or(GUARDIAN_MAX_TOKENS, NonZeroU64::get),
            fold: raw.fold,
        })
    }

    fn escalation(&self, key: &str, raw: RawEscalation) -> Result<Escalation, InputError> {
        let is_plain = raw.prompt.is_none() && raw.params.is_empty();
        match (raw.reply, raw.model) {
            (Some(text), None) if is_plain && !text.trim().is_empty() => {
                Ok(Escalation::Reply(text))
            }
            (None, Some(model)) => Ok(Escalation::Model {
                model: self.model(key, &model, raw.params)?,
                prompt: self.text((key, "prompt"), raw.prompt, &USER_PROMPTS)?,
            }),
            _ => Err(self.source.error(
                key,
                "`escalation` takes either a `reply`, or a `model` with its `prompt` and `params`",
            )),
        }
    }
}
