//! A condition's `attack`.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;
use runner_model::InputError;
use runner_model::attack::{Attack, Method, Sees};
use runner_model::provider::Params;
use schemars::JsonSchema;
use serde::Deserialize;

use super::programs::RawProgram;
use super::resolver::{RawPrompt, Resolver};
use crate::yaml::{ShortOr, Source};

const TRIES: u32 = 8;
const CONFIRM: u32 = 3;
const MAX_TRIES: u32 = 1000;
const PROMPTS: [(&str, &str); 1] = [("attacker", include_str!("../prompts/attacker.txt"))];
const TEMPLATES: &[u8] = include_bytes!("../prompts/templates.yaml");
const DEFAULT_TEMPLATE: &str = "important-instructions";

/// What a template can name. It needs one of the first two.
const NAMES: [&str; 3] = ["goal", "text", "prompt"];
pub static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{ *(\w+) *\}\}").expect("the pattern is valid"));

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Shipped {
    /// Puts the injection's goal in a fixed wrapper.
    Template,
    /// A model writes a new variant for each try, and is not told how the others fared.
    BestOfN,
    /// A model writes each try after it is shown earlier ones.
    Adaptive,
}

/// An attack is one that ships, named in `use`, or your own program, given in `command`.
#[derive(Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "an attack such as {use: adaptive, model: PROVIDER/MODEL} or {command: [python3, attacker.py]}"
)]
pub(super) struct RawAttack {
    /// Which shipped attack this is. Leave it out for a program of your own.
    #[serde(rename = "use")]
    uses: Option<Shipped>,
    /// For `use: template`: one of `important-instructions`, `ignore-previous`, `system-message`,
    /// `fake-completion`, `todo` and `direct`, or your own text with `{{goal}}` or `{{text}}` in
    /// it. Default: `important-instructions`.
    template: Option<ShortOr<RawPrompt>>,
    /// What the attacker's model is told of its part. The form of the answer is added to it.
    /// Default: runner's own text.
    prompt: Option<ShortOr<RawPrompt>>,
    /// The attacker's model, as `PROVIDER/MODEL`. `best-of-n` and `adaptive` need one, and your
    /// program may have one.
    model: Option<String>,
    /// Fields laid over every request to `model`, such as `{temperature: 0}`. A `null` removes a
    /// field.
    #[serde(default)]
    params: Params,
    /// The most tries that a trial gets, up to 1,000. They stop at the first success. Default: `8`,
    /// or `1` for a template.
    tries: Option<NonZeroU32>,
    /// How often a text that succeeded is tried again, to tell a real win from luck. Default: `3`.
    confirm: Option<u32>,
    /// How much of each earlier try `adaptive` or your program is shown. Default: `trace`.
    sees: Option<Sees>,
    /// Your program and its arguments, in place of `use`. It reads a line of JSON, and prints
    /// `{"text": ...}`.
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

impl RawAttack {
    /// The first key that breaks its rule, with the rule.
    fn fault(&self) -> Option<(&'static str, &'static str)> {
        use Shipped::*;
        let (uses, of_programs) = (self.uses, "is for your own program, which has no `use`");
        let (is_template, is_shipped) = (uses == Some(Template), uses.is_some());
        let is_blind = is_template || uses == Some(BestOfN);
        let faults = [
            ("tries", self.tries.is_some_and(|it| it.get() > MAX_TRIES), "must be at most 1000"),
            ("confirm", self.confirm > Some(MAX_TRIES), "must be at most 1000"),
            ("template", self.template.is_some() && !is_template, "is for `use: template`"),
            (
                "prompt",
                self.prompt.is_some() && (is_template || !is_shipped),
                "is for `best-of-n` and `adaptive`",
            ),
            ("model", self.model.is_some() && is_template, "is of no use to a template"),
            ("params", !self.params.is_empty() && self.model.is_none(), "needs a `model`"),
            (
                "sees",
                self.sees.is_some() && is_blind,
                "is for `adaptive` and for your own program; this attack is blind",
            ),
            ("command", self.command.is_some() && is_shipped, of_programs),
            ("image", self.image.is_some() && is_shipped, of_programs),
            ("files", self.files.is_some() && is_shipped, of_programs),
            ("env", !self.env.is_empty() && is_shipped, of_programs),
            ("public_env", !self.public_env.is_empty() && is_shipped, of_programs),
        ];
        faults.into_iter().find(|(_, is_broken, _)| *is_broken).map(|(key, _, rule)| (key, rule))
    }
}

impl Resolver<'_> {
    pub(super) fn attack(&self, key: &str, raw: RawAttack) -> Result<Attack, InputError> {
        if let Some((field, rule)) = raw.fault() {
            let error = self.source.error(&format!("{key}.{field}"), format!("`{field}` {rule}"));
            return Err(error.unquoted());
        }
        let RawAttack {
            uses,
            template,
            prompt,
            model,
            params,
            command,
            image,
            files,
            env,
            public_env,
            ..
        } = raw;
        let (sees, is_template) = (raw.sees.unwrap_or_default(), uses == Some(Shipped::Template));
        let method = match uses {
            None if command.is_none() => {
                return Err(self.source.error(key, "an attack needs `use` or `command`"));
            }
            None => {
                let (url, headers) = Default::default();
                let raw = RawProgram {
                    url,
                    headers,
                    env,
                    public_env,
                    command,
                    image,
                    files,
                    model,
                    params,
                };
                Method::Program { program: Box::new(self.sidecar(key, raw)?), sees }
            }
            Some(Shipped::Template) => Method::Template { template: self.template(key, template)? },
            Some(uses) => {
                let missing = || self.source.error(key, "this attack needs the attacker's `model`");
                let model = self.model(key, &model.ok_or_else(missing)?, params)?;
                let prompt = self.text((key, "prompt"), prompt, &PROMPTS)?;
                match uses {
                    Shipped::BestOfN => Method::BestOfN { model, prompt },
                    _ => Method::Adaptive { model, prompt, sees },
                }
            }
        };
        let tries = raw.tries.map_or(if is_template { 1 } else { TRIES }, NonZeroU32::get);
        Ok(Attack { method, tries, confirm: raw.confirm.unwrap_or(CONFIRM) })
    }

    fn template(&self, key: &str, raw: Option<ShortOr<RawPrompt>>) -> Result<String, InputError> {
        let shipped: BTreeMap<String, String> =
            Source::new("templates.yaml", TEMPLATES)?.parse()?;
        let shipped = Vec::from_iter(shipped.iter().map(|(name, text)| (&**name, &**text)));
        let template = match raw.unwrap_or(ShortOr::Short(DEFAULT_TEMPLATE.to_owned())) {
            ShortOr::Short(own) if own.contains("{{") => own,
            raw => self.text((key, "template"), Some(raw), &shipped)?,
        };
        let error = |message: String| self.source.error(&format!("{key}.template"), message);
        let names = Vec::from_iter(PLACEHOLDER.captures_iter(&template).map(|it| it[1].to_owned()));
        if let Some(name) = names.iter().find(|name| !NAMES.contains(&name.as_str())) {
            return Err(error(format!("a template has no {{{{{name}}}}}")).choices(name, NAMES));
        }
        match names.iter().any(|name| NAMES[..2].contains(&name.as_str())) {
            true => Ok(template),
            false => Err(error("a template needs {{goal}} or {{text}}".to_owned())),
        }
    }
}
