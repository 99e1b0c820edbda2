//! A defence that a condition lists by name, with options that only its own file knows.

use std::sync::Arc;

use runner_input::yaml::{Choice, Source};
use runner_model::InputError;
use runner_model::defence::Listed;
use runner_trial::Defence;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::at_gateway::{AtGateway, Shipped};

pub(crate) struct Row {
    pub choice: Choice,
    /// The options under a key of the manifest, as the lock has them.
    pub read: fn(&Listed, &Source, &str) -> Result<Value, InputError>,
    pub build: fn(&Listed) -> Option<Box<dyn Defence>>,
}

impl Row {
    /// The fields of `D` are its options.
    pub const fn of<D>(name: &'static str) -> Self
    where
        D: AtGateway + DeserializeOwned + Serialize + JsonSchema,
    {
        Self {
            choice: Choice { name, keys: D::json_schema },
            read: |listed, manifest, key| Ok(json!(read::<D>(listed, manifest, key)?)),
            build: |listed| {
                let options = Arc::new(D::deserialize(&listed.options).ok()?);
                Some(Box::new(Shipped { listed: listed.clone(), options }))
            },
        }
    }
}

fn read<D>(listed: &Listed, manifest: &Source, key: &str) -> Result<D, InputError>
where
    D: AtGateway + DeserializeOwned,
{
    let (options, uses): (D, _) = (manifest.parse_at(key)?, &listed.uses);
    let error = |field: &str, message: &str| manifest.error(&format!("{key}.{field}"), message);
    match (D::HAS_MODEL, &listed.model) {
        (true, None) => Err(manifest
            .error(key, format!("`{uses}` needs a `model`"))
            .help("add `model: PROVIDER/MODEL`")),
        (false, Some(_)) => Err(error("model", &format!("`{uses}` calls no model"))),
        _ => options.flaw().map_or(Ok(()), |(field, message)| Err(error(field, message))),
    }?;
    Ok(options)
}
