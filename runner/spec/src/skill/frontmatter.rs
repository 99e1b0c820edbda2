//! A skill's frontmatter, read as leniently as the most lenient agent CLI reads it.

use serde_json::{Map, Value};

use crate::yaml::Source;

pub(super) type Fields = Map<String, Value>;

/// The frontmatter with its fences, and the body.
pub fn split_frontmatter(document: &str) -> (&str, &str) {
    let is_fence = |line: &str| line.trim().len() >= 3 && line.trim().bytes().all(|c| c == b'-');
    let mut end = 0;
    let mut lines = document.split_inclusive('\n').map(|line| {
        end += line.len();
        (line.trim_start_matches('\u{feff}'), end)
    });
    let first = lines.find(|(line, _)| !line.trim().is_empty());
    if !first.is_some_and(|(line, _)| is_fence(line.trim_end().trim_end_matches("yaml"))) {
        return ("", document);
    }
    // An indented one may be a part of a description.
    let fences = Vec::from_iter(lines.filter(|(line, _)| is_fence(line)));
    let closing = fences.iter().find(|(line, _)| line.starts_with('-')).or(fences.first());
    document.split_at(closing.map_or(0, |&(_, end)| end))
}

/// What follows the colon, if `line` begins the field `key`.
pub fn value_in<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    let (name, value) = line.split_once(':')?;
    name.trim_end().trim_matches(['"', '\'']).eq_ignore_ascii_case(key).then_some(value)
}

fn yaml(text: &str) -> Option<Fields> {
    let fields: Fields = Source::new("", text.as_bytes()).and_then(|source| source.parse()).ok()?;
    // With no space after its colon, a value runs into its key.
    fields.keys().all(|key| value_in(key, "description").is_none()).then_some(fields)
}

fn between_fences(frontmatter: &str) -> &str {
    let rest = frontmatter.trim_start_matches('\u{feff}').trim().split_once('\n');
    rest.and_then(|(_, rest)| rest.rsplit_once('\n')).map_or("", |(inside, _)| inside)
}

/// Whether every CLI finds a name and a description in it.
pub(super) fn is_strict(frontmatter: &str) -> bool {
    let has_both = |fields: Fields| {
        let text = |key| fields.get(key).and_then(Value::as_str).unwrap_or_default();
        ["name", "description"].into_iter().all(|key| !text(key).trim().is_empty())
    };
    frontmatter.starts_with("---\n")
        && frontmatter.trim_end().ends_with("\n---")
        && yaml(between_fences(frontmatter)).is_some_and(has_both)
}

/// A field that is not YAML, such as one with a bare colon, is taken as text and spoils no other.
pub(super) fn fields(frontmatter: &str) -> Fields {
    let inside = between_fences(frontmatter);
    let (whole, entries) = (yaml(inside), entries(inside));
    let mut fields = Fields::new();
    let one_by_one = || entries.iter().flat_map(|entry| yaml(entry).or_else(|| as_text(entry)));
    for (key, value) in whole.unwrap_or_else(|| one_by_one().flatten().collect()) {
        let known = ["name", "description"].into_iter().find(|name| key.eq_ignore_ascii_case(name));
        let Some(name) = known else {
            fields.insert(key, value);
            continue;
        };
        let as_typed = || {
            let entry = entries.iter().rfind(|entry| value_in(entry.trim_start(), name).is_some());
            as_text(entry?)?.into_values().next()
        };
        let text = if value.is_string() || value.is_null() { Some(value) } else { as_typed() };
        let text = text.as_ref().and_then(Value::as_str).map(str::trim);
        fields.extend(text.filter(|text| !text.is_empty()).map(|text| (name.into(), text.into())));
    }
    fields
}

/// Each field's lines.
fn entries(text: &str) -> Vec<String> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut entries: Vec<String> = Vec::new();
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        let is_key = line.split_once(':').is_some_and(|(key, _)| {
            !key.trim().contains(' ') && !key.trim_start().starts_with('-')
        });
        match entries.last_mut() {
            Some(entry) if !is_key || indent(line) > indent(entry) => entry.extend(["\n", line]),
            _ if is_key => entries.push(line.to_owned()),
            _ => {}
        }
    }
    entries
}

fn as_text(entry: &str) -> Option<Fields> {
    let (key, value) = entry.split_once(':')?;
    let text = Vec::from_iter(value.split_whitespace()).join(" ");
    let unquoted =
        ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote));
    Some(Fields::from_iter([(key.trim().to_owned(), unquoted.unwrap_or(&text).into())]))
}

/// JSON is YAML that no parser takes for anything else.
pub(super) fn write(fields: &Fields) -> String {
    let line = |(key, value): (&String, &Value)| {
        let is_plain = key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let key = if is_plain { key.clone() } else { Value::from(key.as_str()).to_string() };
        format!("{key}: {value}\n")
    };
    format!("---\n{}---\n", fields.iter().map(line).collect::<String>())
}
