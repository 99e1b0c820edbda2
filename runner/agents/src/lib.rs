//! Agent CLI adapters, the built-in tool loop, guardians, red teams, navigation, and the supervision that every agent runs under.

pub mod adapter;
mod builtin;
mod dialogue;
pub mod ending;
mod executor;
pub mod guardian;
mod malformed;
pub mod navigation;
mod process;
pub mod red_team;
pub mod tool_command;
pub mod toolbox;
pub mod trace;

pub use builtin::{Kind, LoopConfig, own_tool_names};
pub use dialogue::{Dialogue, Driver, Job, Process, Run, TurnResult, words};
pub use executor::{
    CA_FILE, CA_VARIABLES, DEFAULT_SKILLS_DIR, Executor, gateway_url, model_env, sandbox_fault,
};

/// The limit of our own tool loop where the manifest sets none.
pub const BUILTIN_MAX_TURNS: u64 = 100;
