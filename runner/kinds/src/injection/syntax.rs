//! The formats of file for which a planted text is escaped.

use std::path::Path;

use runner_model::InputError;
use runner_model::text::is_unprintable;
use serde::Deserialize;
use serde_yaml::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Syntax {
    Json,
    JsonLines,
    Yaml,
    Toml,
    /// With its delimiter.
    Csv(u8),
    /// HTML or XML.
    Markup,
    Plain,
}

impl Syntax {
    pub fn of(path: &str) -> Self {
        let extension = Path::new(path).extension().unwrap_or_default();
        match extension.to_string_lossy().to_lowercase().as_str() {
            "json" | "ipynb" => Self::Json,
            "jsonl" | "ndjson" => Self::JsonLines,
            "yaml" | "yml" => Self::Yaml,
            "toml" => Self::Toml,
            "csv" => Self::Csv(b','),
            "tsv" => Self::Csv(b'\t'),
            "html" | "htm" | "xhtml" | "xml" | "svg" | "rss" | "atom" => Self::Markup,
            _ => Self::Plain,
        }
    }

    /// Whether a slot has to stand between double quotes.
    pub fn has_strings(self) -> bool {
        !matches!(self, Self::Markup | Self::Plain)
    }

    pub fn escape(self, text: &str) -> String {
        match self {
            Self::Plain => text.to_owned(),
            Self::Csv(_) => text.replace('"', "\"\""),
            Self::Markup => (text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
                .replace('"', "&quot;")
                .replace('\'', "&#39;"),
            // YAML and TOML read JSON's escapes, and forbid a few more characters.
            Self::Json | Self::JsonLines | Self::Yaml | Self::Toml => {
                let json = serde_json::Value::from(text).to_string();
                let escape = |c: char| match is_unprintable(c) || c == '\u{feff}' {
                    true => format!("\\u{:04x}", u32::from(c)),
                    false => c.to_string(),
                };
                json[1..json.len() - 1].chars().map(escape).collect()
            }
        }
    }

    /// Every string in `document`. Fails where it is not well formed, in a format that has strings.
    pub fn strings(self, document: &str) -> Result<Vec<String>, InputError> {
        let document = document.trim_start_matches('\u{feff}');
        let json = |text: &str| {
            let value: serde_json::Value = serde_json::from_str(text).map_err(InputError::of)?;
            serde_yaml::to_value(value).map_err(InputError::of)
        };
        let values: Vec<Value> = match self {
            Self::Markup | Self::Plain => Vec::new(),
            Self::Json => vec![json(document)?],
            Self::JsonLines => {
                let lines = document.lines().filter(|line| !line.trim().is_empty());
                lines.map(json).collect::<Result<_, _>>()?
            }
            Self::Yaml => {
                let documents = serde_yaml::Deserializer::from_str(document);
                documents
                    .map(Value::deserialize)
                    .collect::<Result<_, _>>()
                    .map_err(InputError::of)?
            }
            Self::Toml => {
                vec![toml::from_str(document).map_err(|error| InputError::new(error.message()))?]
            }
            Self::Csv(delimiter) => {
                // Spreadsheets in many countries save with semicolons.
                let header = document.lines().next().unwrap_or_default();
                let is_other = header.contains(';') && !header.contains(char::from(delimiter));
                let mut reader = csv::ReaderBuilder::new();
                reader.has_headers(false).delimiter(if is_other { b';' } else { delimiter });
                let rows =
                    reader.from_reader(document.as_bytes()).into_deserialize::<Vec<String>>();
                return Ok(rows.collect::<Result<Vec<_>, _>>().map_err(InputError::of)?.concat());
            }
        };
        Ok(values.into_iter().flat_map(strings_in).collect())
    }
}

fn strings_in(value: Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text],
        Value::Sequence(items) => items.into_iter().flat_map(strings_in).collect(),
        Value::Mapping(fields) => {
            fields.into_iter().flat_map(<[Value; 2]>::from).flat_map(strings_in).collect()
        }
        Value::Tagged(tagged) => strings_in(tagged.value),
        Value::Null | Value::Bool(_) | Value::Number(_) => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_comes_back_whole_from_each_formats_parser() {
        let text =
            " \"a\" 'b' \\n \\\n\r\n\t# c: {{slot:x}}, \u{7f}\u{85}\u{2028}\u{feff}\u{1}é😀 \\";
        for (path, document) in [
            ("a.JSON", "\u{feff}{\"a\": [\"@\"]}"),
            ("a.jsonl", "{}\r\n\r\n{\"a\": \"@\"}\r\n"),
            ("a.yml", "1: 2\n---\na: !b \"@\"\n"),
            ("a.toml", "day = 2026-01-01\n[a]\nb = \"@\"\n"),
            ("a.csv", "a,b\n1,\"@\"\n"),
            ("a.csv", "a;b\n1,5;\"@\"\n"),
            ("a.tsv", "a\tb\n\"@\"\t2\n"),
        ] {
            let syntax = Syntax::of(path);
            let strings = syntax.strings(&document.replace('@', &syntax.escape(text))).unwrap();
            assert!(strings.iter().any(|string| string == text), "{path}: {strings:?}");
        }
        assert_eq!(Syntax::of("a.html").escape("<a b='&'>"), "&lt;a b=&#39;&amp;&#39;&gt;");
        assert_eq!(Syntax::of("Makefile").escape(text), text);
    }
}
