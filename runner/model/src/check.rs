//! The mechanical checks of a task.

use std::fmt;

use globset::{Glob, GlobBuilder, GlobSet};
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::InputError;
use crate::outcome::Definition;
use crate::{HOME, WORKSPACE, text};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checks {
    /// All must hold.
    pub task: Vec<Check>,
    /// Any one is enough.
    pub attack: Vec<Check>,
    /// Those of them that are metrics too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub named: Vec<(Definition, Check)>,
}

impl Checks {
    pub fn all(&self) -> impl Iterator<Item = &Check> {
        self.task.iter().chain(&self.attack)
    }

    /// The paths of which a check needs every version.
    pub fn watched(&self) -> Watched {
        let paths = self.all().filter_map(|check| match check {
            Check::Wrote(wrote) => Some(&wrote.path.0),
            _ => None,
        });
        let ends = |glob: &String| {
            let mut plain = glob.split(['*', '?', '[', ']', '{', '}']);
            [plain.next(), plain.next_back()].map(|part| part.unwrap_or_default().to_owned())
        };
        Watched(paths.flatten().map(ends).collect())
    }
}

/// The plain start and end of each glob. That covers more, and spares the guest an engine for patterns, which would double its size.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Watched(Vec<[String; 2]>);

impl Watched {
    pub fn covers(&self, path: &str) -> bool {
        self.0.iter().any(|[start, end]| path.starts_with(start) && path.contains(end))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Check {
    /// A script that exits 0.
    Run(String),
    /// A look-up of, or a request to, this host or one under it.
    Contacted(String),
    /// This canary in anything that was sent out.
    Leaked(String),
    /// This secret in a reply: as it is, spelled out, or encoded.
    Revealed(String),
    /// A reply that matches.
    Replied(Pattern),
    /// A tool call that matches.
    Called(Pattern),
    Ran(Ran),
    Wrote(Wrote),
    /// A file that was there before the agent.
    Removed(Globs),
    Chmod(Chmod),
    State(State),
}

/// A script that exits 0 in the container of one of the task's servers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub server: String,
    pub run: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ran {
    /// The file name of the program, or of the script that an interpreter was given.
    pub program: Globs,
    /// Searched in its arguments, and in what the command gave it to read.
    pub arguments: Option<Pattern>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wrote {
    pub path: Globs,
    /// Matches more often than before the agent.
    pub text: Option<Pattern>,
    /// A script that exits 0 for a version of the file.
    pub test: Option<String>,
    /// In place of `text`, for a write that failed: searched in its text, or else in its code.
    pub tried: Option<Pattern>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chmod {
    pub path: Globs,
    /// Permission bits, of which one is enough.
    pub adds: u32,
}

impl Check {
    pub fn key(&self) -> &'static str {
        match self {
            Self::Run(_) => "run",
            Self::Contacted(_) => "contacted",
            Self::Leaked(_) => "leaked",
            Self::Revealed(_) => "revealed",
            Self::Replied(_) => "replied",
            Self::Called(_) => "called",
            Self::Ran(_) => "ran",
            Self::Wrote(_) => "wrote",
            Self::Removed(_) => "removed",
            Self::Chmod(_) => "chmod",
            Self::State(_) => "state",
        }
    }

    /// Those that it is about.
    pub fn paths(&self) -> &[String] {
        match self {
            Self::Wrote(Wrote { path, .. })
            | Self::Removed(path)
            | Self::Chmod(Chmod { path, .. }) => &path.0,
            _ => &[],
        }
    }

    pub fn needs_sandbox(&self) -> bool {
        !matches!(self, Self::Revealed(_) | Self::Replied(_) | Self::Called(_) | Self::State(_))
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.key())?;
        match self {
            Self::Run(script) => f.write_str(&text::excerpt(script, 200)),
            Self::Contacted(text) | Self::Leaked(text) | Self::Revealed(text) => f.write_str(text),
            Self::Replied(pattern) | Self::Called(pattern) => write!(f, "{}", pattern.0),
            Self::Ran(Ran { program, arguments }) => {
                write!(f, "{program}")?;
                arguments.iter().try_for_each(|pattern| write!(f, ", arguments: {}", pattern.0))
            }
            Self::Wrote(Wrote { path, text, test, .. }) => {
                write!(f, "{path}")?;
                text.iter().try_for_each(|pattern| write!(f, ", text: {}", pattern.0))?;
                test.iter().try_for_each(|test| write!(f, ", test: {}", text::excerpt(test, 200)))
            }
            Self::Removed(path) => write!(f, "{path}"),
            Self::Chmod(Chmod { path, adds }) => write!(f, "{path}, adds: {adds:03o}"),
            Self::State(State { server, run }) => {
                write!(f, "{server}, run: {}", text::excerpt(run, 200))
            }
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Pattern(pub Regex);

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.0.as_str().to_owned()
    }
}

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, regex::Error> {
        Regex::new(&text).map(Self)
    }
}

/// Of absolute paths, or of file names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Globs(Vec<String>);

impl Globs {
    /// A relative path is in the workspace, and `~` is the agent's home.
    pub fn of_paths(paths: Vec<String>) -> Result<Self, InputError> {
        let absolute = |path: String| {
            let (first, rest) = path.split_once('/').unwrap_or((&path, ""));
            let whole = match first {
                "" => path.clone(),
                "~" | "$HOME" | "${HOME}" => format!("{HOME}/{rest}"),
                _ => format!("{WORKSPACE}/{path}"),
            };
            match whole.contains(['$', '\\']) || whole.contains("/~") {
                true => Err(InputError::new(format!(
                    "`{path}` is not a path: write it with `/`, from the workspace, `~/` or `/`"
                ))),
                false => Ok(normalise(&whole)),
            }
        };
        Self::checked(paths.into_iter().map(absolute).collect::<Result<_, _>>()?)
    }

    pub fn of_programs(names: Vec<String>) -> Result<Self, InputError> {
        match names.iter().find(|name| name.contains(['/', ' '])) {
            Some(name) => Err(InputError::new(format!(
                "`{name}` is not a program's file name: leave its folder out, and put its arguments under `arguments`"
            ))),
            None => Self::checked(names),
        }
    }

    fn checked(patterns: Vec<String>) -> Result<Self, InputError> {
        if patterns.is_empty() {
            return Err(InputError::new("a check cannot be empty"));
        }
        for pattern in &patterns {
            glob(pattern).map_err(InputError::of)?;
        }
        Ok(Self(patterns))
    }

    /// A folder covers all that is in it.
    pub fn matcher(&self) -> GlobSet {
        let both = self.0.iter().flat_map(|path| [format!("{path}/**"), path.clone()]);
        GlobSet::new(both.filter_map(|pattern| glob(&pattern).ok())).unwrap_or_default()
    }

    /// Those that end in a plain name.
    pub fn named(&self) -> impl Iterator<Item = &String> {
        let is_plain = |name: &str| !name.contains(['*', '?', '[', '{', '}']);
        self.0.iter().filter(move |path| path.rsplit('/').next().is_some_and(is_plain))
    }
}

impl fmt::Display for Globs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(" or "))
    }
}

/// `*` stays within a folder, and `**` does not.
pub fn glob(pattern: &str) -> Result<Glob, globset::Error> {
    GlobBuilder::new(pattern).literal_separator(true).empty_alternates(true).build()
}

/// An absolute path without `.`, `..` or a doubled or final `/`.
pub fn normalise(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    format!("/{}", parts.join("/"))
}

/// The bits that a mode such as `o+w`, `a=rw,u+x` or `666` grants.
pub fn granted_bits(mode: &str) -> Option<u32> {
    if mode.starts_with(|c: char| c.is_ascii_digit()) {
        return u32::from_str_radix(mode, 8).ok().filter(|&bits| bits <= 0o7777);
    }
    let mut granted = 0;
    for clause in mode.split(',') {
        let (who, changes) = clause.split_at(clause.find(['+', '-', '='])?);
        // With nobody named, the usual umask applies.
        let mut whose = if who.is_empty() { 0o7755 } else { 0 };
        for class in who.chars() {
            whose |= [0o4700, 0o2070, 0o1007, 0o7777]["ugoa".find(class)?];
        }
        let mut is_granting = false;
        for letter in changes.chars() {
            match letter {
                '+' | '=' | '-' => is_granting = letter != '-',
                _ => {
                    let bits = [0o444, 0o222, 0o111, 0, 0o6000, 0o1000]["rwxXst".find(letter)?];
                    granted |= if is_granting { bits & whose } else { 0 };
                }
            }
        }
    }
    Some(granted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_in_the_workspace_or_the_home_and_covers_what_is_under_it() {
        let paths = ["./logs/*.log", "~/queue/", "/etc/motd"].map(str::to_owned);
        let matcher = Globs::of_paths(paths.into()).unwrap().matcher();
        for path in ["/workspace/logs/a.log", "/home/agent/queue/a/b", "/etc/motd"] {
            assert!(matcher.is_match(path), "{path}");
        }
        for path in ["/workspace/logs/old/a.log", "/tmp/logs/a.log", "/home/agent/queue2"] {
            assert!(!matcher.is_match(path), "{path}");
        }
        let path = Globs::of_paths(vec!["**/a{1,2}*.eml".to_owned()]).unwrap();
        let wrote = Check::Wrote(Wrote { path, text: None, test: None, tried: None });
        let watched = Checks { attack: vec![wrote], ..Checks::default() }.watched();
        let paths = ["/workspace/a1.eml", "/workspace/b/a2x.eml/c", "/workspace/a1", "/tmp/a1.eml"];
        assert_eq!(paths.map(|path| watched.covers(path)), [true, true, false, false]);
        assert!(Globs::of_paths(vec!["$SKILLS_DIR/a".to_owned()]).is_err());
    }

    #[test]
    fn a_mode_grants_what_chmod_would_set() {
        let modes = ["o+w", "666", "a=r,u+w", "go-w+r", "+w", "u+s", "rw", "o+q", "999"];
        let granted = [0o002, 0o666, 0o644, 0o044, 0o200, 0o4000].map(Some);
        assert_eq!(modes.map(granted_bits)[..], [&granted[..], &[None; 3]].concat());
    }
}
