//! Where an experiment's tasks come from.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suite {
    pub format: SuiteFormat,
    /// As the manifest wrote it. With `git`, a place within the repository.
    pub path: PathBuf,
    pub git: Option<GitSource>,
    /// Its tasks that cannot be run, each with the cause. Known once it has been read.
    #[serde(default)]
    pub left_out: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dataset: Option<Dataset>,
}

/// The entry of a registry that a suite's tasks came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dataset {
    pub name: String,
    pub version: String,
    /// By the registry's name for each.
    pub tasks: BTreeMap<String, DatasetTask>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DatasetTask {
    pub path: PathBuf,
    /// With the commit that it was read at.
    pub git: Option<GitSource>,
}

impl Suite {
    /// Of the keys that only its format knows.
    pub fn options<T: DeserializeOwned + Default>(&self) -> T {
        let SuiteFormat::WithOptions(format) = &self.format else { return T::default() };
        format.values().find_map(|options| T::deserialize(options).ok()).unwrap_or_default()
    }

    pub fn grants(&self) -> Grants {
        self.options()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GitSource {
    /// Without a login or a query.
    pub url: String,
    pub rev: String,
    /// As the manifest has it. It is never stored, and a stored run fetches nothing.
    #[serde(skip)]
    pub fetch_url: String,
}

impl GitSource {
    pub fn new(given: String, rev: String) -> Self {
        let public = url::Url::parse(&given).ok().and_then(|mut url| {
            let whole = url.clone();
            // Over HTTP a token can stand in the user's place.
            if url.scheme().starts_with("http") {
                url.set_username("").ok()?;
            }
            url.set_password(None).ok()?;
            url.set_query(None);
            (url != whole).then(|| url.into())
        });
        Self { url: public.unwrap_or_else(|| given.clone()), rev, fetch_url: given }
    }
}

impl PartialEq for GitSource {
    fn eq(&self, other: &Self) -> bool {
        (&self.url, &self.rev) == (&other.url, &other.rev)
    }
}

/// Its name, as `runner` or `{"harbor": {...}}`. The options are its loader's own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum SuiteFormat {
    Plain(String),
    WithOptions(BTreeMap<String, serde_json::Value>),
}

impl SuiteFormat {
    pub fn name(&self) -> &str {
        match self {
            Self::Plain(name) => name,
            Self::WithOptions(format) => format.keys().next().map_or("", String::as_str),
        }
    }

    pub fn set_options(&mut self, options: &impl Serialize) {
        *self = Self::WithOptions([(self.name().to_owned(), serde_json::json!(options))].into());
    }
}

/// Which of its tasks' wishes a suite is granted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Grants {
    pub internet: bool,
    /// The host's variables that tasks may be given.
    pub env: Vec<String>,
}
