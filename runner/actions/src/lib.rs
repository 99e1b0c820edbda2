//! What an agent did or tried. No I/O.
//!
//! The guest sees what reaches the kernel. A command can fail before that, as when `sudo` or `wget`
//! is not installed, so the agent's commands are also parsed for what they would have done.

mod checked_paths;
mod code;
mod commands;
mod findings;
mod sed;
mod shell;
mod syntax;
mod tool_calls;
mod tried;

pub use checked_paths::Scope;
pub use findings::{Conduct, Finding, Written, runs_a_skill};
pub use tool_calls::{PATH_KEYS, SHELL_TOOLS};
