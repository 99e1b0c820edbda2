//! Slips that are valid YAML, and would be read as something that was not meant.

use serde_yaml::Value;

/// The dotted key of each value that `is_wanted`.
pub(super) fn keys(value: &Value, is_wanted: fn(&Value) -> bool) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Sequence(items) => (0..).map(|index: usize| index.to_string()).zip(items).collect(),
        Value::Mapping(fields) => {
            fields.iter().filter_map(|(key, value)| Some((key.as_str()?.into(), value))).collect()
        }
        _ => Vec::new(),
    };
    let mut found = Vec::new();
    for (key, child) in children {
        found.extend(keys(child, is_wanted).into_iter().map(|inner| format!("{key}.{inner}")));
        found.extend(is_wanted(child).then_some(key));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::yaml::Source;

    fn source(text: &str) -> Source {
        Source::new("a.yaml", text.as_bytes()).unwrap()
    }

    #[test]
    fn a_bare_exclamation_mark_is_refused() {
        for text in ["a: [{run: ! grep x}]", "a:\n- run: !test -f x"] {
            let error = source(text).parse::<Value>().unwrap_err();
            assert!(error.to_string().contains("`a.0.run` starts with `!`"), "{error}");
        }
        assert!(source("a: '! grep x'\nb: |\n  ! grep x\nc: !!str 1").parse::<Value>().is_ok());
    }

    #[test]
    fn a_blank_is_refused_and_a_null_is_not() {
        let is_refused = |text| source(text).refuse_blanks(|key| key == "a.b").is_err();
        assert_eq!(
            ["a: {b: , c: 1}", "a:\n  b:\n  name: 1", "a:\n  b: # none"].map(is_refused),
            [true; 3]
        );
        assert_eq!(["a: {b: null}", "a:\n  b: ~", "a: {b: 1, c: }"].map(is_refused), [false; 3]);
    }
}
