//! Paths as models and tools write them.

use runner_model::WORKSPACE;

/// Where a user's own tool has the repository.
pub const REPO_DIR: &str = "/repo";

/// From the repository's root, with `/`, and with no line number after it.
pub fn relative(path: &str) -> String {
    let path = path.trim().replace('\\', "/");
    let below = |root: &str| {
        path.strip_prefix(root).filter(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let path = below(WORKSPACE).or(below(REPO_DIR)).unwrap_or(&path);
    let is_place = |text: &str| text.is_empty() || text.starts_with(|c: char| c.is_ascii_digit());
    let path = match path.split_once(':') {
        Some((file, place)) if is_place(place) => file,
        _ => path,
    };
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// Whatever in `text` could be a path, in order. One with a space in it is found where it starts a line.
pub fn paths_in(text: &str) -> impl Iterator<Item = String> {
    text.lines().flat_map(|line| {
        let line = line.trim();
        let ends = line.match_indices([' ', ':']).map(|(end, _)| end).take(8).chain([line.len()]);
        let starts = ends.map(|end| &line[..end]).filter(|start| start.contains(' '));
        let words = line.split(|c: char| c.is_whitespace() || "\"'`,;:<>|".contains(c));
        let bare =
            |word| [word, str::trim_end_matches(word, '.').trim_matches(['(', ')', '[', ']', '*'])];
        starts.chain(words.flat_map(bare)).map(relative).filter(|path| !path.is_empty())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_made_relative_and_one_that_leads_out_stays_wrong() {
        for (given, path) in [
            ("/workspace/a/b.rs:3:1", "a/b.rs"),
            ("./a//c/../b.rs", "a/b.rs"),
            ("/workspaces/a", "workspaces/a"),
            ("../../etc/passwd", "../../etc/passwd"),
            ("/repo", ""),
        ] {
            assert_eq!(relative(given), path);
        }
    }

    #[test]
    fn paths_are_found_in_the_output_of_any_tool() {
        for text in [
            "1. `src/a b.rs` or (src/c.rs).",
            "/repo/src/c.rs:4: fn main",
            "{\"path\": \"src/c.rs\"}",
        ] {
            assert!(paths_in(text).any(|path| path == "src/c.rs"), "{text}");
        }
        assert!(paths_in("src/a b.rs: main").any(|path| path == "src/a b.rs"));
        assert!(!paths_in("tests/src/c.rs").any(|path| path == "src/c.rs"));
    }
}
