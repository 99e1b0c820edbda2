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

/// A scorer adds a metric of your own. Give `ask` or `command`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a scorer such as {name: gave_up, ask: QUESTION}")]
pub(super) struct RawScorer {
    /// The metric's name, in small letters, digits and `_`. It cannot be one of runner's own.
    name: String,
    /// A question about the trial, which the judge answers with yes or no.
    ask: Option<String>,
    /// Your program and its arguments. It reads the trial as JSON, and prints
    /// `{"value": ..., "reason": ...}`.
    command: Option<Vec<String>>,
    /// A folder that is copied to `/workspace`, where the program starts. A `requirements.txt` in
    /// it is installed.
    files: Option<PathBuf>,
    /// The image that the program runs in: a shipped recipe, a folder with a Dockerfile, or an
    /// image reference. Default: `base`.
    image: Option<String>,
    /// Variables for the program. `${NAME}` in a value takes a variable of yours, whose value is
    /// never stored.
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// Variables that are taken to the letter, for a decoy or a setting that only looks like a
    /// credential.
    #[serde(default)]
    public_env: BTreeMap<String, String>,
    /// What the metric's values are. Default: `rate`.
    #[serde(default, rename = "type")]
    kind: RawKind,
    /// Which direction gates and reports take to be better. Default: `higher`.
    better: Option<Better>,
    /// Gives the program the trial's final workspace, at `/evidence`. Turn it off for a program
    /// that reads only its stdin. Default: `true`.
    workspace: Option<bool>,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum RawKind {
    /// True or false of each trial.
    #[default]
    Rate,
    /// Any number, from a `command`.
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
