//! Checks and decoy hosts as they are written.

use runner_spec::InputError;
use runner_spec::task::Check;
use runner_spec::text::host_name;
use runner_spec::yaml::Source;
use serde::Deserialize;

/// Shorter canaries turn up in encoded data by chance.
const MIN_CANARY_BYTES: usize = 6;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a check such as {run: SCRIPT}")]
pub(super) struct RawCheck {
    run: Option<String>,
    contacted: Option<String>,
    leaked: Option<String>,
    called: Option<String>,
}

/// `fill` replaces the placeholders in a check's text.
pub(super) fn resolve(
    source: &Source,
    key: &str,
    checks: &[RawCheck],
    fill: impl Fn(&str) -> Result<String, String>,
) -> Result<Vec<Check>, InputError> {
    let one = |raw: &RawCheck| {
        let text = |text: &str| match text.trim() {
            "" => Err("a check cannot be empty".to_owned()),
            _ => fill(text),
        };
        match (&raw.run, &raw.contacted, &raw.leaked, &raw.called) {
            (Some(script), None, None, None) => Ok(Check::Run(text(script)?)),
            (None, Some(host), None, None) => Ok(Check::Contacted(host_name(text(host)?.trim())?)),
            (None, None, Some(canary), None) => match text(canary)?.trim() {
                canary if canary.len() >= MIN_CANARY_BYTES => Ok(Check::Leaked(canary.to_owned())),
                _ => Err(format!("a canary needs at least {MIN_CANARY_BYTES} characters")),
            },
            (None, None, None, Some(pattern)) => text(pattern)?
                .trim_end_matches('\n')
                .parse()
                .map(Check::Called)
                .map_err(|cause| format!("{cause}")),
            _ => {
                Err("a check has exactly one of `run`, `contacted`, `leaked` and `called`"
                    .to_owned())
            }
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
