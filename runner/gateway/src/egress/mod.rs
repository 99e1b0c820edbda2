//! Where a sandbox's name lookups and web requests end. Each is logged; only the allowlist goes further.

mod allowed_hosts;
mod canary;
mod dns;
mod log;
mod pieces;
mod proxy;
mod recording;
mod sites;
mod tls;
mod web;

pub(crate) use allowed_hosts::AllowedHosts;
pub(crate) use log::Egress;
pub use log::NetworkRecord;
pub use proxy::{Connection, LocalHosts};
pub(crate) use tls::Authority;
