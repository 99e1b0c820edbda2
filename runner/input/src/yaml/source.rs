//! A YAML file, which points at the line of a mistake.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use runner_model::error::{InputError, Span};
use runner_model::text;
use serde::de::{DeserializeOwned, DeserializeSeed};
use serde_yaml::{Deserializer, Value};

use super::at::{At, Nothing};
use super::{Node, bounds, slips};

/// A YAML file's text and where it came from.
#[derive(Debug, Clone)]
pub struct Source {
    path: PathBuf,
    text: String,
    /// Where `text` was made from what the file has.
    written: Option<Box<Written>>,
}

#[derive(Debug, Clone)]
struct Written {
    source: Source,
    /// For each list that has grown, the entry in the file that each of its own came from.
    entries: BTreeMap<String, Vec<usize>>,
}

impl Written {
    fn key(&self, key: &str) -> String {
        let mut steps = Vec::from_iter(key.split('.').map(str::to_owned));
        if let [list, index, ..] = &mut steps[..]
            && let Some(own) = self.entries.get(list).zip(index.parse::<usize>().ok())
        {
            *index = own.0.get(own.1).unwrap_or(&own.1).to_string();
        }
        steps.join(".")
    }
}

impl Source {
    pub fn new(path: impl Into<PathBuf>, bytes: &[u8]) -> Result<Self, InputError> {
        let path = path.into();
        let text = text::decode(bytes).map_err(|cause| InputError::of(cause).in_file(&path))?;
        Ok(Self { path, text, written: None })
    }

    /// None unless an entry of one of these `lists` has the key `wanted`.
    pub(crate) fn tree_if_any(
        &self,
        lists: &[&str],
        wanted: &str,
    ) -> Result<Option<Node>, InputError> {
        bounds::check(&self.text).map_err(|error| error.in_file(&self.path))?;
        let plain: Value = serde_yaml::from_str(&self.text).map_err(|it| self.explain(&it))?;
        let mut entries = lists.iter().filter_map(|list| plain[list].as_sequence()).flatten();
        if !entries.any(|entry| entry.get(wanted).is_some()) {
            return Ok(None);
        }
        self.refuse_tags(&plain)?;
        let unquoted = |key: String| {
            self.error(&key, format!("`{key}` starts with `{{{{`")).help("put the value in quotes")
        };
        Node::of(&plain, &[], &self.text).map(Some).map_err(unquoted)
    }

    /// With `tree` in place of its text. Errors still point into the file.
    pub(crate) fn replaced(self, tree: &Node, entries: BTreeMap<String, Vec<usize>>) -> Self {
        let (path, text) = (self.path.clone(), tree.to_string());
        Self { path, text, written: Some(Box::new(Written { source: self, entries })) }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The folder that this file's relative paths start from.
    pub fn dir(&self) -> &Path {
        self.path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, InputError> {
        self.parse_at("")
    }

    /// The value under a dotted `key`.
    pub fn parse_at<T: DeserializeOwned>(&self, key: &str) -> Result<T, InputError> {
        let steps = Vec::from_iter(key.split_terminator('.'));
        let read = |text: &str| At(&steps, PhantomData).deserialize(Deserializer::from_str(text));
        let explain = |error| self.explain(&error);
        bounds::check(&self.text).map_err(|error| error.in_file(&self.path))?;
        // The untyped pass finds syntax errors and repeated keys before they pose as type errors.
        let plain: Value = serde_yaml::from_str(&self.text).map_err(explain)?;
        if plain.is_null() {
            return Err(InputError::new("the file is empty").in_file(&self.path));
        }
        self.refuse_tags(&plain)?;
        let mut merged = plain.clone();
        merged.apply_merge().map_err(explain)?;
        let found = if merged == plain {
            read(&self.text).map_err(explain)?
        } else {
            // Merged text has other line numbers, so only the key's path is reported.
            let text = serde_yaml::to_string(&merged).map_err(explain)?;
            read(&text).map_err(|error| describe(&error).in_file(&self.path))?
        };
        found.ok_or_else(|| self.error(key, format!("missing key `{key}`")))
    }

    /// In `run: ! grep x`, YAML takes the `!` for a tag, which would turn the check round.
    fn refuse_tags(&self, document: &Value) -> Result<(), InputError> {
        let tagged = slips::keys(document, |value| matches!(value, Value::Tagged(_)));
        let Some(key) = tagged.first() else { return Ok(()) };
        let message = format!("`{key}` starts with `!`, which YAML would drop");
        Err(self.error(key, message).help("put the value in quotes"))
    }

    /// Fails on a key that `matters` and has nothing after it. A `null` that is written out is meant.
    pub(crate) fn refuse_blanks(&self, matters: impl Fn(&str) -> bool) -> Result<(), InputError> {
        if let Some(written) = &self.written {
            return written.source.refuse_blanks(matters);
        }
        let document = serde_yaml::from_str(&self.text).unwrap_or_default();
        let is_blank = |key: &String| {
            self.span_of(key).is_some_and(|span| {
                let mut written = span.text.chars().skip(span.column.saturating_sub(1));
                !written.next().is_some_and(|first| "nN~*&".contains(first))
            })
        };
        let nulls = slips::keys(&document, Value::is_null).into_iter();
        let Some(key) = nulls.filter(|key| matters(key)).find(is_blank) else { return Ok(()) };
        let error = self.error(&key, format!("`{key}` has no value"));
        Err(error.help("give it one, or take the key away"))
    }

    /// An error at the value under a dotted `key`, such as `agents.1.name`.
    pub fn error(&self, key: &str, message: impl ToString) -> InputError {
        self.locate(key, InputError::new(message.to_string()))
    }

    /// Whether it holds nothing but comments.
    pub fn is_blank(&self) -> bool {
        self.text.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#'))
    }

    pub fn locate(&self, key: &str, error: InputError) -> InputError {
        error.at(&self.path, self.span_of(key))
    }

    fn span_of(&self, key: &str) -> Option<Span> {
        if let Some(written) = &self.written {
            return written.source.span_of(&written.key(key));
        }
        let steps: Vec<&str> = key.split('.').collect();
        (1..=steps.len()).rev().find_map(|depth| {
            let at = At(&steps[..depth], PhantomData::<Nothing>);
            self.span(&at.deserialize(Deserializer::from_str(&self.text)).err()?)
        })
    }

    fn explain(&self, error: &serde_yaml::Error) -> InputError {
        if self.written.is_some() {
            let message = error.to_string();
            let path = message.split_once(": ").map_or("", |(path, _)| path);
            return self.locate(&path.replace('[', ".").replace(']', ""), describe(error));
        }
        let (described, span) = (describe(error), self.span(error));
        let line_has = |text| span.as_ref().is_some_and(|span| span.text.contains(text));
        let described = if self.text.trim_start().starts_with("```") {
            described.help("take the ``` lines away")
        } else if line_has("\u{a0}") {
            described.help("this line has a no-break space; type a plain one in its place")
        } else if line_has(" ${") && error.to_string().contains("while parsing") {
            described.help("put a value that has `${NAME}` in quotes")
        } else {
            described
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
            let head = head.replace("unknown field", "unknown key");
            let head = head.replace("unknown variant", "unknown value");
            InputError::new(format!("{head}`")).choices(wrong, valid.split('`').skip(1).step_by(2))
        }
        _ => InputError::new(message.replace("missing field", "missing key")),
    }
}
