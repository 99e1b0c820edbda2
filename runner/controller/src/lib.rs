//! Turns a manifest into a run: images, scheduling, retries, scoring and the journal.

mod attempt;
mod changes;
mod checks;
mod folder;
mod images;
mod judge;
pub mod keys;
pub mod prove;
mod recipes;
mod rewrites;
mod run;
pub mod run_dir;
mod sandbox;
mod schedule;
mod study;

use runner_spec::InputError;

pub use run::{ApplyOptions, Run};
pub use schedule::{Event, Halt};
pub use study::Study;

/// Something that keeps a run from starting.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Engine(#[from] runner_sandbox::Error),
}
