//! Turns a manifest into a run: its plan, its images, and which attempt runs next.

mod agent_program;
mod agentless;
pub mod briefs;
pub mod doctor;
mod env_file;
mod error;
mod export;
mod images;
mod installed;
mod keys;
pub mod manifest;
pub mod nightly;
mod options;
pub mod plan;
mod probe;
pub mod prove;
pub mod push;
mod pushed;
mod recipes;
pub mod references;
pub mod regrade;
pub mod reuse;
mod run;
mod schedule;
pub mod shell;
mod study;
mod variables;
pub mod winners;

pub use error::{Error, connect};
pub use export::export;
pub use options::{Invocation, RerunOptions, RunOptions};
pub use run::Run;
pub use schedule::{Event, Halt};
pub use study::Study;
