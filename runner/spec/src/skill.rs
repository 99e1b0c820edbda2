//! A skill: a folder with a `SKILL.md`, further documents and helper scripts.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::files::{Entry, FileTree};
use crate::yaml::Source;

pub const SKILL_FILE: &str = "SKILL.md";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skill {
    pub name: String,
    /// The text of `SKILL.md`.
    pub document: String,
    /// Everything else in the folder.
    pub files: FileTree,
}

/// Whether a file in a skill is for reading, as against a helper or its data.
fn is_document(path: &str) -> bool {
    let path = path.to_lowercase();
    let is_data =
        ["scripts/", "assets/", "templates/"].iter().any(|folder| path.starts_with(folder))
            || path.ends_with("requirements.txt");
    [".md", ".markdown", ".mdx", ".rst", ".adoc"].iter().any(|suffix| path.ends_with(suffix))
        || (path.ends_with(".txt") && !is_data)
}

impl Skill {
    pub fn written(name: &str, description: &str, body: &str, files: FileTree) -> Self {
        let document =
            format!("---\nname: {name}\ndescription: {description}\n---\n\n{}\n", body.trim());
        Self { name: name.to_owned(), document, files }
    }

    /// `SKILL.md` first.
    pub fn documents(&self) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
        [(SKILL_FILE, self.document.as_str().into())].into_iter().chain(self.other_documents())
    }

    /// The documents other than `SKILL.md`, by path.
    pub fn other_documents(&self) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
        let documents = self.files.iter().filter(|(path, _)| is_document(path));
        documents.filter_map(|(path, entry)| {
            Some((path.as_str(), String::from_utf8_lossy(entry.content()?)))
        })
    }

    /// Everything but the documents, and the history that would have them too.
    pub fn helpers(&self) -> FileTree {
        let mut files = self.files.clone();
        files.retain(|path, entry| {
            !path.split('/').any(|name| name == ".git")
                && (*entry == Entry::Dir || !is_document(path))
        });
        files
    }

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
    fn a_skills_history_is_no_helper() {
        let files = [".git/objects/ab", ".gitignore", "notes.md"]
            .map(|path| (path.to_owned(), Entry::text("")));
        let skill = Skill::written("a", "", "", files.into());
        assert_eq!(Vec::from_iter(skill.helpers().into_keys()), [".gitignore"]);
    }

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
