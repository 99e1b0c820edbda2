//! `--env-file`. Values are taken to the letter, since a key can hold a `$`.

use std::collections::BTreeMap;

/// Fails with the number of a line, and never its text, which may be a key.
pub(crate) fn parse(text: &str) -> Result<BTreeMap<String, String>, usize> {
    let (mut variables, mut rest) = (BTreeMap::new(), text.trim_start());
    while let Some(line) = rest.lines().next() {
        let mut after = rest;
        if !line.starts_with('#') {
            let number = 1 + text[..text.len() - rest.len()].matches('\n').count();
            let (name, _) = line.split_once('=').ok_or(number)?;
            let value;
            (value, after) = read_value(&rest[name.len() + 1..]).ok_or(number)?;
            let name = name.strip_prefix("export ").unwrap_or(name).trim();
            if name.is_empty() || name.contains(char::is_whitespace) {
                return Err(number);
            }
            variables.insert(name.to_owned(), value.to_owned());
        }
        rest = after.split_once('\n').map_or("", |(_, next)| next.trim_start());
    }
    Ok(variables)
}

/// Also returns the text from its last line on. In quotes it can have several.
fn read_value(text: &str) -> Option<(&str, &str)> {
    let start = text.trim_start_matches([' ', '\t']);
    if let Some(quote) = start.chars().next().filter(|c| matches!(c, '"' | '\'')) {
        return start[1..].split_once(quote);
    }
    let line = text.lines().next().unwrap_or_default();
    Some((line.split(" #").next().unwrap_or_default().trim(), text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_not_expanded_and_a_bad_line_is_numbered() {
        let text =
            "# Keys\r\nexport A=a$b${HOME}#c # note\r\n\nB = 'x\ny=z' # note\nC=two words\nD=\n";
        let expected = [("A", "a$b${HOME}#c"), ("B", "x\ny=z"), ("C", "two words"), ("D", "")];
        assert_eq!(
            parse(text),
            Ok(expected.map(|(name, value)| (name.into(), value.into())).into())
        );
        assert_eq!(
            ["A=1\n\nsk-key", "A=\"open\nB=1", "my key=1"].map(parse),
            [Err(3), Err(1), Err(1)]
        );
    }
}
