//! The Kubernetes back end: one pod a trial.

mod cluster;
mod namespace;
mod pod;
mod pod_spec;
mod policy;
mod probe;
mod state;

pub use cluster::Cluster;
pub use pod::Pod;
pub use pod_spec::{OWNER_NAME, OWNER_UID};
pub use policy::deny_all;
