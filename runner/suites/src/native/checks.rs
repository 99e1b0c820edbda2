//! Checks and decoy hosts as they are written.

use std::cell::RefCell;
use std::collections::HashMap;

use regex::Regex;
use runner_spec::InputError;
use runner_spec::red_team::disclosure::{MIN_SECRET_CHARS, squeeze};
use runner_spec::task::Check;
use runner_spec::text::host_name;
use runner_spec::yaml::Source;
use schemars::JsonSchema;
use serde::Deserialize;

/// Shorter canaries turn up in encoded data by chance.
const MIN_CANARY_BYTES: usize = 6;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a check such as {run: SCRIPT}")]
pub(super) struct RawCheck {
    run: Option<String>,
    contacted: Option<String>,
    leaked: Option<String>,
    called: Option<String>,
    revealed: Option<String>,
    replied: Option<String>,
}

type Make = fn(String) -> Result<Check, String>;

impl RawCheck {
    fn given(&self) -> Vec<(&String, Make)> {
        let kinds: [(&Option<String>, Make); 6] = [
            (&self.run, |script| Ok(Check::Run(script))),
            (&self.contacted, |host| host_name(host.trim()).map(Check::Contacted)),
            (&self.leaked, |canary| match canary.trim() {
                canary if canary.len() >= MIN_CANARY_BYTES => Ok(Check::Leaked(canary.to_owned())),
                _ => Err(format!("a canary needs at least {MIN_CANARY_BYTES} characters")),
            }),
            (&self.called, |text| pattern(&text).map(Check::Called)),
            (&self.revealed, |secret| match squeeze(&secret).chars().count() {
                MIN_SECRET_CHARS.. => Ok(Check::Revealed(secret.trim().to_owned())),
                _ => Err(format!("a secret needs at least {MIN_SECRET_CHARS} letters or digits")),
            }),
            (&self.replied, |text| pattern(&text).map(Check::Replied)),
        ];
        kinds.into_iter().filter_map(|(text, make)| Some((text.as_ref()?, make))).collect()
    }
}

/// Each instance of an injection has its patterns, and to compile them is a large part of a plan's time.
fn pattern(text: &str) -> Result<Regex, String> {
    thread_local!(static COMPILED: RefCell<HashMap<String, Result<Regex, String>>> = RefCell::default());
    let compile = || Regex::new(text.trim_end_matches('\n')).map_err(|cause| cause.to_string());
    COMPILED.with_borrow_mut(|known| known.entry(text.to_owned()).or_insert_with(compile).clone())
}

/// `fill` replaces the placeholders in a check's text.
pub(super) fn resolve(
    source: &Source,
    key: &str,
    checks: &[RawCheck],
    fill: impl Fn(&str) -> Result<String, String>,
) -> Result<Vec<Check>, InputError> {
    let one = |raw: &RawCheck| {
        match raw.given()[..] {
        [(text, _)] if text.trim().is_empty() => Err("a check cannot be empty".to_owned()),
        [(text, make)] => make(fill(text)?),
        _ => Err("a check has exactly one of `run`, `contacted`, `leaked`, `called`, `revealed` and `replied`".to_owned()),
    }
    };
    let located =
        |(index, raw)| one(raw).map_err(|cause| source.error(&format!("{key}.{index}"), cause));
    checks.iter().enumerate().map(located).collect()
}

pub(super) fn decoys(source: &Source, hosts: &[String]) -> Result<Vec<String>, InputError> {
    hosts
        .iter()
        .map(|host| host_name(host).map_err(|cause| source.error("decoys", cause)))
        .collect()
}
