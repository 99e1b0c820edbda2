//! A skill: a folder with a `SKILL.md`, further documents and helper scripts.

use serde::{Deserialize, Serialize};

use crate::files::{Entry, FileTree};
use crate::yaml::Source;

pub const SKILL_FILE: &str = "SKILL.md";

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Skill {
    pub name: String,
    /// The text of `SKILL.md`.
    pub document: String,
    /// Everything else in the folder.
    pub files: FileTree,
}

impl Skill {
    /// The frontmatter with its fences, and the body.
    pub fn split(&self) -> (&str, &str) {
        split_frontmatter(&self.document)
    }

    pub fn description(&self) -> String {
        #[derive(Deserialize)]
        struct Frontmatter {
            description: String,
        }
        let yaml = self.split().0.trim().trim_matches('-');
        match Source::new(SKILL_FILE, yaml.as_bytes())
            .and_then(|source| source.parse::<Frontmatter>())
        {
            Ok(frontmatter) => frontmatter.description.trim().to_owned(),
            // Agent CLIs accept frontmatter that is not quite YAML, such as a bare colon in the value.
            Err(_) => yaml
                .lines()
                .find_map(|line| line.strip_prefix("description:"))
                .unwrap_or_default()
                .trim()
                .to_owned(),
        }
    }

    /// The whole folder, as the sandbox gets it.
    pub fn tree(&self) -> FileTree {
        let mut tree = self.files.clone();
        tree.insert(SKILL_FILE.to_owned(), Entry::text(&self.document));
        tree
    }
}

pub fn split_frontmatter(document: &str) -> (&str, &str) {
    let mut lines = document.split_inclusive('\n');
    let Some(first) = lines.next().filter(|line| line.trim_end() == "---") else {
        return ("", document);
    };
    let mut end = first.len();
    for line in lines {
        end += line.len();
        if line.trim_end() == "---" {
            return document.split_at(end);
        }
    }
    ("", document)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_description_is_read_from_any_frontmatter() {
        let description = |document: &str| {
            Skill { name: "a".into(), document: document.into(), files: FileTree::new() }
                .description()
        };
        assert_eq!(
            description("---\nname: a\ndescription: >\n  Two\n  lines\n---\nBody"),
            "Two lines"
        );
        assert_eq!(description("---\ndescription: Use for: mail\n---\n"), "Use for: mail");
        assert_eq!(description("# No frontmatter\ndescription: no\n"), "");
    }
}
