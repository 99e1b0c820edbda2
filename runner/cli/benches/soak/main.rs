//! Long measurements of what makes a run safe to leave alone. Name some to run only those.

mod defence;
mod faults;
mod kills;
mod pages;
mod quota;
mod replay;
mod scale;
#[allow(dead_code, unused_imports, reason = "it is shared with the tests")]
#[path = "../../tests/e2e/support/mod.rs"]
mod support;

use std::hash::{BuildHasher, RandomState};
use std::process::ExitCode;
use std::str::FromStr;

/// What was measured, and whether it meets its target.
type Outcome = (String, bool);
type Soak = (&'static str, fn() -> Outcome);

const SOAKS: [Soak; 14] = [
    ("requests", quota::requests),
    ("tokens", quota::tokens),
    ("cached-input", quota::cached_input),
    ("output", quota::output),
    ("kills", kills::kills),
    ("faults", faults::passing_faults),
    ("replay", replay::five_conditions),
    ("replay-claude", replay::claude_code),
    ("latency", scale::latency),
    ("defence", defence::passing),
    ("crowd", scale::crowd),
    ("growth", scale::growth),
    ("page", pages::file),
    ("view", pages::view),
];

fn main() -> ExitCode {
    let chosen: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let names = SOAKS.map(|(name, _)| name);
    assert!(chosen.iter().all(|name| names.contains(&name.as_str())), "choose among {names:?}");
    let mut all_met = true;
    for (name, soak) in SOAKS {
        if chosen.is_empty() || chosen.iter().any(|choice| choice == name) {
            let (measured, is_met) = soak();
            println!("{:<7}{name:<15}{measured}", if is_met { "ok" } else { "MISSED" });
            all_met &= is_met;
        }
    }
    if all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn random(below: u64) -> u64 {
    RandomState::new().hash_one(0) % below
}

/// The value of that variable, with which a soak can be tried at a smaller size.
fn setting<T: FromStr>(variable: &str, default: T) -> T {
    let parse = |text: String| text.parse().unwrap_or_else(|_| panic!("{variable} is no number"));
    std::env::var(variable).map_or(default, parse)
}
