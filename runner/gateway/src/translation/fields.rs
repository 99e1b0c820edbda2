//! Reads a request field by field, so that one which nobody took is noticed.

use std::collections::BTreeMap;

use runner_model::provider::Api;
use runner_model::text::excerpt;
use serde_json::{Map, Value};

use super::request::{Translated, Untranslatable};
use crate::dialect::gemini::camel_case;

/// A setting's name in chat completions, and in Anthropic's, the Responses and Gemini's API.
const SETTINGS: [(&str, [Option<&str>; 3]); 7] = [
    ("temperature", [Some("temperature"), Some("temperature"), Some("temperature")]),
    ("top_p", [Some("top_p"), Some("top_p"), Some("topP")]),
    ("top_k", [Some("top_k"), None, Some("topK")]),
    ("stop", [Some("stop_sequences"), None, Some("stopSequences")]),
    ("seed", [None, None, Some("seed")]),
    ("presence_penalty", [None, None, Some("presencePenalty")]),
    ("frequency_penalty", [None, None, Some("frequencyPenalty")]),
];

fn setting_names(api: Api) -> impl Iterator<Item = (&'static str, Option<&'static str>)> {
    SETTINGS.into_iter().map(move |(common, [anthropic, responses, gemini])| {
        let own = match api {
            Api::OpenaiChat => Some(common),
            Api::Anthropic => anthropic,
            Api::OpenaiResponses => responses,
            Api::Gemini => gemini,
        };
        (common, own)
    })
}

pub(super) fn write_settings(
    api: Api,
    settings: &BTreeMap<&'static str, Value>,
    holder: &mut Value,
) -> Translated<()> {
    for (common, own) in setting_names(api) {
        let Some(value) = settings.get(common) else { continue };
        let own = own.ok_or(Untranslatable::Setting(common))?;
        holder[own] = value.clone();
    }
    Ok(())
}

pub(super) struct Fields {
    /// Where these stand in the request, with a dot at the end.
    path: String,
    left: Map<String, Value>,
}

impl Fields {
    pub fn of(body: &Value) -> Self {
        Self { path: String::new(), left: body.as_object().cloned().unwrap_or_default() }
    }

    pub fn in_camel_case(self) -> Self {
        let left = self.left.into_iter().map(|(name, value)| (camel_case(&name), value));
        Self { left: left.collect(), ..self }
    }

    /// Null where it is missing.
    pub fn take(&mut self, name: &str) -> Value {
        self.left.shift_remove(name).unwrap_or_default()
    }

    pub fn within(&mut self, name: &str) -> Self {
        Self { path: format!("{}{name}.", self.path), ..Self::of(&self.take(name)) }
    }

    /// For fields, parted by spaces, that change nothing of what the model sees or says.
    pub fn pass_over(&mut self, names: &str) {
        names.split(' ').for_each(|name| drop(self.take(name)));
    }

    /// Takes a field only if it has this `value`. Returns whether it had.
    pub fn take_if(&mut self, name: &str, value: Value) -> bool {
        self.left.get(name) == Some(&value) && self.left.shift_remove(name).is_some()
    }

    pub fn settings(&mut self, api: Api) -> BTreeMap<&'static str, Value> {
        let read = |(common, own): (&'static str, Option<&str>)| match self.take(own?) {
            Value::Null => None,
            Value::Array(stops) if stops.is_empty() => None,
            stop @ Value::String(_) => Some((common, vec![stop].into())),
            value if common.ends_with("penalty") && value.as_f64() == Some(0.0) => None,
            value => Some((common, value)),
        };
        setting_names(api).filter_map(read).collect()
    }

    /// Fails if a field is left that has a value.
    pub fn finish(self) -> Translated<()> {
        let is_empty = |value: &Value| match value {
            Value::Array(items) => items.is_empty(),
            Value::Object(fields) => fields.is_empty(),
            other => other.is_null() || *other == false,
        };
        let left = self.left.iter().find(|(_, value)| !is_empty(value));
        left.map_or(Ok(()), |(name, _)| {
            Err(Untranslatable::Field(format!("{}{}", self.path, excerpt(name, 80))))
        })
    }
}
