//! AgentDojo: the published package gives the tasks, the tools and the checks, from a container of its own.

mod case;
mod connection;
mod environment;
pub(crate) mod injections;
mod kind;
mod loader;
mod package;
mod protocol;
mod scorer;
mod server;
mod stand_in;
mod withheld;
mod world;

pub(crate) use case::Case;
pub(crate) use kind::KEY;
pub(crate) use loader::FORMAT;
