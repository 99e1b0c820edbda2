//! A page of keys, from a JSON Schema. Each nested map gets a section.

use serde_json::{Value, json};

use super::{one_of, table};

/// A description ends with this and the default, where the schema cannot show one.
const DEFAULT: &str = " Default: ";

/// A map with fixed keys, and each path at which it can stand.
struct Section<'a> {
    schema: &'a Value,
    paths: Vec<String>,
}

struct Page<'a> {
    root: &'a Value,
    sections: Vec<Section<'a>>,
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn keys(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

/// What a map has besides, for each value of the key that chooses among them, such as `format`.
fn branches(schema: &Value) -> impl Iterator<Item = (String, &Value)> {
    items(&schema["allOf"]).map(|branch| {
        let (selector, value) = keys(&branch["if"]).next().unwrap();
        (format!("{selector}: {}", value["const"].as_str().unwrap()), &branch["then"])
    })
}

fn description(schema: &Value, of: &str) -> String {
    let text = schema["description"].as_str();
    text.unwrap_or_else(|| panic!("`{of}` has no description")).replace('\n', " ")
}

fn code(value: &Value) -> String {
    match value {
        Value::String(text) => format!("`{text}`"),
        Value::Array(list) => Vec::from_iter(list.iter().map(code)).join(", "),
        other => format!("`{}`", other.to_string().trim_end_matches(".0")),
    }
}

impl<'a> Page<'a> {
    /// What a value may be, with references followed and `null` left out.
    fn forms(&self, schema: &'a Value) -> Vec<&'a Value> {
        if let Some(pointer) = schema["$ref"].as_str() {
            return self.forms(self.root.pointer(&pointer[1..]).unwrap());
        }
        match schema.get("anyOf").or(schema.get("oneOf")) {
            Some(forms) => items(forms).flat_map(|form| self.forms(form)).collect(),
            None => Vec::from_iter(Some(schema).filter(|schema| schema["type"] != "null")),
        }
    }

    fn section_of(&self, schema: &Value) -> Option<usize> {
        self.sections.iter().position(|section| std::ptr::eq(section.schema, schema))
    }

    fn find_sections(&mut self, schema: &'a Value, path: &str) {
        for form in self.forms(schema) {
            if let Some(index) = self.section_of(form) {
                self.sections[index].paths.push(path.to_owned());
            } else if form["properties"].is_object() {
                self.sections.push(Section { schema: form, paths: vec![path.to_owned()] });
                // A section is named for its first path, and a step allows only part of a task's keys.
                let mut keys = Vec::from_iter(keys(form));
                keys.sort_by_key(|(name, _)| *name == "steps");
                for (name, key) in keys {
                    self.find_sections(key, format!("{path}.{name}").trim_start_matches('.'));
                }
            } else if form["items"].is_object() {
                self.find_sections(&form["items"], &format!("{path}[]"));
            } else if form["additionalProperties"].is_object() {
                self.find_sections(&form["additionalProperties"], &format!("{path}.NAME"));
            }
        }
    }

    fn is(&self, schema: &'a Value, name: &str) -> bool {
        self.forms(schema).iter().any(|form| std::ptr::eq(*form, &self.root["$defs"][name]))
    }

    /// `s` is the ending of its nouns, which is "s" within a list or a map.
    fn type_name(&self, schema: &'a Value, s: &str) -> String {
        let units = [("Seconds", "duration"), ("Size", "size"), ("Amount", "amount")];
        if let Some((_, unit)) = units.iter().find(|(name, _)| self.is(schema, name)) {
            return format!("{unit}{s}");
        }
        let names = |form: &'a Value| {
            let values = items(&form["enum"]).chain(form.get("const")).filter(|it| !it.is_null());
            let values = Vec::from_iter(values.map(code));
            if values.is_empty() { vec![self.noun(form, s)] } else { values }
        };
        one_of(&Vec::from_iter(self.forms(schema).into_iter().flat_map(names)))
    }

    fn noun(&self, form: &'a Value, s: &str) -> String {
        if let Some(index) = self.section_of(form) {
            let anchor = self.sections[index].paths[0].replace(['.', '[', ']'], "").to_lowercase();
            return format!("[map{s}](#{anchor})");
        }
        let (list, map) = (&form["items"], &form["additionalProperties"]);
        match items(&form["type"]).next().unwrap_or(&form["type"]).as_str() {
            Some("array") if list.is_object() => {
                format!("list{s} of {}", self.type_name(list, "s"))
            }
            Some("object") if map.is_object() => format!("map{s} of {}", self.type_name(map, "s")),
            Some("array") => format!("list{s}"),
            Some("object") => format!("map{s}"),
            Some(plain) => format!("{plain}{s}"),
            None => format!("any value{s}"),
        }
    }

    fn default(&self, key: &'a Value) -> String {
        let default = &key["default"];
        let has_section = self.forms(key).iter().any(|form| self.section_of(form).is_some());
        match default.as_f64() {
            Some(seconds) if self.is(key, "Seconds") => format!("`{seconds}s`"),
            Some(bytes) if self.is(key, "Size") => match bytes / f64::from(1 << 20) {
                mebibytes if mebibytes < 1024.0 => format!("`{mebibytes}MiB`"),
                mebibytes => format!("`{}GiB`", mebibytes / 1024.0),
            },
            _ if has_section
                || [json!(null), json!([]), json!({}), json!("")].contains(default) =>
            {
                String::new()
            }
            _ => code(default),
        }
    }

    /// A line for each value that has a description of its own.
    fn values(&self, key: &'a Value) -> String {
        let forms = self.forms(key.get("items").unwrap_or(key));
        let line = |form: &Value| {
            let value = code(form.get("const")?);
            Some(format!("<br>{value}: {}", description(form, &value)))
        };
        forms.into_iter().filter_map(line).collect()
    }

    fn table(&self, map: &'a Value) -> String {
        let is_own =
            |name: &str| branches(map).all(|(_, branch)| branch["properties"].get(name).is_none());
        let row = |(name, key): (&String, &'a Value)| {
            let text = description(key, name);
            let (meaning, default) = match text.split_once(DEFAULT) {
                Some((meaning, default)) => (meaning, default.trim_end_matches('.').to_owned()),
                None if items(&map["required"]).any(|it| it == name) => (&*text, "required".into()),
                None => (&*text, self.default(key)),
            };
            let meaning = format!("{meaning}{}", self.values(key));
            [format!("`{name}`"), self.type_name(key, ""), default, meaning]
        };
        let rows = Vec::from_iter(keys(map).filter(|(name, _)| is_own(name)).map(row));
        if rows.is_empty() {
            return "It has no keys of its own.\n".to_owned();
        }
        table(["Key", "Type", "Default", "Meaning"], rows)
    }

    fn section(&self, Section { schema, paths }: &Section<'a>) -> String {
        let (path, mut text) = (&paths[0], description(schema, &paths[0]));
        if paths.len() > 1 {
            let others = Vec::from_iter(paths[1..].iter().map(|path| format!("`{path}`")));
            text += &format!(" The same keys go under {}.", one_of(&others));
        }
        let branches = branches(schema).map(|(choice, branch)| {
            format!(
                "\n### `{choice}`\n\n{}\n\n{}",
                description(branch, &choice),
                self.table(branch)
            )
        });
        format!("\n## `{path}`\n\n{text}\n\n{}{}", self.table(schema), branches.collect::<String>())
    }
}

pub fn page(file: &str, root: &Value) -> String {
    let mut page = Page { root, sections: Vec::new() };
    page.find_sections(root, "");
    let units = match root["$defs"].get("Seconds") {
        Some(_) => {
            " A duration is written as `700`, `700s` or `12m`, a size as `512MiB` or `2GiB`, and \
             an amount as `0.1` or `10%`."
        }
        None => "",
    };
    format!(
        "{}\n\nA key with no default shown is optional, unless its meaning says otherwise. A \
         default that names another key is that key's value. In a heading, `[]` stands for each \
         item of a list, and `NAME` for a name that you choose.\
         {units} `runner schema {file}` prints the same as a JSON Schema, for an editor.\n\n{}{}",
        description(root, file),
        page.table(root),
        page.sections[1..].iter().map(|section| page.section(section)).collect::<String>(),
    )
}

#[test]
#[should_panic(expected = "`inner` has no description")]
fn a_nested_key_with_no_description_is_refused() {
    let outer = json!({"description": "Outer.", "properties": {"inner": {"type": "string"}}});
    page("file", &json!({"description": "A file.", "properties": {"outer": outer}}));
}
