//! A defence that a condition lists by name, with options that only its own file knows.

use runner_input::yaml::{Choice, Source};
use runner_model::InputError;
use runner_trial::Defence;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub struct Row {
    pub choice: Choice,
    /// The options under a key of the manifest, as the lock has them.
    pub read: fn(&Source, &str) -> Result<Value, InputError>,
    pub build: fn(&Value) -> Option<Box<dyn Defence>>,
}

impl Row {
    /// The fields of `D` are its options.
    pub const fn of<D>(name: &'static str) -> Self
    where
        D: Defence + DeserializeOwned + Serialize + JsonSchema + 'static,
    {
        Self {
            choice: Choice { name, keys: D::json_schema },
            read: |manifest, key| Ok(json!(manifest.parse_at::<D>(key)?)),
            build: |options| Some(Box::new(D::deserialize(options).ok()?)),
        }
    }
}
