//! A map in which one key chooses what the others may be, as `format` does in a suite.

use std::collections::BTreeMap;

use runner_model::InputError;
use schemars::{Schema, SchemaGenerator};
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use super::{ShortOr, Source};

/// `JsonSchema::json_schema` of the struct that reads some keys.
type Keys = fn(&mut SchemaGenerator) -> Schema;

pub struct Choice {
    pub name: &'static str,
    pub keys: Keys,
}

impl Choice {
    pub(crate) fn has_key(&self, name: &str) -> bool {
        properties(self.keys, &mut SchemaGenerator::default()).contains_key(name)
    }
}

pub(crate) struct Section {
    pub selector: &'static str,
    /// The keys that every choice has.
    pub common: Keys,
}

fn properties(keys: Keys, generator: &mut SchemaGenerator) -> Map<String, Value> {
    keys(generator).get("properties").and_then(Value::as_object).cloned().unwrap_or_default()
}

impl Section {
    /// Fails unless the map under `key` has only the keys that `chosen` knows.
    pub fn check(
        &self,
        (source, key): (&Source, &str),
        chosen: &str,
        choices: &[&Choice],
    ) -> Result<(), InputError> {
        let (selector, names) = (self.selector, choices.iter().map(|choice| choice.name));
        let choice = choices.iter().find(|choice| choice.name == chosen).ok_or_else(|| {
            let key = format!("{key}.{selector}");
            source.error(&key, format!("{key}: unknown value `{chosen}`")).choices(chosen, names)
        })?;
        let given: ShortOr<BTreeMap<String, Option<IgnoredAny>>> = source.parse_at(key)?;
        let ShortOr::Full(given) = given else { return Ok(()) };
        let keys = |keys| properties(keys, &mut SchemaGenerator::default());
        let known: Map<_, _> = keys(self.common).into_iter().chain(keys(choice.keys)).collect();
        for (name, value) in given.iter().filter(|(name, _)| !known.contains_key(*name)) {
            let error = |message: String| source.error(&format!("{key}.{name}"), message);
            match choices.iter().find(|other| keys(other.keys).contains_key(name)) {
                Some(_) if value.is_none() => {}
                Some(other) => {
                    return Err(error(format!("`{name}` is for `{selector}: {}`", other.name)));
                }
                None => {
                    let unknown = error(format!("{key}: unknown key `{name}`"));
                    return Err(unknown.choices(name, known.keys()));
                }
            }
        }
        Ok(())
    }

    /// With the keys of every choice. Two may mean different things by one key, so each also has
    /// a branch of `allOf` with its own descriptions and defaults.
    pub fn schema(&self, choices: &[&Choice], generator: &mut SchemaGenerator) -> Value {
        let mut schema = (self.common)(generator).to_value();
        let mut branches = Vec::new();
        for choice in choices {
            for (name, mut key) in properties(choice.keys, generator) {
                let is_shared = schema["properties"].get(&name).is_some();
                if let Some(key) = key.as_object_mut().filter(|_| is_shared) {
                    key.retain(|keyword, _| keyword != "description" && keyword != "default");
                }
                schema["properties"][name] = key;
            }
            let own = (choice.keys)(generator);
            if own.get("type") == Some(&json!("object")) {
                let selector = self.selector;
                let chosen = json!({selector: {"const": choice.name}});
                let is_chosen = json!({"properties": chosen, "required": [selector]});
                branches.push(json!({"if": is_chosen, "then": own}));
            }
        }
        if !branches.is_empty() {
            schema["allOf"] = branches.into();
        }
        schema["properties"][self.selector]["enum"] = choices.iter().map(|it| it.name).collect();
        schema["additionalProperties"] = false.into();
        schema
    }
}
