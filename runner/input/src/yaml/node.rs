//! A document as a tree that can be changed and written out again, with each scalar as it was typed.

use std::fmt::{self, Write};
use std::marker::PhantomData;

use serde::de::DeserializeSeed;
use serde_yaml::{Deserializer, Value};

use super::at::At;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Node {
    /// A number, a boolean or a null. Where text is wanted, `1.10` must not become `1.1`.
    Plain(String),
    Text(String),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

impl Node {
    /// Of `value`, which is at `path` in `text`. Fails with the path of a key that is no scalar.
    pub(super) fn of(value: &Value, path: &[&str], text: &str) -> Result<Self, String> {
        let under = |step: &str, value| Self::of(value, &[path, &[step]].concat(), text);
        let usual = |value| serde_yaml::to_string(value).unwrap_or_default().trim_end().to_owned();
        Ok(match value {
            Value::String(text) => Self::Text(text.clone()),
            Value::Sequence(items) => Self::List(
                items
                    .iter()
                    .enumerate()
                    .map(|(at, it)| under(&at.to_string(), it))
                    .collect::<Result<_, _>>()?,
            ),
            Value::Mapping(fields) => {
                let mut map = Vec::new();
                for (key, value) in fields {
                    let key = match key {
                        Value::Mapping(_) | Value::Sequence(_) => return Err(path.join(".")),
                        key => key.as_str().map_or_else(|| usual(key), str::to_owned),
                    };
                    let value = under(&key, value)?;
                    map.push((key, value));
                }
                Self::Map(map)
            }
            _ => {
                let typed =
                    At(path, PhantomData::<String>).deserialize(Deserializer::from_str(text));
                let typed = typed.ok().flatten().filter(|typed| !typed.is_empty());
                Self::Plain(typed.unwrap_or_else(|| usual(value)))
            }
        })
    }

    pub fn scalar(&self) -> Option<&str> {
        if let Self::Plain(text) | Self::Text(text) = self { Some(text) } else { None }
    }
}

fn quote(text: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    f.write_char('"')?;
    for c in text.chars() {
        match c {
            '"' | '\\' => write!(f, "\\{c}")?,
            ' '..='~' => f.write_char(c)?,
            _ => write!(f, "\\U{:08x}", u32::from(c))?,
        }
    }
    f.write_char('"')
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain(text) => f.write_str(text),
            Self::Text(text) => quote(text, f),
            Self::List(items) => {
                f.write_char('[')?;
                items.iter().try_for_each(|item| write!(f, "{item}, "))?;
                f.write_char(']')
            }
            Self::Map(fields) => {
                f.write_char('{')?;
                for (key, value) in fields {
                    quote(key, f)?;
                    write!(f, ": {value}, ")?;
                }
                f.write_char('}')
            }
        }
    }
}
