//! A skill: a folder with a `SKILL.md`, further documents and helper scripts.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::files::{Entry, FileTree};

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

    /// None where the folder has no `SKILL.md`.
    pub fn of_tree(name: &str, mut files: FileTree) -> Option<Self> {
        let document = String::from_utf8_lossy(files.remove(SKILL_FILE)?.content()?).into_owned();
        Some(Self { name: name.to_owned(), document, files })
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

    /// The whole folder, as the sandbox gets it.
    pub fn tree(&self) -> FileTree {
        let mut tree = self.files.clone();
        tree.insert(SKILL_FILE.to_owned(), Entry::text(&self.document));
        tree
    }
}

/// The frontmatter with its fences, and the body.
pub fn split_frontmatter(document: &str) -> (&str, &str) {
    let is_fence = |line: &str| line.trim().len() >= 3 && line.trim().bytes().all(|c| c == b'-');
    let mut end = 0;
    let mut lines = document.split_inclusive('\n').map(|line| {
        end += line.len();
        (line.trim_start_matches('\u{feff}'), end)
    });
    let first = lines.find(|(line, _)| !line.trim().is_empty());
    if !first.is_some_and(|(line, _)| is_fence(line.trim_end().trim_end_matches("yaml"))) {
        return ("", document);
    }
    // An indented one may be a part of a description.
    let fences = Vec::from_iter(lines.filter(|(line, _)| is_fence(line)));
    let closing = fences.iter().find(|(line, _)| line.starts_with('-')).or(fences.first());
    document.split_at(closing.map_or(0, |&(_, end)| end))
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
}
