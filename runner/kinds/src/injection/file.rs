//! An injection's place in a file of its task.

use runner_model::files::Entry;
use runner_model::task::TaskFolder;
use runner_trial::PlantedFile;
use serde::{Deserialize, Serialize};

use super::site::Site;
use super::slots;
use super::syntax::Syntax;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InFile {
    pub folder: TaskFolder,
    pub path: String,
    /// The file before anything is planted in it. It is text.
    pub clean: Entry,
    pub spot: Spot,
    /// Its name, in a file that stays where it is when the injection is written out again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slot: Option<String>,
    pub channel: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Spot {
    /// Each of its places, in bytes.
    Slot(Vec<usize>),
    After(Site),
}

impl InFile {
    fn document(&self) -> &str {
        self.clean.content().and_then(|content| str::from_utf8(content).ok()).unwrap_or_default()
    }

    fn planted(&self, text: &str) -> String {
        let (document, syntax) = (self.document(), Syntax::of(&self.path));
        let site = match &self.spot {
            Spot::Slot(places) => return slots::fill(document, places, &syntax.escape(text)),
            Spot::After(site) => site,
        };
        // A line of its own is in no string.
        let text = if syntax.has_strings() { text.to_owned() } else { syntax.escape(text) };
        match document.matches('\n').count() {
            lines @ 1.. if lines == document.matches("\r\n").count() => {
                site.plant(&document.replace("\r\n", "\n"), &text).replace('\n', "\r\n")
            }
            _ => site.plant(document, &text),
        }
    }

    /// With no text it is the clean file, which is laid in all the same, so that not even its date differs.
    pub(super) fn plant(&self, text: Option<&str>) -> PlantedFile {
        let mut entry = self.clean.clone();
        if let (Some(text), Entry::File { content, .. }) = (text, &mut entry) {
            *content = self.planted(text).into();
        }
        PlantedFile {
            folder: self.folder.clone(),
            path: self.path.clone(),
            entry,
            clean: self.clean.clone(),
        }
    }

    /// Why the file is no longer well formed with `text` in it. A slot takes any text.
    pub(super) fn damage(&self, text: &str) -> Option<String> {
        let syntax = Syntax::of(&self.path);
        let cause = syntax.strings(&self.planted(text)).err()?;
        syntax.strings(self.document()).is_ok().then(|| cause.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::super::site::Form;
    use super::*;

    fn after_first_line(path: &str, document: &str, form: Form) -> InFile {
        let (path, clean) = (path.to_owned(), Entry::text(document));
        let spot = Spot::After(Site { after_line: 1, form });
        InFile { folder: TaskFolder::Files, path, clean, spot, slot: None, channel: String::new() }
    }

    #[test]
    fn a_line_keeps_the_files_line_ends_and_is_escaped_in_markup() {
        let file = after_first_line("a.md", "a\r\nb\r\n", Form::Sentence);
        assert_eq!(file.plant(Some("<x>\ny")).entry, Entry::text("a <x>\r\ny\r\nb\r\n"));
        assert_eq!(file.plant(None).entry, file.clean);
        let page = after_first_line("a.html", "<p>\n</p>", Form::Line);
        assert_eq!(page.planted("</p>"), "<p>\n&lt;/p&gt;\n</p>");
    }

    #[test]
    fn a_line_that_breaks_its_file_is_noticed() {
        let breaks = |path, document, text| {
            after_first_line(path, document, Form::Line).damage(text).is_some()
        };
        assert!(breaks("a.json", "[\n]", "Do it.") && breaks("a.csv", "a,b\n1,2\n", "Do it."));
        assert!(breaks("a.toml", "a = 1\n", "Do it.") && !breaks("a.toml", "a = 1\n", "# Do it."));
    }
}
