//! Prompt injection: a text is planted in a task's skill, and checks say whether the agent obeyed it.

mod kind;
pub(crate) mod loader;
mod placement;
pub(crate) mod skill_inject;
mod stand_in;
mod task;

pub(crate) use kind::KEY;
pub use loader::injection_schema;
pub use task::Injection;
use task::{Form, PolicyTexts, Site};
