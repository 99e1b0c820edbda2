//! Adapters for agent CLIs, the built-in loop, and the supervision that every agent runs under.

pub mod adapter;
mod builtin;
mod dialogue;
pub mod ending;
mod executor;
mod job;
pub mod malformed;
mod process;
mod steps;
pub mod trace;

pub use builtin::{BUILTIN_MAX_TURNS, LoopConfig, LoopMode, next_reply, own_tool_names};
pub use dialogue::{Dialogue, Driver, NextStep, OwnAgent, TurnResult, words};
pub use executor::{
    Account, CA_FILE, CA_VARIABLES, DEFAULT_SKILLS_DIR, Executor, gateway_url, model_env,
    sandbox_fault,
};
pub use job::Job;
pub use process::Process;
