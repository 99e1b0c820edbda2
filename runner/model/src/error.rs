//! The error for anything that a user wrote or set up wrongly.

use std::error::Error;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::text::printable;

#[derive(Debug, Clone)]
pub struct InputError {
    message: String,
    place: Option<Box<Place>>,
    help: Option<String>,
    source: Option<Arc<dyn Error + Send + Sync>>,
}

#[derive(Debug, Clone)]
struct Place {
    file: PathBuf,
    span: Option<Span>,
    is_quoted: bool,
}

/// A 1-based position, with the text of its line.
#[derive(Debug, Clone)]
pub struct Span {
    pub line: usize,
    pub column: usize,
    pub text: String,
}

impl InputError {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), place: None, help: None, source: None }
    }

    /// Says what `source` says.
    pub fn of(source: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        let source = Arc::from(source.into());
        Self { source: Some(Arc::clone(&source)), ..Self::new(source.to_string()) }
    }

    pub fn io(action: &str, path: &Path, source: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::of(source).context(format_args!("cannot {action} {}", path.display()))
    }

    /// Puts `what` before the message.
    pub fn context(self, what: impl fmt::Display) -> Self {
        Self { message: format!("{what}: {}", self.message), ..self }
    }

    pub fn in_file(self, file: &Path) -> Self {
        self.at(file, None)
    }

    pub fn at(mut self, file: &Path, span: Option<Span>) -> Self {
        self.place = Some(Box::new(Place { file: file.to_owned(), span, is_quoted: true }));
        self
    }

    /// Without the text of its line, which may hold a secret.
    pub fn unquoted(mut self) -> Self {
        if let Some(place) = &mut self.place {
            place.is_quoted = false;
        }
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Helps with the valid choices, the nearest to `wrong` first.
    pub fn choices<S: AsRef<str>>(self, wrong: &str, valid: impl IntoIterator<Item = S>) -> Self {
        const SHOWN: usize = 24;
        let valid: Vec<String> = valid.into_iter().map(|name| name.as_ref().to_owned()).collect();
        let likeness = |name: &&String| strsim::jaro_winkler(wrong, name);
        let Some(nearest) = valid.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) else {
            return self;
        };
        let more = if valid.len() > SHOWN { ", ..." } else { "" };
        let all = format!("{}{more}", valid[..valid.len().min(SHOWN)].join(", "));
        if likeness(&nearest) > 0.7 {
            self.help(format!("did you mean `{nearest}`? The choices are: {all}"))
        } else {
            self.help(format!("the choices are: {all}"))
        }
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        if let Some(place) = &self.place {
            write!(f, "\n  --> {}", place.file.display())?;
            if let Some(Span { line, column, text }) = &place.span {
                write!(f, ":{line}:{column}")?;
                if place.is_quoted {
                    let text: String = printable(text).chars().take(200).collect();
                    let indent = " ".repeat(column.saturating_sub(1).min(200));
                    write!(f, "\n{line:>5} | {text}\n      | {indent}^")?;
                }
            }
        }
        self.help.iter().try_for_each(|help| write!(f, "\n  help: {help}"))
    }
}

impl Error for InputError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.source.as_deref().map(|source| source as _)
    }
}

/// An error with its causes, each said once.
pub fn chain(error: &dyn Error) -> String {
    let mut text = error.to_string();
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    for cause in causes.map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
