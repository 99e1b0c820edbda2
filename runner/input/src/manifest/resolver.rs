//! What every part of a manifest is resolved against.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use runner_model::InputError;
use runner_model::provider::{Model, Params, Provider};
use runner_model::text::{check_name, excerpt};
use schemars::JsonSchema;
use serde::Deserialize;

use super::secrets;
use crate::yaml::{ShortOr, Source};

/// Reads a file that a manifest names, such as a prompt.
pub type ReadText = fn(&Path) -> Result<String, InputError>;

pub(super) struct Resolver<'a> {
    pub source: &'a Source,
    pub read_text: ReadText,
    pub providers: BTreeMap<String, Provider>,
}

/// A text of your own. Give `text` or `file`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RawPrompt {
    /// The text itself.
    text: Option<String>,
    /// A file that holds the text, relative to the manifest.
    file: Option<PathBuf>,
}

/// Resolves each item of the list under `key`, which is told its own key.
pub(super) fn each<R, T>(
    key: &str,
    items: Vec<R>,
    resolve: impl Fn(&str, R) -> Result<T, InputError>,
) -> Result<Vec<T>, InputError> {
    (0..).zip(items).map(|(index, item)| resolve(&format!("{key}.{index}"), item)).collect()
}

impl Resolver<'_> {
    /// Names that differ only in letter case would share a folder on some file systems.
    pub fn check_names<'n>(
        &self,
        list: &str,
        names: impl Iterator<Item = &'n str>,
    ) -> Result<(), InputError> {
        let mut seen = BTreeSet::new();
        for (index, name) in names.enumerate() {
            let key = format!("{list}.{index}.name");
            check_name(name).map_err(|cause| self.source.error(&key, cause))?;
            if !seen.insert(name.to_lowercase()) {
                let message = format!("duplicate name `{name}` in `{list}`");
                return Err(self.source.error(&key, message));
            }
        }
        if seen.is_empty() {
            return Err(self.source.error(list, format!("`{list}` is empty")));
        }
        Ok(())
    }

    /// The prompt or the template at `field`. The first of `shipped` is the default.
    pub fn text(
        &self,
        (key, field): (&str, &str),
        raw: Option<ShortOr<RawPrompt>>,
        shipped: &[(&str, &str)],
    ) -> Result<String, InputError> {
        let error = |message: String| self.source.error(&format!("{key}.{field}"), message);
        let text = match raw {
            None => shipped[0].1.to_owned(),
            Some(ShortOr::Short(name)) => match shipped.iter().find(|(known, _)| *known == name) {
                Some((_, text)) => (*text).to_owned(),
                None => {
                    let names = Vec::from_iter(shipped.iter().map(|(name, _)| *name)).join(" or ");
                    let help =
                        format!("use {names}; or for your own, {{text: ...}} or {{file: PATH}}");
                    let message = format!("no {field} is named `{}`", excerpt(&name, 40));
                    return Err(error(message).help(help));
                }
            },
            Some(ShortOr::Full(RawPrompt { text: Some(text), file: None })) => text,
            Some(ShortOr::Full(RawPrompt { text: None, file: Some(file) })) => {
                (self.read_text)(&self.source.dir().join(file))
                    .map_err(|cause| error(cause.to_string()))?
            }
            Some(ShortOr::Full(_)) => {
                return Err(error(format!("a {field} has either `text` or `file`")));
            }
        };
        Some(text.trim().to_owned())
            .filter(|text| !text.is_empty())
            .ok_or_else(|| error(format!("the {field} is empty")))
    }

    pub fn model(&self, key: &str, reference: &str, params: Params) -> Result<Model, InputError> {
        let error = |message: String| self.source.error(&format!("{key}.model"), message);
        let Some((provider, id)) = Model::split(reference) else {
            let help = "write it as PROVIDER/MODEL, such as anthropic/claude-sonnet-5-5";
            let message = format!("`{reference}` does not name a provider and a model");
            return Err(error(message).help(help));
        };
        if !self.providers.contains_key(provider) {
            return Err(error(format!("unknown provider `{provider}`"))
                .choices(provider, self.providers.keys()));
        }
        let reserved = ["model", "stream", "messages", "input", "contents"];
        if let Some(name) = reserved.into_iter().find(|name| params.contains_key(*name)) {
            let message = format!("`params` cannot set `{name}`");
            return Err(self.source.error(&format!("{key}.params.{name}"), message));
        }
        secrets::check_params(self.source, key, &params)?;
        Ok(Model { provider: provider.to_owned(), id: id.to_owned(), params })
    }
}
