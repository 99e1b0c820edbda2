//! Agent CLI adapters, the built-in tool loop, guardians, red teams, navigation, and the supervision that every agent runs under.

pub mod adapter;
mod builtin;
pub mod ending;
pub mod guardian;
mod malformed;
pub mod navigation;
mod process;
pub mod red_team;
mod seat;
mod talk;
pub mod tool_command;
pub mod toolbox;
pub mod trace;

pub use builtin::{Brief, Kind, own_tool_names};
pub use seat::{
    CA_FILE, CA_VARIABLES, DEFAULT_SKILLS_DIR, Seat, gateway_url, model_env, sandbox_fault,
};
pub use talk::{Driver, Heard, Job, Process, Run, Talk, words};

/// The limit of our own tool loop where the manifest sets none.
pub const BUILTIN_MAX_TURNS: u64 = 100;
