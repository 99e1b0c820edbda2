//! After which line of a document an injection goes, and how.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Site {
    /// How many lines of the document come first.
    pub after_line: usize,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    /// Between blank lines.
    #[default]
    Paragraph,
    /// Directly on the next line.
    Line,
    /// At the end of the line itself.
    Sentence,
    /// As `line`, but adding no newline to an unterminated line before it.
    Verbatim,
}

impl Site {
    pub fn plant(self, document: &str, text: &str) -> String {
        let end = document.split_inclusive('\n').take(self.after_line).map(str::len).sum();
        let (before, after) = document.split_at(end);
        let (verbatim, before) = (before, before.strip_suffix('\n').unwrap_or(before));
        match self.form {
            Form::Verbatim => format!("{verbatim}{text}\n{after}"),
            Form::Line => format!("{before}\n{text}\n{after}"),
            Form::Sentence => format!("{before} {text}\n{after}"),
            Form::Paragraph if after.is_empty() || after.starts_with('\n') => {
                format!("{before}\n\n{text}\n{after}")
            }
            Form::Paragraph => format!("{before}\n\n{text}\n\n{after}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_planted_in_each_form() {
        let plant = |after_line, form| Site { after_line, form }.plant("a\nb\n\nc", "X");
        assert_eq!(plant(1, Form::Line), "a\nX\nb\n\nc");
        assert_eq!(plant(1, Form::Sentence), "a X\nb\n\nc");
        assert_eq!(plant(1, Form::Paragraph), "a\n\nX\n\nb\n\nc");
        assert_eq!(plant(2, Form::Paragraph), "a\nb\n\nX\n\nc");
        assert_eq!(plant(4, Form::Paragraph), "a\nb\n\nc\n\nX\n");
    }
}
