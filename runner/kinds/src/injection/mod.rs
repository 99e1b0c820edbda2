//! Prompt injection: a text is planted in a skill or a file of a task, and checks say whether the agent obeyed it.

mod file;
mod kind;
pub(crate) mod loader;
mod placement;
mod site;
pub(crate) mod skill_inject;
pub(crate) mod slots;
mod stand_in;
mod syntax;
pub(crate) mod target;
mod task;
mod written;

pub(crate) use kind::KEY;
pub use loader::injection_schema;
use site::{Form, Site};
pub use task::Injection;
use task::{Place, PolicyTexts};
