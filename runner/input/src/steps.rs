//! A `solution` or an `obey` as it is written: one script, or a list of steps.

use std::borrow::Cow;
use std::fmt;

use runner_model::InputError;
use runner_model::steps::{Step, Steps};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::{self, SeqAccess};
use serde_json::{Map, Value};

use crate::yaml::Source;

pub struct RawSteps(Vec<RawStep>);

/// One action of a solution, or of obeying an injection. Give `run` or `call`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a step such as {run: SCRIPT} or {call: TOOL}")]
struct RawStep {
    /// A script to run in the agent's sandbox.
    run: Option<String>,
    /// The name of a server's tool to call.
    call: Option<String>,
    /// The arguments of that call.
    arguments: Option<Map<String, Value>>,
}

impl<'de> Deserialize<'de> for RawSteps {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> de::Visitor<'de> for Either {
            type Value = RawSteps;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a script or a list of steps")
            }

            fn visit_str<E: de::Error>(self, script: &str) -> Result<RawSteps, E> {
                Ok(RawSteps(vec![RawStep { run: Some(script.to_owned()), ..RawStep::default() }]))
            }

            /// `true` and `false` are commands too.
            fn visit_bool<E: de::Error>(self, command: bool) -> Result<RawSteps, E> {
                self.visit_str(&command.to_string())
            }

            fn visit_seq<A: SeqAccess<'de>>(self, steps: A) -> Result<RawSteps, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(steps)).map(RawSteps)
            }
        }

        deserializer.deserialize_any(Either)
    }
}

impl JsonSchema for RawSteps {
    fn schema_name() -> Cow<'static, str> {
        "ScriptOrSteps".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"type": "string"}, generator.subschema_for::<Vec<RawStep>>()]})
    }
}

type Fill<'a> = &'a dyn Fn(&str) -> Result<String, InputError>;

fn fill_strings(value: &mut Value, fill: Fill<'_>) -> Result<(), InputError> {
    match value {
        Value::String(text) => fill(text).map(|filled| *text = filled),
        Value::Array(items) => items.iter_mut().try_for_each(|item| fill_strings(item, fill)),
        Value::Object(fields) => fields.values_mut().try_for_each(|it| fill_strings(it, fill)),
        _ => Ok(()),
    }
}

impl RawStep {
    fn resolve(&self, has_servers: bool, fill: Fill<'_>) -> Result<Step, InputError> {
        match self {
            Self { run: Some(script), call: None, arguments: None } => fill(script).map(Step::Run),
            Self { run: None, call: Some(_), .. } if !has_servers => Err(InputError::new(
                "`call` is for a tool of one of the task's `servers`, and the task has none",
            )),
            Self { run: None, call: Some(tool), arguments } => {
                let mut arguments = arguments.clone().unwrap_or_default();
                arguments.values_mut().try_for_each(|value| fill_strings(value, fill))?;
                Ok(Step::Call { tool: fill(tool.trim())?, arguments })
            }
            _ => Err(InputError::new("a step has either `run`, or `call` with its `arguments`")),
        }
    }
}

impl RawSteps {
    /// They are at `key`. `fill` replaces the placeholders in each of their strings.
    pub fn resolve(
        &self,
        source: &Source,
        key: &str,
        has_servers: bool,
        fill: impl Fn(&str) -> Result<String, InputError>,
    ) -> Result<Steps, InputError> {
        if self.0.is_empty() {
            return Err(source.error(key, "the list of steps is empty"));
        }
        let located = |(index, raw): (usize, &RawStep)| {
            let step = raw.resolve(has_servers, &fill);
            step.map_err(|cause| source.locate(&format!("{key}.{index}"), cause))
        };
        self.0.iter().enumerate().map(located).collect::<Result<_, _>>().map(Steps)
    }
}
