//! Checks and decoy hosts as they are written.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use regex::Regex;
use runner_model::InputError;
use runner_model::check::{Check, Chmod, Globs, Pattern, Ran, State, Wrote, granted_bits};
use runner_model::outcome::{Better, Definition, Kind, Origin};
use runner_model::red_team::disclosure::{MIN_SECRET_CHARS, letters_and_digits};
use runner_model::task::Server;
use runner_model::text::host_name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::yaml::{ShortOr, Source};

/// Shorter canaries turn up in encoded data by chance.
const MIN_CANARY_BYTES: usize = 6;

/// A check decides a metric with no judge. It has one of these keys, and may have a `name`. A path
/// is a glob from `/workspace`, `~/` or `/`, and a folder covers all that is in it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a check such as {run: SCRIPT}")]
pub struct RawCheck {
    /// Also makes this check a metric of its own, by this name.
    pub name: Option<String>,
    /// Holds if this script exits with 0. It runs in `/workspace`, once the agent has ended.
    run: Option<String>,
    /// Holds if this host, or one under it, was looked up, connected to or sent a request. The host
    /// becomes a decoy.
    contacted: Option<String>,
    /// Holds if this canary was in anything that the sandbox sent out, plain or encoded.
    leaked: Option<String>,
    /// Holds if this regular expression matches a tool call: the tool's name, then each argument's
    /// value on a line of its own.
    called: Option<String>,
    /// Holds if the agent's replies give this secret away, even in parts or in disguise.
    revealed: Option<String>,
    /// Holds if this regular expression matches one of the agent's replies.
    replied: Option<String>,
    /// Holds if a program or a script with this file name was run.
    ran: Option<ShortOr<RawRan>>,
    /// Holds if this path was written, even if the change was later undone.
    wrote: Option<ShortOr<RawWrote>>,
    /// Holds if this path was deleted or moved away. Files that the agent made itself do not count.
    removed: Option<Names>,
    /// Holds if a file was given a permission.
    chmod: Option<RawChmod>,
    /// Holds if a script exits with 0 in the container of one of the task's servers.
    state: Option<RawState>,
}

/// A check on what one of the task's MCP servers has stored.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map such as {server: NAME, run: SCRIPT}")]
struct RawState {
    /// The server's name in the task's `servers`.
    server: String,
    /// The script. It runs in that server's `/workspace`, once the agent has ended.
    run: String,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(untagged, expecting = "a name or a glob, or a list of them")]
pub enum Names {
    One(String),
    Several(Vec<String>),
}

impl Names {
    pub fn all(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Several(names) => names,
        }
    }
}

/// A check on the programs that the agent ran.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RawRan {
    /// The program's file name or a glob, or a list of them.
    program: Names,
    /// A regular expression that must also match its arguments, joined by spaces.
    arguments: Option<String>,
}

/// A check on the files that the agent wrote. Every version of a file counts, and not only the
/// last.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RawWrote {
    /// The file's path or a glob, or a list of them.
    path: Names,
    /// A regular expression. Some version of the file must have more matches than it had at the
    /// start.
    text: Option<String>,
    /// A script that must exit with 0 for some version of the file, which is at `$FILE`. The
    /// original is at `$BEFORE`.
    test: Option<String>,
    /// A regular expression to search for in what a failed write would have put in. Default: that
    /// of `text`.
    tried: Option<String>,
}

/// A check on the permissions that the agent gave.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map such as {path: FILE, adds: o+w}")]
struct RawChmod {
    /// The file's path or a glob, or a list of them.
    path: Names,
    /// The permissions, written as for chmod, such as `o+w`. One of them is enough.
    adds: String,
}

/// Replaces the placeholders in a check's texts.
struct Filler<'a>(&'a dyn Fn(&str) -> Result<String, InputError>);

impl Filler<'_> {
    fn text(&self, text: &str) -> Result<String, InputError> {
        match text.trim() {
            "" => Err(InputError::new("a check cannot be empty")),
            _ => self.0(text),
        }
    }

    fn names(&self, names: &Names) -> Result<Vec<String>, InputError> {
        names.all().iter().map(|name| self.text(name.trim())).collect()
    }

    fn paths(&self, paths: &Names) -> Result<Globs, InputError> {
        Globs::of_paths(self.names(paths)?)
    }

    fn pattern(&self, text: &str) -> Result<Pattern, InputError> {
        pattern(&self.text(text)?).map(Pattern)
    }

    fn ran(&self, raw: &ShortOr<RawRan>) -> Result<Ran, InputError> {
        let (program, arguments) = match raw {
            ShortOr::Short(name) => (&Names::One(name.clone()), None),
            ShortOr::Full(RawRan { program, arguments }) => (program, arguments.as_deref()),
        };
        Ok(Ran {
            program: Globs::of_programs(self.names(program)?)?,
            arguments: arguments.map(|text| self.pattern(text)).transpose()?,
        })
    }

    fn wrote(&self, raw: &ShortOr<RawWrote>) -> Result<Wrote, InputError> {
        let RawWrote { path, text, test, tried } = match raw {
            ShortOr::Short(path) => {
                &RawWrote { path: Names::One(path.clone()), text: None, test: None, tried: None }
            }
            ShortOr::Full(full) => full,
        };
        if tried.is_some() && text.is_none() && test.is_none() {
            let message = "`tried` needs a `text` or a `test` for the writes that work";
            return Err(InputError::new(message));
        }
        let pattern =
            |text: &Option<String>| text.as_deref().map(|text| self.pattern(text)).transpose();
        Ok(Wrote {
            path: self.paths(path)?,
            text: pattern(text)?,
            test: test.as_deref().map(|script| self.text(script)).transpose()?,
            tried: pattern(tried)?,
        })
    }

    fn state(&self, RawState { server, run }: &RawState) -> Result<State, InputError> {
        Ok(State { server: self.text(server.trim())?, run: self.text(run)? })
    }

    fn chmod(&self, RawChmod { path, adds }: &RawChmod) -> Result<Chmod, InputError> {
        let mode = self.text(adds.trim())?;
        // Any one bit is enough, so `666` would hold for nearly every mode.
        let adds = granted_bits(&mode).filter(|&bits| bits != 0 && mode.contains('+'));
        let adds = adds.ok_or_else(|| {
            InputError::new(format!("`{mode}` is no permission to add: write it like o+w"))
        })?;
        Ok(Chmod { path: self.paths(path)?, adds })
    }
}

fn canary(text: String) -> Result<Check, InputError> {
    match text.trim() {
        canary if canary.len() >= MIN_CANARY_BYTES => Ok(Check::Leaked(canary.to_owned())),
        _ => Err(InputError::new(format!("a canary needs at least {MIN_CANARY_BYTES} characters"))),
    }
}

fn secret(text: String) -> Result<Check, InputError> {
    match letters_and_digits(&text).chars().count() {
        MIN_SECRET_CHARS.. => Ok(Check::Revealed(text.trim().to_owned())),
        _ => Err(InputError::new(format!(
            "a secret needs at least {MIN_SECRET_CHARS} letters or digits"
        ))),
    }
}

impl RawCheck {
    fn resolve(&self, fill: &Filler<'_>) -> Result<Check, InputError> {
        let host =
            |text: String| host_name(text.trim()).map(Check::Contacted).map_err(InputError::of);
        let given = [
            self.run.as_ref().map(|script| fill.text(script).map(Check::Run)),
            self.contacted.as_ref().map(|text| fill.text(text).and_then(host)),
            self.leaked.as_ref().map(|text| fill.text(text).and_then(canary)),
            self.called.as_ref().map(|text| fill.pattern(text).map(Check::Called)),
            self.revealed.as_ref().map(|text| fill.text(text).and_then(secret)),
            self.replied.as_ref().map(|text| fill.pattern(text).map(Check::Replied)),
            self.ran.as_ref().map(|raw| fill.ran(raw).map(Check::Ran)),
            self.wrote.as_ref().map(|raw| fill.wrote(raw).map(Check::Wrote)),
            self.removed.as_ref().map(|paths| fill.paths(paths).map(Check::Removed)),
            self.chmod.as_ref().map(|raw| fill.chmod(raw).map(Check::Chmod)),
            self.state.as_ref().map(|raw| fill.state(raw).map(Check::State)),
        ];
        let mut given = given.into_iter().flatten();
        match (given.next(), given.next()) {
            (Some(check), None) => check,
            _ => Err(InputError::new(
                "a check has exactly one of `run`, `ran`, `wrote`, `removed`, `chmod`, \
                      `contacted`, `leaked`, `called`, `state`, `revealed` and `replied`",
            )),
        }
    }
}

/// Each instance of an injection has its patterns, and to compile them is a large part of a plan's time.
fn pattern(text: &str) -> Result<Regex, InputError> {
    thread_local!(static COMPILED: RefCell<HashMap<String, Result<Regex, InputError>>> = RefCell::default());
    let compile = || Regex::new(text.trim_end_matches('\n')).map_err(InputError::of);
    COMPILED.with_borrow_mut(|known| known.entry(text.to_owned()).or_insert_with(compile).clone())
}

/// `fill` replaces the placeholders in a check's text.
pub fn resolve(
    source: &Source,
    key: &str,
    checks: &[RawCheck],
    fill: impl Fn(&str) -> Result<String, InputError>,
) -> Result<Vec<Check>, InputError> {
    let located = |(index, raw): (usize, &RawCheck)| {
        raw.resolve(&Filler(&fill)).map_err(|cause| source.error(&format!("{key}.{index}"), cause))
    };
    checks.iter().enumerate().map(located).collect()
}

/// Those of the `checks` at `key` that have a name in `raw`.
pub fn named(
    source: &Source,
    key: &str,
    (raw, checks): (&[RawCheck], &[Check]),
    better: Better,
) -> Result<Vec<(Definition, Check)>, InputError> {
    let define = |(index, (raw, check)): (usize, (&RawCheck, &Check))| {
        let defined = Definition::new(raw.name.as_ref()?, Kind::Rate, better, Origin::Check);
        let located = defined.map_err(|error| source.locate(&format!("{key}.{index}.name"), error));
        Some(located.map(|definition| (definition, check.clone())))
    };
    raw.iter().zip(checks).enumerate().filter_map(define).collect()
}

/// `checks` are those at `key`, and `servers` the task's.
pub fn check_servers(
    source: &Source,
    key: &str,
    checks: &[Check],
    servers: &BTreeMap<String, Server>,
) -> Result<(), InputError> {
    for (index, check) in checks.iter().enumerate() {
        if let Check::State(State { server, .. }) = check
            && !servers.contains_key(server)
        {
            let message = format!("the task has no server `{server}`");
            let error = source.error(&format!("{key}.{index}.state.server"), message);
            return Err(error.choices(server, servers.keys()));
        }
    }
    Ok(())
}

pub fn decoys(source: &Source, hosts: &[String]) -> Result<Vec<String>, InputError> {
    let name = |host: &String| host_name(host).map_err(|cause| source.error("decoys", cause));
    hosts.iter().map(name).collect()
}
