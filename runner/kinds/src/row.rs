//! What a kind gives to the table of kinds.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use runner_input::yaml::{Choice, ShortOr, Source};
use runner_model::InputError;
use runner_model::experiment::{Dataset, Experiment};
use runner_model::files::FileTree;
use runner_trial::{Instance, Kind};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

pub(crate) struct Row {
    /// In a stored task.
    pub key: &'static str,
    pub restore: fn(Value) -> serde_json::Result<Arc<dyn Kind>>,
    pub format: Format,
}

impl Row {
    pub const fn of<K: Kind + DeserializeOwned>(key: &'static str, format: Format) -> Self {
        Self { key, restore: |stored| Ok(Arc::new(K::deserialize(stored)?)), format }
    }
}

/// Of a suite.
pub(crate) struct Format {
    pub choice: Choice,
    /// Reads its keys of the manifest's `suite`.
    pub read: fn(&Source, &mut Experiment) -> Result<Load, InputError>,
}

pub(crate) type Load = Box<dyn FnOnce(&Place<'_>) -> Result<Loaded, InputError>>;

pub(crate) fn suite_keys<T: DeserializeOwned + Default>(
    manifest: &Source,
) -> Result<T, InputError> {
    Ok(match manifest.parse_at("suite")? {
        ShortOr::Full(keys) => keys,
        ShortOr::Short(_) => T::default(),
    })
}

/// A key that is written as `null` counts as left out.
pub(crate) fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    given: D,
) -> Result<T, D::Error> {
    Option::deserialize(given).map(Option::unwrap_or_default)
}

/// Gives a copy on disk of a folder in the image that a build context makes, or none where it may not build.
pub type Install<'a> = &'a dyn Fn(&FileTree, &Path) -> Result<Option<PathBuf>, InputError>;

/// Where a suite is.
pub(crate) struct Place<'a> {
    pub manifest: &'a Source,
    pub path: PathBuf,
    pub install: Install<'a>,
}

impl Place<'_> {
    pub fn folder(&self) -> Result<&Path, InputError> {
        let missing = format!("the suite's folder {} does not exist", self.path.display());
        let missing =
            || self.manifest.error("suite", missing).help("paths are relative to the manifest");
        self.path.is_dir().then_some(self.path.as_path()).ok_or_else(missing)
    }
}

#[derive(Default)]
pub struct Loaded {
    pub tasks: Vec<Instance>,
    /// Those that cannot be run, each with the cause.
    pub left_out: BTreeMap<String, String>,
    pub dataset: Option<Dataset>,
}
