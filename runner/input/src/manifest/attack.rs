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
    Template,
    BestOfN,
    Adaptive,
}

#[derive(Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "an attack such as {use: adaptive, model: PROVIDER/MODEL} or {command: [python3, attacker.py]}"
)]
pub(super) struct RawAttack {
    #[serde(rename = "use")]
    uses: Option<Shipped>,
    template: Option<ShortOr<RawPrompt>>,
    prompt: Option<ShortOr<RawPrompt>>,
    model: Option<String>,
    #[serde(default)]
    params: Params,
    tries: Option<NonZeroU32>,
    confirm: Option<u32>,
    sees: Option<Sees>,
    command: Option<Vec<String>>,
    image: Option<String>,
    files: Option<PathBuf>,
    #[serde(default)]
    env: BTreeMap<String, String>,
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
