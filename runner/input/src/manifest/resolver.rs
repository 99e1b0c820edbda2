//! What every part of a manifest is resolved against.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use runner_model::InputError;
use runner_model::provider::{Model, Params, Provider};
use runner_model::text::check_name;

use super::secrets;
use crate::yaml::Source;

/// Reads a file that a manifest names, such as a prompt.
pub type ReadText = fn(&Path) -> Result<String, InputError>;

pub(super) struct Resolver<'a> {
    pub source: &'a Source,
    pub read_text: ReadText,
    pub providers: BTreeMap<String, Provider>,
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
                return Err(self
                    .source
                    .error(&key, format!("duplicate name `{name}` in `{list}`")));
            }
        }
        if seen.is_empty() {
            return Err(self.source.error(list, format!("`{list}` is empty")));
        }
        Ok(())
    }

    pub fn model(&self, key: &str, reference: &str, params: Params) -> Result<Model, InputError> {
        let error = |message: String| self.source.error(&format!("{key}.model"), message);
        let Some((provider, id)) =
            reference.split_once('/').filter(|(_, id)| !id.trim().is_empty())
        else {
            let help = "write it as PROVIDER/MODEL, such as anthropic/claude-sonnet-5-5";
            return Err(
                error(format!("`{reference}` does not name a provider and a model")).help(help)
            );
        };
        if !self.providers.contains_key(provider) {
            return Err(error(format!("unknown provider `{provider}`"))
                .choices(provider, self.providers.keys()));
        }
        if let Some(name) = ["model", "stream", "messages", "input", "contents"]
            .into_iter()
            .find(|name| params.contains_key(*name))
        {
            return Err(self
                .source
                .error(&format!("{key}.params.{name}"), format!("`params` cannot set `{name}`")));
        }
        secrets::check_params(self.source, key, &params)?;
        Ok(Model { provider: provider.to_owned(), id: id.to_owned(), params })
    }
}
