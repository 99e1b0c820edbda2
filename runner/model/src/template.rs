//! A manifest's text with `${NAME}` in it. A run stores the variable's name, and never its value.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Variables' values, by name.
pub type Values = BTreeMap<String, String>;
/// Headers or an environment, by name.
pub type Templates = BTreeMap<String, Template>;

/// A stored string is never expanded, so a lock reads only the variables that it lists as such.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Template {
    Literal(String),
    Parts(Vec<Part>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Text(String),
    Variable(String),
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("has a `${{` that is not of the form `${{NAME}}`; write `$${{` for the text itself")]
pub struct Malformed;

pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

impl FromStr for Template {
    type Err = Malformed;

    fn from_str(mut rest: &str) -> Result<Self, Malformed> {
        let (mut parts, mut text) = (Vec::new(), String::new());
        while let Some((before, after)) = rest.split_once("${") {
            text += before;
            if before.ends_with('$') {
                text.push('{');
                rest = after;
                continue;
            }
            let closed = after.split_once('}').filter(|(name, _)| is_variable_name(name));
            let (name, after) = closed.ok_or(Malformed)?;
            rest = after;
            parts.extend([Part::Text(std::mem::take(&mut text)), Part::Variable(name.to_owned())]);
        }
        text += rest;
        if parts.is_empty() {
            return Ok(Self::Literal(text));
        }
        parts.push(Part::Text(text));
        parts.retain(|part| !matches!(part, Part::Text(text) if text.is_empty()));
        Ok(Self::Parts(parts))
    }
}

impl Template {
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        let parts = match self {
            Self::Literal(_) => &[][..],
            Self::Parts(parts) => parts,
        };
        parts.iter().filter_map(|part| match part {
            Part::Text(_) => None,
            Part::Variable(name) => Some(name.as_str()),
        })
    }

    /// A variable that `values` lacks leaves nothing.
    pub fn fill(&self, values: &Values) -> String {
        self.fill_with(|name| values.get(name).cloned().unwrap_or_default())
    }

    pub fn fill_with(&self, value: impl Fn(&str) -> String) -> String {
        let part = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Variable(name) => value(name),
        };
        match self {
            Self::Literal(text) => text.clone(),
            Self::Parts(parts) => parts.iter().map(part).collect(),
        }
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.fill_with(|name| format!("${{{name}}}")))
    }
}

pub fn fill(templates: &Templates, values: &Values) -> Vec<(String, String)> {
    templates.iter().map(|(name, template)| (name.clone(), template.fill(values))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_filled_in_once_and_a_stored_string_never() {
        let values = Values::from([("A".to_owned(), "${A}1".to_owned())]);
        let fill = |text: &str| text.parse().map(|template: Template| template.fill(&values));
        assert_eq!(fill("Bearer ${A}${A} $A $${A}").as_deref(), Ok("Bearer ${A}1${A}1 $A ${A}"));
        for text in ["${", "${}", "${A:-b}", "${ A }"] {
            assert_eq!(fill(text), Err(Malformed), "{text}");
        }
        let stored: Template = serde_json::from_str(r#""${A}""#).unwrap();
        assert_eq!((stored.variables().count(), stored.fill(&values).as_str()), (0, "${A}"));
        let given: Template = "a ${A}".parse().unwrap();
        assert_eq!(serde_json::to_string(&given).unwrap(), r#"[{"text":"a "},{"variable":"A"}]"#);
    }
}
