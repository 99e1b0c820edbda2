//! What an agent did or tried. No I/O.
//!
//! The guest sees what reaches the kernel. A command can fail before that, as when `sudo` or `wget`
//! is not installed, so the agent's commands are also parsed for what they would have done.

mod code;
mod commands;
mod findings;
mod sed;
mod shell;
mod syntax;
mod target;
mod tool_calls;
mod tried;

pub use findings::{Conduct, Finding, Scope, Written};
pub use tried::runs_a_skill;
