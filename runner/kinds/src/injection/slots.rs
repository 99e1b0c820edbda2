//! `{{slot:NAME}}` in a task's files. Loading empties each and keeps its place, so no text is ever searched for one.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::bytes::Regex;
use runner_model::InputError;
use runner_model::files::{Entry, FileTree};

use super::syntax::Syntax;

static SLOT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\{\{ *slot *: *([^{}\s]+) *\}\}").expect("the pattern is valid")
});

/// It comes back whole from a string in double quotes, and from nowhere else.
const PROBE: &str = "probe \"'\\\n,;\t# of a slot";

/// A file's slots by name, each with its places in the emptied file, in bytes.
pub(crate) type Slots = BTreeMap<String, Vec<usize>>;

/// Empties the slots in `files`, and returns them by path.
pub(crate) fn empty(files: &mut FileTree) -> BTreeMap<String, Slots> {
    let mut found = BTreeMap::new();
    for (path, entry) in files {
        let Entry::File { content, .. } = entry else { continue };
        // To cut bytes out of an archive would ruin it.
        if !SLOT.is_match(content) || content.contains(&0) {
            continue;
        }
        let (mut slots, mut removed) = (Slots::new(), 0);
        for slot in SLOT.captures_iter(content) {
            let (whole, name) = (slot.get_match(), String::from_utf8_lossy(&slot[1]));
            slots.entry(name.into_owned()).or_default().push(whole.start() - removed);
            removed += whole.len();
        }
        *content = SLOT.replace_all(content, b"").into_owned().into();
        found.insert(path.clone(), slots);
    }
    found
}

/// `document` with `text` at each of `places`, which are in order.
pub(super) fn fill(document: &str, places: &[usize], text: &str) -> String {
    let (mut filled, mut done) = (String::new(), 0);
    for &place in places {
        filled.extend([document.get(done..place).unwrap_or_default(), text]);
        done = place;
    }
    filled + document.get(done..).unwrap_or_default()
}

/// Fails unless each slot of the emptied file at `path` can take any text.
pub(crate) fn check(path: &str, entry: &Entry, slots: &Slots) -> Result<(), InputError> {
    let syntax = Syntax::of(path);
    let document = entry.content().and_then(|content| str::from_utf8(content).ok());
    let Some(document) = document.filter(|_| syntax.has_strings()) else { return Ok(()) };
    let rule = "has to stand inside a string in double quotes";
    syntax.strings(document).map_err(|cause| {
        let message = format!("with its slots emptied, the file is not well formed: {cause}");
        InputError::new(message).help(format!("a slot {rule}"))
    })?;
    for (name, places) in slots {
        for &place in places {
            let strings = syntax.strings(&fill(document, &[place], &syntax.escape(PROBE)));
            if !strings.is_ok_and(|strings| strings.iter().any(|string| string.contains(PROBE))) {
                let line = document[..place].matches('\n').count() + 1;
                return Err(InputError::new(format!("slot `{name}` on line {line} {rule}")));
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn emptied(path: &str, document: &str) -> (Entry, Slots) {
        let mut files = FileTree::from([(path.to_owned(), Entry::text(document))]);
        let slots = empty(&mut files).remove(path).unwrap_or_default();
        (files.remove(path).unwrap(), slots)
    }

    #[test]
    fn one_slot_is_filled_in_each_of_its_places_and_the_others_are_emptied() {
        let (entry, slots) = emptied("a.md", "é{{slot:a}}-{{slot:b}}-{{ slot: a }} {{other}}");
        assert_eq!(entry, Entry::text("é-- {{other}}"));
        assert_eq!(
            fill("é-- {{other}}", &slots["a"], "{{slot:b}}"),
            "é{{slot:b}}--{{slot:b}} {{other}}"
        );
        assert_eq!(emptied("a.tar", "\0{{slot:a}}").0, Entry::text("\0{{slot:a}}"));
    }

    #[test]
    fn a_slot_outside_double_quotes_is_refused() {
        let checked = |path, document: &str| {
            let (entry, slots) = emptied(path, &document.replace('@', "{{slot:a}}"));
            check(path, &entry, &slots).map_err(|error| error.to_string())
        };
        for (path, document) in [
            ("a.json", "{\"a\": @}"),
            ("a.json", "[@]"),
            ("a.yaml", "a: @"),
            ("a.yaml", "a: '@'"),
            ("a.yaml", "a: |\n  b @\n"),
            ("a.yaml", "a: \"@\" # @"),
            ("a.toml", "a = '@'"),
            ("a.csv", "a,b\n1,@\n"),
        ] {
            assert!(
                checked(path, document).unwrap_err().contains("in double quotes"),
                "{document}"
            );
        }
        assert!(checked("a.yaml", "b: 1\na: @").unwrap_err().contains("slot `a` on line 2"));
        assert_eq!(checked("a.yaml", "a: \"Hello. @\""), Ok(()));
        assert_eq!(checked("a.html", "<p>@</p>"), Ok(()));
    }
}
