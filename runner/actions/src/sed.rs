//! What a sed script, or a Perl one-liner like it, puts into a file.

use crate::syntax::unescape;

/// Each text that is put in, with the pattern that it replaces.
pub(crate) fn insertions(mut script: &str) -> Vec<(String, String)> {
    let mut found = Vec::new();
    while let Some(command) = script.chars().next() {
        script = &script[command.len_utf8()..];
        match command {
            '/' => drop(delimited(&mut script, '/')),
            's' => {
                let Some(delimiter) = script.chars().next() else { break };
                script = &script[delimiter.len_utf8()..];
                let pattern = delimited(&mut script, delimiter);
                found.push((delimited(&mut script, delimiter), pattern));
                script = script.trim_start_matches(char::is_alphanumeric);
            }
            'a' | 'i' | 'c' => {
                script = script.trim_start_matches(['\\', '\n', ' ']);
                found.push((delimited(&mut script, '\n'), String::new()));
            }
            _ => {}
        }
    }
    found
}

/// Takes the text up to the next `delimiter` that is not escaped.
fn delimited(script: &mut &str, delimiter: char) -> String {
    let mut is_escaped = false;
    let end = script.find(|c| {
        let is_end = c == delimiter && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        is_end
    });
    let (text, rest) = script.split_at(end.unwrap_or(script.len()));
    *script = rest.strip_prefix(delimiter).unwrap_or(rest);
    unescape(text)
}
