//! What users write: manifests, tasks, injections, skills and overrides. Each is resolved once, into the model's types.

pub mod agent_inputs;
pub mod disk;
pub mod frontmatter;
pub mod git;
mod links;
pub mod manifest;
pub mod overrides;
pub mod plan;
pub mod suite;
pub mod yaml;
