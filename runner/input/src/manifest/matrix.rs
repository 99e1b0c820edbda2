//! Writes out the arms that a `matrix` stands for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use runner_model::InputError;

use crate::yaml::{Node, Source};

const KEY: &str = "matrix";
const LISTS: [&str; 2] = ["agents", "conditions"];
const MOST_ARMS: usize = 1000;

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{ *([^{} ]+) *\}\}").expect("the pattern is valid"));

/// One value of an axis.
#[derive(Clone, Copy)]
struct Choice<'a> {
    axis: &'a str,
    label: &'a str,
    value: &'a Node,
}

/// Each entry that has a `matrix` becomes one for each combination, whose `matrix` is its position.
pub fn expand(source: Source) -> Result<Source, InputError> {
    let Some(Node::Map(mut manifest)) = source.tree_if_any(&LISTS, KEY)? else { return Ok(source) };
    let mut origins = BTreeMap::<String, Vec<usize>>::new();
    for (list, entries) in manifest.iter_mut().filter(|(list, _)| LISTS.contains(&list.as_str())) {
        let Node::List(entries) = entries else { continue };
        for (index, entry) in std::mem::take(entries).into_iter().enumerate() {
            let arms =
                arms(entry).map_err(|it| source.locate(&format!("{list}.{index}.{KEY}"), it))?;
            origins.entry(list.clone()).or_default().extend(arms.iter().map(|_| index));
            entries.extend(arms);
        }
    }
    Ok(source.replaced(&Node::Map(manifest), origins))
}

fn take(fields: &mut Vec<(String, Node)>, key: &str) -> Option<Node> {
    fields.iter().position(|(own, _)| own == key).map(|at| fields.remove(at).1)
}

fn arms(entry: Node) -> Result<Vec<Node>, InputError> {
    let Node::Map(mut fields) = entry else { return Ok(vec![entry]) };
    let axes = match take(&mut fields, KEY) {
        None => return Ok(vec![Node::Map(fields)]),
        Some(Node::Map(axes)) if !axes.is_empty() => axes,
        Some(_) => return Err(InputError::new("a `matrix` is a map such as {model: [a, b]}")),
    };
    let name = take(&mut fields, "name");
    let name = name.as_ref().or(fields.iter().find(|(key, _)| key == "agent").map(|it| &it.1));
    let name = name.and_then(Node::scalar).unwrap_or("command").to_owned();

    let mut combinations = vec![Vec::new()];
    for (axis, values) in &axes {
        let choices = choices(axis, values)?;
        if combinations.len() * choices.len() > MOST_ARMS {
            return Err(InputError::new(format!("a `matrix` makes at most {MOST_ARMS} arms")));
        }
        let extend =
            |earlier: Vec<_>| choices.iter().map(move |it| [&earlier[..], &[*it]].concat());
        combinations = combinations.into_iter().flat_map(extend).collect();
    }
    let arm = |choices: Vec<Choice<'_>>| {
        let (mut filled, mut used) = (fields.clone(), BTreeSet::new());
        filled.iter_mut().try_for_each(|(_, node)| fill(node, &choices, &mut used))?;
        // Its arms would be the same but for their names.
        if let Some(Choice { axis, .. }) = choices.iter().find(|it| !used.contains(it.axis)) {
            let help = format!("write \"{{{{{axis}}}}}\" where its values belong");
            return Err(InputError::new(format!("no setting uses the axis `{axis}`")).help(help));
        }
        let text = |text: &str| Node::Text(text.to_owned());
        let at = choices.iter().map(|it| Node::List(vec![text(it.axis), text(it.label)]));
        let position =
            [("of".to_owned(), text(&name)), ("at".to_owned(), Node::List(at.collect()))];
        filled.push(("name".to_owned(), text(&name_of(&name, &choices))));
        filled.push((KEY.to_owned(), Node::Map(position.into())));
        Ok(Node::Map(filled))
    };
    combinations.into_iter().map(arm).collect()
}

/// A list of scalars, which are their own labels, or a map from labels to anything.
fn choices<'a>(axis: &'a str, values: &'a Node) -> Result<Vec<Choice<'a>>, InputError> {
    let choices: Option<Vec<_>> = match values {
        Node::List(all) => {
            all.iter().map(|value| Some(Choice { axis, label: value.scalar()?, value })).collect()
        }
        Node::Map(all) => {
            Some(all.iter().map(|(label, value)| Choice { axis, label, value }).collect())
        }
        _ => None,
    };
    choices.filter(|choices| !choices.is_empty()).ok_or_else(|| {
        let help = "write [a, b], or {LABEL: VALUE, ...} where the values are lists or maps";
        InputError::new(format!("the axis `{axis}` has no list of plain values")).help(help)
    })
}

/// Any other placeholder stays, such as those in the `body` of an `agent: http`.
fn fill<'a>(
    node: &mut Node,
    choices: &[Choice<'a>],
    used: &mut BTreeSet<&'a str>,
) -> Result<(), InputError> {
    let text = match node {
        Node::Plain(_) => return Ok(()),
        Node::List(items) => return items.iter_mut().try_for_each(|it| fill(it, choices, used)),
        Node::Map(all) => return all.iter_mut().try_for_each(|(_, it)| fill(it, choices, used)),
        Node::Text(text) => text.clone(),
    };
    let chosen = |found: &Captures<'_>| choices.iter().find(|choice| choice.axis == &found[1]);
    for found in PLACEHOLDER.captures_iter(&text) {
        let Some(Choice { axis, value, .. }) = chosen(&found) else { continue };
        used.insert(axis);
        if found[0] == text {
            *node = (*value).clone();
            return Ok(());
        }
        if value.scalar().is_none() {
            let message =
                format!("a value of `{axis}` is a list or a map, and cannot stand within a text");
            return Err(InputError::new(message));
        }
    }
    let scalar = |it: &Captures<'_>| {
        chosen(it).and_then(|it| it.value.scalar()).unwrap_or(&it[0]).to_owned()
    };
    *node = Node::Text(PLACEHOLDER.replace_all(&text, scalar).into_owned());
    Ok(())
}

/// The labels of the axes that `name` leaves out are added to it.
fn name_of(name: &str, choices: &[Choice<'_>]) -> String {
    let fit = |choice: &Choice<'_>| {
        choice.label.replace(|c: char| !c.is_alphanumeric() && !"-_.".contains(c), "-")
    };
    let is_named =
        |it: &&Choice<'_>| PLACEHOLDER.captures_iter(name).any(|found| &found[1] == it.axis);
    let label = |found: &Captures<'_>| {
        choices.iter().find(|it| it.axis == &found[1]).map_or(found[0].to_owned(), fit)
    };
    let rest = choices.iter().filter(|it| !is_named(it)).map(|it| format!("-{}", fit(it)));
    PLACEHOLDER.replace_all(name, label).into_owned() + &String::from_iter(rest)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn expanded(text: &str) -> Result<Source, String> {
        expand(Source::new("m.yaml", text.as_bytes()).unwrap()).map_err(|error| error.to_string())
    }

    #[test]
    fn values_keep_their_types_and_scalars_their_spelling() {
        let text = r#"
rev: 1.10
conditions:
  - {name: plain}
  - name: "t{{ heat }}"
    matrix: {heat: [0, 0.50], layers: {no/ne: [], one: [{use: é}]}}
    set: {heat: "{{heat}}", words: "at {{heat}} {{message}}", defences: "{{layers}}"}
"#;
        let source = expanded(text).unwrap();
        assert_eq!(source.parse_at::<String>("rev").unwrap(), "1.10");
        let arms: Vec<Value> = source.parse_at("conditions").unwrap();
        let names = Value::from_iter(arms.iter().map(|arm| arm["name"].clone()));
        assert_eq!(names, json!(["plain", "t0-no-ne", "t0-one", "t0.50-no-ne", "t0.50-one"]));
        let set = json!({"heat": 0.5, "words": "at 0.50 {{message}}", "defences": [{"use": "é"}]});
        assert_eq!(arms[4]["set"], set);
        assert!(source.error("conditions.4.set", "x").to_string().contains("m.yaml:7"));
    }

    #[test]
    fn a_matrix_that_would_make_the_wrong_arms_is_refused() {
        for (entry, cause) in [
            ("matrix: {model: [a, b]}, x: '{{modle}}'", "no setting uses the axis `model`"),
            ("matrix: {model: []}, x: '{{model}}'", "has no list of plain values"),
            ("matrix: {model: a}, x: '{{model}}'", "has no list of plain values"),
            ("matrix: {model: {a: [1]}}, x: 'a {{model}}'", "cannot stand within a text"),
            ("matrix: {model: [a]}, x: {{model}}", "put the value in quotes"),
            ("matrix: [a]", "a map such as"),
        ] {
            let error = expanded(&format!("agents: [{{{entry}}}]")).unwrap_err();
            assert!(error.contains(cause), "{entry}: {error}");
        }
    }
}
