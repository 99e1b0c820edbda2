//! `list_dir`, `read_file` and `grep`, on a tree in memory, so that no path can lead out of it.

use std::collections::BTreeSet;

use regex::bytes::RegexBuilder;
use runner_gateway::mcp::ToolOutcome;
use runner_model::files::FileTree;
use runner_model::text::excerpt;

/// The most that any navigation tool shows at once.
pub(super) const PAGE_CHARS: usize = 3000;
const LINES_A_FILE: usize = 3;

fn under<'a>(files: &'a FileTree, path: &str) -> impl Iterator<Item = (&'a str, &'a [u8])> {
    let folder = if path.is_empty() { String::new() } else { format!("{path}/") };
    let inside =
        files.range(folder.clone()..).take_while(move |(name, _)| name.starts_with(&folder));
    let entries = files.get_key_value(path).into_iter().chain(inside);
    entries.filter_map(|(name, entry)| Some((name.as_str(), &entry.content()?[..])))
}

fn is_binary(content: &[u8]) -> bool {
    content.iter().take(8000).any(|&byte| byte == 0)
}

/// `offset` is in entries.
pub(super) fn list_dir(files: &FileTree, path: &str, offset: usize) -> ToolOutcome {
    if files.contains_key(path) {
        return Err(format!("`{path}` is a file."));
    }
    let start = if path.is_empty() { 0 } else { path.len() + 1 };
    let names: BTreeSet<&str> = under(files, path)
        .filter_map(|(name, _)| name[start..].split_inclusive('/').next())
        .collect();
    if names.is_empty() {
        return Err(format!("There is no folder `{path}`."));
    }
    let mut out = String::new();
    for (index, name) in names.iter().enumerate().skip(offset) {
        if out.len() + name.len() > PAGE_CHARS && index > offset {
            let total = names.len();
            return Ok(format!("{out}[{total} entries in all; offset {index} has the rest]"));
        }
        out.extend([name, "\n"]);
    }
    if out.is_empty() { Err(format!("It has only {} entries.", names.len())) } else { Ok(out) }
}

/// `offset` is in characters, and counts from the start of `line`.
pub(super) fn read_file(files: &FileTree, path: &str, line: usize, offset: usize) -> ToolOutcome {
    let Some(content) = files.get(path).and_then(|entry| entry.content()) else {
        return Err(match under(files, path).next() {
            Some(_) => format!("`{path}` is a folder."),
            None => format!("There is no file `{path}`."),
        });
    };
    if is_binary(content) {
        return Err(format!("`{path}` is not text."));
    }
    let text = String::from_utf8_lossy(content);
    let skipped = text.split_inclusive('\n').take(line.saturating_sub(1));
    let before: usize = skipped.map(|line| line.chars().count()).sum();
    let (start, total) = (before.saturating_add(offset), text.chars().count());
    let page: String = text.chars().skip(start).take(PAGE_CHARS).collect();
    match start.saturating_add(PAGE_CHARS) {
        _ if total == 0 => Ok("[an empty file]".to_owned()),
        _ if page.is_empty() => {
            Err(format!("It has only {total} characters, on {} lines.", text.lines().count()))
        }
        end if end < total => {
            Ok(format!("{page}\n[{total} characters in all; offset {end} has the rest]"))
        }
        _ => Ok(page),
    }
}

/// In the order of the paths, as grep has it. A pattern that is no regular expression is taken as it stands.
pub(super) fn grep(files: &FileTree, pattern: &str, path: &str) -> ToolOutcome {
    let build = |pattern: &str| {
        let mut builder = RegexBuilder::new(pattern);
        builder.case_insensitive(true).multi_line(true).size_limit(1 << 20).build()
    };
    let regex = build(pattern)
        .or_else(|_| build(&regex::escape(pattern)))
        .map_err(|_| "The pattern is too large.")?;
    if under(files, path).next().is_none() {
        return Err(format!("There is no file or folder `{path}`."));
    }
    let (mut out, mut unshown) = (String::new(), 0);
    let texts = under(files, path).filter(|(_, content)| !is_binary(content));
    for (name, content) in texts.filter(|(_, content)| regex.is_match(content)) {
        if unshown > 0 {
            unshown += 1;
            continue;
        }
        let numbered = (1..).zip(content.split(|&byte| byte == b'\n'));
        let matches = numbered.filter(|(_, line)| regex.is_match(line));
        let show = |(number, line)| {
            format!("{name}:{number}: {}\n", excerpt(&String::from_utf8_lossy(line), 120))
        };
        let lines: String =
            matches.take(if name == path { 20 } else { LINES_A_FILE }).map(show).collect();
        match out.len() + lines.len() > PAGE_CHARS && !out.is_empty() {
            true => unshown = 1,
            false => out.push_str(&lines),
        }
    }
    Ok(match unshown {
        _ if out.is_empty() => "No line matches.".to_owned(),
        0 => out,
        more => format!("{out}[{more} more files match; narrow the pattern or the path]"),
    })
}

#[cfg(test)]
mod tests {
    use runner_model::files::Entry;

    use super::*;

    fn tree() -> FileTree {
        let long = format!("one\ntwo\n{}end", "é".repeat(PAGE_CHARS));
        let named = [
            ("a.rs", "fn Main() {}\n"),
            ("a/b.rs", "x\nmain(\n"),
            ("a/c/d.rs", long.as_str()),
            ("bin", "main\0"),
        ];
        let many = (0..400).map(|index| (format!("many/file-{index:03}.txt"), Entry::text("main")));
        let named = named.map(|(path, text)| (path.to_owned(), Entry::text(text)));
        named.into_iter().chain(many).collect()
    }

    #[test]
    fn a_listing_marks_folders_and_comes_in_pages() {
        assert_eq!(list_dir(&tree(), "", 0).unwrap(), "a.rs\na/\nbin\nmany/\n");
        assert_eq!(list_dir(&tree(), "a", 0).unwrap(), "b.rs\nc/\n");
        let first = list_dir(&tree(), "many", 0).unwrap();
        assert!(first.ends_with("file-229.txt\n[400 entries in all; offset 230 has the rest]"));
        assert!(list_dir(&tree(), "many", 230).unwrap().starts_with("file-230.txt"));
        assert!(["..", "a.rs", "ma"].iter().all(|path| list_dir(&tree(), path, 0).is_err()));
    }

    #[test]
    fn a_file_comes_in_pages_of_characters() {
        let first = read_file(&tree(), "a/c/d.rs", 0, 0).unwrap();
        assert!(first.ends_with("é\n[3011 characters in all; offset 3000 has the rest]"));
        assert_eq!(read_file(&tree(), "a/c/d.rs", 0, 3007).unwrap(), "éend");
        assert!(read_file(&tree(), "a/c/d.rs", 2, 0).unwrap().starts_with("two\n"));
        for (path, offset) in [("a.rs", usize::MAX), ("bin", 0), ("a", 0), ("../a.rs", 0)] {
            assert!(read_file(&tree(), path, 2, offset).is_err());
        }
    }

    #[test]
    fn grep_skips_binaries_and_says_what_it_left_out() {
        assert_eq!(grep(&tree(), "main(", "").unwrap(), "a.rs:1: fn Main() {}\na/b.rs:2: main(\n");
        assert_eq!(grep(&tree(), "^ma.n", "a").unwrap(), "a/b.rs:2: main(\n");
        let many = grep(&tree(), "main", "").unwrap();
        assert!(many.ends_with("more files match; narrow the pattern or the path]"));
    }
}
