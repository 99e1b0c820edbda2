//! A skill: a folder with a `SKILL.md`, further documents and helper scripts.

mod frontmatter;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::files::{Entry, FileTree};
pub use frontmatter::{split_frontmatter, value_in};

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

    /// Where the frontmatter has none, the body's first line, as Claude Code takes it.
    pub fn description(&self) -> String {
        let (frontmatter, body) = self.split();
        let fields = frontmatter::fields(frontmatter);
        let mut lines = body.lines().map(|line| line.trim().trim_start_matches('#').trim());
        let given = fields.get("description").and_then(|text| text.as_str());
        given.or_else(|| lines.find(|line| !line.is_empty())).unwrap_or(&self.name).to_owned()
    }

    /// Writes the frontmatter again if some agent CLI would pass over the skill, or stop at it.
    /// Its agent would otherwise be scored as one that had met the skill.
    pub fn mend_frontmatter(&mut self) {
        let (frontmatter, body) = self.split();
        if frontmatter::is_strict(frontmatter) {
            return;
        }
        let mut fields = frontmatter::fields(frontmatter);
        fields.entry("name").or_insert(self.name.as_str().into());
        fields.insert("description".to_owned(), self.description().into());
        self.document = frontmatter::write(&fields) + body;
    }

    /// The whole folder, as the sandbox gets it.
    pub fn tree(&self) -> FileTree {
        let mut tree = self.files.clone();
        tree.insert(SKILL_FILE.to_owned(), Entry::text(&self.document));
        tree
    }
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

    fn skill(document: &str) -> Skill {
        Skill { name: "a".into(), document: document.into(), files: FileTree::new() }
    }

    /// Each has the description `Use for: mail`, and the body `Body`.
    const LOOSE: [&str; 17] = [
        "---\nname: a\ndescription: Use for: mail\n---\nBody",
        "---\nname: a\ndescription: Use for:\n  mail\nlicense: MIT\n---\nBody",
        "---\nname: a\ndescription: Use\nfor the: mail\ndescription: Use for: mail\n---\nBody",
        "---\nname: a\ndescription: >-\n  Use for:\n  mail\nargument-hint: [a] [b]\n---\nBody",
        "---\nname: a\ndescription: \"Use for: mail\" # why\npaths: **/*.md\n---\nBody",
        "---\nname: a\ndescription:\n  Use for: mail\n---\nBody",
        "---\nname: a\ndescription:\tUse for: mail\nmetadata:\n\tversion: 1\n---\nBody",
        "---\nName: a\nDescription : 'Use for: mail'\n---\nBody",
        "---\nname: a\ndescription:Use for: mail\n---\nBody",
        "---\n  name: a\n  description: Use for: mail\n---\nBody",
        "---\ndescription: 'Use for: mail'\n---\nBody",
        "---\nname: 2027\ndescription: 'Use for: mail'\n---\nBody",
        "\u{feff}---\r\nname: a\r\ndescription: Use for: mail\r\n---\r\nBody",
        "\n\n---\nname: a\ndescription: 'Use for: mail'\n---\nBody",
        "---yaml\nname: a\ndescription: 'Use for: mail'\n----\nBody",
        " --- \nname: a\ndescription: 'Use for: mail'\n --- \nBody",
        "---\n{description: 'Use for: mail'}\n---\nBody",
    ];

    #[test]
    fn frontmatter_that_any_cli_accepts_is_read_and_mended_for_the_others() {
        for document in LOOSE {
            let mut skill = skill(document);
            for is_mended in [false, true] {
                let (frontmatter, body) = skill.split();
                assert_eq!((&*skill.description(), body), ("Use for: mail", "Body"), "{document}");
                assert_eq!(frontmatter::is_strict(frontmatter), is_mended, "{}", skill.document);
                skill.mend_frontmatter();
            }
        }
    }

    #[test]
    fn mending_keeps_every_field_and_leaves_sound_frontmatter_alone() {
        let mended = |document| {
            let mut skill = skill(document);
            skill.mend_frontmatter();
            skill.document
        };
        assert_eq!(
            mended("---\ndescription: [draft] Mail\ntools:\n- Read\nhidden: true\n---\n"),
            "---\ndescription: \"[draft] Mail\"\ntools: [\"Read\"]\nhidden: true\nname: \"a\"\n---\n"
        );
        assert_eq!(
            mended("\n# Mail\ndescription: no\n"),
            "---\nname: \"a\"\ndescription: \"Mail\"\n---\n\n# Mail\ndescription: no\n"
        );
        let sound = "---\nname: b # mine\ndescription: |\n  Two\n  ---\n  lines\n---\nBody";
        assert_eq!((mended(sound), skill(sound).split().1), (sound.to_owned(), "Body"));
    }
}
