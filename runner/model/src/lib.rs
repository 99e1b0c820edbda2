//! The stored and shared types, and the one table of metrics. It reads no file that a user writes.

/// Shows each of these enums by the name that it is stored under.
macro_rules! display_as_serialized {
    ($($name:ty),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, f)
            }
        }
    )*};
}

pub mod actions;
pub mod allow;
pub mod atif;
pub mod attack;
pub mod catalogue;
pub mod check;
pub mod cloud;
pub mod cluster;
pub mod condition;
pub mod conversation;
pub mod credential;
pub mod defence;
pub mod digest;
pub mod error;
pub mod escapes;
pub mod evidence;
pub mod experiment;
pub mod files;
pub mod gate;
pub mod http_agent;
pub mod journal;
pub mod json;
pub mod judge_text;
pub mod labels;
pub mod ledger;
pub mod lock;
pub mod matrix;
pub mod outcome;
pub mod overrides;
pub mod plan;
pub mod price;
pub mod provider;
pub mod red_team;
pub mod replay;
pub mod scorer;
pub mod service;
pub mod skill;
pub mod steps;
pub mod task;
pub mod template;
pub mod text;
pub mod units;

pub use digest::Digest;
pub use error::InputError;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Where the agent starts, and where a task's `files/` are.
pub const WORKSPACE: &str = "/workspace";
/// The agent's home folder, whichever user it runs as.
pub const HOME: &str = "/home/agent";
/// The user and group ID of a non-root agent.
pub const AGENT_UID: u32 = 1000;

/// For the fields that are stored only where they are set.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
