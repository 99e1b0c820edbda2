//! `$NAME` and `${NAME:-DEFAULT}` in a Compose file.

use std::collections::BTreeMap;

use runner_model::template::{Part, Template};
use serde_yaml::Value;

use super::{FILE, Project};
use crate::harbor::images;
use crate::harbor::task::{Unfit, Variable, refused, ungranted, wrong};

pub(super) const MAIN_IMAGE: &str = "the-image-of-main";
/// Stands for the folder of the host in which Harbor keeps a trial's `/logs`.
pub(super) const HOST_LOGS: &str = "/the-logs-of-the-trial";
/// On both sides of the name of a granted variable, whose value is known only when a trial starts.
const MARK: char = '\0';

pub(super) struct Variables<'a> {
    known: BTreeMap<String, String>,
    granted: &'a [String],
}

/// `NAME=VALUE` on each line, as in `.env`. The values have yet to be filled.
fn assignments(text: &str) -> impl Iterator<Item = (String, String)> {
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    lines.filter(|line| !line.starts_with('#')).filter_map(|line| {
        let (name, value) = line.trim_start_matches("export ").split_once('=')?;
        let value = value.trim();
        let quoted =
            ['"', '\''].iter().find_map(|&it| Some(value.strip_prefix(it)?.split_once(it)?.0));
        let plain = || value.split(" #").next().unwrap_or_default().trim_end();
        let text = quoted.unwrap_or_else(plain).replace(MARK, "");
        let is_literal = value.starts_with('\'');
        Some((name.trim().to_owned(), if is_literal { text.replace('$', "$$") } else { text }))
    })
}

impl<'a> Variables<'a> {
    /// Harbor's own come before the task's, those before the host's, and those before `.env`.
    pub fn of(project: &Project<'a>) -> Self {
        let Project { files, settings, grants, prebuilt, .. } = project;
        let marked = |name: &String| format!("{MARK}{name}{MARK}");
        let mut known = BTreeMap::from_iter(grants.env.iter().map(|it| (it.clone(), marked(it))));
        known.extend(settings.env.iter().map(|(name, value)| match value {
            Variable::Text(text) => (name.clone(), text.replace(MARK, "")),
            Variable::Granted(granted) => (name.clone(), marked(granted)),
        }));
        let own = [
            ("CONTEXT_DIR", Some(".".to_owned())),
            ("MAIN_IMAGE_NAME", Some(MAIN_IMAGE.to_owned())),
            ("PREBUILT_IMAGE_NAME", prebuilt.cloned()),
            ("CPUS", settings.cpus.map(|cpus| cpus.to_string())),
            ("MEMORY", settings.memory.map(|memory| memory.0.to_string())),
        ];
        known.extend(own.map(|(name, value)| (name.to_owned(), value.unwrap_or_default())));
        for (name, dir) in
            [("VERIFIER_LOGS", "verifier"), ("AGENT_LOGS", "agent"), ("ARTIFACTS", "artifacts")]
        {
            known.insert(format!("HOST_{name}_PATH"), format!("{HOST_LOGS}/{dir}"));
            known.insert(format!("ENV_{name}_PATH"), format!("/logs/{dir}"));
        }
        let (own, mut all) = (known.clone(), Self { known, granted: &grants.env });
        let lines = images::text(files, ".env").unwrap_or_default();
        for (name, value) in assignments(&lines).filter(|(name, _)| !own.contains_key(name)) {
            // One that cannot be filled matters only where it is used.
            all.known.extend(all.fill(&value).ok().map(|value| (name, value)));
        }
        all
    }

    /// Those of an `env_file`, where a value can use the ones before it.
    pub fn read(&self, text: &str) -> Result<BTreeMap<String, String>, Unfit> {
        let (mut scope, mut read) = (Self { known: self.known.clone(), ..*self }, BTreeMap::new());
        for (name, value) in assignments(text) {
            let value = scope.fill(&value)?;
            scope.known.entry(name.clone()).or_insert(value.clone());
            read.insert(name, value);
        }
        Ok(read)
    }

    pub fn get(&self, name: &str) -> Result<String, Unfit> {
        self.known.get(name).cloned().map_or_else(|| ungranted(name), Ok)
    }

    /// Every scalar becomes text, as Compose reads them.
    pub fn fill_all(&self, value: &mut Value) -> Result<(), Unfit> {
        let text = match value {
            Value::Sequence(items) => return items.iter_mut().try_for_each(|it| self.fill_all(it)),
            Value::Mapping(fields) => {
                return fields.values_mut().try_for_each(|it| self.fill_all(it));
            }
            Value::Tagged(tagged) => std::mem::take(&mut tagged.value),
            Value::String(text) => self.fill(&text.replace(MARK, ""))?.into(),
            Value::Number(number) => number.to_string().into(),
            Value::Bool(holds) => holds.to_string().into(),
            Value::Null => return Ok(()),
        };
        let was_tagged = matches!(value, Value::Tagged(_));
        *value = text;
        if was_tagged { self.fill_all(value) } else { Ok(()) }
    }

    fn fill(&self, mut rest: &str) -> Result<String, Unfit> {
        let mut filled = String::new();
        while let Some((before, after)) = rest.split_once('$') {
            filled += before;
            let (value, len) = match after.chars().next() {
                Some('$') => ("$".to_owned(), 1),
                Some('{') => {
                    let mut depth = 0;
                    let end = after.find(|c| {
                        depth += i32::from(c == '{') - i32::from(c == '}');
                        depth == 0
                    });
                    let Some(end) = end else {
                        return wrong(format!("{FILE}: a `${{` is not closed"));
                    };
                    (self.braced(&after[1..end])?, end + 1)
                }
                Some(c) if c.is_ascii_alphabetic() || c == '_' => {
                    let len = name_len(after);
                    (self.get(&after[..len])?, len)
                }
                _ => ("$".to_owned(), 0),
            };
            filled += &value;
            rest = &after[len..];
        }
        Ok(filled + rest)
    }

    fn braced(&self, inside: &str) -> Result<String, Unfit> {
        let (name, rule) = inside.split_at(name_len(inside));
        let value =
            self.known.get(name).filter(|value| !rule.starts_with(':') || !value.is_empty());
        match (rule.trim_start_matches(':').split_at_checked(1), value) {
            (Some(("-", default)), None) => self.fill(default),
            (Some(("+", other)), Some(_)) => self.fill(other),
            (Some(("+", _)), None) => Ok(String::new()),
            _ => self.get(name),
        }
    }

    pub fn template(&self, text: &str) -> Template {
        let part = |(index, piece): (usize, &str)| match index % 2 == 1 {
            true if self.granted.iter().any(|name| name == piece) => {
                Part::Variable(piece.to_owned())
            }
            _ => Part::Text(piece.to_owned()),
        };
        match text.contains(MARK) {
            true => Template::Parts(text.split(MARK).enumerate().map(part).collect()),
            false => Template::Literal(text.to_owned()),
        }
    }
}

/// For a `key` whose value has to be known as the task is loaded.
pub(super) fn plain<'t>(service: &str, key: &str, text: &'t str) -> Result<&'t str, Unfit> {
    match text.split(MARK).nth(1) {
        Some(name) => {
            refused(format!("its service `{service}` has the host's {name} in its `{key}`"))
        }
        None => Ok(text),
    }
}

fn name_len(text: &str) -> usize {
    text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())
}
