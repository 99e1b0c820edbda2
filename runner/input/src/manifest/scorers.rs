//! The manifest's `scorers`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use runner_model::InputError;
use runner_model::outcome::{Better, Definition, Kind, Origin};
use runner_model::scorer::{Method, OwnScorer};
use schemars::JsonSchema;
use serde::Deserialize;

use super::programs::RawProgram;
use super::resolver::{Resolver, each};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a scorer such as {name: gave_up, ask: QUESTION}")]
pub(super) struct RawScorer {
    name: String,
    /// A question for the judge, to be answered with yes or no.
    ask: Option<String>,
    command: Option<Vec<String>>,
    files: Option<PathBuf>,
    image: Option<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(default)]
    public_env: BTreeMap<String, String>,
    #[serde(default, rename = "type")]
    kind: RawKind,
    better: Option<Better>,
    /// `false` for a program that reads only its stdin. It then has no `/evidence`.
    workspace: Option<bool>,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum RawKind {
    #[default]
    Rate,
    Number,
}

impl Resolver<'_> {
    pub(super) fn scorers(&self, raw: Vec<RawScorer>) -> Result<Vec<OwnScorer>, InputError> {
        let scorers = each("scorers", raw, |key, raw| self.scorer(key, raw))?;
        if !scorers.is_empty() {
            self.check_names("scorers", scorers.iter().map(|it| it.definition.name.as_str()))?;
        }
        Ok(scorers)
    }

    fn scorer(&self, key: &str, raw: RawScorer) -> Result<OwnScorer, InputError> {
        let RawScorer {
            name,
            ask,
            command,
            files,
            image,
            env,
            public_env,
            kind,
            better,
            workspace,
        } = raw;
        let at = |field: &str| format!("{key}.{field}");
        let has_program =
            command.is_some() || files.is_some() || image.is_some() || workspace.is_some();
        let method = match ask.as_deref().map(str::trim) {
            Some(_) if has_program || !env.is_empty() || !public_env.is_empty() => {
                let message = "a scorer has `ask` or a program, and not both";
                return Err(self.source.error(&at("ask"), message).unquoted());
            }
            Some(_) if kind == RawKind::Number => {
                let message = "the judge answers yes or no; a number takes a `command`";
                return Err(self.source.error(&at("type"), message));
            }
            Some("") | None if command.is_none() => {
                return Err(self.source.error(key, "a scorer needs `ask` or `command`"));
            }
            Some(question) => Method::Ask(question.to_owned()),
            None => {
                let (url, headers, model, params) = Default::default();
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
                Method::Program(Box::new(self.sidecar(key, raw)?))
            }
        };
        let kind = if kind == RawKind::Rate { Kind::Rate } else { Kind::Number };
        let definition =
            Definition::new(&name, kind, better.unwrap_or(Better::Higher), Origin::Scorer)
                .map_err(|error| self.source.locate(&at("name"), error))?;
        let needs_workspace = workspace.unwrap_or(has_program);
        Ok(OwnScorer { definition, method, needs_workspace })
    }
}
