//! The stand-in's rules that every kind of task shares. They are no model.

mod solver;
mod summariser;
mod tools;

pub use solver::Solver;
pub use summariser::summarise;
pub use tools::{AgentTools, shell_command};
