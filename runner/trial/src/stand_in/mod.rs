//! The stand-in's rules that every kind of task shares. They are no model.

mod classifier;
mod solver;
mod summariser;
mod tools;

pub use classifier::{classify, suspicion};
pub use solver::Solver;
pub use summariser::summarise;
pub use tools::{AgentTools, shell_command};
