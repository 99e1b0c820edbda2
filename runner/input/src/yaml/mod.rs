//! Reads YAML, and points at the line of a mistake. The only module that names the YAML crate.

mod bounds;
mod slips;

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, DeserializeOwned, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess};

use runner_model::error::{InputError, Span};
use runner_model::text;

pub const MAX_FILE_BYTES: u64 = 4 << 20;

/// A YAML file's text and where it came from.
#[derive(Debug, Clone)]
pub struct Source {
    path: PathBuf,
    text: String,
}

impl Source {
    pub fn new(path: impl Into<PathBuf>, bytes: &[u8]) -> Result<Self, InputError> {
        let path = path.into();
        match text::decode(bytes) {
            Ok(text) => Ok(Self { path, text }),
            Err(cause) => Err(InputError::new(cause).in_file(&path)),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The folder that this file's relative paths start from.
    pub fn dir(&self) -> &Path {
        self.path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, InputError> {
        let explain = |error| self.explain(&error);
        bounds::check(&self.text).map_err(|cause| InputError::new(cause).in_file(&self.path))?;
        // The untyped pass finds syntax errors and repeated keys before they pose as type errors.
        let plain: serde_yaml::Value = serde_yaml::from_str(&self.text).map_err(explain)?;
        if plain.is_null() {
            return Err(InputError::new("the file is empty").in_file(&self.path));
        }
        self.refuse_tags(&plain)?;
        let mut merged = plain.clone();
        merged.apply_merge().map_err(explain)?;
        if merged == plain {
            return serde_yaml::from_str(&self.text).map_err(explain);
        }
        // Merged text has other line numbers, so only the key's path is reported.
        let text = serde_yaml::to_string(&merged).map_err(explain)?;
        serde_yaml::from_str(&text).map_err(|error| describe(&error).in_file(&self.path))
    }

    /// An error at the value under a dotted `key`, such as `agents.1.name`.
    pub fn error(&self, key: &str, message: impl Into<String>) -> InputError {
        self.locate(key, InputError::new(message))
    }

    /// Whether it holds nothing but comments.
    pub fn is_blank(&self) -> bool {
        self.text.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#'))
    }

    pub fn locate(&self, key: &str, error: InputError) -> InputError {
        error.at(&self.path, self.span_of(key))
    }

    fn span_of(&self, key: &str) -> Option<Span> {
        let steps: Vec<&str> = key.split('.').collect();
        (1..=steps.len()).rev().find_map(|depth| {
            let walk =
                Find(&steps[..depth]).deserialize(serde_yaml::Deserializer::from_str(&self.text));
            self.span(&walk.err()?)
        })
    }

    fn explain(&self, error: &serde_yaml::Error) -> InputError {
        let (described, span) = (describe(error), self.span(error));
        let described = match &span {
            _ if self.text.trim_start().starts_with("```") => {
                described.help("take the ``` lines away")
            }
            Some(span) if span.text.contains('\u{a0}') => {
                described.help("this line has a no-break space; type a plain one in its place")
            }
            Some(span)
                if span.text.contains(" ${") && error.to_string().contains("while parsing") =>
            {
                described.help("put a value that has `${NAME}` in quotes")
            }
            _ => described,
        };
        described.at(&self.path, span)
    }

    fn span(&self, error: &serde_yaml::Error) -> Option<Span> {
        let at = error.location()?;
        let text = self.text.lines().nth(at.line().saturating_sub(1)).unwrap_or_default();
        Some(Span { line: at.line(), column: at.column(), text: text.to_owned() })
    }
}

fn describe(error: &serde_yaml::Error) -> InputError {
    let mut message = error.to_string();
    if let Some(at) = error.location() {
        message =
            message.replacen(&format!(" at line {} column {}", at.line(), at.column()), "", 1);
    }
    let is_choice = message.contains("unknown field `") || message.contains("unknown variant `");
    match message.split_once("`, expected ") {
        Some((head, valid)) if is_choice => {
            let wrong = head.rsplit('`').next().unwrap_or_default();
            let head = head
                .replace("unknown field", "unknown key")
                .replace("unknown variant", "unknown value");
            InputError::new(format!("{head}`")).choices(wrong, valid.split('`').skip(1).step_by(2))
        }
        _ => InputError::new(message.replace("missing field", "missing key")),
    }
}

/// Walks down a path and fails at its end, because the parser gives positions only with errors.
struct Find<'a>(&'a [&'a str]);

impl<'de> DeserializeSeed<'de> for Find<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> de::Visitor<'de> for Find<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("nothing")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let (step, rest) = self.0.split_first().ok_or_else(|| de::Error::custom("found"))?;
        while let Some(key) = map.next_key::<String>()? {
            if key == *step {
                map.next_value_seed(Find(rest))?;
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let (step, rest) = self.0.split_first().ok_or_else(|| de::Error::custom("found"))?;
        for _ in 0..step.parse().unwrap_or(0) {
            items.next_element::<IgnoredAny>()?;
        }
        items.next_element_seed(Find(rest))?;
        while items.next_element::<IgnoredAny>()?.is_some() {}
        Ok(())
    }
}

/// A setting written as one string or in full, without the vague errors of an untagged enum.
#[derive(Debug, Clone)]
pub enum ShortOr<T> {
    Short(String),
    Full(T),
}

impl<'de, T: de::Deserialize<'de>> de::Deserialize<'de> for ShortOr<T> {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either<T>(std::marker::PhantomData<T>);

        impl<'de, T: de::Deserialize<'de>> de::Visitor<'de> for Either<T> {
            type Value = ShortOr<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string or a map")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
                Ok(ShortOr::Short(text.to_owned()))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                T::deserialize(de::value::MapAccessDeserializer::new(map)).map(ShortOr::Full)
            }
        }

        deserializer.deserialize_any(Either(std::marker::PhantomData))
    }
}

impl<T: JsonSchema> JsonSchema for ShortOr<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("TextOr{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"type": "string"}, generator.subschema_for::<T>()]})
    }
}
