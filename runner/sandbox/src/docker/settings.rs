//! What the user has told the `docker` command: its variables and its `config.json`.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use runner_model::text::decode;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::Cause;

/// It has no `Debug`, since a proxy's URL may hold a password.
#[derive(Default)]
pub(super) struct Settings {
    pub variables: BTreeMap<String, String>,
    pub config: Config,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Config {
    pub current_context: Option<String>,
    /// By an engine's address, or `default`.
    pub proxies: Option<BTreeMap<String, BTreeMap<String, Option<String>>>>,
}

impl Settings {
    pub fn load() -> Self {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let mut settings = Self { variables: variables.collect(), ..Self::default() };
        match settings.dir().map_or(Ok(None), |dir| read_json(&dir.join("config.json"))) {
            Ok(config) => settings.config = config.unwrap_or_default(),
            // As `docker` does.
            Err(cause) => tracing::warn!("warning: {cause}; its context and proxies are not used"),
        }
        settings
    }

    /// An empty one counts as unset.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub fn dir(&self) -> Option<PathBuf> {
        let in_home = || Some(Path::new(self.variable("HOME")?).join(".docker"));
        self.variable("DOCKER_CONFIG").map(PathBuf::from).or_else(in_home)
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum ReadError {
    #[error("cannot read {}: {source}", path.display())]
    Unreadable { path: PathBuf, source: Cause },
    /// With no source, since the parser's own error may quote a password.
    #[error("cannot read {}: line {line}, column {column} is {what}", path.display())]
    Invalid { path: PathBuf, line: usize, column: usize, what: &'static str },
}

/// None for a file that is missing or empty.
pub(super) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, ReadError> {
    let unreadable = |source| ReadError::Unreadable { path: path.to_owned(), source };
    let text = match std::fs::read(path) {
        Ok(bytes) => decode(&bytes).map_err(|error| unreadable(error.into()))?,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(unreadable(error.into())),
    };
    serde_json::Deserializer::from_str(&text).into_iter().next().transpose().map_err(|error| {
        let what = if error.is_data() { "not what Docker expects" } else { "not JSON" };
        ReadError::Invalid { path: path.into(), line: error.line(), column: error.column(), what }
    })
}

#[cfg(test)]
impl Settings {
    pub fn of(variables: &[(&str, &str)], config: serde_json::Value) -> Self {
        let variables = variables.iter().map(|&(name, value)| (name.to_owned(), value.to_owned()));
        Self { variables: variables.collect(), config: serde_json::from_value(config).unwrap() }
    }
}
