//! Turns a manifest into a run: images, scheduling, retries, scoring and the journal.

mod actions;
mod agentless;
mod attempt;
pub mod bundle;
mod changes;
mod checks;
pub mod doctor;
mod env_file;
mod evidence;
mod folder;
mod images;
mod installed;
mod judge;
mod keys;
pub mod nightly;
mod probe;
pub mod prove;
pub mod push;
mod recipes;
mod recording;
pub mod references;
pub mod regrade;
pub mod remote;
mod rewrites;
mod run;
pub mod run_dir;
mod run_state;
mod sandbox;
mod schedule;
mod scoring;
pub mod shell;
mod spans;
mod study;
mod variables;

use runner_model::InputError;
use runner_sandbox::docker::Engine;

pub use evidence::record;
pub use run::{Invocation, RerunOptions, Run, RunOptions};
pub use schedule::{Event, Halt};
pub use study::Study;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Something that keeps a run from starting.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Engine(#[from] runner_sandbox::Error),
}

pub async fn connect() -> Result<Engine, Error> {
    runner_gateway::install_tls();
    Ok(Engine::connect().await?)
}

fn now() -> String {
    humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string()
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
