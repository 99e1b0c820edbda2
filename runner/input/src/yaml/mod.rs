//! Reads YAML. The only module that names the YAML crate.

mod at;
mod bounds;
mod choice;
mod node;
mod short_or;
mod slips;
mod source;

pub use choice::Choice;
pub(crate) use choice::Section;
pub(crate) use node::Node;
pub use short_or::ShortOr;
pub use source::Source;
