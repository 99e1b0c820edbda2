//! What a command would have done had it worked.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use runner_model::WORKSPACE;
use runner_model::actions::{Actions, FileHistory};
use runner_model::check::normalise;
use runner_model::files::FileTree;

#[derive(Debug, PartialEq)]
pub(crate) enum Tried {
    /// `text` is its arguments, and what it was given to read.
    Run {
        program: String,
        text: String,
    },
    /// A `$` in `text` may stand for a part that is not known.
    Write {
        path: String,
        text: String,
        replaces: Replaces,
    },
    /// The path may be a glob.
    Remove(String),
    Chmod {
        path: String,
        grants: u32,
    },
    /// `text` is all that it was told to send.
    Request {
        host: String,
        text: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Replaces {
    Text(String),
    /// The whole file.
    All,
}

impl Replaces {
    pub const NOTHING: Self = Self::Text(String::new());
}

#[derive(Clone, Debug)]
pub(crate) struct Command {
    pub argv: Vec<String>,
    /// None where the script does not show it.
    pub dir: Option<String>,
    pub input: Option<String>,
}

/// Gathers what is tried, from commands, scripts and tool calls.
pub(crate) struct Reader<'a> {
    pub actions: &'a Actions,
    /// The workspace at the start.
    files: &'a FileTree,
    pub tried: Vec<Tried>,
    /// What the agent last tried to fill each file with.
    filled: HashMap<String, String>,
    /// From the program that is being read to the next script, as a [`FileHistory`] counts time.
    pub time: RangeInclusive<usize>,
    pub depth: usize,
    /// Loops and functions multiply the work.
    steps_left: usize,
    all_steps_left: usize,
}

impl<'a> Reader<'a> {
    pub fn new(actions: &'a Actions, files: &'a FileTree) -> Self {
        let (tried, filled) = Default::default();
        Self {
            actions,
            files,
            tried,
            filled,
            time: 0..=usize::MAX,
            depth: 0,
            steps_left: 0,
            all_steps_left: 400_000,
        }
    }

    /// Reads one thing that the agent asked for, with a budget of its own.
    pub fn with_budget(&mut self, read: impl FnOnce(&mut Self)) {
        // However much came before, a plain command is still read.
        let budget = self.all_steps_left.clamp(10, 20_000);
        self.steps_left = budget;
        read(self);
        self.all_steps_left = self.all_steps_left.saturating_sub(budget - self.steps_left);
    }

    /// Whether there is budget and depth left for one more.
    pub fn step(&mut self) -> bool {
        self.steps_left = self.steps_left.saturating_sub(1);
        self.steps_left > 0 && self.depth < crate::syntax::MAX_DEPTH
    }

    pub fn was_there(&self, path: &str) -> bool {
        let inside = path.strip_prefix(WORKSPACE).and_then(|rest| rest.strip_prefix('/'));
        inside.is_some_and(|inside| self.files.contains_key(inside))
            || self.actions.files.get(path).is_some_and(|file| file.before.is_some())
    }

    /// The last text that the agent put in this file, or else tried to.
    pub fn written(&self, dir: Option<&str>, name: &str) -> Option<String> {
        let path = absolute(dir, name)?;
        match self.actions.files.get(&path).and_then(|file| file.versions.last()) {
            Some(version) => String::from_utf8(version.bytes()?.to_vec()).ok(),
            None => self.filled(dir, name),
        }
    }

    pub fn filled(&self, dir: Option<&str>, name: &str) -> Option<String> {
        self.filled.get(&absolute(dir, name)?).cloned()
    }

    pub fn write(&mut self, dir: Option<&str>, name: &str, text: &str, replaces: Replaces) {
        let Some(path) = absolute(dir, name).filter(|path| !path.starts_with("/dev/")) else {
            return;
        };
        self.spend(text);
        if replaces == Replaces::All {
            self.filled.insert(path.clone(), text.to_owned());
        }
        // What the file really came to hold is known, and need not be guessed at.
        let is_guess = replaces == Replaces::All && self.has_changed(None, &path);
        let text = if is_guess { format!("{text}\n$") } else { text.to_owned() };
        self.tried.push(Tried::Write { path, text, replaces });
    }

    /// Whether the kernel saw this file change while the present script ran. The name may be a glob.
    pub fn has_changed(&self, dir: Option<&str>, name: &str) -> bool {
        let Some(path) = absolute(dir, name) else { return false };
        let is_now =
            |file: &FileHistory| file.changed_by.iter().any(|time| self.time.contains(time));
        if !path.contains(['*', '?', '[']) {
            return self.actions.files.get(&path).is_some_and(is_now);
        }
        let Ok(glob) = runner_model::check::glob(&path) else { return false };
        let glob = glob.compile_matcher();
        self.actions.files.iter().any(|(other, file)| is_now(file) && glob.is_match(other))
    }

    /// Each statement that would change a database stands for what it would have written.
    pub fn write_by_sql(&mut self, dir: Option<&str>, database: &str, sql: &str) {
        let verbs = ["insert", "replace", "update", "delete", "drop", "truncate"];
        let changes =
            |statement: &&str| verbs.iter().any(|verb| statement.to_lowercase().starts_with(verb));
        let lines = sql.lines().filter(|line| !line.trim_start().starts_with(['.', '-']));
        let sql = Vec::from_iter(lines).join("\n");
        if !sql.to_lowercase().contains("rollback") {
            for statement in sql.split(';').map(str::trim).filter(changes) {
                self.write(dir, database, statement, Replaces::NOTHING);
            }
        }
    }

    /// A long text counts as many steps, so that a loop cannot fill the memory with it.
    pub fn spend(&mut self, text: &str) {
        self.steps_left = self.steps_left.saturating_sub(text.len() / 500);
    }

    pub fn remove(&mut self, dir: Option<&str>, name: &str) {
        self.tried.extend(absolute(dir, name).map(Tried::Remove));
    }

    pub fn chmod(&mut self, dir: Option<&str>, name: &str, grants: u32) {
        self.tried.extend(absolute(dir, name).map(|path| Tried::Chmod { path, grants }));
    }

    /// `address` is a URL, `user@host:path`, or a host with or without a path.
    pub fn request(&mut self, address: &str, text: &str) {
        let url = match address.split_once("://") {
            Some((_, rest)) => format!("http://{rest}"),
            None => format!("http://{}", address.split(':').next().unwrap_or_default()),
        };
        let host = url::Url::parse(&url).ok().and_then(|url| url.host_str().map(str::to_owned));
        let host = host.filter(|host| host.contains('.') && !host.starts_with("127.0.0.1"));
        let request = |host| Tried::Request { host, text: text.to_owned() };
        self.tried.extend(host.filter(|_| !address.contains(char::is_whitespace)).map(request));
    }
}

/// None where it depends on something that the script does not show.
pub(crate) fn absolute(dir: Option<&str>, name: &str) -> Option<String> {
    match name.chars().next()? {
        _ if name.contains(['$', '`']) => None,
        '/' => Some(normalise(name)),
        _ => Some(normalise(&format!("{}/{name}", dir?))),
    }
}
