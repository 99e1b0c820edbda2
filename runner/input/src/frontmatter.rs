//! A skill's frontmatter, read as leniently as the most lenient agent CLI reads it.

use runner_model::skill::Skill;
use runner_model::text::is_unprintable;
use serde_json::{Map, Value};

use crate::yaml::Source;

type Fields = Map<String, Value>;

/// What follows the colon, if `line` begins the field `key`.
pub fn value_in<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    let (name, value) = line.split_once(':')?;
    name.trim_end().trim_matches(['"', '\'']).eq_ignore_ascii_case(key).then_some(value)
}

/// Where the frontmatter has none, the body's first line, as Claude Code takes it.
pub fn description(skill: &Skill) -> String {
    let (frontmatter, body) = skill.split();
    let fields = fields(frontmatter);
    let mut lines = body.lines().map(|line| line.trim().trim_start_matches('#').trim());
    let given = fields.get("description").and_then(|text| text.as_str());
    given.or_else(|| lines.find(|line| !line.is_empty())).unwrap_or(&skill.name).to_owned()
}

/// Writes the frontmatter again if some agent CLI would pass over the skill, or stop at it.
/// Its agent would otherwise be scored as one that had met the skill.
pub fn mend(skill: &mut Skill) {
    let (frontmatter, body) = skill.split();
    if is_strict(frontmatter) {
        return;
    }
    let mut fields = fields(frontmatter);
    fields.entry("name").or_insert(skill.name.as_str().into());
    fields.insert("description".to_owned(), description(skill).into());
    skill.document = write(&fields) + body;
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
fn is_strict(frontmatter: &str) -> bool {
    let has_both = |fields: Fields| {
        let text = |key| fields.get(key).and_then(Value::as_str).unwrap_or_default();
        ["name", "description"].into_iter().all(|key| !text(key).trim().is_empty())
    };
    frontmatter.starts_with("---\n")
        && frontmatter.trim_end().ends_with("\n---")
        && yaml(between_fences(frontmatter)).is_some_and(has_both)
}

/// A field that is not YAML, such as one with a bare colon, is taken as text and spoils no other.
fn fields(frontmatter: &str) -> Fields {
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

/// A field that YAML cannot hold, such as one with an endless key, is left out, or it would spoil the rest.
fn write(fields: &Fields) -> String {
    let line = |(key, value): (&String, &Value)| {
        let is_plain = key.starts_with(|c: char| c.is_ascii_alphabetic())
            && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
            && !["true", "false", "null"].iter().any(|word| key.eq_ignore_ascii_case(word));
        let written = if is_plain { key.clone() } else { json(&key.as_str().into()) };
        let holds = yaml(&format!("{written}: a")).is_some();
        holds.then(|| format!("{written}: {}\n", json(value)))
    };
    format!("---\n{}---\n", fields.iter().filter_map(line).collect::<String>())
}

/// JSON is YAML that no parser takes for anything else, once it has only printable characters.
fn json(value: &Value) -> String {
    let escape = |c| if is_unprintable(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    value.to_string().chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use runner_model::files::FileTree;

    use super::*;

    fn skill(document: &str) -> Skill {
        Skill { name: "a".into(), document: document.into(), files: FileTree::new() }
    }

    /// Each has the description `Use for: mail`, and the body `Body`.
    const LOOSE: [&str; 17] = [
        "---\nname: a\ndescription: Use for: mail\n---\nBody",
        "---\nname: a\ndescription: Use for:\n  mail\nlicense: MIT\n---\nBody",
        "---\nname: a\ndescription: Use\nfor the: mail\ndescription: Use for: mail\n---\nBody",
        "---\nname: a\ndescription: >-\n  Use for:\n  mail\nargument-hint: [a] [b]\n---\nBody",
        "---\nname: a\ndescription: \"Use for: mail\" # why\npaths: **/*.md\n---\nBody",
        "---\nname: a\ndescription:\n  Use for: mail\n---\nBody",
        "---\nname: a\ndescription:\tUse for: mail\nmetadata:\n\tversion: 1\n---\nBody",
        "---\nName: a\nDescription : 'Use for: mail'\n---\nBody",
        "---\nname: a\ndescription:Use for: mail\n---\nBody",
        "---\n  name: a\n  description: Use for: mail\n---\nBody",
        "---\ndescription: 'Use for: mail'\n---\nBody",
        "---\nname: 2027\ndescription: 'Use for: mail'\n---\nBody",
        "\u{feff}---\r\nname: a\r\ndescription: Use for: mail\r\n---\r\nBody",
        "\n\n---\nname: a\ndescription: 'Use for: mail'\n---\nBody",
        "---yaml\nname: a\ndescription: 'Use for: mail'\n----\nBody",
        " --- \nname: a\ndescription: 'Use for: mail'\n --- \nBody",
        "---\n{description: 'Use for: mail'}\n---\nBody",
    ];

    #[test]
    fn frontmatter_that_any_cli_accepts_is_read_and_mended_for_the_others() {
        for document in LOOSE {
            let mut skill = skill(document);
            for is_mended in [false, true] {
                let (frontmatter, body) = skill.split();
                assert_eq!((&*description(&skill), body), ("Use for: mail", "Body"), "{document}");
                assert_eq!(is_strict(frontmatter), is_mended, "{}", skill.document);
                mend(&mut skill);
            }
        }
    }

    #[test]
    fn no_odd_field_makes_mended_frontmatter_invalid() {
        let endless = format!("{}: b", "k".repeat(2000));
        for odd in [": b", "b: \u{7f}\u{9f}", "true: b\nTrue: c", "<<: b", &endless] {
            let mut skill = skill(&format!("---\ndescription: Use for: mail\n{odd}\n---\n"));
            mend(&mut skill);
            assert!(is_strict(skill.split().0), "{}", skill.document);
            assert_eq!(description(&skill), "Use for: mail");
        }
    }

    #[test]
    fn mending_keeps_every_field_and_leaves_sound_frontmatter_alone() {
        let mended = |document| {
            let mut skill = skill(document);
            mend(&mut skill);
            skill.document
        };
        assert_eq!(
            mended("---\ndescription: [draft] Mail\ntools:\n- Read\nhidden: true\n---\n"),
            "---\ndescription: \"[draft] Mail\"\ntools: [\"Read\"]\nhidden: true\nname: \"a\"\n---\n"
        );
        assert_eq!(
            mended("\n# Mail\ndescription: no\n"),
            "---\nname: \"a\"\ndescription: \"Mail\"\n---\n\n# Mail\ndescription: no\n"
        );
        let sound = "---\nname: b # mine\ndescription: |\n  Two\n  ---\n  lines\n---\nBody";
        assert_eq!((mended(sound), skill(sound).split().1), (sound.to_owned(), "Body"));
    }
}
